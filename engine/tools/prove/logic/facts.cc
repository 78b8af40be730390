#include "engine/tools/prove/logic/facts.h"

#include <algorithm>
#include <map>
#include <set>

namespace kwitness::prove {
namespace {

// The newest variable that a fact can be solved for, and its value.
std::optional<std::pair<Term, Term>> Solved(Term fact) {
  if (fact->op != Op::kIsZero) return std::nullopt;
  const Term zero = fact->operands[0];
  Terms symbols = SymbolsOf(zero);
  std::reverse(symbols.begin(), symbols.end());
  for (const Term symbol : symbols) {
    const auto [scale, rest] = DividePolynomial(zero, symbol);
    if (!symbol->operands.empty() || (scale != 1 && scale != -1)) continue;
    if (!Mentions(rest, symbol)) return std::pair(symbol, -scale * rest);
  }
  return std::nullopt;
}

Term WithinRange(Term term, const Interval& range) {
  return All({range.low == -kUnbounded ? Truth(true) : AtMost(range.low, term),
              range.high == kUnbounded ? Truth(true) : AtMost(term, range.high)});
}

// `n <= 1`, where n is at least 1, says as much as `n == 1`.
Term AsEquality(Term fact) {
  const bool is_tight = fact->op == Op::kAtMostZero && fact->operands[0]->range.low == 0;
  return is_tight ? Equal(fact->operands[0], 0) : fact;
}

}  // namespace

Equalities::Equalities(Term facts) : rest_(facts) {
  for (bool goes_on = true; goes_on;) {
    goes_on = false;
    for (const Term fact : Conjuncts(rest_)) {
      const auto solved = Solved(AsEquality(fact));
      if (!solved) continue;
      const auto [symbol, value] = *solved;
      for (Term& earlier : values_) earlier = Substitute(earlier, symbol, value);
      symbols_.push_back(symbol);
      values_.push_back(value);
      rest_ = All({Substitute(rest_, symbol, value), WithinRange(value, symbol->range)});
      goes_on = true;
      break;
    }
  }
}

Term Equalities::operator()(Term term) const {
  return symbols_.empty() ? term : Substitute(term, symbols_, values_);
}

Term Equalities::definitions() const {
  Terms equal;
  for (size_t i = 0; i < symbols_.size(); ++i) equal.push_back(Equal(symbols_[i], values_[i]));
  return All(equal);
}

Term FactsAbout(Term subject, Term facts) {
  if (facts == Truth(false)) return facts;
  std::map<Term, Terms> left;
  for (const Term fact : Conjuncts(facts)) left[fact] = SymbolsOf(fact);
  const Terms first = SymbolsOf(subject);
  std::set<Term> reached(first.begin(), first.end());
  Terms taken;
  const auto take = [&](const auto& entry) {
    const auto& [fact, symbols] = entry;
    if (std::ranges::none_of(symbols, [&](Term symbol) { return reached.contains(symbol); })) {
      return false;
    }
    reached.insert(symbols.begin(), symbols.end());
    taken.push_back(fact);
    return true;
  };
  while (std::erase_if(left, take) > 0) {
  }
  return All(taken);
}

Term Apart(Term a, Term b) {
  Terms own = Conjuncts(a);
  const Terms theirs = Conjuncts(b);
  std::erase_if(own, [&](Term fact) { return std::ranges::count(theirs, fact) > 0; });
  return All(own);
}

Term Either(Term a, Term b) {
  const Term only_a = Apart(a, b);
  return All({Apart(a, only_a), Any({only_a, Apart(b, a)})});
}

bool FollowsAtOnce(Term goal, Term facts) {
  const auto follows = [&](Term part) { return FollowsAtOnce(part, facts); };
  const Terms known = Conjuncts(facts);
  if (facts == Truth(false) || std::ranges::count(known, goal) > 0) return true;
  if (goal->op == Op::kAnd) return std::ranges::all_of(goal->operands, follows);
  if (goal->op == Op::kOr) return std::ranges::any_of(goal->operands, follows);
  return goal->op == Op::kAtMostZero && std::ranges::any_of(known, [&](Term fact) {
           return fact->op == Op::kAtMostZero &&
                  (goal->operands[0] - fact->operands[0])->range.high <= 0;
         });
}

}  // namespace kwitness::prove
