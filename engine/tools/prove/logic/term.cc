#include "engine/tools/prove/logic/term.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "engine/core/errors.h"

namespace kwitness::prove {
namespace {

constexpr size_t kMostProducts = 512;

struct NodeHash {
  size_t operator()(const Node& node) const {
    size_t hash = std::hash<std::string>()(node.name) + static_cast<size_t>(node.op);
    const auto mix = [&](auto word) { hash = hash * 1000003 + static_cast<size_t>(word); };
    mix(node.constant);
    mix(node.range.high);
    for (const Term operand : node.operands) mix(operand->serial);
    for (const Wide coefficient : node.coefficients) mix(coefficient);
    return hash;
  }
};

struct SameNode {
  bool operator()(const Node& a, const Node& b) const {
    return a.op == b.op && a.constant == b.constant && a.operands == b.operands &&
           a.coefficients == b.coefficients && a.name == b.name && a.own == b.own &&
           a.range == b.range;
  }
};

std::unordered_set<Node, NodeHash, SameNode> all_nodes;

Term Intern(Node node) {
  node.serial = all_nodes.size();
  node.traits = node.own;
  for (const Term operand : node.operands) {
    node.traits.local |= operand->traits.local;
    node.traits.data |= operand->traits.data;
  }
  return Term(*all_nodes.insert(std::move(node)).first);
}

Wide Magnitude(Wide number) { return number < 0 ? -number : number; }
Wide Floor(Wide a, Wide positive) { return a / positive - (a % positive < 0 ? 1 : 0); }
Wide Gcd(Wide a, Wide b) { return b == 0 ? Magnitude(a) : Gcd(b, a % b); }

// An end of an interval that has passed kUnbounded is at infinity, or as near as is still true.
Interval Saturated(Wide low, Wide high) {
  return {std::clamp(low, -kUnbounded, kUnbounded - 1),
          std::clamp(high, -kUnbounded + 1, kUnbounded)};
}

Interval SumOf(const Interval& a, const Interval& b) {
  return Saturated(std::min(a.low, b.low) == -kUnbounded ? -kUnbounded : a.low + b.low,
                   std::max(a.high, b.high) == kUnbounded ? kUnbounded : a.high + b.high);
}

Wide SaturatedProduct(Wide a, Wide b) {
  Wide product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) == (b < 0) ? kUnbounded : -kUnbounded;
  return product;
}

Interval ProductOf(const Interval& a, const Interval& b) {
  const auto [low, high] =
      std::minmax({SaturatedProduct(a.low, b.low), SaturatedProduct(a.low, b.high),
                   SaturatedProduct(a.high, b.low), SaturatedProduct(a.high, b.high)});
  return Saturated(low, high);
}

Wide Checked(Wide coefficient) {
  if (Magnitude(coefficient) >= kUnbounded / 2) throw Unsupported("a constant is too large");
  return coefficient;
}

// The coefficient of each product. Its factors are in order, and a constant has none.
using Polynomial = std::map<Terms, Wide>;

Terms FactorsOf(Term product) {
  return product->op == Op::kProduct ? product->operands : Terms{product};
}

void AddTo(Polynomial& sum, Term term, Wide scale) {
  const auto add = [&](const Terms& factors, Wide coefficient) {
    Wide& total = sum[factors];
    total = Checked(total + Checked(SaturatedProduct(coefficient, scale)));
  };
  if (term->op != Op::kConstant && term->op != Op::kSum) return add(FactorsOf(term), 1);
  if (term->constant != 0) add({}, term->constant);
  for (size_t i = 0; i < term->operands.size(); ++i) {
    add(FactorsOf(term->operands[i]), term->coefficients[i]);
  }
}

Polynomial PolynomialOf(Term term) {
  Polynomial polynomial;
  AddTo(polynomial, term, 1);
  return polynomial;
}

Term Multiplied(const Terms& factors) {
  if (factors.size() == 1) return factors[0];
  Interval range = {1, 1};
  for (const Term factor : factors) range = ProductOf(range, factor->range);
  return Intern({.op = Op::kProduct, .operands = factors, .range = range});
}

Term TermOf(const Polynomial& polynomial) {
  if (polynomial.size() > kMostProducts) throw Unsupported("a polynomial is too large");
  Node sum = {.op = Op::kSum, .range = {0, 0}};
  for (const auto& [factors, coefficient] : polynomial) {
    if (coefficient == 0) continue;
    Interval range = {coefficient, coefficient};
    if (factors.empty()) {
      sum.constant = coefficient;
    } else {
      sum.operands.push_back(Multiplied(factors));
      sum.coefficients.push_back(coefficient);
      range = ProductOf(range, sum.operands.back()->range);
    }
    sum.range = SumOf(sum.range, range);
  }
  if (sum.operands.empty()) return sum.constant;
  const bool is_alone = sum.operands.size() == 1 && sum.coefficients[0] == 1 && sum.constant == 0;
  return is_alone ? sum.operands[0] : Intern(std::move(sum));
}

Term Combined(Term a, Term b, Wide scale) {
  Polynomial sum = PolynomialOf(a);
  AddTo(sum, b, scale);
  return TermOf(sum);
}

Term Operation(Op op, Terms operands, Interval range = {0, 1}) {
  if (range.low == range.high) return range.low;
  return Intern({.op = op, .operands = std::move(operands), .range = range});
}

// The greatest common divisor of a term's coefficients, and the term without it and its constant.
std::pair<Wide, Term> WithoutCommonFactor(Term term) {
  Polynomial polynomial = PolynomialOf(term);
  polynomial.erase(Terms{});
  Wide common = 0;
  for (const auto& [factors, coefficient] : polynomial) common = Gcd(common, coefficient);
  for (auto& [factors, coefficient] : polynomial) coefficient /= common;
  return {common, TermOf(polynomial)};
}

Term AtMostZero(Term term) {
  if (term->range.high <= 0 || term->range.low > 0) return Truth(term->range.high <= 0);
  const auto [common, rest] = WithoutCommonFactor(term);
  return Operation(Op::kAtMostZero, {rest - Floor(-term->constant, common)});
}

Term IsZero(Term term) {
  if (term.constant()) return Truth(term->constant == 0);
  if (term->range.low > 0 || term->range.high < 0) return Truth(false);
  const auto [common, rest] = WithoutCommonFactor(term);
  if (term->constant % common != 0) return Truth(false);
  const Term reduced = rest + term->constant / common;
  const bool is_negated = reduced->op == Op::kSum && reduced->coefficients[0] < 0;
  return Operation(Op::kIsZero, {is_negated ? -reduced : reduced});
}

Term Junction(Op op, const Terms& formulas) {
  const Term absorbing = Truth(op == Op::kOr);
  std::set<Term> parts;
  for (const Term formula : formulas) {
    if (formula->op == op) {
      parts.insert(formula->operands.begin(), formula->operands.end());
    } else {
      parts.insert(formula);
    }
  }
  for (const Term part : parts) {
    const bool is_simple = part->op != Op::kAnd && part->op != Op::kOr;
    if (part == absorbing || (is_simple && parts.contains(Not(part)))) return absorbing;
  }
  return parts.size() == 1 ? *parts.begin() : Operation(op, {parts.begin(), parts.end()});
}

Term Rebuilt(Term term, const Terms& parts) {
  switch (term->op) {
    case Op::kConstant:
      return term;
    case Op::kSymbol:
      return Symbol(term->name, term->range, term->own, parts);
    case Op::kSum: {
      Polynomial sum = PolynomialOf(term->constant);
      for (size_t i = 0; i < parts.size(); ++i) AddTo(sum, parts[i], term->coefficients[i]);
      return TermOf(sum);
    }
    case Op::kProduct: {
      Term product = 1;
      for (const Term part : parts) product = product * part;
      return product;
    }
    case Op::kQuotient:
      return PositiveQuotient(parts[0], parts[1]);
    case Op::kRemainder:
      return PositiveRemainder(parts[0], parts[1]);
    case Op::kMin:
      return Min(parts[0], parts[1]);
    case Op::kChoice:
      return Choose(parts[0], parts[1], parts[2]);
    case Op::kAtMostZero:
      return AtMostZero(parts[0]);
    case Op::kIsZero:
      return IsZero(parts[0]);
    case Op::kIsNotZero:
      return Not(IsZero(parts[0]));
    default:
      return Junction(term->op, parts);
  }
}

// The formulas whose negations are known. Masks share their parts, which would otherwise be
// negated once for each way to reach them.
std::map<Term, Term> negations;

}  // namespace

