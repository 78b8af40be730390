// Runs the oracle's three tests (intervals, wide run, accuracy) on the results of one call, and
// computes each set of intervals only when a test needs it.
//
// Where the call has a narrow type, the results are first held to the tight intervals of a wide
// run. Those that pass need nothing more. The rest get the loose intervals, and then the wide run
// itself.
#pragma once

#include <optional>
#include <span>

#include "oracles/judge/compare.h"
#include "oracles/judge/judge.h"

namespace kwitness::inline oracles {

class ResultComparator {
 public:
  // The arguments must outlive it.
  ResultComparator(const Contract& contract, const Input& input, const Reference& reference,
                   const Results& results, const Evidence& evidence, Precision precision);

  const Rounding& stored() const { return stored_; }
  const Rounding& rounding() const { return loose_.rounding; }

  // Call this first, with every result that is to be compared.
  void Expect(std::span<const ResultPair> pairs);

  // The intervals, and then the wide run.
  Agreement CompareElements(const ResultPair& pair);
  Accuracy MeasureAccuracy(const ResultPair& pair);
  void AddPlainError(const ResultPair& pair, PlainError& error);

  // Adds the work and the features of the enclosures, and what precision was reached.
  void Finish(Judgement& judgement) const;

 private:
  struct Budget {
    Rounding rounding;
    std::optional<Enclosed> enclosed;
    bool same_path = false;  // Rounding cannot have changed a branch or an index of the reference.
  };

  const Enclosed& Enclose(Budget& budget);
  Agreement CompareWith(Budget& budget, const ResultPair& pair, bool precisely);
  bool HasTies(const ResultPair& pair) const;

  const Contract& contract_;
  const MeasuredInput input_;
  const Reference& reference_;
  const Evidence& evidence_;
  const Rounding stored_;
  Budget loose_;
  std::optional<Budget> tight_;
  std::vector<View> wanted_;
  std::optional<PreciseTruth> precise_;
  std::optional<AccuracyTest> accuracy_;
};

}  // namespace kwitness::inline oracles
