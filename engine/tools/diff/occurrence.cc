// One time that a site diverged, in words.
#include <fmt/format.h>

#include "engine/report/paragraphs.h"
#include "engine/tools/diff/trace_diff.h"

namespace kwitness::inline diff {
namespace {

using Class = TracedOp::Class;

std::string NounOf(const TracedOp& op) {
  if (op.kind == Class::kLoad) return "the load";
  return op.kind == Class::kStore ? "the store" : "the atomic";
}

int64_t LiveLanes(const Execution& execution, EventId event) {
  int64_t live = 0;
  for (uint32_t lane = 0; lane < execution.LaneCount(event); ++lane)
    live += execution.IsLive({event, lane}) ? 1 : 0;
  return live;
}

// The trip on which the run of a loop that has this trip ends.
uint32_t LastTrip(const Execution& execution, EventId trip) {
  const Event& first = execution.events[trip];
  uint32_t last = first.trip;
  for (const Event& event : std::span(execution.events).subspan(trip + 1)) {
    if (event.op != first.op || event.strand != first.strand) continue;
    if (event.trip <= last) break;
    last = event.trip;
  }
  return last;
}

}  // namespace

Occurrence::Occurrence(const RunPair& pair, const Divergence& divergence, size_t which)
    : pair_(pair),
      divergence_(divergence),
      events_(divergence.firsts[which]),
      side_(events_[0] == kAbsent ? 1 : 0),
      contrast_(pair, events_) {
  for (int64_t lane = contrast_.lanes(); lane-- > 0;) {
    if (!contrast_.Differs(divergence.aspect, lane)) continue;
    ++differing_;
    telling_ = lane;
  }
  if (differing_ == 0 && event().active != 0)
    telling_ = std::countr_zero(event().active) % contrast_.lanes();
  // Lanes that only one run has matter most where they are masked off, and so hold padding.
  for (int64_t lane = telling_; divergence.aspect == Aspect::kLanes && lane < contrast_.lanes();
       ++lane) {
    const auto [a, b] = contrast_.At(lane);
    if (a.has_value() == b.has_value() || (a ? pair[0].IsLive(*a) : pair[1].IsLive(*b))) continue;
    telling_ = lane;
    break;
  }
}

Sides<int64_t> Occurrence::TripCounts() const {
  // A `while` begins a trip to test its condition.
  const int64_t tests = op().semantics.verb == ops::Verb::kWhile ? 1 : 0;
  Sides<int64_t> counts = {};
  for (const int side : kSides) {
    if (events_[side] != kAbsent) counts[side] = LastTrip(pair_[side], events_[side]) + 1 - tests;
  }
  return counts;
}

std::string Occurrence::Message() const {
  const std::string in_lanes =
      contrast_.lanes() == 1 ? ""
                             : fmt::format(" in {} of {} lanes", differing_, contrast_.lanes());
  switch (divergence_.aspect) {
    case Aspect::kComparison:
      return "the comparison comes out otherwise" + in_lanes;
    case Aspect::kBranch:
      return "the branch goes the other way" + in_lanes;
    case Aspect::kTrips: {
      const auto [a, b] = TripCounts();
      return fmt::format("the loop makes {} in A and {} in B", Counted(a, "trip"), b);
    }
    case Aspect::kLanes:
    case Aspect::kMask:
      return fmt::format("{} has {} of {} live in A, and {} of {} in B", NounOf(op()),
                         LiveLanes(pair_[0], events_[0]),
                         Counted(pair_[0].LaneCount(events_[0]), "lane"),
                         LiveLanes(pair_[1], events_[1]), pair_[1].LaneCount(events_[1]));
    case Aspect::kAddress:
      return NounOf(op()) + " goes to another element" + in_lanes;
    case Aspect::kNonFinite:
      return op().name + " gives an infinity or a NaN that the other run does not" + in_lanes;
    case Aspect::kCode:
      return fmt::format("only {} has this {}", kSideNames[side_], op().name);
    case Aspect::kValue:
      return (op().kind == Class::kLoopStart ? "a loop variable starts from"
                                             : op().name + " gives") +
             std::string(" another value") + in_lanes;
    default:
      return divergence_.message;
  }
}

std::string Occurrence::Place() const {
  const StrandName strand(pair_, events_);
  const bool in_loop = op().loop != kAbsent && op().kind != Class::kTrip;
  return fmt::format("{} of {} (launch {}){}", strand.Text(), strand.kernel, strand.launch + 1,
                     in_loop ? fmt::format(", on trip {} of its loop", event().trip + 1) : "");
}

std::vector<HistoryStep> Occurrence::Behind(History& history, int64_t lane, size_t depth) const {
  std::optional<LaneSource::Role> role;
  const Aspect aspect = divergence_.aspect;
  const bool asks_which_lanes =
      aspect == Aspect::kMask || aspect == Aspect::kLanes ||
      (aspect == Aspect::kFault && contrast_.Differs(Aspect::kMask, lane));
  if (asks_which_lanes && op().mask != kAbsent) {
    role = LaneSource::Role::kCondition;
  } else if (asks_which_lanes || aspect == Aspect::kAddress || aspect == Aspect::kFault) {
    role = LaneSource::Role::kAddress;
  }
  LanePair lanes = contrast_.At(lane);
  for (const int side : kSides) {
    const bool ran = lanes[side] &&
                     (pair_[side].events[events_[side]].active >> lanes[side]->lane % 32 & 1) != 0;
    if (!ran) lanes[side].reset();
  }
  return history.Behind(lanes, depth, role);
}

StrandName::StrandName(const RunPair& pair, EventPair events) {
  const int side = events[0] == kAbsent ? 1 : 0;
  const Execution& execution = pair[side];
  const Strand& strand = execution.strands[execution.events[events[side]].strand];
  const TracedLaunch& traced = execution.launches[strand.launch];
  const Shape& grid = traced.grid;
  launch = strand.launch;
  kernel = KernelName(execution, traced.kernel);
  program = {strand.program % grid[0], strand.program / grid[0] % grid[1],
             strand.program / grid[0] / grid[1]};
  axes = grid[2] > 1 ? 3 : grid[1] > 1 ? 2 : 1;
  if (!traced.block.empty()) warp = strand.warp;
}

std::string StrandName::Text() const {
  const std::string number =
      axes == 1 ? std::to_string(program[0])
                : fmt::format("({})", fmt::join(std::span(program).first(axes), ", "));
  return warp ? fmt::format("warp {} of block {}", *warp, number) : "program " + number;
}

}  // namespace kwitness::inline diff
