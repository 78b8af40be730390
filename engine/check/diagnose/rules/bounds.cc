// An access that is out of bounds because a mask or a guard is missing, or one too generous.
#include <fmt/core.h>

#include <algorithm>

#include "engine/check/diagnose/rules.h"

namespace kwitness::diagnose {
namespace {

using Class = TracedOp::Class;

// A thread's guard is among the last branches that it took.
constexpr int kMostBranches = 8;
constexpr size_t kMostTests = 32;

// The comparisons that let a lane through to an access.
std::vector<LaneRef> GuardsOf(TracedRun& run, LaneRef access) {
  const Execution& execution = run.execution;
  std::vector<LaneRef> open;
  for (const LaneSource& source : run.lineage.SourcesOf(access)) {
    if (source.role == LaneSource::Role::kCondition) open.push_back(source.at);
  }
  const bool is_thread = run.LaunchOf(access).language() == KernelLanguage::kPtx;
  int branches = 0;
  for (EventId event = access.event; event-- > 0 && branches < kMostBranches;) {
    const LaneRef at = {event, is_thread ? access.lane : 0};
    if (execution.events[event].strand == execution.events[access.event].strand &&
        execution.OpOf(event).kind == Class::kBranch && execution.IsLive(at)) {
      open.push_back(at);
      ++branches;
    }
  }
  std::vector<LaneRef> guards;
  for (size_t i = 0; i < open.size() && i < kMostTests; ++i) {
    if (execution.OpOf(open[i].event).kind == Class::kCompare) {
      guards.push_back(open[i]);
      continue;
    }
    for (const LaneSource& source : run.lineage.SourcesOf(open[i])) open.push_back(source.at);
  }
  return guards;
}

// A guard that lets the stray lane through with an index that equals a size.
std::optional<LaneRef> FindInclusiveGuard(TracedRun& run) {
  const std::optional<LaneRef> stray = run.StrayLane();
  if (!stray) return std::nullopt;
  for (const LaneRef guard : GuardsOf(run, *stray)) {
    const Slice slice(run.execution, run.lineage, guard);
    const Node& test = slice[slice.root()];
    if (test.operands.size() != 2) continue;
    const double bound = slice[test.operands[0]].value;
    using enum ops::Relation;
    const ops::Relation relation = test.op->semantics.relation;
    const bool bound_is_left = slice.OriginOf(test.operands[0]).verb == Verb::kParameter;
    const bool is_inclusive = bound_is_left ? relation == kGreaterEqual || relation == kLess
                                            : relation == kLessEqual || relation == kGreater;
    const auto is_bound = [&](const auto& dim) { return static_cast<double>(dim.second) == bound; };
    if (is_inclusive && bound == slice[test.operands[1]].value &&
        std::ranges::any_of(run.input.dims, is_bound)) {
      return guard;
    }
  }
  return std::nullopt;
}

// Where a thread's index, or an index from memory, first goes into an address.
Mark MarkIndex(TracedRun& run, LaneRef access, Verb source) {
  const Slice slice(run.execution, run.lineage, run.execution.OperandAt(access, 0).value());
  for (NodeId id = 0; id < slice.size(); ++id) {
    if (slice[id].verb == source) return {slice[id].op->where, "the index comes from here"};
  }
  return {};
}

// With one row, a partial block passes: so it is the step between rows that is wrong.
Answer RowsAreBlocksApart(Experiments& experiments, const Dims& whole) {
  Dims one_row;
  for (const auto& [name, size] : experiments.failure.input.dims) {
    if (size > 1 && !whole.contains(name)) one_row[name] = 1;
  }
  if (one_row.empty() || !experiments.TryMild(one_row).passes) {
    return std::nullopt;
  }
  return Diagnosis{
      .cause = Cause::kStride,
      .why = fmt::format("it passes with {}, and with {}", SizesText(whole), SizesText(one_row)),
      .fix = "step between rows by their stride, not by the block's size"};
}

Answer LanesPastTheEnd(Experiments& experiments) {
  const Kind kind = experiments.finding.kind;
  if (kind != Kind::kOutOfBounds && kind != Kind::kRace && kind != Kind::kUninitialized) return {};
  // Lanes that run into the next row, or into a gap, leave the tensor after its last row.
  TracedRun& run = kind == Kind::kUninitialized
                       ? experiments.WatchSizes(experiments.failure.input.dims)
                       : experiments.witness();
  if (!run.finding || run.finding->kind != Kind::kOutOfBounds) return std::nullopt;
  const std::optional<LaneRef> stray = run.StrayLane();
  Diagnosis diagnosis = {.cause = Cause::kMaskLeak,
                         .where = run.finding->marks,
                         .who = stray ? run.NameOf(*stray) : ""};

  const std::optional<LaneRef> guard = FindInclusiveGuard(run);
  const Dims others = experiments.variants.UnequalSizes();
  if (guard && (others.empty() || FindInclusiveGuard(experiments.WatchSizes(others)))) {
    diagnosis.where.insert(diagnosis.where.begin(),
                           {run.PlaceOf(*guard), "this lets an index equal to the size through"});
    diagnosis.why = "the stray lane's index equals the size that it is compared with";
    diagnosis.fix = "make the bound strict: index < size";
    return diagnosis;
  }

  const std::optional<Dims> whole = FindWholeBlocks(experiments);
  if (!whole) return std::nullopt;
  if (Answer answer = RowsAreBlocksApart(experiments, *whole)) return answer;
  diagnosis.why = WholeBlocksText(*whole);
  std::string axes;
  for (const auto& [name, size] : *whole) axes += (axes.empty() ? "" : " and ") + name;
  diagnosis.fix = experiments.is_in_ptx()
                      ? "keep the threads that are past " + axes + " from this access"
                      : "mask the lanes that are past " + axes;
  if (!stray) return diagnosis;
  for (const LaneRef test : GuardsOf(run, *stray)) {
    const Slice slice(run.execution, run.lineage, test);
    bool tests_an_index = false;
    for (NodeId id = 0; id < slice.size(); ++id) tests_an_index |= slice[id].verb == Verb::kIndex;
    if (!tests_an_index) continue;
    diagnosis.where.push_back({run.PlaceOf(test), "this lets the stray lane through"});
  }
  if (experiments.is_in_ptx()) diagnosis.where.push_back(MarkIndex(run, *stray, Verb::kIndex));
  return diagnosis;
}

Answer MarkerUsedAsIndex(Experiments& experiments) {
  if (experiments.finding.kind != Kind::kOutOfBounds) return std::nullopt;
  if (!experiments.Try("no `allow` values", experiments.variants.WithoutExtras()).passes)
    return std::nullopt;
  std::vector<Mark> where = experiments.finding.marks;
  if (const std::optional<LaneRef> stray = experiments.witness().StrayLane()) {
    where.push_back(MarkIndex(experiments.witness(), *stray, Verb::kMemory));
  }
  return Diagnosis{
      .cause = Cause::kMaskLeak,
      .where = where,
      .why = "it stays in bounds without the values that the contract's `allow` lets in",
      .fix = "skip the access where the index is such a marker"};
}

}  // namespace

std::vector<Rule> BoundsRules() { return {{310, MarkerUsedAsIndex}, {320, LanesPastTheEnd}}; }

}  // namespace kwitness::diagnose
