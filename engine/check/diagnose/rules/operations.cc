// One op that should be another, found by trying each in the slices of several inputs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "engine/check/diagnose/rules.h"

namespace kwitness::diagnose {
namespace {

using Operands = std::span<const double>;

// The budget of nodes, over all the edits that are tried on the witness.
constexpr size_t kMostNodesEdited = 20'000'000;
constexpr int kLeastInputsMended = 3;
constexpr size_t kMostEditsShown = 3;
constexpr size_t kAnyCount = 0;

struct Edit {
  Verb verb;
  size_t operands;
  const char* advice;
  double (*apply)(Operands);
};

double SumOf(Operands x) { return std::accumulate(x.begin(), x.end(), 0.0); }

// Several edits often give the same value, so those that undo the likeliest mistakes come first.
constexpr Edit kEdits[] = {
    {Verb::kAdd, 2, "subtract in place of adding", [](Operands x) { return x[0] - x[1]; }},
    {Verb::kSub, 2, "add in place of subtracting", SumOf},
    {Verb::kMul, 2, "divide in place of multiplying", [](Operands x) { return x[0] / x[1]; }},
    {Verb::kDiv, 2, "multiply in place of dividing", [](Operands x) { return x[0] * x[1]; }},
    {Verb::kMax, kAnyCount, "take the minimum in place of the maximum",
     [](Operands x) { return std::ranges::min(x); }},
    {Verb::kMin, kAnyCount, "take the maximum in place of the minimum",
     [](Operands x) { return std::ranges::max(x); }},
    {Verb::kSub, 2, "swap the two sides of the subtraction",
     [](Operands x) { return x[1] - x[0]; }},
    {Verb::kDiv, 2, "swap the two sides of the division", [](Operands x) { return x[1] / x[0]; }},
    // A compiler may have swapped the operands of a sum or a product, or fused the two.
    {Verb::kAdd, 2, "subtract in place of adding", [](Operands x) { return x[1] - x[0]; }},
    {Verb::kMul, 2, "divide in place of multiplying", [](Operands x) { return x[1] / x[0]; }},
    {Verb::kDot, 3, "change the sign of the product",
     [](Operands x) { return x[2] - x[0] * x[1]; }},
    {Verb::kDot, 3, "change the sign of what is added to the product",
     [](Operands x) { return x[0] * x[1] - x[2]; }},
    {Verb::kMul, 2, "add in place of multiplying", SumOf},
    {Verb::kAdd, 2, "multiply in place of adding", [](Operands x) { return x[0] * x[1]; }},
    {Verb::kMax, kAnyCount, "take the sum in place of the maximum", SumOf},
    {Verb::kAdd, kAnyCount, "take the maximum in place of the sum",
     [](Operands x) { return std::ranges::max(x); }},
    {Verb::kSqrt, 1, "use rsqrt in place of sqrt", [](Operands x) { return 1 / std::sqrt(x[0]); }},
    {Verb::kRsqrt, 1, "use sqrt in place of rsqrt", [](Operands x) { return std::sqrt(x[0]); }},
    {Verb::kExp, 1, "use exp2 in place of exp", [](Operands x) { return std::exp2(x[0]); }},
    {Verb::kExp2, 1, "use exp in place of exp2", [](Operands x) { return std::exp(x[0]); }},
    {Verb::kLog, 1, "use log2 in place of log", [](Operands x) { return std::log2(x[0]); }},
    {Verb::kLog2, 1, "use log in place of log2", [](Operands x) { return std::log(x[0]); }},
    {Verb::kCompare, 2, "reverse the comparison", [](Operands x) -> double { return x[0] < x[1]; }},
    {Verb::kCompare, 2, "reverse the comparison", [](Operands x) -> double { return x[0] > x[1]; }},
    {Verb::kNeg, 1, "drop the minus sign", [](Operands x) { return x[0]; }},
    {Verb::kAbs, 1, "drop the absolute value", [](Operands x) { return x[0]; }},
};

bool Fits(const Edit& edit, const Slice& slice, const Node& node) {
  if (node.verb != edit.verb || node.operands.empty()) return false;
  return (edit.operands == kAnyCount || edit.operands == node.operands.size()) &&
         IsFloat(slice[node.operands[0]].type) && node.op->where.line > 0;
}

// An op as every specialisation of its kernel has it. In `a * b * c` two ops share one place, and
// Triton keeps them in order. nvcc copies ops freely, so there all at one place count as one.
using OpPlace = std::pair<SourceLocation, int>;

OpPlace PlaceOfOp(const Execution& execution, const TracedOp& op) {
  const auto is_alike = [&](const TracedOp& other) {
    return other.kernel == op.kernel && other.where == op.where && other.name == op.name;
  };
  const bool is_ptx = execution.LanguageOf(op) == KernelLanguage::kPtx;
  return {op.where, is_ptx ? 0 : std::count_if(execution.ops.data(), &op, is_alike)};
}

Remedy Applying(const Edit& edit, const OpPlace& place) {
  return [&edit, &place](const Slice& slice) {
    std::set<const TracedOp*> ops;
    for (const TracedOp& op : slice.execution().ops) {
      if (op.where == place.first && PlaceOfOp(slice.execution(), op) == place) ops.insert(&op);
    }
    return Slice::Change{.replaced = [&edit, &slice, ops](NodeId id, Operands operands) {
      const bool is_it = ops.contains(slice[id].op) && Fits(edit, slice, slice[id]);
      return is_it ? std::optional(edit.apply(operands)) : std::nullopt;
    }};
  };
}

// For each node, whether it reaches the result other than through a comparison. Any edit that tips
// a comparison mends the result as well as the right one does, so that proves nothing.
std::vector<bool> ReachesResultAsValue(const Slice& slice) {
  std::vector<bool> reaches(slice.size());
  reaches[slice.root()] = true;
  for (NodeId id = slice.size(); id-- > 0;) {
    if (!reaches[id] || slice[id].verb == Verb::kCompare) continue;
    for (const NodeId operand : slice[id].operands) reaches[operand] = true;
  }
  return reaches;
}

Answer WrongOperation(Experiments& experiments) {
  if (!experiments.HasSlicedWrongNumber()) return std::nullopt;
  TracedRun& run = experiments.witness();
  const Slice& slice = *run.slice();
  const auto mends_all = [&](const Remedy& remedy) {
    if (!run.PassesWith(remedy)) return false;
    const std::vector<TracedRun*> runs = experiments.RunsForRemedies();
    const auto fails = [](TracedRun* other) { return other->finding.has_value(); };
    return std::ranges::count_if(runs, fails) >= kLeastInputsMended &&
           std::ranges::all_of(runs, [&](TracedRun* other) { return other->PassesWith(remedy); });
  };

  const std::vector<bool> is_value = ReachesResultAsValue(slice);
  Diagnosis diagnosis;
  size_t edited = 0;
  for (const Edit& edit : kEdits) {
    std::set<const TracedOp*> seen;
    std::set<OpPlace> tried;
    for (NodeId id = 0; id < slice.size() && edited < kMostNodesEdited; ++id) {
      if (!is_value[id] || !Fits(edit, slice, slice[id]) || !seen.insert(slice[id].op).second)
        continue;
      const OpPlace place = PlaceOfOp(run.execution, *slice[id].op);
      if (diagnosis.where.size() == kMostEditsShown || !tried.insert(place).second) continue;
      edited += slice.size();
      if (!mends_all(Applying(edit, place))) continue;
      const SourceLocation& where = place.first;
      if (!diagnosis.where.empty()) {
        diagnosis.where.push_back({where, fmt::format("or {} here", edit.advice)});
        continue;
      }
      diagnosis = {.cause = Cause::kWrongOperation,
                   .where = {{where, "the value first goes wrong here"}},
                   .who = run.NameOf(slice[id].at),
                   .why = "that one change mends three inputs or more",
                   .fix = fmt::format("{} on line {}", edit.advice, where.line)};
    }
  }
  return diagnosis.where.empty() ? Answer{} : diagnosis;
}

}  // namespace

std::vector<Mark> MarkWrongValue(Experiments& experiments) {
  if (!experiments.HasSlicedWrongNumber()) return {};
  const Slice& slice = *experiments.witness().slice();
  NodeId id = slice.CopiesBehind(slice.root()).back();
  while (slice[id].verb == Verb::kSelect) id = slice.CopiesBehind(slice.UsedBy(id)[0]).back();
  const Node& origin = slice[id];
  // Compilers move constants, so their lines say little.
  if (origin.verb <= Verb::kParameter) return {};
  const bool is_read = origin.verb == Verb::kMemory;
  return {{origin.op->where,
           is_read ? "the wrong value is read here" : "the wrong value comes out of this"}};
}

std::vector<Rule> OperationRules() { return {{400, WrongOperation, Proof::kConclusive}}; }

}  // namespace kwitness::diagnose
