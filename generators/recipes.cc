#include <algorithm>
#include <cmath>

#include "engine/core/float_format.h"
#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

using Pattern = Recipe::Pattern;
using Rows = Recipe::Rows;
using enum Recipe::Pattern;

// Leaves room to multiply by a coordinate without overflowing a double.
constexpr double kLargestParameter = 0x1p200;

double Sign(Random& random) { return random.Chance(0.5) ? 1 : -1; }
double PowerOfTwo(Random& random, int low, int high) {
  return std::ldexp(1.0, static_cast<int>(random.Between(low, high)));
}

Recipe Make(Pattern pattern, double center, double scale) {
  return {.pattern = pattern, .center = center, .scale = scale};
}

// Where exp overflows in f16 (11) and f32 (89), where squares overflow f16 (256), and the top of
// the default range. A pattern that does not fit a range is scaled down to it.
double LargeScale(Random& random) {
  constexpr double kScales[] = {4, 12, 30, 100, 100, 300, 1000, 1e4, 6e4};
  return random.Chance(0.05) ? PowerOfTwo(random, 16, 127) : random.Pick(kScales);
}

// Down past the usual epsilons, to where squares or the values themselves are subnormal.
double SmallScale(Random& random, DType type) {
  const FloatFormat& format = FormatOf(IsFloat(type) ? type : DType::kF32);
  const double scales[] = {0.1,
                           1e-2,
                           1e-3,
                           1e-4,
                           1e-6,
                           1e-10,
                           std::sqrt(format.min_normal),
                           format.min_normal,
                           8 * format.min_subnormal};
  return random.Pick(scales);
}

double AnyScale(Random& random, DType type) {
  if (random.Chance(0.3)) return 1;
  return random.Chance(0.7) ? LargeScale(random) : SmallScale(random, type);
}

using Style = Recipe (*)(Random&, DType);

Recipe Large(Random& random, DType /*type*/) {
  return Make(random.Chance(0.5) ? kNormal : kUniform, 0, LargeScale(random));
}
Recipe Tiny(Random& random, DType type) { return Make(kNormal, 0, SmallScale(random, type)); }
Recipe Zeros(Random& /*random*/, DType /*type*/) { return {}; }

Recipe Constant(Random& random, DType type) {
  const double sign = Sign(random);
  const double scale = AnyScale(random, type);
  // A value with a full mantissa rounds the same way at each step of a long sum.
  return Make(kConstant, sign * scale * (random.Chance(0.5) ? 1 : 0.5 + random.Unit() / 2), 1);
}

Recipe OffsetWithSmallSpread(Random& random, DType type) {
  const double sign = Sign(random);
  const double center = sign * LargeScale(random);
  const int bits = IsFloat(type) ? std::min(FormatOf(type).mantissa_bits, 23) : 8;
  return Make(kNormal, center,
              random.Chance(0.4) ? 1 : std::fabs(center) * PowerOfTwo(random, -bits, -2));
}

Recipe OneSign(Random& random, DType type) {
  const double sign = random.Chance(0.65) ? -1 : 1;
  const double scale = sign * AnyScale(random, type);
  return Make(kOneSided, random.Chance(0.5) ? scale : 0, scale);
}

Recipe Ramp(Random& random, DType /*type*/) {
  const Pattern pattern = random.Chance(0.7) ? kRamp : kCounting;
  const double sign = Sign(random);
  return Make(pattern, 0, sign * PowerOfTwo(random, -6, 4));
}

template <Pattern kPattern>
Recipe AtAnyScale(Random& random, DType type) {
  return Make(kPattern, 0, AnyScale(random, type));
}

constexpr Weighted<Style> kHostileStyles[] = {
    {12, Large},
    {7, Tiny},
    {4, Zeros},
    {7, Constant},
    {11, OffsetWithSmallSpread},
    {11, OneSign},
    {7, Ramp},
    {5, AtAnyScale<kTies>},
    {4, AtAnyScale<kSparse>},
    {7, AtAnyScale<kSpikes>},
    {5, AtAnyScale<kCancelling>},
    {6, AtAnyScale<kMixedScales>},
    {3, AtAnyScale<kWholeRange>},
    {3, AtAnyScale<kEnds>},
    {6, AtAnyScale<kThresholds>},
};

