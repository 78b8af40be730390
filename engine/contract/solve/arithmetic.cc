#include "engine/contract/solve/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace kwitness::inline contract {
namespace {

using Form = Expression::Form;
using enum Operation;

struct Spelling {
  Form form;
  std::string_view text;
  size_t operands;
  Operation operation;
};

constexpr Spelling kSpellings[] = {
    {Form::kBinary, "+", 2, kAdd},          {Form::kBinary, "-", 2, kSubtract},
    {Form::kBinary, "*", 2, kMultiply},     {Form::kBinary, "/", 2, kDivide},
    {Form::kBinary, "//", 2, kFloorDivide}, {Form::kBinary, "%", 2, kRemainder},
    {Form::kBinary, "**", 2, kPower},       {Form::kBinary, "<<", 2, kShiftLeft},
    {Form::kBinary, ">>", 2, kShiftRight},  {Form::kBinary, "&", 2, kBitAnd},
    {Form::kBinary, "|", 2, kBitOr},        {Form::kBinary, "^", 2, kBitXor},
    {Form::kBinary, "<", 2, kLess},         {Form::kBinary, "<=", 2, kLessEqual},
    {Form::kBinary, ">", 2, kGreater},      {Form::kBinary, ">=", 2, kGreaterEqual},
    {Form::kBinary, "==", 2, kEqual},       {Form::kBinary, "!=", 2, kNotEqual},
    {Form::kBinary, "and", 2, kAnd},        {Form::kBinary, "or", 2, kOr},
    {Form::kUnary, "not", 1, kNot},         {Form::kUnary, "-", 1, kNegate},
    {Form::kCall, "min", 2, kMin},          {Form::kCall, "max", 2, kMax},
    {Form::kCall, "cdiv", 2, kCeilDivide},  {Form::kCall, "abs", 1, kAbs},
};

bool IsTrue(const Number& number) { return AsDouble(number) != 0; }

using Wide = __int128;  // Holds any sum or product of two i64.

std::optional<Number> UnlessOverflowed(double value) { return value; }
std::optional<Number> UnlessOverflowed(Wide value) {
  if (value < INT64_MIN || value > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(value);
}

// The operations that mean the same for integers and for reals. Empty for any other.
template <typename T>
std::optional<Number> OnEither(Operation operation, T a, T b) {
  switch (operation) {
    case kAdd:
      return UnlessOverflowed(a + b);
    case kSubtract:
      return UnlessOverflowed(a - b);
    case kMultiply:
      return UnlessOverflowed(a * b);
    case kMin:
      return UnlessOverflowed(std::min(a, b));
    case kMax:
      return UnlessOverflowed(std::max(a, b));
    case kNegate:
      return UnlessOverflowed(-a);
    case kAbs:
      return UnlessOverflowed(a > 0 ? a : 0 - a);
    case kLess:
      return int64_t{a < b};
    case kLessEqual:
      return int64_t{a <= b};
    case kGreater:
      return int64_t{a > b};
    case kGreaterEqual:
      return int64_t{a >= b};
    case kEqual:
      return int64_t{a == b};
    case kNotEqual:
      return int64_t{a != b};
    default:
      return std::nullopt;
  }
}

std::optional<Number> Power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent >>= 1) {
    if ((exponent & 1) != 0 && __builtin_mul_overflow(result, base, &result)) return std::nullopt;
    if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return std::nullopt;
  }
  return result;
}

std::optional<Number> Divide(Operation operation, int64_t a, int64_t b) {
  if (b == 0 || (a == INT64_MIN && b == -1)) return std::nullopt;
  const int64_t rest = a % b;
  const bool truncated_up = rest != 0 && (rest < 0) != (b < 0);
  if (operation == kRemainder) return truncated_up ? rest + b : rest;
  const int64_t floor = a / b - (truncated_up ? 1 : 0);
  return operation == kCeilDivide && rest != 0 ? floor + 1 : floor;
}

std::optional<Number> OnReals(Operation operation, double a, double b) {
  const auto unless_by_zero = [b](double value) {
    return b == 0 ? std::nullopt : std::optional<Number>(value);
  };
  switch (operation) {
    case kDivide:
      return unless_by_zero(a / b);
    case kFloorDivide:
      return unless_by_zero(std::floor(a / b));
    case kCeilDivide:
      return unless_by_zero(std::ceil(a / b));
    case kRemainder:
      return unless_by_zero(a - b * std::floor(a / b));
    case kPower:
      return std::pow(a, b);
    default:
      return OnEither(operation, a, b);
  }
}

std::optional<Number> OnIntegers(Operation operation, int64_t a, int64_t b) {
  switch (operation) {
    case kDivide:
      return OnReals(operation, static_cast<double>(a), static_cast<double>(b));
    case kPower:
      return b >= 0 ? Power(a, b) : std::pow(static_cast<double>(a), static_cast<double>(b));
    case kFloorDivide:
    case kCeilDivide:
    case kRemainder:
      return Divide(operation, a, b);
    case kShiftLeft:
      return b < 0 || b > 62 ? std::nullopt : UnlessOverflowed(Wide{a} << b);
    case kShiftRight:
      return b < 0 ? std::nullopt : std::optional<Number>(a >> std::min<int64_t>(b, 63));
    case kBitAnd:
      return a & b;
    case kBitOr:
      return a | b;
    case kBitXor:
      return a ^ b;
    default:
      return OnEither<Wide>(operation, a, b);
  }
}

}  // namespace

std::optional<Operation> OperationOf(const Expression& expression) {
  for (const Spelling& spelling : kSpellings) {
    if (spelling.form == expression.form && spelling.operands == expression.operands.size() &&
        spelling.text == expression.text) {
      return spelling.operation;
    }
  }
  return std::nullopt;
}

bool Decides(Operation operation, const Number& left) {
  return (operation == kAnd && !IsTrue(left)) || (operation == kOr && IsTrue(left));
}

std::optional<Number> Apply(Operation operation, const Number& left, const Number& right) {
  if (operation == kNot) return int64_t{!IsTrue(left)};
  if (operation == kAnd || operation == kOr) return Decides(operation, left) ? left : right;
  const auto* a = std::get_if<int64_t>(&left);
  const auto* b = std::get_if<int64_t>(&right);
  return a != nullptr && b != nullptr ? OnIntegers(operation, *a, *b)
                                      : OnReals(operation, AsDouble(left), AsDouble(right));
}

}  // namespace kwitness::inline contract
