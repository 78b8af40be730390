#include "generators/operands.h"

#include <algorithm>

#include "generators/materialize.h"
#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

using Form = Parameter::Form;

// The limit over all of a case's tensors, to keep its encoding small. Only shrinking adds more.
constexpr size_t kMaxPatches = 8;

// A hostile tensor widens the error budget for all that it touches, which hides indexing bugs. So
// most cases have none, or only one.
enum class ValueMix : uint8_t { kAllBenign, kOneHostile, kAllHostileAlike, kMixed, kLoneEnd };
constexpr Weighted<ValueMix> kMixes[] = {{7, ValueMix::kAllBenign},
                                         {6, ValueMix::kOneHostile},
                                         {3, ValueMix::kAllHostileAlike},
                                         {4, ValueMix::kMixed},
                                         {1, ValueMix::kLoneEnd}};

std::vector<size_t> TensorsOf(const Contract& contract) {
  std::vector<size_t> tensors;
  for (size_t i = 0; i < contract.parameters.size(); ++i) {
    if (contract.parameters[i].form == Form::kTensor) tensors.push_back(i);
  }
  return tensors;
}

void DrawChoice(const Parameter& parameter, Random& random, Operand& operand) {
  if (parameter.choices.empty()) return;
  operand.scalar = random.Between(0, std::ssize(parameter.choices) - 1);
}

void DropOldPatches(Random& random, Case& target) {
  size_t count = 0;
  for (const Operand& operand : target.operands) count += operand.patches.size();
  while (count >= kMaxPatches) {
    std::vector<Patch>& patches = target.operands[random.Next() % target.operands.size()].patches;
    if (patches.empty()) continue;
    patches.erase(patches.begin());
    --count;
  }
}

// `allow` values come scattered, or in a patch: singly, as rows, as parts of rows or everywhere.
void DrawExtras(const Rules& rules, Random& random, size_t index, Case& target) {
  const std::vector<Number>& allowed = rules.contract().parameters[index].allowed;
  if (allowed.empty()) return;
  constexpr uint8_t kShares[] = {2, 24, 64, 128, 240};
  if (random.Chance(0.4)) {
    target.operands[index].recipe.extra_share = random.Pick(kShares);
  } else {
    PatchOperand(rules, random, index, random.Pick(allowed), target);
  }
}

// Zeros, with ones at one end of the longest axis: a term dropped or counted twice then shows.
void PutOnesAtAnEnd(const Rules& rules, Random& random, size_t index, Case& target) {
  const Shape shape = Slot::Of(rules, target, index).shape;
  if (shape.empty() || ElementCount(shape) == 0) return;
  const size_t axis = std::ranges::max_element(shape) - shape.begin();
  Patch ones = {Shape(shape.size(), 0), shape, int64_t{1}};
  ones.from[axis] = random.Chance(0.8) ? shape[axis] - 1 : 0;
  ones.to[axis] = ones.from[axis] + 1;
  target.operands[index].recipe = {};
  AddPatch(ones, target.operands[index]);
}

void DrawLayouts(const Rules& rules, Random& random, Case& target) {
  const Contract& contract = rules.contract();
  const std::vector<size_t> tensors = TensorsOf(contract);
  // Half of all cases are dense throughout. The others have one odd tensor, or several.
  if (tensors.empty() || random.Chance(0.5)) return;
  const size_t chosen = random.Pick(tensors);
  const double others = random.Chance(0.5) ? 0 : 0.6;
  for (const size_t index : tensors) {
    if (index != chosen && !random.Chance(others)) continue;
    target.operands[index].layout =
        DrawLayout(random, LayoutSpace::Of(contract.parameters[index], contract));
  }
}

