// A result that is right in exact arithmetic, and wrong in the kernel's.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/check/diagnose/rules.h"
#include "engine/core/append.h"
#include "engine/core/float_format.h"

namespace kwitness::diagnose {
namespace {

using Class = TracedOp::Class;

constexpr size_t kMostSuspects = 24;
// A difference this much smaller than its terms has lost most of their digits.
constexpr double kCancelled = 1.0 / 16;

bool IsNarrow(const Slice& slice, NodeId id) {
  const Node& node = slice[id];
  if (node.verb <= Verb::kCopy || node.type == DType::kBool) return false;
  const DType result = slice[slice.root()].type;
  if (IsFloat(node.type)) {
    const bool from_integer =
        node.verb == Verb::kConvert && !IsFloat(result) && !IsFloat(slice[node.operands[0]].type);
    return SizeOf(node.type) < 4 || SizeOf(node.type) < SizeOf(result) || from_integer;
  }
  // The maths library does its own work on bits.
  constexpr Verb kOnNumbers[] = {Verb::kConvert, Verb::kAdd, Verb::kSub, Verb::kMul,
                                 Verb::kDot,     Verb::kDiv, Verb::kNeg, Verb::kAbs};
  const auto is_bits = [&](NodeId operand) {
    return slice[operand].verb == Verb::kCopy && IsFloat(slice[slice[operand].operands[0]].type);
  };
  return std::ranges::count(kOnNumbers, node.verb) > 0 &&
         std::ranges::none_of(node.operands, is_bits);
}

std::optional<double> ExactValue(const Slice& slice, const Node& node) {
  std::vector<double> operands;
  operands.reserve(node.operands.size());
  for (const NodeId operand : node.operands) operands.push_back(slice[operand].value);
  return Apply(node.verb, *node.op, operands);
}

double RelativeError(const Slice& slice, const Node& node) {
  const double exact = ExactValue(slice, node).value_or(node.value);
  if (!std::isfinite(exact) || exact == node.value) return 0;
  return std::isfinite(node.value) ? std::fabs(node.value / exact - 1) : kInfinity;
}

// The narrow node that errs most, among those of an op that mends the result alone if there is one.
std::optional<NodeId> FindNarrowCulprit(const TracedRun& run, const Slice& slice) {
  std::map<const TracedOp*, std::pair<double, NodeId>> worst;
  for (NodeId id = 0; id < slice.size(); ++id) {
    const double error = IsNarrow(slice, id) ? RelativeError(slice, slice[id]) : 0;
    if (error > 0 && error > worst[slice[id].op].first) worst[slice[id].op] = {error, id};
  }
  std::vector<std::pair<double, NodeId>> suspects;
  suspects.reserve(worst.size());
  for (const auto& [op, suspect] : worst) suspects.emplace_back(-suspect.first, suspect.second);
  std::ranges::sort(suspects);
  suspects.resize(std::min(suspects.size(), kMostSuspects));
  for (const auto& suspect : suspects) {
    const auto exact = [&](NodeId id) { return slice[id].op == slice[suspect.second].op; };
    if (run.IsMendedBy(slice.ValueAfter({.exact = exact}))) return suspect.second;
  }
  return suspects.empty() ? std::nullopt : std::optional(suspects[0].second);
}

// Where the narrow operands of an op got their type: a load, a cast or a start value.
void MarkSourcesOfType(TracedRun& run, NodeId culprit, Diagnosis& diagnosis) {
  const Slice& slice = *run.slice();
  constexpr size_t kMostMarks = 3;
  const DType type = slice[culprit].type;
  std::vector<bool> reached(slice.size());
  reached[culprit] = true;
  const TracedOp* accumulator = nullptr;
  std::set<int> lines = {slice[culprit].op->where.line};
  for (NodeId id = culprit + 1; id-- > 0 && lines.size() < kMostMarks;) {
    const Node& node = slice[id];
    if (!reached[id] || node.type != type) continue;
    for (const NodeId operand : node.operands) reached[operand] = true;
    const auto is_start = [&](NodeId operand) {
      return slice[operand].op->kind == Class::kLoopStart;
    };
    if (std::ranges::any_of(node.operands, is_start)) accumulator = node.op;
    const bool gives_type = node.verb <= Verb::kMemory || node.verb == Verb::kConvert;
    if (!gives_type || node.op->where.line == 0 || !lines.insert(node.op->where.line).second)
      continue;
    diagnosis.where.push_back({node.op->where, fmt::format("this is {}", NameOf(type))});
  }
  if (accumulator == nullptr) return;
  Append(diagnosis.where, FoldedLinesAbove(run.execution, *accumulator));
}

// An op that is not modelled, such as a tensor core's, has overflowed a 16-bit float.
std::optional<NodeId> FindOpaqueOverflow(const TracedRun& run, const Slice& slice) {
  for (NodeId id = 0; id < slice.size(); ++id) {
    const Node& node = slice[id];
    if (SizeOf(node.type) != 2 || !std::isinf(node.value)) continue;
    if (node.verb == Verb::kUnknown) return id;
    const TracedStorage* storage = node.verb == Verb::kMemory ? run.StorageOf(node.at) : nullptr;
    if (storage != nullptr && storage->scope != TracedStorage::Scope::kDevice) return id;
  }
  return std::nullopt;
}

// The differences that lose most digits come first, one for each op.
std::vector<NodeId> FindCancellations(const Slice& slice) {
  std::vector<std::pair<double, NodeId>> shares;
  for (NodeId id = 0; id < slice.size(); ++id) {
    const Node& node = slice[id];
    const bool adds = node.verb == Verb::kSub || node.verb == Verb::kAdd || node.verb == Verb::kDot;
    if (!adds || !IsFloat(node.type) || node.operands.size() > 3) continue;
    const double share = std::fabs(node.value / slice[node.operands.back()].value);
    if (share < kCancelled) shares.emplace_back(share, id);
  }
  std::ranges::sort(shares);
  std::set<const TracedOp*> ops;
  std::vector<NodeId> nodes;
  for (const auto& [share, id] : shares) {
    if (ops.size() < kMostSuspects && ops.insert(slice[id].op).second) nodes.push_back(id);
  }
  return nodes;
}

Answer NarrowType(Experiments& experiments) {
  if (experiments.finding.criterion == Criterion::kWideRun) return std::nullopt;
  if (!experiments.HasSlicedWrongNumber()) return std::nullopt;
  TracedRun& run = experiments.witness();
  const Slice& slice = *run.slice();
  const auto is_narrow = [&](NodeId id) { return IsNarrow(slice, id); };
  const bool is_mended = run.IsMendedBy(slice.ValueAfter({.exact = is_narrow}));
  const auto culprit = is_mended ? FindNarrowCulprit(run, slice) : FindOpaqueOverflow(run, slice);
  if (!culprit) return std::nullopt;

  const Node& node = slice[*culprit];
  const std::optional<double> exact = ExactValue(slice, node);
  const std::string what =
      exact ? fmt::format("{:.8g} becomes {} in {}", *exact, ValueText(node), NameOf(node.type))
            : fmt::format("a value overflows {}", NameOf(node.type));
  Diagnosis diagnosis = {.cause = Cause::kDtypePromotion,
                         .where = {{node.op->where, what}},
                         .who = run.NameOf(node.at),
                         .what = what,
                         .why = is_mended
                                    ? "the element comes out right when the narrow ops lose nothing"
                                    : "the wrong element follows from that value"};
  const bool truncates = node.verb == Verb::kConvert && exact && std::fabs(*exact - node.value) < 1;
  if (IsFloat(node.type)) {
    diagnosis.fix = fmt::format("compute this in {}, and cast only the final result",
                                SizeOf(node.type) < 4 ? "f32" : "a wider type");
  } else if (truncates) {
    diagnosis.fix = "round before the cast, which truncates towards zero";
    diagnosis.where.push_back({slice[node.operands[0]].op->where, "this is not a whole number"});
  } else {
    diagnosis.fix = "cast the operands to a type that holds the result, before this op";
  }
  if (!truncates || IsFloat(node.type)) MarkSourcesOfType(run, *culprit, diagnosis);
  return diagnosis;
}

Answer Cancellation(Experiments& experiments) {
  if (!experiments.HasSlicedWrongNumber()) return std::nullopt;
  TracedRun& run = experiments.witness();
  const Slice& slice = *run.slice();
  for (const NodeId id : FindCancellations(slice)) {
    const Node& node = slice[id];
    const std::vector<bool> before = slice.AncestorsOf(id);
    const auto exact = [&](NodeId other) { return before[other] && IsFloat(slice[other].type); };
    if (!run.IsMendedBy(slice.ValueAfter({.exact = exact}))) continue;
    const std::string what =
        fmt::format("terms near {:.8g} cancel to {}, which is mostly their rounding error",
                    std::fabs(slice[node.operands.back()].value), ValueText(node));
    return Diagnosis{.cause = Cause::kCancellation,
                     .where = {{node.op->where, what}},
                     .who = run.NameOf(node.at),
                     .what = what,
                     .why = "the element comes out right when those terms are exact",
                     .fix =
                         "rearrange the formula to subtract first; a variance is the mean of "
                         "(x - mean)^2"};
  }
  return std::nullopt;
}

// For what the trace does not show, such as arithmetic in host code.
Answer PassesInWiderType(Experiments& experiments) {
  if (!IsWrongNumber(experiments.finding.kind) ||
      experiments.finding.criterion == Criterion::kWideRun)
    return std::nullopt;
  if (!experiments.Try("the same values in f32", experiments.variants.Widened()).passes)
    return std::nullopt;
  return Diagnosis{.cause = Cause::kDtypePromotion,
                   .why = "the same values pass in f32",
                   .fix = "keep sums and scratch tensors in f32, and cast only the final result"};
}

}  // namespace

std::vector<Rule> PrecisionRules() {
  return {{240, NarrowType}, {250, Cancellation}, {450, PassesInWiderType}};
}

}  // namespace kwitness::diagnose
