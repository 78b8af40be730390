#include "generators/task_values.h"

#include "generators/materialize.h"
#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

// An input's range reaches this many times as far as the task's own values.
// python/kwitness/tasks/description.py sets it.
constexpr double kReachOfInput = 128;
// A narrower range is a weight's, or that of an input that may not stray.
constexpr double kLeastWideRange = 16;

Recipe FairRecipe(const Domain& domain, uint32_t seed, bool ordinary) {
  using enum Recipe::Pattern;
  constexpr Weighted<Recipe> kInputs[] = {
      {6, {.pattern = kNormal}},
      {3, {.pattern = kUniform, .center = 0.5, .scale = 0.5}},
      {2, {.pattern = kUniform, .center = -2, .scale = 2}},
      {3, {.pattern = kNormal, .scale = 4}},
      {2, {.pattern = kUniform, .scale = kReachOfInput}},
  };
  const double high = AsDouble(domain.high);
  const double half = (high - AsDouble(domain.low)) / 2;
  if (half < kLeastWideRange || half != high) {
    return {.pattern = kUniform, .seed = seed, .center = high - half, .scale = half};
  }
  Random random(seed);
  Recipe recipe = ordinary ? kInputs[0].value : random.PickWeighted(kInputs).value;
  recipe.seed = seed;
  recipe.center *= half / kReachOfInput;
  recipe.scale *= half / kReachOfInput;
  return recipe;
}

}  // namespace

Case WithFairValues(const Rules& rules, Case source) {
  if (!rules.contract().task) return source;
  for (size_t index = 0; index < source.operands.size(); ++index) {
    if (rules.contract().parameters[index].form != Parameter::Form::kTensor) continue;
    Operand& operand = source.operands[index];
    // Two tensors with one seed would be equal.
    const uint32_t seed = operand.recipe.seed != 0 ? operand.recipe.seed : index + 1;
    const Domain domain = Slot::Of(rules, source, index).domain;
    operand = {.recipe = FairRecipe(domain, seed, source.ordinary || source.sampled)};
  }
  return source;
}

}  // namespace kwitness::inline generators
