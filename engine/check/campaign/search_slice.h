// A slice: a bounded piece of a campaign's work on one target, in a process of its own.
//
// It writes no file, and its report depends only on its request and the source. So a slice can run
// on any machine that has the source, and one that is lost can simply run again.
#pragma once

#include <string>
#include <vector>

#include "engine/check/bugs/discovery.h"
#include "engine/check/campaign/schedule.h"
#include "engine/check/campaign/sources.h"
#include "engine/check/driver/job.h"
#include "engine/check/driver/known.h"

namespace kwitness::inline campaign {

// What all slices of a campaign share.
struct SliceContext {
  const CheckOptions& options;
  const std::vector<Listing>& listings;
  ForkServer& server;
  size_t shard = 0;  // Shards with one seed and one target still search differently.
};

struct SliceRequest {
  // How another machine finds the contract, and knows that it has the same code.
  std::string contract_file;
  std::string entry;
  size_t ordinal = 0;
  SourceHashes sources;

  std::vector<PresentBug> listed;
  std::vector<StoredWitness> stored;  // If any, the slice replays them and does not search.

  SliceLimits limits;
  uint64_t seed = 0;
  bool is_first = false;
  bool probes_huge = false;
  SearchHistory history;

  static auto Fields(auto& self) {
    return std::tie(self.contract_file, self.entry, self.ordinal, self.sources, self.listed,
                    self.stored, self.limits, self.seed, self.is_first, self.probes_huge,
                    self.history);
  }
};

struct SliceReport {
  SearchReport search;  // Its failures have become discoveries.
  std::vector<Discovery> discoveries;
  std::vector<std::string> sources;  // The user's files that it read or looked for.

  static auto Fields(auto& self) { return std::tie(self.search, self.discoveries, self.sources); }
};

// A Job's work. It sends back a SliceReport.
[[noreturn]] void RunSlice(const Contract& contract, const SliceContext& context,
                           const SliceRequest& request, SearchStatus& status,
                           const Descriptor& socket);

}  // namespace kwitness::inline campaign
