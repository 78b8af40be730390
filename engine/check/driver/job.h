// Work in another process, which sends one message back when it is done.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/check/search/searcher.h"
#include "engine/core/bytes.h"
#include "engine/os/subprocess.h"

namespace kwitness::inline driver {

// The messages between the engine and its jobs, as bytes.
template <typename Message>
std::string Encode(const Message& message) {
  const Bytes bytes = ToBytes(message);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Empty unless the bytes are one whole message.
template <typename Message>
std::optional<Message> Decode(std::string_view bytes) {
  try {
    return FromBytes<Message>(std::as_bytes(std::span(bytes)));
  } catch (const MalformedBytes&) {
    return std::nullopt;
  }
}

// How long to wait for a job before looking at anything else.
inline constexpr int kTickMilliseconds = 100;

class Job {
 public:
  // The work must end its process with SendAndExit.
  using Work = std::function<void(SearchStatus&, const Descriptor& socket)>;

  explicit Job(const Work& work);
  Job(const Job&) = delete;
  ~Job();

  SearchStatus& status() { return *status_; }

  bool HasEnded() const;

  // The message of a job that has ended, or `if_dead` if none came whole.
  template <typename Message>
  Message Collect(Message if_dead) {
    return Decode<Message>(ReadToEnd(process_.socket(), -1)).value_or(std::move(if_dead));
  }

  // Returns once one of the jobs has ended, or after this long.
  static void AwaitAny(std::span<Job* const> jobs, int milliseconds);

 private:
  SearchStatus* status_;  // In memory that both processes share.
  Subprocess process_;
};

[[noreturn]] void SendAndExit(const Descriptor& socket, std::string_view message);

// Calls `work`, and turns an exception from it into the report of a failed search.
SearchReport ReportOfFault(const std::function<void()>& work);

// What a search that sent nothing back is taken to have reported.
SearchReport ReportOfDeath();

}  // namespace kwitness::inline driver
