#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/core/case.h"
#include "engine/core/float_format.h"
#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

// Whole numbers below this are printed in full, so smaller is simpler. Above it, fewer digits are.
constexpr double kShortWhole = 1e6;
// The complexity of inf and NaN: above every short whole number's, and below any decimal's.
constexpr double kNonFinite = 22;
constexpr double kDecimal = 24;
// More than any exponent adds, so that the number of digits decides first.
constexpr double kPerDigit = 8;
constexpr int kMaxDigits = 9;

// Rises with the magnitude as log2 does, but is exact, and so the same on every machine.
double Octaves(double value) {
  const auto bits = std::bit_cast<int64_t>(std::fabs(value)) - std::bit_cast<int64_t>(1.0);
  return static_cast<double>(bits) * 0x1p-52;
}

bool IsShortWhole(double value) {
  return std::fabs(value) < kShortWhole && value == static_cast<int32_t>(value);
}

double WholeComplexity(double value) {
  // -1 comes after 1 and before 2.
  if (value == 0) return std::signbit(value) ? 0.5 : 0;
  return 1 + Octaves(std::fabs(value) + (value < 0 ? 0.5 : 0));
}

double ToDigits(double value, int digits, double (*round)(double)) {
  const int shift = digits - 1 - static_cast<int>(std::floor(std::log10(std::fabs(value))));
  const double power = std::pow(10.0, std::abs(shift));
  if (std::isinf(power)) return value;
  return shift >= 0 ? round(value * power) / power : round(value / power) * power;
}

int DecimalExponent(double value) {
  return static_cast<int>(std::round(std::log10(std::fabs(value))));
}

double NearestPowerOfTen(double value) {
  return std::copysign(std::pow(10.0, DecimalExponent(value)), value);
}

// Half a digit for 0.5 and the powers of ten, which read more easily than 0.7 or 0.0009.
double DigitsOf(double value, DType type) {
  if (std::fabs(value) == 0.5 || RoundTo(type, NearestPowerOfTen(value)) == value) return 0.5;
  int digits = 1;
  while (digits < kMaxDigits && RoundTo(type, ToDigits(value, digits, std::round)) != value)
    ++digits;
  return digits;
}

Number Nudge(const Number& value, int64_t steps, const Domain& domain) {
  const int64_t ordinal = OrdinalOf(domain.type, value);
  const int64_t end = OrdinalOf(domain.type, steps > 0 ? domain.high : domain.low);
  int64_t moved = 0;
  if (__builtin_add_overflow(ordinal, steps, &moved)) moved = end;
  return domain.Clamp(
      AtOrdinal(domain.type, steps > 0 ? std::min(moved, end) : std::max(moved, end)));
}

Number Anywhere(Random& random, const Domain& domain) {
  if (!IsFloat(domain.type)) {
    return random.Between(std::get<int64_t>(domain.low), std::get<int64_t>(domain.high));
  }
  return std::lerp(AsDouble(domain.low), AsDouble(domain.high), random.Unit());
}

Number AnEnd(Random& random, const Domain& domain) {
  const int64_t inward = random.Chance(0.25) ? 1 : 0;
  return random.Chance(0.5) ? Nudge(domain.low, inward, domain)
                            : Nudge(domain.high, -inward, domain);
}

Number Small(Random& random, const Domain& domain) {
  const double whole = random.Between(AsDouble(domain.low) < 0 ? -4 : 0, 8);
  return IsFloat(domain.type) && random.Chance(0.5) ? whole / 8 : whole;
}

// A signed magnitude, with each order of magnitude in the range as likely.
Number AnyMagnitude(Random& random, const Domain& domain) {
  const double low = AsDouble(domain.low);
  const double high = AsDouble(domain.high);
  const bool negative = high <= 0 || (low < 0 && random.Chance(0.4));
  const double most = negative ? -low : high;
  if (most == 0) return 0.0;
  const double least =
      std::max(negative ? -high : low, IsFloat(domain.type) ? std::min(most, 1.0) * 0x1p-12 : 1);
  const auto exponent = random.Between(std::ilogb(least), std::ilogb(std::max(least, most)));
  return std::ldexp((negative ? -1 : 1) * (1 + random.Unit()), static_cast<int>(exponent));
}

Number PowerOfTwo(Random& random, const Domain& domain) {
  const double any = AsDouble(AnyMagnitude(random, domain));
  if (any == 0) return any;
  const double power = std::copysign(std::ldexp(1.0, std::ilogb(any)), any);
  return IsFloat(domain.type) ? power : power + random.Between(-1, 1);
}

using Drawer = Number (*)(Random&, const Domain&);
constexpr Weighted<Drawer> kDrawers[] = {
    {5, Anywhere}, {4, AnEnd}, {4, Small}, {4, AnyMagnitude}, {3, PowerOfTwo}};

