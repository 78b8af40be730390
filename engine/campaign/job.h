// A searcher in a process of its own.
#pragma once

#include <sys/types.h>

#include "engine/protocol/descriptor.h"
#include "engine/search/searcher.h"

namespace kwitness {

class Job {
 public:
  Job(const Contract& contract, const Backend& backend, const SearchOptions& options);
  Job(const Job&) = delete;
  ~Job();

  SearchStatus& status() { return *status_; }

  // Waits this long at most. Null while the job is still running.
  const SearchReport* Await(int milliseconds);

 private:
  SearchStatus* status_;
  pid_t pid_;
  Descriptor socket_;
  std::optional<SearchReport> report_;
};

}  // namespace kwitness
