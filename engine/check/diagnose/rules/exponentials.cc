// An exponential that leaves its type's range, although the result lies well within it.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/check/diagnose/rules.h"

namespace kwitness::diagnose {
namespace {

// Beyond these, f16 has overflowed or lost its precision.
constexpr double kHuge = 3e4;
constexpr double kTiny = 6e-5;

bool IsExtreme(const Node& node, bool is_huge) {
  const double size = std::fabs(node.value);
  return IsFloat(node.type) && (is_huge ? size > kHuge : size < kTiny);
}

// The argument, if the node is an exponential. CUDA's expf is a small power of two, which it
// multiplies by a large one that it makes from bits.
std::optional<NodeId> ArgumentOfExponential(const Slice& slice, const Node& node) {
  if (node.verb == Verb::kExp || node.verb == Verb::kExp2) return node.operands[0];
  if ((node.verb != Verb::kMul && node.verb != Verb::kDot) || node.operands.size() > 3) return {};
  for (size_t i = 0; i < 2 && node.operands.size() > 1; ++i) {
    if (slice[node.operands[i]].verb == Verb::kExp2 &&
        slice.OriginOf(node.operands[1 - i]).verb == Verb::kShiftLeft) {
      return slice[node.operands[i]].operands[0];
    }
  }
  return std::nullopt;
}

// Follows a huge or a tiny value back, through others like it, to an exponential of a finite
// number.
std::optional<NodeId> FindExponential(const Slice& slice, NodeId from, bool is_huge) {
  std::vector<bool> reached(slice.size());
  reached[from] = true;
  for (NodeId id = from + 1; id-- > 0;) {
    if (!reached[id] || !IsExtreme(slice[id], is_huge)) continue;
    const std::optional<NodeId> argument = ArgumentOfExponential(slice, slice[id]);
    if (argument && std::isfinite(slice[*argument].value)) return id;
    if (argument && slice[id].verb != Verb::kDot) continue;
    for (const NodeId operand : slice.UsedBy(id)) reached[operand] = true;
  }
  return std::nullopt;
}

bool FollowsMaximum(const Slice& slice, NodeId id) {
  const std::vector<bool> before = slice.AncestorsOf(id);
  for (NodeId i = 0; i < id; ++i) {
    if (before[i] && slice[i].verb == Verb::kMax && IsFloat(slice[i].type)) return true;
  }
  return false;
}

// `victim` is a node that cannot cope with a huge or a tiny value.
Answer Blame(Experiments& experiments, NodeId victim) {
  TracedRun& run = experiments.witness();
  const Slice& slice = *run.slice();
  for (const bool is_huge : {true, false}) {
    const std::optional<NodeId> id = FindExponential(slice, victim, is_huge);
    // With a maximum taken off, the largest term is 1, and others may well vanish.
    if (!id || (!is_huge && FollowsMaximum(slice, *id))) continue;
    const Attempt& small =
        experiments.Try("values within 1 of zero", experiments.variants.Shrunk());
    if (small.finding) return {};
    // The contract may allow no small values.
    const auto is_float = [&](NodeId other) { return IsFloat(slice[other].type); };
    if (!small.passes && !run.IsMendedBy(slice.ValueAfter({.exact = is_float}))) return {};

    const Node& node = slice[*id];
    const std::string what =
        fmt::format("exponential {}, to {}", is_huge ? "overflows" : "underflows", ValueText(node));
    return Diagnosis{
        .cause = Cause::kNoMaxSubtract,
        .where = {{node.op->where, "this " + what}},
        .who = run.NameOf(node.at),
        .what = "an " + what,
        .why = small.passes ? "the wrong element follows from that value, and small inputs pass"
                            : "the element comes out right when no value leaves its range",
        .fix =
            "subtract the largest exponent from each before the exponential, so that none is "
            "above 0"};
  }
  return std::nullopt;
}

// The operand that a division or a logarithm cannot take at an extreme.
std::optional<NodeId> TouchyOperand(const Node& node) {
  constexpr Verb kTouchy[] = {Verb::kDiv, Verb::kReciprocal, Verb::kLog, Verb::kLog2};
  if (std::ranges::count(kTouchy, node.verb) > 0) return node.operands.back();
  // CUDA's logf starts by taking its argument's bits apart.
  if (node.verb == Verb::kCopy && !IsFloat(node.type) && !node.operands.empty()) {
    return node.operands[0];
  }
  return std::nullopt;
}

Answer ExponentialOverflows(Experiments& experiments) {
  if (experiments.finding.kind != Kind::kNonFinite || experiments.witness().slice() == nullptr)
    return std::nullopt;
  const Slice& slice = *experiments.witness().slice();
  std::vector<bool> reached(slice.size());
  reached[slice.root()] = true;
  for (NodeId id = slice.size(); id-- > 0;) {
    if (!reached[id] || std::isfinite(slice[id].value)) continue;
    for (const NodeId operand : slice.UsedBy(id)) reached[operand] = true;
    const auto is_finite = [&](NodeId operand) { return std::isfinite(slice[operand].value); };
    if (slice[id].operands.empty() || !std::ranges::all_of(slice.UsedBy(id), is_finite)) continue;
    if (Answer answer = Blame(experiments, TouchyOperand(slice[id]).value_or(id))) return answer;
  }
  return std::nullopt;
}

// The result may stay finite: 1 / inf is 0, and a sum of subnormals has few digits.
Answer ExponentialLosesItsRange(Experiments& experiments) {
  if (!experiments.HasSlicedWrongNumber()) return std::nullopt;
  const Slice& slice = *experiments.witness().slice();
  for (NodeId id = slice.size(); id-- > 0;) {
    const std::optional<NodeId> operand = TouchyOperand(slice[id]);
    if (!operand || !IsFloat(slice[*operand].type)) continue;
    const double size = std::fabs(slice[*operand].value);
    if (size > 1e-30 && size < 1e37) continue;
    if (Answer answer = Blame(experiments, *operand)) return answer;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rule> ExponentialRules() {
  return {{230, ExponentialOverflows}, {260, ExponentialLosesItsRange}};
}

}  // namespace kwitness::diagnose
