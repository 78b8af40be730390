#include "generators/ordinary.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/contract/solve/solver.h"
#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

using Form = Parameter::Form;
using enum Recipe::Pattern;

// Wide integers with no range stay this small, so that their sums and products fit.
constexpr double kIntegerMagnitude = 100;

// An offset magnifies any rounding that comes before a difference, so it stays near the spread.
constexpr Weighted<Recipe> kSpreads[] = {
    {8, {.pattern = kNormal}},
    {3, {.pattern = kNormal, .scale = 0.125}},
    {2, {.pattern = kNormal, .scale = 3}},
    {3, {.pattern = kNormal, .center = 1, .scale = 0.5}},
    {1, {.pattern = kNormal, .center = -1}},
    {1, {.pattern = kUniform, .center = 0.5, .scale = 0.5}},
};

// A range that ends at 1 is often that of a decay, and one that ends at 0 of its logarithm or of a
// step size. Near that end a recurrence remembers for long.
std::optional<Recipe> NearSlowEnd(const Slot& slot, Random& random) {
  const double low = AsDouble(slot.domain.low);
  const double high = AsDouble(slot.domain.high);
  const double near =
      std::ldexp(std::min(high - low, 1.0), -static_cast<int>(random.Between(2, 8)));
  const bool decays = low >= 0 && high > 0.9 && high <= 1 && (low > 0 || random.Chance(0.5));
  if (decays || (low < 0 && high <= 0))
    return Recipe{.pattern = kOneSided, .center = high, .scale = -near};
  if (low >= 0 && low < near) return Recipe{.pattern = kOneSided, .center = low, .scale = near};
  return std::nullopt;
}

Recipe DrawRecipe(const Slot& slot, const Recipe& shared, Random& random) {
  if (!IsFloat(slot.domain.type)) return OrdinaryRecipe(slot, Floats::kNormal);
  const std::optional<Recipe> slow =
      slot.parameter.range ? NearSlowEnd(slot, random) : std::nullopt;
  return slow && random.Chance(0.6) ? *slow : shared;
}

void DrawOperand(const Rules& rules, size_t index, const Recipe& shared, Random& random,
                 Case& target) {
  Operand& operand = target.operands[index] = {};
  if (!HasValues(rules, target, index)) return;
  const Slot slot = Slot::Of(rules, target, index);
  if (slot.tensor()) {
    operand.recipe = DrawRecipe(slot, shared, random);
    operand.recipe.seed = random.Next();
  } else {
    // Without a range nothing says which values are usual.
    const bool any = slot.parameter.range || slot.parameter.form == Parameter::Form::kBool;
    operand.scalar =
        any && random.Chance(0.7) ? DrawScalar(random, slot.domain) : OrdinaryScalar(slot);
  }
  operand.absent = slot.parameter.optional && random.Chance(0.25);
}

}  // namespace

Number OrdinaryScalar(const Slot& slot) {
  if (slot.parameter.form == Form::kBool) return slot.domain.Clamp(int64_t{0});
  const double low = AsDouble(slot.domain.low);
  const double high = AsDouble(slot.domain.high);
  const bool bounded = slot.parameter.range && std::max(-low, high) < kDefaultMagnitude;
  return slot.domain.Clamp(bounded ? (low + high) / 2 : 1.0);
}

Recipe OrdinaryRecipe(const Slot& slot, Floats floats) {
  if (IsFloat(slot.domain.type)) {
    if (floats == Floats::kNormal) return {.pattern = kNormal};
    return {.pattern = kUniform, .center = 0.5, .scale = 0.5};
  }
  const Parameter& parameter = slot.parameter;
  const bool wide = SizeOf(slot.domain.type) > 1 && !parameter.range && !parameter.offsets_total;
  if (wide) return {.pattern = kWhole, .scale = kIntegerMagnitude};
  return {.pattern = kWholeRange};
}

std::optional<Sizes> SizesNear(const Rules& rules, const Types& types, const FixedSizes& fixed,
                               int64_t side) {
  const Contract& contract = rules.contract();
  Query query{.types = types, .box = BoxOf(contract), .effort = kThoroughEffort};
  for (size_t dim = 0; dim < contract.dims.size(); ++dim) {
    const std::optional<size_t> scalar = contract.dims[dim].parameter;
    const bool is_bool = scalar && contract.parameters[*scalar].form == Form::kBool;
    query.wish.push_back(fixed[dim].value_or(is_bool ? 0 : side));
    if (!fixed[dim]) continue;
    const auto size = static_cast<double>(query.wish[dim]);
    if (size < query.box[dim].low || size > query.box[dim].high) return std::nullopt;
    query.box[dim] = {size, size};
  }
  return Solve(rules, rules.conditions(), query).sizes;
}

Case OrdinaryCase(const Rules& rules, Sizes sizes, Types types, Floats floats) {
  Case made{std::move(sizes), std::move(types)};
  made.operands.resize(rules.contract().parameters.size());
  for (size_t index = 0; index < made.operands.size(); ++index) {
    if (!HasValues(rules, made, index)) continue;
    const Slot slot = Slot::Of(rules, made, index);
    Operand& operand = made.operands[index];
    if (slot.tensor()) {
      operand.recipe = OrdinaryRecipe(slot, floats);
      operand.recipe.seed = index + 1;
    } else {
      operand.scalar = OrdinaryScalar(slot);
    }
  }
  return made;
}

void DrawWorkload(const Rules& rules, Random& random, Case& target) {
  const Recipe& shared = random.PickWeighted(kSpreads).value;
  target.operands.resize(rules.contract().parameters.size());
  for (size_t index = 0; index < target.operands.size(); ++index) {
    DrawOperand(rules, index, shared, random, target);
  }
  target.ordinary = true;
}

void MutateWorkload(const Rules& rules, Random& random, Case& target) {
  if (target.operands.empty()) return;
  const size_t index = random.Next() % target.operands.size();
  DrawOperand(rules, index, random.PickWeighted(kSpreads).value, random, target);
}

}  // namespace kwitness::inline generators
