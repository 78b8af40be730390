// Two runs, and where they diverge.
#pragma once

#include "engine/core/lineage.h"
#include "engine/tools/diff/contrast.h"

namespace kwitness::inline diff {

// One way in which the runs differ on one line of the source.
struct Divergence {
  Aspect aspect = Aspect::kValue;
  Sides<SourceLocation> where;  // Where the runs first differ. Line 0 if a run has no such op.
  // The first time in each program or warp that it affects, earliest first. For kTrips: the trip
  // that only one run makes, and the other run's last. Empty for a launch, or a fault in no one op.
  std::vector<EventPair> firsts;
  std::string message;  // For a launch or a fault.
};

// The divergences in the order that run A reached them. With different inputs, values and grids are
// bound to differ, so those come after the differences in control flow, masks and addresses.
std::vector<Divergence> FindDivergences(const RunPair& pair);

// How two lanes came to hold what they do.
struct HistoryStep {
  LanePair lanes;
  LaneSource::Role role = LaneSource::Role::kValue;  // Its role in the step that used it.
  bool differs = false;
};

class History {
 public:
  // The pair must outlive it.
  explicit History(const RunPair& pair)
      : pair_(pair), lineages_{Lineage(pair[0]), Lineage(pair[1])} {}

  // One chain of up to `depth` values behind the lanes, latest first. At each step it takes a
  // source that differs between the runs, if there is one. A role, if given, picks the first step.
  std::vector<HistoryStep> Behind(LanePair lanes, size_t depth,
                                  std::optional<LaneSource::Role> role = {});

 private:
  std::vector<HistoryStep> SourcesOf(const LanePair& lanes);
  LaneRef PastMoves(int side, LaneRef at);

  const RunPair& pair_;
  Sides<Lineage> lineages_;
};

// One of a divergence's `firsts`.
class Occurrence {
 public:
  // Both must outlive it.
  Occurrence(const RunPair& pair, const Divergence& divergence, size_t which);

  const EventPair& events() const { return events_; }
  const Contrast& contrast() const { return contrast_; }
  int64_t differing_lanes() const { return differing_; }
  // The lane to show: the first that differs, or else the one that best shows what happened.
  int64_t telling_lane() const { return telling_; }

  // What differs, as one sentence without a full stop.
  std::string Message() const;
  // "warp 1 of block 2, in launch 1 of reduce, on trip 3 of its loop"
  std::string Place() const;
  // For kTrips.
  Sides<int64_t> TripCounts() const;
  std::vector<HistoryStep> Behind(History& history, int64_t lane, size_t depth) const;

  // In A, unless only B has the event.
  const Execution& execution() const { return pair_[side_]; }
  const Event& event() const { return execution().events[events_[side_]]; }
  const TracedOp& op() const { return execution().ops[event().op]; }

 private:
  const RunPair& pair_;
  const Divergence& divergence_;
  EventPair events_;
  int side_;
  Contrast contrast_;
  int64_t differing_ = 0;
  int64_t telling_ = 0;
};

// The program or warp of a pair of events: A's, unless only B has one.
struct StrandName {
  StrandName(const RunPair& pair, EventPair events);

  // "program 2", "program (2, 0)" or "warp 1 of block 2".
  std::string Text() const;

  uint32_t launch = 0;
  std::string kernel;
  Shape program;    // Three coordinates.
  size_t axes = 1;  // How many of them the grid uses.
  std::optional<uint32_t> warp;
};

struct TraceDiff {
  // The values are the exit statuses.
  enum class Answer : uint8_t { kSame = 0, kDiverge = 1, kUnknown = 3 };

  TraceDiff(Sides<TracedRun> runs, size_t history_depth);

  // What the traces cannot show, as sentences without full stops.
  std::vector<std::string> Caveats() const;
  // kUnknown if traces agree but are cut off, have nothing in common, or end differently.
  Answer answer() const;
  // Describes the first time that the site diverged.
  std::string MessageOf(const Divergence& divergence) const;

  const RunPair pair;
  const std::vector<Divergence> divergences;
  size_t depth;
  mutable History history;
};

std::string_view NameOf(TraceDiff::Answer answer);
std::string_view NameOf(LaneSource::Role role);

}  // namespace kwitness::inline diff
