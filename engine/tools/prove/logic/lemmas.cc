#include "engine/tools/prove/logic/lemmas.h"

#include <algorithm>
#include <map>
#include <set>

namespace kwitness::prove {
namespace {

// The lemmas for a common factor grow with the square of how many products have it.
constexpr size_t kMostSharingAFactor = 12;
constexpr size_t kMostFactorsToSplit = 5;

}  // namespace

Term DivisionLemmas(const Terms& roots) {
  Terms lemmas;
  for (const Term node : NodesOf(roots)) {
    if (node->op != Op::kQuotient && node->op != Op::kRemainder) continue;
    const Term a = node->operands[0];
    const Term b = node->operands[1];
    const Term quotient = node->op == Op::kQuotient ? node : PositiveQuotient(a, b);
    const Term rest = node->op == Op::kRemainder ? node : PositiveRemainder(a, b);
    lemmas.push_back(Implies(Less(0, b), All({Equal(a, b * quotient + rest), Less(rest, b)})));
  }
  return All(lemmas);
}

Term ProductLemmas(Term formula) {
  std::map<Term, std::set<Term>> cofactors;
  for (const Term node : NodesOf({formula})) {
    const Terms& factors = node->operands;
    if (node->op != Op::kProduct || factors.size() > kMostFactorsToSplit) continue;
    for (unsigned subset = 1; subset + 1 < 1U << factors.size(); ++subset) {
      Term common = 1;
      Term rest = 1;
      for (size_t i = 0; i < factors.size(); ++i) {
        Term& side = (subset >> i & 1) != 0 ? common : rest;
        side = side * factors[i];
      }
      if (common->range.high > 0) cofactors[common].insert({rest, 0, 1});
    }
  }
  // With their coefficients too, as in `8*group*N < M*N`.
  for (const Term node : NodesOf({formula})) {
    for (size_t i = 0; i < node->coefficients.size(); ++i) {
      const Term product = node->operands[i];
      if (product->op != Op::kProduct || product->operands.size() != 2) continue;
      const Wide scale = std::max(node->coefficients[i], -node->coefficients[i]);
      for (const size_t side : {0, 1}) {
        const auto found = cofactors.find(product->operands[side]);
        if (found == cofactors.end() || found->second.size() >= kMostSharingAFactor) continue;
        found->second.insert(scale * product->operands[1 - side]);
      }
    }
  }
  Terms lemmas;
  for (const auto& [common, others] : cofactors) {
    if (others.size() > kMostSharingAFactor) continue;
    for (const Term x : others) {
      for (const Term y : others) {
        if (x == y || (x.constant() && y.constant())) continue;
        const Term gap = common * y - common * x;
        lemmas.push_back(
            Implies(AtMost(0, common), All({Implies(AtMost(x, y), AtMost(0, gap)),
                                            Implies(Less(x, y), AtMost(common, gap))})));
      }
    }
  }
  return All(lemmas);
}

}  // namespace kwitness::prove