void MutateTensor(const Rules& rules, Random& random, size_t index, Case& target) {
  const Slot slot = Slot::Of(rules, target, index);
  const LayoutSpace layouts = LayoutSpace::Of(slot.parameter, rules.contract());
  Operand& operand = target.operands[index];
  if (!layouts.dense_only && random.Chance(0.3)) {
    operand.layout = MutateLayout(random, operand.layout, layouts);
  } else if (!operand.patches.empty() && random.Chance(0.2)) {
    operand.patches.erase(operand.patches.begin() + random.Between(0, operand.patches.size() - 1));
  } else if (!slot.domain.extras.empty() && random.Chance(0.3)) {
    DrawExtras(rules, random, index, target);
  } else if (random.Chance(0.2)) {
    PatchOperand(rules, random, index, DrawScalar(random, slot.domain), target);
  } else {
    operand.recipe = MutateRecipe(random, operand.recipe, slot.domain.type, slot.shape.size());
  }
}

bool IsWellFormed(const Operand& operand, const Parameter& parameter, const Contract& contract) {
  const auto coordinates = [&](const Shape& index) {
    return index.size() == parameter.type.shape.size() &&
           std::ranges::all_of(index, [](int64_t i) { return i >= 0 && i <= 2 * kMaxDimSize; });
  };
  const auto fits = [&](const Patch& patch) {
    return coordinates(patch.from) && coordinates(patch.to);
  };
  return (!operand.absent || parameter.optional) && IsWellFormed(operand.recipe) &&
         LayoutSpace::Of(parameter, contract).Contains(operand.layout) &&
         (operand.origin.empty() || coordinates(operand.origin)) &&
         std::ranges::all_of(operand.patches, fits);
}

void DrawMix(const Rules& rules, ValueMix mix, Random& random, Case& target) {
  const std::vector<size_t> tensors = TensorsOf(rules.contract());
  if (tensors.empty()) return;
  // The first tensor is usually the data, and the others its weights.
  const size_t chosen = random.Chance(0.4) ? tensors[0] : random.Pick(tensors);
  const auto hostile = [&](size_t index) {
    return DrawHostileRecipe(random, rules.TypeOf(index, target.types),
                             rules.contract().parameters[index].type.shape.size());
  };
  const Recipe shared =
      mix == ValueMix::kAllHostileAlike ? hostile(chosen) : DrawBenignRecipe(random);
  const bool with_extras = random.Chance(0.6);
  for (const size_t index : tensors) target.operands[index].patches.clear();
  for (const size_t index : tensors) {
    const bool own = mix == ValueMix::kMixed ? random.Chance(0.6)
                                             : mix == ValueMix::kOneHostile && index == chosen;
    Recipe& recipe = target.operands[index].recipe;
    if (!IsFloat(rules.TypeOf(index, target.types))) {
      recipe = DrawIntegerRecipe(random, rules.contract().parameters[index].type.shape.size());
    } else {
      recipe = own ? hostile(index) : shared;
      // Now and then tensors are equal, so that their difference cancels.
      if (mix != ValueMix::kAllHostileAlike || random.Chance(0.8)) recipe.seed = random.Next();
    }
    if (own && random.Chance(0.15)) {
      const Number outlier = DrawScalar(random, Slot::Of(rules, target, index).domain);
      PatchOperand(rules, random, index, outlier, target);
    }
    if (mix == ValueMix::kLoneEnd && index == chosen) PutOnesAtAnEnd(rules, random, index, target);
    if (with_extras && random.Chance(0.8)) DrawExtras(rules, random, index, target);
  }
}

}  // namespace

void ResetOperands(const Rules& rules, Case& target) {
  target.operands.assign(rules.contract().parameters.size(), {});
  for (size_t index = 0; index < target.operands.size(); ++index) {
    if (!HasValues(rules, target, index)) continue;
    const Slot slot = Slot::Of(rules, target, index);
    Operand& operand = target.operands[index];
    operand.absent = slot.parameter.optional;
    operand.scalar = SimplestValue(slot.domain);
    operand.recipe.center = std::clamp(AsDouble(operand.scalar), -0x1p127, 0x1p127);
    if (slot.parameter.unique) operand.recipe.pattern = Recipe::Pattern::kCounting;
  }
}