Term::Term(Wide constant)
    : Term(Intern({.constant = Checked(constant), .range = {constant, constant}})) {}

std::optional<Wide> Term::constant() const {
  return node_->op == Op::kConstant ? std::optional(node_->constant) : std::nullopt;
}

bool Term::operator<(const Term& other) const { return node_->serial < other->serial; }

void ForgetTerms() {
  negations.clear();
  all_nodes.clear();
}

Term Symbol(std::string name, Interval range, Traits traits, Terms operands) {
  if (range.low == range.high) return range.low;
  return Intern({.op = Op::kSymbol,
                 .operands = std::move(operands),
                 .name = std::move(name),
                 .own = traits,
                 .range = range});
}

Term operator+(Term a, Term b) { return Combined(a, b, 1); }
Term operator-(Term a, Term b) { return Combined(a, b, -1); }
Term operator-(Term a) { return Combined(0, a, -1); }

Term operator*(Term a, Term b) {
  constexpr size_t kMostFactors = 16;
  Polynomial product;
  const Polynomial right = PolynomialOf(b);
  for (const auto& [ours, our_coefficient] : PolynomialOf(a)) {
    for (const auto& [theirs, their_coefficient] : right) {
      Terms factors;
      std::merge(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                 std::back_inserter(factors));
      if (factors.size() > kMostFactors) throw Unsupported("a polynomial is too large");
      Wide& total = product[factors];
      total = Checked(total + Checked(SaturatedProduct(our_coefficient, their_coefficient)));
    }
  }
  return TermOf(product);
}