void AddSmallerWholes(int64_t whole, int64_t target, std::vector<Number>& values) {
  // The gap between two i64 may not fit in one.
  const auto gap = static_cast<__int128>(whole) - target;
  for (__int128 step = 4; step < gap || step < -gap; step *= 4) {
    values.emplace_back(static_cast<int64_t>(target + (gap > 0 ? step : -step)));
  }
  // Large values take only the first steps of a bisection: their last digits say nothing.
  constexpr int kMaxSteps = 8;
  __int128 step = gap / 2;
  for (int i = 0; i < kMaxSteps && step != 0; ++i, step /= 2) {
    values.emplace_back(static_cast<int64_t>(whole - step));
  }
  if (gap != 0 && IsShortWhole(static_cast<double>(gap)))
    values.emplace_back(whole - (gap > 0 ? 1 : -1));
}

void AddShorterDecimals(double value, std::vector<Number>& values) {
  for (int digits = 1; digits <= kMaxDigits; ++digits) {
    values.emplace_back(ToDigits(value, digits, std::trunc));
    values.emplace_back(std::copysign(ToDigits(std::fabs(value), digits, std::ceil), value));
  }
  // Powers of ten, by bisection from 1 towards the value.
  const int exponent = DecimalExponent(value);
  for (int gap = exponent;; gap /= 2) {
    values.emplace_back(std::copysign(std::pow(10.0, exponent - gap), value));
    if (gap == 0) break;
  }
  const double power = NearestPowerOfTen(value);
  values.insert(values.end(), {power / 10, power * 10, std::copysign(0.5, value)});
}

}  // namespace

Number DrawScalar(Random& random, const Domain& domain) {
  if (!domain.extras.empty() && random.Chance(0.2)) return random.Pick(domain.extras);
  if (domain.type == DType::kBool) return Anywhere(random, domain);
  const Number value = random.PickWeighted(kDrawers).value(random, domain);
  // Clamping every miss would crowd the ends of a narrow range.
  const bool inside =
      AsDouble(value) >= AsDouble(domain.low) && AsDouble(value) <= AsDouble(domain.high);
  return domain.Clamp(inside ? value : Anywhere(random, domain));
}

Number MutateScalar(Random& random, const Number& value, const Domain& domain) {
  if (!domain.InRange(value) || random.Chance(0.5)) return DrawScalar(random, domain);
  if (!IsFloat(domain.type) && random.Chance(0.6)) {
    return Nudge(value, random.Chance(0.5) ? 1 : -1, domain);
  }
  constexpr double kFactors[] = {-1, 0.5, 2, 0.0625, 16};
  return domain.Clamp(AsDouble(value) * random.Pick(kFactors));
}

double RoughComplexity(double value) {
  if (IsShortWhole(value)) return WholeComplexity(value);
  return std::isfinite(value) ? kDecimal : kNonFinite;
}

double Complexity(const Number& number, DType type) {
  const double value = AsDouble(number);
  if (!IsFloat(type)) return WholeComplexity(value);
  if (IsShortWhole(value) || !std::isfinite(value)) return RoughComplexity(value);
  return kDecimal + kPerDigit * DigitsOf(value, type) + std::fabs(Octaves(value)) / 256 +
         (value < 0 ? 0x1p-12 : 0);
}

Number SimplestValue(const Domain& domain) {
  const Number nearest = Domain{domain.type, domain.low, domain.high}.Clamp(int64_t{0});
  if (!IsFloat(domain.type) || AsDouble(nearest) == 0) return nearest;
  Number best = nearest;
  for (const Number& end : {domain.low, domain.high}) {
    for (const Number& value : SimplerValues(end, domain)) {
      if (domain.InRange(value) && Complexity(value, domain.type) < Complexity(best, domain.type)) {
        best = value;
      }
    }
    if (Complexity(end, domain.type) < Complexity(best, domain.type)) best = end;
  }
  return best;
}

std::vector<Number> SimplerValues(const Number& value, const Domain& domain) {
  const double real = AsDouble(value);
  std::vector<Number> values = {0.0, 1.0, -1.0, 2.0, 3.0, -real, domain.low, domain.high};
  const Domain wholes{DType::kI64, INT64_MIN, INT64_MAX};
  if (std::isfinite(real) && real != 0) {
    if (IsFloat(domain.type)) {
      values.insert(values.end(), {std::floor(real), std::ceil(real)});
      AddShorterDecimals(real, values);
    }
    if (!IsFloat(domain.type) || std::fabs(real) < kShortWhole) {
      AddSmallerWholes(std::get<int64_t>(wholes.Clamp(value)),
                       std::get<int64_t>(wholes.Clamp(domain.Clamp(0.0))), values);
    }
  }
  const double limit = Complexity(value, domain.type);
  std::vector<std::pair<double, Number>> ranked;
  for (const Number& wanted : values) {
    const Number member = domain.Clamp(wanted);
    const double complexity = Complexity(member, domain.type);
    const auto same = [&](const auto& entry) { return Identical(entry.second, member); };
    if (complexity < limit && std::ranges::none_of(ranked, same))
      ranked.emplace_back(complexity, member);
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, Number>::first);
  values.clear();
  for (const auto& entry : ranked) values.push_back(entry.second);
  return values;
}

}  // namespace kwitness::inline generators
