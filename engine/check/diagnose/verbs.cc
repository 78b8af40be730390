#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/check/diagnose/slice.h"
#include "engine/core/float_format.h"

namespace kwitness::diagnose {
namespace {

using enum Verb;
using Values = std::span<const double>;

struct Row {
  Verb verb;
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
    {kConvert, 1, [](Values x) { return x[0]; }},
    {kSelect, 3, [](Values x) { return x[0] != 0 ? x[1] : x[2]; }},
    {kAdd, 1, [](Values x) { return Fold(x, [](double a, double b) { return a + b; }); }},
    {kMul, 1, [](Values x) { return Fold(x, [](double a, double b) { return a * b; }); }},
    {kMax, 1, [](Values x) { return Fold(x, std::fmax); }},
    {kMin, 1, [](Values x) { return Fold(x, std::fmin); }},
    {kDot, 1, Dot},
    {kSub, 2, [](Values x) { return x[0] - x[1]; }},
    {kDiv, 2, [](Values x) { return x[0] / x[1]; }},
    {kNeg, 1, [](Values x) { return -x[0]; }},
    {kAbs, 1, [](Values x) { return std::fabs(x[0]); }},
    {kReciprocal, 1, [](Values x) { return 1 / x[0]; }},
    {kSqrt, 1, [](Values x) { return std::sqrt(x[0]); }},
    {kRsqrt, 1, [](Values x) { return 1 / std::sqrt(x[0]); }},
    {kExp, 1, [](Values x) { return std::exp(x[0]); }},
    {kExp2, 1, [](Values x) { return std::exp2(x[0]); }},
    {kLog, 1, [](Values x) { return std::log(x[0]); }},
    {kLog2, 1, [](Values x) { return std::log2(x[0]); }},
    {kLog1p, 1, [](Values x) { return std::log1p(x[0]); }},
    {kTanh, 1, [](Values x) { return std::tanh(x[0]); }},
    {kErf, 1, [](Values x) { return std::erf(x[0]); }},
    {kFloor, 1, [](Values x) { return std::floor(x[0]); }},
    {kAnd, 2, [](Values x) -> double { return Whole(x[0]) & Whole(x[1]); }},
    {kOr, 2, [](Values x) -> double { return Whole(x[0]) | Whole(x[1]); }},
    {kXor, 2, [](Values x) -> double { return Whole(x[0]) ^ Whole(x[1]); }},
    {kShiftLeft, 2, [](Values x) { return std::ldexp(x[0], Whole(x[1]) % 64); }},
    {kShiftRight, 2, [](Values x) { return std::floor(std::ldexp(x[0], -(Whole(x[1]) % 64))); }},
    {kCopySign, 2, [](Values x) { return std::copysign(x[1], x[0]); }},
    {kCopy, 1, [](Values x) { return x.back(); }},
};

std::optional<double> Compare(ops::Relation relation, double left, double right) {
  using enum ops::Relation;
  if (relation == kLess) return left < right;
  if (relation == kLessEqual) return left <= right;
  if (relation == kGreater) return left > right;
  if (relation == kGreaterEqual) return left >= right;
  if (relation == kEqual) return left == right;
  if (relation == kNotEqual) return left != right;
  return std::nullopt;
}

}  // namespace

bool AssignsConstant(const TracedOp& op) {
  return op.kind == TracedOp::Class::kConstant && op.semantics.verb == kCopy;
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
    case Class::kConvert:
      return kConvert;
    case Class::kAtomic:
    case Class::kReduce:
    case Class::kScan:
    case Class::kLanewise:
      return op.semantics.verb == kCompareAndSwap ? kCopy : op.semantics.verb;
    case Class::kOpaque:
      return kUnknown;
    default:
      return kCopy;
  }
}

std::optional<double> Apply(Verb verb, const TracedOp& op, Values operands) {
  if (verb == kCompare && operands.size() == 2)
    return Compare(op.semantics.relation, operands[0], operands[1]);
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
