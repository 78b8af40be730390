// An accumulator that starts at the wrong value.
#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <set>

#include "engine/check/diagnose/rules.h"
#include "engine/core/append.h"
#include "engine/core/float_format.h"

namespace kwitness::diagnose {
namespace {

using Class = TracedOp::Class;

constexpr size_t kMostStarts = 24;

// Whether the node sets a variable, rather than being a literal in an expression.
bool SetsVariable(const Node& node) {
  return node.op->kind == Class::kLoopStart || node.op->kind == Class::kStore ||
         (node.verb == Verb::kConstant && AssignsConstant(*node.op));
}

// The node that gives an operand its start value, if the operand is an accumulator at its start.
std::optional<NodeId> StartOf(TracedRun& run, const Slice& slice, const Node& user,
                              NodeId operand) {
  const std::vector<NodeId> copies = slice.CopiesBehind(operand);
  const Node& origin = slice[copies.back()];
  if (origin.verb == Verb::kMemory && !run.IsInput(origin)) return copies.back();
  const auto is_padding = [&](NodeId id) { return slice[id].is_padding; };
  if (origin.verb != Verb::kConstant || std::ranges::any_of(copies, is_padding))
    return std::nullopt;

  const auto setter = std::ranges::find_if(copies.rbegin(), copies.rend(),
                                           [&](NodeId id) { return SetsVariable(slice[id]); });
  if (user.verb == Verb::kMax || user.verb == Verb::kMin) {
    return setter == copies.rend() ? copies.back() : *setter;
  }
  const bool repeats = user.op->loop != kAbsent || user.op->kind == Class::kAtomic;
  return setter != copies.rend() && repeats ? std::optional(*setter) : std::nullopt;
}

std::vector<double> BetterStarts(const Node& user, const Node& start) {
  // Infinity minus infinity is NaN, where the largest finite number does no harm.
  if (std::isinf(start.value)) return {std::copysign(FLT_MAX, start.value), -start.value};
  if (user.verb == Verb::kCompare || user.op->kind == Class::kAtomic) {
    return {0, -kInfinity, kInfinity};
  }
  return {IdentityOf(user.verb).value()};
}

Diagnosis DescribeStart(Experiments& experiments, const Slice& slice, const Node& user,
                        NodeId start_id, double better) {
  TracedRun& run = experiments.witness();
  const Node& start = slice[start_id];
  const char* noun = user.op->kind == Class::kAtomic ? "result" : NounOf(user.verb);
  const std::string what = fmt::format("the {} starts at {}", noun, ValueText(start));
  Diagnosis diagnosis = {.cause = Cause::kReductionInit,
                         .who = run.NameOf(user.at),
                         .what = what,
                         .why = fmt::format("the element comes out right when it starts at {}",
                                            Literal(experiments, better)),
                         .fix = "start it at " + Literal(experiments, better)};
  if (start.verb == Verb::kMemory) {
    diagnosis.where = {{user.op->where, what + ", which host code left there"},
                       {run.LaunchOf(user.at).where, "it is set before this launch"}};
    Append(diagnosis.where, LinesBehindMemory(run.LaunchOf(user.at).where));
    return diagnosis;
  }
  diagnosis.where = {{user.op->where, what}};
  Append(diagnosis.where, FoldedLinesAbove(run.execution, *user.op));
  diagnosis.where.push_back({slice.OriginOf(start_id).op->where, "it is set here"});
  return diagnosis;
}

// A maximum may have copies that start alike, such as its value on the trip before. The sums that
// start at the same number are not among them.
std::set<const TracedOp*> WithItsCopies(const Slice& slice, const Node& start) {
  std::set<const TracedOp*> ops;
  for (NodeId id = 0; id < slice.size(); ++id) {
    const Node& node = slice[id];
    if (node.op->kind == start.op->kind && SetsVariable(node)) ops.insert(node.op);
    if (node.verb != Verb::kAdd && node.verb != Verb::kMul && node.verb != Verb::kDot) continue;
    for (const NodeId operand : node.operands) ops.erase(slice[operand].op);
  }
  ops.insert(start.op);
  return ops;
}

std::optional<double> ValueWithStart(const Slice& slice, const Node& start,
                                     const std::set<const TracedOp*>& ops, double better) {
  const auto forced = [&](NodeId id) -> std::optional<double> {
    const Node& node = slice[id];
    if (!ops.contains(node.op) || node.verb != start.verb || node.value != start.value) return {};
    // Triton's float atomic_max works on the bits.
    const DType result = slice[slice.root()].type;
    return node.op->kind == Class::kAtomic ? Reinterpret(better, result, node.type) : better;
  };
  return slice.ValueAfter({.forced = forced});
}

Answer WrongStartValue(Experiments& experiments) {
  if (!experiments.HasSlicedWrongNumber()) return std::nullopt;
  TracedRun& run = experiments.witness();
  const Slice& slice = *run.slice();
  std::set<std::pair<const TracedOp*, Verb>> tried;
  for (NodeId id = 0; id < slice.size() && tried.size() < kMostStarts; ++id) {
    const Node& user = slice[id];
    if (!IdentityOf(user.verb) && user.verb != Verb::kCompare) continue;
    for (const NodeId operand :
         std::span(user.operands).last(user.verb == Verb::kDot ? 1 : user.operands.size())) {
      const std::optional<NodeId> start = StartOf(run, slice, user, operand);
      if (!start || !tried.emplace(slice[*start].op, user.verb).second) continue;
      for (const double better : BetterStarts(user, slice[*start])) {
        const Node& node = slice[*start];
        if (!run.IsMendedBy(ValueWithStart(slice, node, {node.op}, better)) &&
            !run.IsMendedBy(ValueWithStart(slice, node, WithItsCopies(slice, node), better))) {
          continue;
        }
        // In PTX, padding looks just like a start value. But it does no harm to a full block.
        if (experiments.is_in_ptx() && std::isfinite(slice[*start].value)) {
          Answer padding = FailsOnlyWithPartialBlock(experiments);
          if (padding && padding->cause != Cause::kUnknown) return padding;
        }
        return DescribeStart(experiments, slice, user, *start, better);
      }
    }
  }
  return std::nullopt;
}

// A maximum that is kept by branches leaves no op between its start value and the result.
Answer StartValueSurvives(Experiments& experiments) {
  if (!IsWrongNumber(experiments.finding.kind)) return std::nullopt;
  TracedRun& run = experiments.witness();
  const Slice* slice = run.slice();
  if (slice != nullptr ? slice->OriginOf(slice->root()).verb != Verb::kConstant
                       : !run.wrong_address()) {
    return std::nullopt;
  }
  // An activation also gives a constant for values of one sign, but reduces no axis.
  const auto has_more_axes = [&](size_t tensor) {
    const Shape& shape = run.input.At(tensor).tensor()->values.shape;
    const std::optional<TracedView>& result = run.execution.results[run.wrong_element().result];
    return result && shape != result->shape && ElementCount(shape) >= ElementCount(result->shape);
  };
  if (!run.wrong_address() || std::ranges::none_of(experiments.variants.Tensors(), has_more_axes) ||
      !experiments.finding.expected ||
      !experiments
           .Try("values of the other sign",
                experiments.variants.WithSignOf(-AsDouble(*experiments.finding.expected)))
           .passes) {
    return std::nullopt;
  }

  const Execution& execution = run.execution;
  for (EventId event = 0; event < execution.events.size(); ++event) {
    if (execution.OpOf(event).kind != Class::kCompare || !execution.IsLive({event})) continue;
    const Slice test(execution, run.lineage, {event});
    for (const NodeId operand : test[test.root()].operands) {
      const Node& start = test.OriginOf(operand);
      const bool is_preset =
          start.verb == Verb::kConstant || (start.verb == Verb::kMemory && !run.IsInput(start));
      if (!is_preset || !IsFloat(test[operand].type)) continue;
      const std::string what = fmt::format("the best value so far starts at {}", ValueText(start));
      Diagnosis diagnosis = {
          .cause = Cause::kReductionInit,
          .where = {{start.op->where, what},
                    {run.PlaceOf({event}), "and no element beats it here"}},
          .who = run.NameOf({event}),
          .what = what,
          .why = "the result is still its start value, and inputs of the other sign pass",
          .fix = fmt::format("start a maximum at {}, and a minimum at {}",
                             Literal(experiments, -kInfinity), Literal(experiments, kInfinity))};
      if (slice != nullptr) {
        diagnosis.where.push_back({(*slice)[slice->root()].op->where, "so this stores it"});
      }
      Append(diagnosis.where, FoldedLinesAbove(execution, execution.OpOf(event)));
      return diagnosis;
    }
  }
  return std::nullopt;
}

// One program or thread makes several results, and carries an accumulator from one to the next.
Answer AccumulatorNotReset(Experiments& experiments) {
  if (!experiments.HasSlicedWrongNumber()) return std::nullopt;
  TracedRun& run = experiments.witness();
  const Slice& slice = *run.slice();
  const Execution& execution = run.execution;
  const LaneRef writer = slice[slice.root()].at;
  // The last time that the same store wrote other elements.
  std::optional<LaneRef> earlier;
  run.ForEachAccess([&](LaneRef at, uint64_t address) {
    const Event& event = execution.events[at.event];
    if (at.event < writer.event && event.op == execution.events[writer.event].op &&
        event.strand == execution.events[writer.event].strand && address != run.AddressOf(writer)) {
      earlier = at;
    }
  });
  if (!earlier) return std::nullopt;

  const Node* carrier = nullptr;
  const auto is_carried = [&](NodeId user, NodeId operand) {
    const Node& from = slice.OriginOf(operand);
    const bool carried = slice[user].at.event > earlier->event && from.at.event < earlier->event &&
                         from.verb == slice[user].verb && from.op->where == slice[user].op->where;
    if (carried && carrier == nullptr) carrier = &slice[user];
    return carried;
  };
  if (!run.IsMendedBy(slice.ValueAfter({.dropped = is_carried})) || carrier == nullptr) return {};
  const std::string what =
      fmt::format("the {} still holds the last result's share", NounOf(carrier->verb));
  Diagnosis diagnosis = {.cause = Cause::kReductionInit,
                         .where = {{carrier->op->where, what}},
                         .who = run.NameOf(carrier->at),
                         .what = what,
                         .why = "the element comes out right without that share",
                         .fix = "set the accumulator's start value inside the outer loop"};
  // The start value is set above the loop that the store is in.
  Append(diagnosis.where, FoldedLinesAbove(execution, execution.OpOf(writer.event)));
  return diagnosis;
}

}  // namespace

std::vector<Rule> StartValueRules() {
  return {{200, WrongStartValue}, {220, AccumulatorNotReset}, {340, StartValueSurvives}};
}

}  // namespace kwitness::diagnose
