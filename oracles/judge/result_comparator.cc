#include "oracles/judge/result_comparator.h"

#include <algorithm>

#include "engine/core/append.h"

namespace kwitness::inline oracles {
namespace {

bool Holds(const Enclosed& enclosed, const View& assumption) {
  Cursor cursor(enclosed.nodes[assumption.node], assumption);
  const Run run = cursor.Next(assumption.size());
  return std::all_of(run.lo, run.lo + run.size, [](double lo) { return lo > 0; });
}

bool IsFp8(DType type) { return IsFloat(type) && SizeOf(type) == 1; }

}  // namespace

ResultComparator::ResultComparator(const Contract& contract, const Input& input,
                                   const Reference& reference, const Results& results,
                                   const Evidence& evidence, Precision precision)
    : contract_(contract),
      input_(input),
      reference_(reference),
      evidence_(evidence),
      stored_(Rounding::OfCall(input, results)),
      loose_{stored_.Allowing(evidence.observed, contract.ieee)} {
  Rounding& rounding = loose_.rounding;
  rounding.any_tie_wins = std::ranges::any_of(contract.outputs, &Output::ties);
  // A kernel may not turn to 8 bits of its own accord.
  if (std::ranges::none_of(reference.graph.nodes(), IsFp8, &Node::type))
    rounding.fp8_factors.reset();
  if (precision == Precision::kMultiprecision) precise_.emplace(reference.graph, input);
}

void ResultComparator::Expect(std::span<const ResultPair> pairs) {
  const Graph& graph = reference_.graph;
  wanted_ = reference_.assumptions;
  bool narrow =
      rounding().w > rounding().u || std::ranges::any_of(graph.nodes(), IsNarrowFloat, &Node::type);
  for (const ResultPair& pair : pairs) {
    if (pair.expected.view) wanted_.push_back(*pair.expected.view);
    if (HasTies(pair)) wanted_.push_back(RankingBehind(graph, pair).operands[0]);
    narrow |= IsNarrowFloat(pair.actual.type);
  }
  if (narrow && evidence_.wide_results) tight_ = {rounding().Wide()};
}

bool ResultComparator::HasTies(const ResultPair& pair) const {
  return pair.result < contract_.outputs.size() && contract_.outputs[pair.result].ties;
}

const Enclosed& ResultComparator::Enclose(Budget& budget) {
  if (budget.enclosed) return *budget.enclosed;
  const Enclosed& enclosed = budget.enclosed.emplace(
      kwitness::Enclose(reference_.graph, input_, budget.rounding, wanted_));
  budget.same_path = std::ranges::all_of(
      reference_.assumptions, [&](const View& assumption) { return Holds(enclosed, assumption); });
  return enclosed;
}

Agreement ResultComparator::CompareWith(Budget& budget, const ResultPair& pair, bool precisely) {
  const Enclosed& enclosed = Enclose(budget);
  if (!budget.same_path) return {.unjudged = pair.actual.size()};
  if (HasTies(pair)) return CompareTies(pair, RankingBehind(reference_.graph, pair), enclosed);
  return Compare(pair, enclosed, precisely && precise_ ? &*precise_ : nullptr);
}

Agreement ResultComparator::CompareElements(const ResultPair& pair) {
  if (!tight_) return CompareWith(loose_, pair, true);
  const Agreement tight = CompareWith(*tight_, pair, false);
  Agreement agreement = tight.finding ? CompareWith(loose_, pair, true) : tight;
  if (agreement.finding || !tight_->same_path || !IsRoundedResult(pair)) return agreement;

  const WideComparison comparison(pair, Enclose(*tight_), tight_->rounding);
  if (comparison.Strays()) {
    const Results* wide = evidence_.wide_results();
    if (wide == nullptr || pair.result >= wide->size() || !wide->At(pair.result)) {
      return tight.finding ? agreement : CompareWith(loose_, pair, true);
    }
    const Agreement unrounded =
        comparison.Compare(*wide->At(pair.result), precise_ ? &*precise_ : nullptr);
    agreement.finding = unrounded.finding;
    agreement.worst_ratio = std::max(agreement.worst_ratio, unrounded.worst_ratio);
  }
  agreement.judged = tight.judged;
  agreement.unjudged = tight.unjudged;
  agreement.sharpness = comparison.sharpness();
  return agreement;
}

Accuracy ResultComparator::MeasureAccuracy(const ResultPair& pair) {
  const Enclosed& enclosed = Enclose(loose_);
  if (!loose_.same_path) return {};
  if (!accuracy_) accuracy_.emplace(reference_.graph, input_, stored_, rounding(), wanted_);
  return accuracy_->Measure(pair, enclosed);
}

void ResultComparator::AddPlainError(const ResultPair& pair, PlainError& error) {
  if (precise_ && !HasTies(pair)) kwitness::AddPlainError(pair, Enclose(loose_), error);
}

void ResultComparator::Finish(Judgement& judgement) const {
  for (const Budget* budget : {&loose_, tight_ ? &*tight_ : nullptr}) {
    if (budget == nullptr || !budget->enclosed) continue;
    judgement.work += budget->enclosed->work;
    if (judgement.judged > 0) Append(judgement.features, budget->enclosed->features);
  }
  if (accuracy_) judgement.work += accuracy_->work();
  if (precise_) judgement.float64_reason = precise_->float64_reason();
}

}  // namespace kwitness::inline oracles
