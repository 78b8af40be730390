// Which events of two runs stand for each other.
//
// Launches are matched by their kernels' names, and programs and warps by their coordinates. Two
// events of those match if their ops do and they are on the same trip of every loop around them. So
// the runs fall into step again after a loop or a branch, however differently they went through it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "engine/tools/diff/traced_run.h"

namespace kwitness::inline diff {

// Numbers the stretches of two sequences along a longest common subsequence. An item that both
// have is a stretch of its own, with an odd number; what lies between two of those shares the even
// number between theirs. A middle that is too long to search is left as one stretch.
Sides<std::vector<uint32_t>> NumberStretches(std::span<const uint64_t> a,
                                             std::span<const uint64_t> b);

constexpr bool IsCommon(uint32_t stretch) { return stretch % 2 == 1; }

// Pairs the k-th item of `a` that has some key with the k-th of `b` that has it, and calls
// `pair(index in a, index in b)`. Items with the key 0 are left out.
void PairByKey(std::span<const uint64_t> a, std::span<const uint64_t> b,
               const std::function<void(uint32_t, uint32_t)>& pair);

// Which ops of two compiled kernels stand for each other. The kernels may be two specialisations of
// one source, or two versions of it.
//
// Lines are matched by their text, as `diff` does, so that moving them changes nothing. Ops are
// then matched within a common line, or within a run of edited lines, by ever looser likeness.
class OpMatch {
 public:
  OpMatch(const Sides<TracedRun>& runs, Sides<uint32_t> kernels);

  // A number that an op shares with its match and with no other op. 0 if it has no match.
  uint32_t KeyOf(int side, uint32_t op) const { return keys_[side][op - first_[side]]; }
  // Whether the op has no match, and the other run has no code from such a line.
  bool IsAdded(int side, uint32_t op) const { return added_[side][op - first_[side]]; }

 private:
  Sides<uint32_t> first_{};
  Sides<std::vector<uint32_t>> keys_;
  Sides<std::vector<bool>> added_;
};

// "softmax_kernel", for a mangled name too.
std::string KernelName(const Execution& execution, uint32_t kernel);

class Alignment {
 public:
  explicit Alignment(const Sides<TracedRun>& runs);
  Alignment(const Alignment&) = delete;

  struct StrandPair {
    Sides<std::span<const EventId>> events;
    const OpMatch* ops = nullptr;
  };

  // The matched launches, in order. A launch that only one run has is paired with kAbsent.
  const std::vector<Sides<uint32_t>>& launches() const { return launches_; }
  const std::vector<StrandPair>& strands() const { return strands_; }
  // The other run's event, or kAbsent.
  EventId PartnerOf(int side, EventId event) const { return partners_[side][event]; }
  size_t matched() const { return matched_; }

 private:
  void MatchLaunches(const Sides<TracedRun>& runs);
  void MatchStrands(const Sides<TracedRun>& runs);
  void MatchEvents(const Sides<TracedRun>& runs, const StrandPair& strand);

  std::vector<Sides<uint32_t>> launches_;
  std::map<Sides<uint32_t>, OpMatch> op_matches_;  // By kernels.
  Sides<std::vector<EventId>> by_strand_;
  std::vector<StrandPair> strands_;
  Sides<std::vector<uint32_t>> trips_;  // By kTrip op: the trip that its loop is on.
  Sides<std::vector<EventId>> partners_;
  size_t matched_ = 0;
};

}  // namespace kwitness::inline diff
