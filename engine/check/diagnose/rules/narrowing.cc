// The line whose narrowing loses the accuracy: left wide, it mends the result.
#include <fmt/core.h>

#include "engine/check/diagnose/rules.h"
#include "engine/check/trial/resampling.h"
#include "engine/core/float_format.h"

namespace kwitness::diagnose {
namespace {

constexpr size_t kMostLines = 48;

// A mended element must be this far inside its limit: a borderline one passes after any change.
constexpr double kMostRatioOfElement = 0.5;

// Error over limit with this line left wide. Infinite unless that passes.
double RatioWithout(Experiments& experiments, const Input& input, const SourceLocation& line) {
  const Outcome outcome = experiments.WithArithmetic(input, {Arithmetic::Mode::kWideLine, line});
  const Judgement& judgement = outcome.judgement;
  if (outcome.status != Outcome::Status::kJudged || !outcome.returned || judgement.finding)
    return kInfinity;
  return judgement.accuracy_ratio.value_or(judgement.worst_ratio / kMostRatioOfElement);
}

Answer NarrowingLine(Experiments& experiments) {
  if (!IsWrongNumber(experiments.finding.kind) ||
      experiments.finding.criterion == Criterion::kWideRun)
    return std::nullopt;
  const Input& input = experiments.failure.input;
  std::vector<SourceLocation> lines =
      experiments.WithArithmetic(input, {Arithmetic::Mode::kWideLine}).narrowing_lines;
  lines.resize(std::min(lines.size(), kMostLines));
  std::optional<SourceLocation> culprit;
  double least = 1;
  for (const SourceLocation& line : lines) {
    const double ratio = RatioWithout(experiments, input, line);
    if (ratio >= least) continue;
    if (input.ordinary &&
        RatioWithout(experiments, Resampled(experiments.contract, input, 1), line) > 1)
      continue;
    culprit = line;
    least = ratio;
  }
  if (!culprit) return std::nullopt;
  return Diagnosis{.cause = Cause::kDtypePromotion,
                   .where = {{*culprit, "the accuracy is lost here"}},
                   .why = fmt::format(
                       "the result passes when line {} alone rounds nothing to tf32, 16 or 8 bits",
                       culprit->line),
                   .fix = "keep this value in f32, and round only the final result, to nearest"};
}

// Always answers for an accuracy finding, since the other rules examine single elements.
Answer Inaccuracy(Experiments& experiments) {
  if (!IsInaccuracy(experiments.finding)) return std::nullopt;
  return NarrowingLine(experiments)
      .value_or(Diagnosis{.why = "no one line's rounding accounts for it"});
}

}  // namespace

std::vector<Rule> NarrowingRules() {
  return {{100, Inaccuracy, Proof::kConclusive}, {440, NarrowingLine}};
}

}  // namespace kwitness::diagnose
