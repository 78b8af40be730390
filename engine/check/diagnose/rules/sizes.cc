// Failures that need a certain size or a certain value, with nothing more to show for themselves.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/check/diagnose/rules.h"

namespace kwitness::diagnose {
namespace {

using Class = TracedOp::Class;

// Shrinking leaves a dim above this only if the failure needs it.
constexpr int64_t kSmall = 8;
constexpr size_t kMostCarriers = 4;
constexpr uint32_t kMostSoundTrips = 4;

const Attempt& TrySize(Experiments& experiments, const std::string& dim, int64_t size) {
  const Dims sizes = {{dim, size}};
  return experiments.Try(SizesText(sizes) + ", values repeated",
                         experiments.variants.Repeated(sizes));
}

// The op of the loop that takes the most trips, and their count.
std::pair<const TracedOp*, uint32_t> LongestLoop(const Execution& execution) {
  std::pair<const TracedOp*, uint32_t> longest = {nullptr, 0};
  for (const Event& event : execution.events) {
    const TracedOp& op = execution.ops[event.op];
    if (op.kind == Class::kTrip && event.trip + 1 > longest.second) longest = {&op, event.trip + 1};
  }
  return longest;
}

// The ops that take a value from an earlier trip, the last first.
void MarkCarriers(TracedRun& run, Diagnosis& diagnosis) {
  const Slice& slice = *run.slice();
  const auto trip_of = [&](const Node& node) { return run.execution.events[node.at.event].trip; };
  std::vector<int> lines;
  for (NodeId id = slice.size(); id-- > 0 && lines.size() < kMostCarriers;) {
    const Node& node = slice[id];
    const auto is_earlier = [&](NodeId operand) {
      const Node& from = slice.OriginOf(operand);
      return from.op->loop == node.op->loop && trip_of(from) < trip_of(node);
    };
    if (node.op->loop == kAbsent || node.verb <= Verb::kConvert ||
        std::ranges::count(lines, node.op->where.line) > 0 ||
        std::ranges::none_of(node.operands, is_earlier)) {
      continue;
    }
    lines.push_back(node.op->where.line);
    diagnosis.where.push_back({node.op->where, "this takes a value from the trip before"});
  }
}

void MarkFirstNonFinite(TracedRun& run, Diagnosis& diagnosis) {
  if (run.slice() == nullptr) return;
  const Slice& slice = *run.slice();
  NodeId id = slice.root();
  // A NaN is followed back to where it was made, not to the infinities that made it.
  const auto is_alike = [&](NodeId operand) {
    return std::fpclassify(slice[operand].value) == std::fpclassify(slice[id].value);
  };
  if (std::isfinite(slice[id].value)) return;
  while (std::ranges::any_of(slice.UsedBy(id), is_alike)) {
    id = *std::ranges::find_if(slice.UsedBy(id), is_alike);
  }
  diagnosis.who = run.NameOf(slice[id].at);
  diagnosis.where = {{slice[id].op->where, ValueText(slice[id]) + " first arises here"}};
}

Answer OneSizeOnly(Experiments& experiments) {
  for (const auto& [dim, size] : experiments.failure.input.dims) {
    if (size <= kSmall || !TrySize(experiments, dim, size + 1).passes ||
        !TrySize(experiments, dim, size - 1).passes ||
        !TrySize(experiments, dim, 2 * size).passes ||
        !TrySize(experiments, dim, 2 * size - 1).passes) {
      continue;
    }
    return Diagnosis{
        .cause = Cause::kSpecialCase,
        .why = fmt::format("it passes with {} one more, one less and twice as large", dim),
        .fix = fmt::format("look for code that treats {} = {} apart from other sizes", dim, size)};
  }
  return std::nullopt;
}

Answer SpecialValue(Experiments& experiments) {
  if (!IsWrongNumber(experiments.finding.kind) ||
      !experiments.Try("no `allow` values", experiments.variants.WithoutExtras()).passes) {
    return std::nullopt;
  }
  Diagnosis diagnosis = {.cause = Cause::kSpecialCase,
                         .why = "it passes without the values that the contract's `allow` lets in",
                         .fix = "handle such values apart from the others"};
  MarkFirstNonFinite(experiments.witness(), diagnosis);
  return diagnosis;
}

// Names no cause, but has advice.
Answer NeedsLargeValues(Experiments& experiments) {
  if (experiments.finding.kind != Kind::kNonFinite) return std::nullopt;
  Diagnosis diagnosis;
  MarkFirstNonFinite(experiments.witness(), diagnosis);
  if (experiments.Try("values within 1 of zero", experiments.variants.Shrunk()).passes) {
    diagnosis.why = "small inputs pass";
    diagnosis.fix = "if such inputs are not wanted, exclude them with `range` in the contract";
  }
  return diagnosis;
}

Answer SecondTripGoesWrong(Experiments& experiments) {
  if (!IsWrongNumber(experiments.finding.kind)) return std::nullopt;
  TracedRun& run = experiments.witness();
  const auto [loop, trips] = LongestLoop(run.execution);
  for (const auto& [dim, size] : experiments.failure.input.dims) {
    if (trips < 2 || size <= kSmall) continue;
    auto block = static_cast<int64_t>(std::bit_floor<uint64_t>(size - 1));
    while (block > kSmall && experiments.WatchSizes({{dim, block}}).finding) block /= 2;
    const Dims shorter = {{dim, block}};
    const TracedRun& cut = experiments.WatchSizes(shorter);
    const uint32_t fewer = LongestLoop(cut.execution).second;
    if (cut.finding || cut.execution.events.empty() || fewer >= trips) continue;
    // A fault that waits for a late trip is not in what every trip hands on.
    if (fewer > kMostSoundTrips) continue;
    const Dims whole = {{dim, 2 * block}};
    if (!experiments.TryMild(whole).finding && !TrySize(experiments, dim, 2 * block).finding) {
      continue;
    }
    Diagnosis diagnosis = {
        .cause = Cause::kBlockBoundary,
        .where = {{loop->where, fmt::format("this loop takes {} trips", trips)}},
        .why = fmt::format("it passes with {}, where the loop takes fewer trips, and fails with {}",
                           SizesText(shorter), SizesText(whole)),
        .fix =
            "check the loop's bounds, and what each trip hands to the next: offsets, sums and "
            "their scale"};
    if (run.slice() != nullptr) MarkCarriers(run, diagnosis);
    return diagnosis;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rule> SizeRules() {
  return {{360, OneSizeOnly, Proof::kCircumstantial},
          {380, SpecialValue, Proof::kCircumstantial},
          {430, SecondTripGoesWrong, Proof::kCircumstantial},
          {460, NeedsLargeValues}};
}

}  // namespace kwitness::diagnose