Rows DrawRows(Random& random) {
  return static_cast<Rows>(random.Between(1, static_cast<int>(Rows::kSomeConstant)));
}

uint8_t DrawFlatAxes(Random& random, size_t rank) {
  if (rank == 0) return 0;
  return 1 << (random.Chance(0.6) ? rank - 1 : random.Next() % rank);
}

}  // namespace

Recipe DrawBenignRecipe(Random& random) {
  constexpr Weighted<Recipe> kRecipes[] = {
      {10, {.pattern = kNormal}},
      {2, {.pattern = kNormal, .scale = 0.125}},
      {2, {.pattern = kNormal, .scale = 3}},
      {3, {.pattern = kUniform}},
      {3, {.pattern = kUniform, .center = 1, .scale = 0.5}},
      {4, {.pattern = kWhole, .scale = 4}},
  };
  Recipe recipe = random.PickWeighted(kRecipes).value;
  recipe.seed = random.Next();
  return recipe;
}

Recipe DrawHostileRecipe(Random& random, DType type, size_t rank) {
  Recipe recipe = random.PickWeighted(kHostileStyles).value(random, type);
  recipe.seed = random.Next();
  if (rank > 1 && random.Chance(0.2)) recipe.rows = DrawRows(random);
  if (random.Chance(0.08)) recipe.flat_axes = DrawFlatAxes(random, rank);
  return recipe;
}

Recipe DrawIntegerRecipe(Random& random, size_t rank) {
  constexpr Weighted<Recipe> kRecipes[] = {
      {12, {.pattern = kWholeRange}},
      {3, {.pattern = kWhole, .scale = 4}},
      {3, {.pattern = kEnds}},
      {3, {.pattern = kEvenSteps}},
      {2, {.pattern = kTies, .scale = 1e18}},
      {2, {.pattern = kThresholds}},
      {2, {.pattern = kMixedScales, .scale = 1e18}},
      {2, {.pattern = kCounting}},
      {1, {.pattern = kCounting, .center = 1e18, .scale = -1}},
      {1, {.pattern = kRamp, .scale = 16}},
      {1, {.pattern = kSparse, .scale = 64}},
      {1, {.pattern = kWholeRange, .flat_axes = UINT8_MAX}},
      {1, {}},
  };
  Recipe recipe = random.PickWeighted(kRecipes).value;
  recipe.seed = random.Next();
  if (rank > 1 && random.Chance(0.08)) recipe.flat_axes = DrawFlatAxes(random, rank);
  return recipe;
}

Recipe MutateRecipe(Random& random, const Recipe& from, DType type, size_t rank) {
  const auto bounded = [](double x) {
    return std::clamp(x, -kLargestParameter, kLargestParameter);
  };
  Recipe recipe = from;
  switch (random.Between(0, 9)) {
    case 0:
      recipe.seed = random.Next();
      break;
    case 1:
      recipe.scale = bounded(from.scale * PowerOfTwo(random, -4, 4));
      break;
    case 2: {
      const double factor = random.Chance(0.2) ? -1 : PowerOfTwo(random, -3, 5);
      recipe.scale = bounded(from.scale * factor);
      recipe.center = bounded(from.center * factor);
      break;
    }
    case 3: {
      const double base = from.center == 0 ? from.scale * Sign(random) : from.center;
      recipe.center = bounded(base * PowerOfTwo(random, -2, 6));
      break;
    }
    case 4:
      recipe.rows = from.rows == Rows::kAlike ? DrawRows(random) : Rows::kAlike;
      break;
    case 5:
      recipe.pattern = static_cast<Pattern>(random.Between(0, static_cast<int>(kThresholds)));
      break;
    case 6:
      return DrawBenignRecipe(random);
    default:
      return IsFloat(type) ? DrawHostileRecipe(random, type, rank)
                           : DrawIntegerRecipe(random, rank);
  }
  return recipe;
}

bool IsWellFormed(const Recipe& recipe) {
  return recipe.pattern <= kThresholds && recipe.rows <= Rows::kSomeConstant &&
         std::fabs(recipe.center) <= kLargestParameter &&
         std::fabs(recipe.scale) <= kLargestParameter;
}

}  // namespace kwitness::inline generators
