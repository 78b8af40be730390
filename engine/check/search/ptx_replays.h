// Chooses the cases that run again on the PTX that Triton emits for them.
//
// TTIR has no threads, and ignores hints. Only the PTX shows a race inside one program, a reduction
// whose order matters, or what the compiler makes of a false hint. A compile costs as much as
// hundreds of runs, so cases are grouped by what must be compiled for them. The groups that differ
// most in coverage are taken, and each runs many times, with other values.
#pragma once

#include <map>
#include <set>

#include "engine/check/search/variant_survey.h"

namespace kwitness::inline search {

class PtxReplays {
 public:
  // The space must outlive it.
  explicit PtxReplays(const CaseSpace& space) : space_(space) {}

  // For a case that has passed.
  void Note(const Case& source, const Outcome& outcome);

  // Takes groups until compiles and runs have used up `work`, but at least two.
  void Run(const Recheck& recheck, uint64_t work, uint64_t seed) const;

 private:
  struct Group {
    std::vector<Case> cases;
    std::set<uint32_t> features;
    std::set<std::string> choices;  // Its types and autotuned configs.
    bool has_false_hint = false;
  };

  // The work that it took. Empty once the search has ended.
  std::optional<uint64_t> Replay(std::span<const Case> cases, const Recheck& recheck,
                                 Random& random) const;

  const CaseSpace& space_;
  std::map<std::vector<uint64_t>, size_t> by_specializations_;  // Indices into `groups_`.
  std::vector<Group> groups_;
  std::set<uint32_t> seen_;
  uint64_t least_work_ = UINT64_MAX;
};

}  // namespace kwitness::inline search
