// A result that is right as the source spells it, and wrong as the GPU computes it.
#include <cmath>

#include "engine/check/diagnose/rules.h"
#include "engine/core/float_format.h"

namespace kwitness::diagnose {
namespace {

// Whether the witness, with a wrong number, passes under other arithmetic.
bool PassesUnder(Experiments& experiments, Arithmetic::Mode mode) {
  if (!IsWrongNumber(experiments.finding.kind) ||
      experiments.finding.criterion == Criterion::kWideRun) {
    return false;
  }
  const Outcome outcome = experiments.WithArithmetic(experiments.failure.input, {mode});
  const Judgement& judgement = outcome.judgement;
  // A borderline error passes after any change.
  constexpr double kMostRatio = 0.5;
  return outcome.status == Outcome::Status::kJudged && outcome.returned && !judgement.finding &&
         judgement.accuracy_ratio.value_or(judgement.worst_ratio) < kMostRatio;
}

// Marks the op, among those with one of these verbs, that is furthest from its rounded result.
std::vector<Mark> MarkFurthest(Experiments& experiments, std::span<const Verb> verbs,
                               const char* note) {
  const Slice* slice = experiments.witness().slice();
  std::vector<Mark> marks;
  double furthest = 0;
  for (NodeId id = 0; slice != nullptr && id < slice->size(); ++id) {
    const Node& node = (*slice)[id];
    if (!IsFloat(node.type) || std::ranges::count(verbs, node.verb) == 0) continue;
    std::vector<double> operands;
    operands.reserve(node.operands.size());
    for (const NodeId operand : node.operands) operands.push_back((*slice)[operand].value);
    const double rounded = Compute(node, operands, /*exact=*/false).value_or(node.value);
    const double distance = std::fabs(node.value - rounded) / std::hypot(node.value, rounded);
    if (distance > furthest) {
      furthest = distance;
      marks = {{node.op->where, note}};
    }
  }
  return marks;
}

Answer Approximation(Experiments& experiments) {
  if (!PassesUnder(experiments, Arithmetic::Mode::kAccurate)) return std::nullopt;
  constexpr Verb kVerbs[] = {Verb::kDiv,  Verb::kReciprocal, Verb::kSqrt, Verb::kRsqrt,
                             Verb::kExp2, Verb::kLog,        Verb::kLog2, Verb::kTanh};
  return Diagnosis{
      .cause = Cause::kApproximation,
      .where = MarkFurthest(experiments, kVerbs, "the GPU only approximates this"),
      .why = "the result passes when approximate instructions give the nearest value",
      .fix = experiments.is_in_ptx()
                 ? "use the accurate function here, and not a fast intrinsic or --use_fast_math"
                 : "use an accurate form here: tl.div_rn, tl.sqrt_rn, or libdevice's function"};
}

Answer Contraction(Experiments& experiments) {
  if (!PassesUnder(experiments, Arithmetic::Mode::kUnfused)) return std::nullopt;
  constexpr Verb kVerbs[] = {Verb::kAdd, Verb::kSub};
  return Diagnosis{
      .cause = Cause::kContraction,
      .where = MarkFurthest(experiments, kVerbs, "a product is not rounded before this sum"),
      .why = "the result passes when no product is fused into a sum",
      .fix = experiments.is_in_ptx()
                 ? "allow for the product's rounding error, or multiply with __fmul_rn"
                 : "allow for the product's rounding error, or launch with enable_fp_fusion=False"};
}

}  // namespace

// The first comes before Inaccuracy, which answers every finding of the accuracy test.
std::vector<Rule> HardwareRules() { return {{90, Approximation}, {235, Contraction}}; }

}  // namespace kwitness::diagnose