Term Min(Term a, Term b) {
  const Interval difference = (a - b)->range;
  if (difference.high <= 0) return a;
  if (difference.low >= 0) return b;
  return Operation(Op::kMin, {std::min(a, b), std::max(a, b)},
                   {std::min(a->range.low, b->range.low), std::min(a->range.high, b->range.high)});
}

Term Max(Term a, Term b) { return -Min(-a, -b); }

Term Choose(Term condition, Term if_true, Term if_false) {
  if (condition == Truth(true) || if_true == if_false) return if_true;
  if (condition == Truth(false)) return if_false;
  if (if_true->op >= Op::kAtMostZero) {
    return Any({All({condition, if_true}), All({Not(condition), if_false})});
  }
  return Operation(Op::kChoice, {condition, if_true, if_false},
                   {std::min(if_true->range.low, if_false->range.low),
                    std::max(if_true->range.high, if_false->range.high)});
}

Term PositiveQuotient(Term a, Term b) {
  if (a.constant() && b->op == Op::kConstant && b->constant > 0) {
    return Floor(a->constant, b->constant);
  }
  const auto [whole, rest] = DividePolynomial(a, b);
  const auto [low, high] = rest->range;
  const Wide least = std::max<Wide>(b->range.low, 1);
  const Wide most = std::max(b->range.high, least);
  const Wide near_zero = most == kUnbounded ? 0 : low / most;
  const Interval range = {low == -kUnbounded ? low
                          : low < 0          ? Floor(low, least)
                                             : near_zero,
                          high == kUnbounded ? high
                          : high < 0         ? -1
                                             : high / least};
  return whole + Operation(Op::kQuotient, {rest, b}, range);
}

Term PositiveRemainder(Term a, Term b) {
  const Term rest = DividePolynomial(a, b).rest;
  if (const auto quotient = PositiveQuotient(rest, b).constant()) return rest - *quotient * b;
  Wide high = b->range.high == kUnbounded ? kUnbounded : std::max<Wide>(b->range.high - 1, 0);
  if (rest->range.low >= 0) high = std::min(high, rest->range.high);
  return Operation(Op::kRemainder, {rest, b}, {0, high});
}

Term FloorDivide(Term a, Term b) {
  if (b->range.low > 0) return PositiveQuotient(a, b);
  const Term by_zero = Symbol("over_zero", {}, {}, {a});
  return Choose(Less(0, b), PositiveQuotient(a, b),
                Choose(Less(b, 0), PositiveQuotient(-a, -b), by_zero));
}

Term Modulo(Term a, Term b) {
  if (b->range.low > 0) return PositiveRemainder(a, b);
  const Term by_zero = Symbol("modulo_zero", {}, {}, {a});
  return Choose(Less(0, b), PositiveRemainder(a, b),
                Choose(Less(b, 0), -PositiveRemainder(-a, -b), by_zero));
}

