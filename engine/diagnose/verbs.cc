#include "engine/diagnose/verbs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/core/float_format.h"

namespace kwitness::diagnose {
namespace {

using enum Verb;
using Values = std::span<const double>;

struct Row {
  Verb verb;
  // TTIR's names without their dialect, PTX's opcodes and libdevice's functions.
  std::string_view spellings;
  size_t least_operands;
  double (*apply)(Values);
};

int64_t Whole(double value) { return std::fabs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0; }

double Dot(Values x) {
  const size_t depth = x.size() / 2;
  return std::inner_product(x.begin(), x.begin() + depth, x.begin() + depth, x.back());
}

double Fold(Values x, double (*combine)(double, double)) {
  return std::accumulate(x.begin() + 1, x.end(), x[0], combine);
}

constexpr Row kRows[] = {
    {kConvert, " cvt ", 1, [](Values x) { return x[0]; }},
    {kSelect, " selp ", 3, [](Values x) { return x[0] != 0 ? x[1] : x[2]; }},
    {kAdd, " addf addi addptr add fadd ", 1,
     [](Values x) { return Fold(x, [](double a, double b) { return a + b; }); }},
    {kMul, " mulf muli mul ", 1,
     [](Values x) { return Fold(x, [](double a, double b) { return a * b; }); }},
    {kMax, " maxnumf maximumf maxsi maxui max umax fmaxf ", 1,
     [](Values x) { return Fold(x, std::fmax); }},
    {kMin, " minnumf minimumf minsi minui min umin fminf ", 1,
     [](Values x) { return Fold(x, std::fmin); }},
    {kDot, " fma mad fmaf ", 1, Dot},
    {kSub, " subf subi sub ", 2, [](Values x) { return x[0] - x[1]; }},
    {kDiv, " divf precise_divf divsi divui div ", 2, [](Values x) { return x[0] / x[1]; }},
    {kNeg, " negf neg ", 1, [](Values x) { return -x[0]; }},
    {kAbs, " absf absi abs fabsf ", 1, [](Values x) { return std::fabs(x[0]); }},
    {kReciprocal, " rcp ", 1, [](Values x) { return 1 / x[0]; }},
    {kSqrt, " sqrt precise_sqrt sqrtf ", 1, [](Values x) { return std::sqrt(x[0]); }},
    {kRsqrt, " rsqrt rsqrtf ", 1, [](Values x) { return 1 / std::sqrt(x[0]); }},
    {kExp, " exp expf fast_expf ", 1, [](Values x) { return std::exp(x[0]); }},
    {kExp2, " exp2 ex2 exp2f ", 1, [](Values x) { return std::exp2(x[0]); }},
    {kLog, " log logf fast_logf ", 1, [](Values x) { return std::log(x[0]); }},
    {kLog2, " log2 lg2 log2f ", 1, [](Values x) { return std::log2(x[0]); }},
    {kLog1p, " log1p log1pf ", 1, [](Values x) { return std::log1p(x[0]); }},
    {kTanh, " tanh tanhf ", 1, [](Values x) { return std::tanh(x[0]); }},
    {kErf, " erf erff ", 1, [](Values x) { return std::erf(x[0]); }},
    {kFloor, " floor floorf ", 1, [](Values x) { return std::floor(x[0]); }},
    {kAnd, " andi and ", 2, [](Values x) -> double { return Whole(x[0]) & Whole(x[1]); }},
    {kOr, " ori or ", 2, [](Values x) -> double { return Whole(x[0]) | Whole(x[1]); }},
    {kXor, " xori xor ", 2, [](Values x) -> double { return Whole(x[0]) ^ Whole(x[1]); }},
    {kShiftLeft, " shli shl ", 2, [](Values x) { return std::ldexp(x[0], Whole(x[1]) % 64); }},
    {kShiftRight, " shrsi shrui shr ", 2,
     [](Values x) { return std::floor(std::ldexp(x[0], -(Whole(x[1]) % 64))); }},
    {kCopySign, " copysign ", 2, [](Values x) { return std::copysign(x[1], x[0]); }},
    {kCopy, " bitcast mov cvta address exch exchange cas ", 1, [](Values x) { return x.back(); }},
};

// "arith.addf", "add.rn.f32" and "__nv_expf" give "addf", "add" and "expf".
std::string_view Stem(std::string_view name) {
  for (const std::string_view prefix : {"arith.", "math.", "tt.", "__nv_"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name.substr(0, name.find('.'));
}

Verb VerbSpelled(std::string_view word) {
  if (word.empty() || word.find(' ') != std::string_view::npos) return kUnknown;
  const std::string padded = " " + std::string(word) + " ";
  for (const Row& row : kRows) {
    if (row.spellings.find(padded) != std::string_view::npos) return row.verb;
  }
  return kUnknown;
}

Verb AtomicVerb(const TracedOp& op) {
  if (op.name.starts_with("tt.")) return op.detail.empty() ? kCopy : VerbSpelled(op.detail);
  for (const char* part : {"add", "max", "min", "exch", "cas"}) {
    if (HasPart(op, part)) return VerbSpelled(part);
  }
  return kUnknown;
}

std::optional<double> Compare(std::string_view sign, double left, double right) {
  if (sign == "<") return left < right;
  if (sign == "<=") return left <= right;
  if (sign == ">") return left > right;
  if (sign == ">=") return left >= right;
  if (sign == "==") return left == right;
  if (sign == "!=") return left != right;
  return std::nullopt;
}

}  // namespace

bool HasPart(const TracedOp& op, std::string_view part) {
  return (op.name + ".").find("." + std::string(part) + ".") != std::string::npos;
}

Verb VerbOf(const TracedOp& op) {
  using Class = TracedOp::Class;
  switch (op.kind) {
    case Class::kConstant:
      return kConstant;
    case Class::kParameter:
      return kParameter;
    case Class::kIndex:
    case Class::kTrip:
      return kIndex;
    case Class::kCompare:
      return kCompare;
    case Class::kSelect:
      return kSelect;
    case Class::kDot:
      return kDot;
    case Class::kAtomic:
      return AtomicVerb(op);
    case Class::kConvert:
      return VerbSpelled(Stem(op.name)) == kCopy ? kCopy : kConvert;
    case Class::kReduce:
    case Class::kScan:
      return VerbSpelled(Stem(std::string_view(op.detail).substr(0, op.detail.find(" reverse"))));
    case Class::kLanewise:
      return VerbSpelled(Stem(op.detail.starts_with("__nv_") ? op.detail : op.name));
    case Class::kOpaque:
      return kUnknown;
    default:
      return kCopy;
  }
}

std::optional<double> Apply(Verb verb, const TracedOp& op, Values operands) {
  if (verb == kCompare && operands.size() == 2) return Compare(op.detail, operands[0], operands[1]);
  const Row* row = std::ranges::find(kRows, verb, &Row::verb);
  if (row == std::end(kRows) || operands.size() < row->least_operands) return std::nullopt;
  return row->apply(operands);
}

std::optional<double> IdentityOf(Verb verb) {
  if (verb == kAdd || verb == kDot) return 0;
  if (verb == kMul) return 1;
  if (verb == kMax) return -kInfinity;
  if (verb == kMin) return kInfinity;
  return std::nullopt;
}

const char* NounOf(Verb verb) {
  if (verb == kAdd || verb == kDot) return "sum";
  if (verb == kMul) return "product";
  if (verb == kMax) return "maximum";
  return verb == kMin ? "minimum" : "comparison";
}

}  // namespace kwitness::diagnose
