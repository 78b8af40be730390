// One target of a campaign, as long as its source stays the same: what its slices have found, and
// what the next one is asked.
#pragma once

#include "engine/check/bugs/bug_store.h"
#include "engine/check/campaign/search_slice.h"
#include "engine/check/campaign/search_state.h"

namespace kwitness::inline campaign {

class CampaignTarget {
 public:
  // Resumes from the corpus. `run` is the campaign's own number. Throws UserError.
  CampaignTarget(Contract contract, const SliceContext& context, const Replayer& replay,
                 uint64_t run, const Log& log);
  CampaignTarget(const CampaignTarget&) = delete;

  const Contract& contract() const { return contract_; }
  BugStore& bug_store() { return bug_store_; }
  int64_t cases() const { return searched_.tally.cases; }
  int64_t features() const { return FeatureCount(memory_.kept); }

  // Whether further slices would be useless, as when no case can be judged.
  bool IsHopeless() const { return hopeless_; }

  SliceRequest RequestReplay();
  SliceRequest RequestSearch(const SliceLimits& limits);

  // Takes in a slice's report, and saves what is new.
  Schedule::Use Absorb(const SliceRequest& request, SliceReport report);

  Result Conclude(bool interrupted);

 private:
  SliceRequest Request() const;
  SearchState BlankState() const;
  std::optional<SearchState> StoredState();
  void Resume();
  void Remember(SearchMemory memory);
  void SaveState();

  Contract contract_;
  const SliceContext& context_;
  uint64_t run_;
  Log log_;
  size_t ordinal_;
  SourceHashes named_sources_;
  SourceHashes sources_;  // Also the headers and modules that slices have read.
  ListedBugs listed_;
  BugStore bug_store_;

  SearchReport searched_;  // The sum of its slices.
  SearchMemory memory_;
  std::map<uint64_t, int64_t> cases_by_run_;
  int64_t earlier_cases_ = 0;
  uint64_t slices_ = 0;
  bool huge_is_due_ = true;
  bool hopeless_ = false;
  std::string state_trouble_;
};

}  // namespace kwitness::inline campaign