Division DividePolynomial(Term a, Term b) {
  const Polynomial divisor = PolynomialOf(b);
  if (divisor.empty()) return {0, a};
  const auto& [leading, scale] = *std::ranges::max_element(
      divisor, {}, [](const auto& product) { return product.first.size(); });
  Polynomial quotient;
  for (const auto& [factors, coefficient] : PolynomialOf(a)) {
    if (!std::includes(factors.begin(), factors.end(), leading.begin(), leading.end())) continue;
    if (coefficient % scale != 0 && !factors.empty()) continue;
    Terms others;
    std::set_difference(factors.begin(), factors.end(), leading.begin(), leading.end(),
                        std::back_inserter(others));
    quotient[others] = coefficient / scale;
  }
  const Term whole = TermOf(quotient);
  return {whole, a - whole * b};
}

Term Truth(bool value) { return Operation(value ? Op::kAnd : Op::kOr, {}); }
Term AtMost(Term a, Term b) { return AtMostZero(a - b); }
Term Less(Term a, Term b) { return AtMostZero(a - b + 1); }
Term Equal(Term a, Term b) { return IsZero(a - b); }

Term Not(Term formula) {
  if (const auto known = negations.find(formula); known != negations.end()) return known->second;
  Term negation;
  if (formula->op == Op::kAtMostZero) {
    negation = AtMostZero(1 - formula->operands[0]);
  } else if (formula->op == Op::kIsZero || formula->op == Op::kIsNotZero) {
    negation =
        Operation(formula->op == Op::kIsZero ? Op::kIsNotZero : Op::kIsZero, formula->operands);
  } else {
    Terms parts;
    for (const Term part : formula->operands) parts.push_back(Not(part));
    negation = Junction(formula->op == Op::kAnd ? Op::kOr : Op::kAnd, parts);
  }
  return negations[formula] = negation;
}

Term All(const Terms& formulas) { return Junction(Op::kAnd, formulas); }
Term Any(const Terms& formulas) { return Junction(Op::kOr, formulas); }
Term Implies(Term condition, Term formula) { return Any({Not(condition), formula}); }
Term InRange(Term term, Term low, Term end) { return All({AtMost(low, term), Less(term, end)}); }

Terms Conjuncts(Term formula) {
  return formula->op == Op::kAnd ? formula->operands : Terms{formula};
}

Term Rewrite(Term term, const std::function<Term(Term)>& replace) {
  std::unordered_map<size_t, Term> rebuilt;
  for (const Term node : NodesOf({term})) {
    Terms parts;
    for (const Term operand : node->operands) parts.push_back(rebuilt.at(operand->serial));
    const Term same = parts == node->operands ? node : Rebuilt(node, parts);
    const bool is_offered =
        node->op == Op::kSymbol || (node->op == Op::kQuotient && same->op == node->op);
    rebuilt.emplace(node->serial, is_offered ? replace(same) : same);
  }
  return rebuilt.at(term->serial);
}

Term Substitute(Term term, std::span<const Term> symbols, std::span<const Term> values) {
  return Rewrite(term, [&](Term symbol) {
    const auto found = std::find(symbols.begin(), symbols.end(), symbol);
    return found == symbols.end() ? symbol : values[found - symbols.begin()];
  });
}

Term Substitute(Term term, Term symbol, Term value) {
  return Substitute(term, std::span(&symbol, 1), std::span(&value, 1));
}

Terms NodesOf(const Terms& roots) {
  Terms nodes;
  std::unordered_set<size_t> seen;
  for (Terms todo = roots; !todo.empty();) {
    const Term node = todo.back();
    todo.pop_back();
    if (!seen.insert(node->serial).second) continue;
    nodes.push_back(node);
    todo.insert(todo.end(), node->operands.begin(), node->operands.end());
  }
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

Terms SymbolsOf(Term term) {
  Terms symbols = NodesOf({term});
  std::erase_if(symbols, [](Term node) { return node->op != Op::kSymbol; });
  return symbols;
}

bool Mentions(Term term, Term symbol) {
  const Terms nodes = NodesOf({term});
  return std::binary_search(nodes.begin(), nodes.end(), symbol);
}

}  // namespace kwitness::prove
