#include "oracles/from_torch/transcript.h"

#include <algorithm>
#include <sstream>

#include "engine/contract/syntax/grammar.h"
#include "oracles/from_formula/item.h"
#include "oracles/front_ends.h"
#include "oracles/judge/allowance.h"

namespace kwitness::inline oracles {
namespace {

// The two readings of a reference may charge a constant or order a product differently. This much
// of an element's whole allowance is far less than the margin that it has anyway.
constexpr double kLeeway = 1.0 / 16;

bool LiesWithin(const Allowance& inner, const Allowance& outer) {
  const double low = AsDouble(outer.low);
  const double high = AsDouble(outer.high);
  const double leeway = kLeeway * FiniteSize(high - low);
  return (!inner.nan || outer.nan) && AsDouble(inner.low) >= low - leeway &&
         AsDouble(inner.high) <= high + leeway;
}

using Allowances = std::vector<std::vector<Allowance>>;

Allowances ListAllowances(const Contract& contract, const Input& input, Reference reference,
                          const Results& results, ObservedPrecision observed) {
  Allowances allowances(results.size());
  JudgeAndList(contract, input, std::move(reference), results, Precision::kFloat64, {observed},
               &allowances);
  // An element that is not judged may hold anything.
  for (size_t result = 0; result < results.size(); ++result) {
    if (results.At(result)) allowances[result].resize(results.At(result)->size());
  }
  return allowances;
}

}  // namespace

Transcript::Transcript(const std::string& text) {
  std::istringstream stream(text);
  for (Line line; std::getline(stream, line.text);) {
    TokenStream tokens({&line, 1});
    expr::CheckSpelling(lines_.emplace_back(ParseExpression(tokens)));
    tokens.ExpectEnd();
  }
}

Reference Transcript::Evaluate(const Contract& contract, const Input& input, uint64_t& work) const {
  Reference reference;
  work += AddTranscript(contract, input, lines_, reference);
  work += AddExpressions(contract, input, reference);
  return reference;
}

Judgement Transcript::Judge(const Contract& contract, const Input& input, const Results& results,
                            const Evidence& evidence) const {
  uint64_t work = 0;
  Judgement judgement = kwitness::Judge(contract, input, Evaluate(contract, input, work), results,
                                        Precision::kFloat64, evidence);
  judgement.work += work;
  return judgement;
}

bool Transcript::IsAsStrictAs(std::span<const std::byte> recording, const Contract& contract,
                              const Input& input, const Results& results,
                              ObservedPrecision observed) const {
  uint64_t work = 0;
  const auto list = [&](Reference reference) {
    return ListAllowances(contract, input, std::move(reference), results, observed);
  };
  return std::ranges::equal(
      list(Evaluate(contract, input, work)),
      list(ReadReference(contract, input, recording, results, observed, work)),
      [](const auto& ours, const auto& theirs) {
        return std::ranges::equal(ours, theirs, LiesWithin);
      });
}

}  // namespace kwitness::inline oracles
