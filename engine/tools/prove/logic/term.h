// Terms over the unbounded integers, and formulas about them.
//
// Terms are shared and kept in a normal form: sums of products, with constants folded, so that two
// ways to write one polynomial give one node. Each knows an interval that holds its value, and a
// comparison that the intervals decide is folded too.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace kwitness::prove {

using Wide = __int128_t;

constexpr Wide PowerOfTwo(int exponent) { return Wide{1} << exponent; }
inline constexpr Wide kUnbounded = PowerOfTwo(100);

std::string ToText(Wide number);

struct Interval {
  Wide low = -kUnbounded;
  Wide high = kUnbounded;

  bool Within(const Interval& other) const { return low >= other.low && high <= other.high; }
  bool operator==(const Interval&) const = default;
};

enum class Op : uint8_t {
  kConstant,
  kSymbol,   // A variable. With operands, a function of which only its interval is known.
  kSum,      // `constant`, plus each operand times its coefficient.
  kProduct,  // Of operands that are neither sums nor products.
  // These round down, and mean something only where the divisor is positive.
  kQuotient,
  kRemainder,
  kMin,
  kChoice,  // The second operand if the first holds, else the third.
  // The rest are formulas. True is a kAnd of nothing, and false a kOr of nothing.
  kAtMostZero,
  kIsZero,
  kIsNotZero,
  kAnd,
  kOr,
};

// What a symbol stands for. A term has the traits of all its symbols.
struct Traits {
  bool local = false;  // It may differ between programs, lanes or trips of a loop.
  bool data = false;   // It comes from values about which the contract says nothing.

  bool operator==(const Traits&) const = default;
};

struct Node;

class Term {
 public:
  Term() : Term(0) {}
  Term(Wide constant);  // Implicit, so that `n - 1` reads as it should.
  Term(int constant) : Term(Wide{constant}) {}
  Term(int64_t constant) : Term(Wide{constant}) {}
  explicit Term(const Node& node) : node_(&node) {}

  const Node* operator->() const { return node_; }
  std::optional<Wide> constant() const;

  // Identity, and the order of creation. Equal and Less make formulas.
  bool operator==(const Term&) const = default;
  bool operator<(const Term& other) const;

 private:
  const Node* node_;
};

using Terms = std::vector<Term>;

struct Node {
  Op op = Op::kConstant;
  Terms operands;
  std::vector<Wide> coefficients;
  Wide constant = 0;
  std::string name;
  Traits own;  // For kSymbol.
  Interval range;

  Traits traits;
  size_t serial = 0;
};

// Frees every term. None may be used afterwards.
void ForgetTerms();

Term Symbol(std::string name, Interval range, Traits traits = {}, Terms operands = {});

// These throw Unsupported if a coefficient or a polynomial grows too large.
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator-(Term a);
Term operator*(Term a, Term b);
Term Min(Term a, Term b);
Term Max(Term a, Term b);
Term Choose(Term condition, Term if_true, Term if_false);
// As in Python. Division by zero gives any value.
Term FloorDivide(Term a, Term b);
Term Modulo(Term a, Term b);
// The same, for use only where b > 0.
Term PositiveQuotient(Term a, Term b);
Term PositiveRemainder(Term a, Term b);

// a = quotient * b + rest, where the quotient takes those products of `a` that b divides.
struct Division {
  Term quotient;
  Term rest;
};
Division DividePolynomial(Term a, Term b);

Term Truth(bool value);
Term AtMost(Term a, Term b);
Term Less(Term a, Term b);
Term Equal(Term a, Term b);
Term Not(Term formula);
Term All(const Terms& formulas);
Term Any(const Terms& formulas);
Term Implies(Term condition, Term formula);
// low <= term < end
Term InRange(Term term, Term low, Term end);

// For tables of operations.
using Binary = Term (*)(Term, Term);
inline Term Plus(Term a, Term b) { return a + b; }
inline Term Minus(Term a, Term b) { return a - b; }
inline Term Times(Term a, Term b) { return a * b; }
inline Term And(Term a, Term b) { return All({a, b}); }
inline Term Or(Term a, Term b) { return Any({a, b}); }
inline Term Xor(Term a, Term b) { return Choose(a, Not(b), b); }

Terms Conjuncts(Term formula);

// Rebuilds a term. `replace` is given each symbol and quotient, once its operands are rebuilt.
Term Rewrite(Term term, const std::function<Term(Term)>& replace);
Term Substitute(Term term, std::span<const Term> symbols, std::span<const Term> values);
Term Substitute(Term term, Term symbol, Term value);

// Each node once, after its operands.
Terms NodesOf(const Terms& roots);
Terms SymbolsOf(Term term);
bool Mentions(Term term, Term symbol);

// "128*pid0 + lane0 < N"
std::string ToText(Term term);

}  // namespace kwitness::prove