void DrawOperands(const Rules& rules, Random& random, Case& target) {
  target.operands.assign(rules.contract().parameters.size(), {});
  for (size_t index = 0; index < target.operands.size(); ++index) {
    const Parameter& parameter = rules.contract().parameters[index];
    Operand& operand = target.operands[index];
    DrawChoice(parameter, random, operand);
    if (!HasValues(rules, target, index)) continue;
    if (parameter.form != Form::kTensor) {
      operand.scalar = DrawScalar(random, Slot::Of(rules, target, index).domain);
    }
    operand.absent = parameter.optional && random.Chance(0.35);
  }
  DrawLayouts(rules, random, target);
  DrawTensorValues(rules, random, target);
}

void DrawTensorValues(const Rules& rules, Random& random, Case& target) {
  DrawMix(rules, random.PickWeighted(kMixes).value, random, target);
}

void DrawLoneEnd(const Rules& rules, Random& random, Case& target) {
  DrawMix(rules, ValueMix::kLoneEnd, random, target);
}

void MutateOperands(const Rules& rules, Random& random, Case& target) {
  if (target.operands.empty()) return;
  if (random.Chance(0.1)) return DrawTensorValues(rules, random, target);
  const size_t index = random.Next() % target.operands.size();
  const Parameter& parameter = rules.contract().parameters[index];
  Operand& operand = target.operands[index];
  if (operand.absent || (parameter.optional && random.Chance(0.25))) {
    operand.absent = !operand.absent;
  } else if (parameter.form == Form::kTensor) {
    MutateTensor(rules, random, index, target);
  } else if (HasValues(rules, target, index)) {
    const Domain domain = Slot::Of(rules, target, index).domain;
    operand.scalar = MutateScalar(random, domain.Clamp(operand.scalar), domain);
  } else {
    DrawChoice(parameter, random, operand);
  }
}

void PatchOperand(const Rules& rules, Random& random, size_t parameter, const Number& value,
                  Case& target) {
  const Slot slot = Slot::Of(rules, target, parameter);
  if (ElementCount(slot.shape) == 0) return;
  DropOldPatches(random, target);
  AddPatch(DrawPatch(random, slot.shape, value), target.operands[parameter]);
}

bool AreWellFormed(const Rules& rules, const Case& candidate) {
  const Contract& contract = rules.contract();
  return std::ranges::equal(candidate.operands, contract.parameters,
                            [&](const Operand& operand, const Parameter& parameter) {
                              return IsWellFormed(operand, parameter, contract);
                            });
}

Case UpstreamCase(const Rules& rules, const Case& source) {
  Case part{.operands = source.upstream};
  // Shrinking a dim or a flag may have changed the results' ranks, or their count.
  if (AreWellFormed(rules, part)) return part;
  if (source.upstream_seed == 0) {
    part.operands.assign(rules.contract().parameters.size(), {.recipe = {.center = 1}});
    return part;
  }
  Random random(source.upstream_seed);
  DrawOperands(rules, random, part);
  if (source.ordinary || source.sampled) {
    for (Operand& operand : part.operands) {
      operand = {.recipe = {.pattern = Recipe::Pattern::kNormal,
                            .seed = static_cast<uint32_t>(random.Next())}};
    }
  }
  const auto unused = [](const Operand& operand, const Parameter& parameter) {
    return operand.absent || parameter.form == Parameter::Form::kLiteral;
  };
  if (std::ranges::equal(part.operands, rules.contract().parameters, unused)) {
    for (Operand& operand : part.operands) operand.absent = false;
  }
  return part;
}

void DrawUpstream(const Contract& contract, Random& random, Case& target) {
  if (contract.gradients.empty()) return;
  target.upstream_seed = random.Next();
  target.upstream.clear();
}

}  // namespace kwitness::inline generators
