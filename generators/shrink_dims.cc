// The passes that make dims smaller.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "generators/materialize.h"
#include "generators/operands.h"
#include "generators/parts.h"
#include "generators/shrink.h"

namespace kwitness::inline generators {
namespace {

using Pattern = Recipe::Pattern;

using Wish = Shapes::Wish;

// Which part of each shortened axis goes.
enum class Crop : uint8_t { kBack, kFront, kMiddle };

// When a dim is cut from the front, indices into it must drop to name the same elements.
void ShiftWithRange(const Domain& before, const Domain& after, Operand& operand) {
  if (IsFloat(before.type) || before.high == after.high) return;
  const double drop = AsDouble(before.high) - AsDouble(after.high);
  const auto shift = [&](Number& value) {
    if (!before.IsExtra(value)) value = after.Clamp(AsDouble(before.Clamp(value)) - drop);
  };
  shift(operand.scalar);
  for (Patch& patch : operand.patches) shift(patch.value);
}

// Cuts a slice out of an axis. Only the patches move: a recipe cannot skip coordinates.
void CloseGap(Operand& operand, size_t axis, int64_t start, int64_t length) {
  const auto close = [&](int64_t& at) { at -= std::clamp<int64_t>(at - start, 0, length); };
  for (Patch& patch : operand.patches) {
    close(patch.from[axis]);
    close(patch.to[axis]);
  }
}

void KeepTheBack(const Rules& rules, const Case& before, Crop crop, Case& after) {
  for (size_t index = 0; index < after.operands.size(); ++index) {
    if (!HasValues(rules, after, index)) continue;
    const Slot old_slot = Slot::Of(rules, before, index);
    const Slot new_slot = Slot::Of(rules, after, index);
    Operand& operand = after.operands[index];
    ShiftWithRange(old_slot.domain, new_slot.domain, operand);
    for (size_t axis = 0; axis < new_slot.shape.size(); ++axis) {
      const int64_t lost = old_slot.shape[axis] - new_slot.shape[axis];
      if (lost <= 0) continue;
      operand.origin.resize(new_slot.shape.size());
      if (crop == Crop::kFront) {
        operand.origin[axis] += lost;
      } else {
        CloseGap(operand, axis, operand.origin[axis] + new_slot.shape[axis] / 2, lost);
      }
    }
  }
}

// Returns whether the sizes changed.
bool Resize(const Shapes& shapes, const Wish& wish, Crop crop, Case& target) {
  std::optional<Sizes> sizes = shapes.Nearest(wish, target.types);
  if (!sizes || *sizes == target.dims) return false;
  const Case before = target;
  target.dims = std::move(*sizes);
  if (crop != Crop::kBack) KeepTheBack(shapes.rules(), before, crop, target);
  return true;
}

Edit ResizeEdit(const Shapes& shapes, Wish wish, Crop crop = Crop::kBack) {
  return
      [&shapes, wish = std::move(wish), crop](Case& target) { Resize(shapes, wish, crop, target); };
}

Wish With(const Case& from, std::initializer_list<std::pair<size_t, int64_t>> changes) {
  Wish wish{from.dims};
  for (const auto& [dim, size] : changes) {
    wish.sizes[dim] = size;
    wish.first.push_back(dim);
  }
  return wish;
}

int64_t Floor(const Shapes& shapes, size_t dim) {
  const Dim& declared = shapes.rules().contract().dims[dim];
  return std::clamp<int64_t>(0, declared.min, declared.max);
}

// The dims that are not yet at their least, the largest first.
std::vector<size_t> ShrinkableDims(const Shapes& shapes, const Case& from) {
  std::vector<size_t> dims(from.dims.size());
  std::iota(dims.begin(), dims.end(), 0);
  std::erase_if(dims, [&](size_t dim) { return from.dims[dim] == Floor(shapes, dim); });
  std::ranges::stable_sort(dims, std::greater(), [&](size_t dim) { return from.dims[dim]; });
  return dims;
}

// Every dim at most `size`.
Wish Capped(const Case& from, int64_t size) {
  Wish wish{from.dims};
  for (int64_t& dim : wish.sizes) dim = std::min(dim, size);
  return wish;
}

int64_t Halfway(const Shapes& shapes, const Case& from, size_t dim) {
  return std::midpoint(Floor(shapes, dim), from.dims[dim]);
}

Edits CutEachDim(const Shapes& shapes, const Case& from, Crop crop) {
  Edits edits;
  for (const size_t dim : ShrinkableDims(shapes, from)) {
    for (const int64_t cut : SmallerSizes(from.dims[dim], Floor(shapes, dim))) {
      edits.push_back(ResizeEdit(shapes, With(from, {{dim, cut}}), crop));
    }
  }
  return edits;
}

// The cuts that are worth a run with other values: there are too many to try all.
std::vector<Wish> BoldestCuts(const Shapes& shapes, const Case& from) {
  std::vector<Wish> wishes = {Capped(from, 1), Capped(from, 2), Capped(from, 3)};
  for (const size_t dim : ShrinkableDims(shapes, from)) {
    const int64_t size = from.dims[dim];
    const int64_t floor = Floor(shapes, dim);
    const auto edge =
        static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::abs(size - 2))));
    for (const int64_t cut : {floor, floor + 1, floor + 2, edge / 2 + 1, edge + 1, size - 1}) {
      if (cut >= floor && cut < size) wishes.push_back(With(from, {{dim, cut}}));
    }
  }
  std::vector<Wish> distinct;
  for (Wish& wish : wishes) {
    std::optional<Sizes> sizes = shapes.Nearest(wish, from.types);
    if (!sizes || *sizes == from.dims || std::ranges::count(distinct, *sizes, &Wish::sizes) != 0) {
      continue;
    }
    distinct.push_back({std::move(*sizes)});
  }
  return distinct;
}

void UsePlainValues(const Recipe& recipe, Case& target) {
  uint32_t seed = 0;
  for (Operand& operand : target.operands) {
    SetRecipe(operand, recipe);
    operand.recipe.seed = seed++;
  }
}

void Reseed(const Rules& /*rules*/, Random& random, Case& target) {
  for (Operand& operand : target.operands) operand.recipe.seed = random.Next();
}

// An error that took a long row to build up may show in a short one of larger values.
void Strengthen(const Rules& rules, Random& random, Case& target) {
  Reseed(rules, random, target);
  for (Operand& operand : target.operands) {
    Recipe& recipe = operand.recipe;
    if (std::max(std::fabs(recipe.center), std::fabs(recipe.scale)) > kDefaultMagnitude) continue;
    const double factor = random.Between(2, 32);
    recipe.center *= factor;
    if (random.Chance(0.5)) recipe.scale *= factor;
  }
}

// Another config may have smaller blocks, and so fail sooner.
void ChangeSetting(const Rules& rules, Random& random, Case& target) {
  target.platform = DrawPlatform(random);
  for (size_t index = 0; index < target.operands.size(); ++index) {
    if (!HasValues(rules, target, index)) continue;
    const Slot slot = Slot::Of(rules, target, index);
    if (!slot.tensor()) target.operands[index].scalar = DrawScalar(random, slot.domain);
  }
}

// Other values for a smaller case, when cropping has lost the ones that showed the bug.
// Attempts 0 and 1 are plain values. Later ones take turns: the same recipes with other seeds,
// fresh recipes, the same recipes made stronger, and another platform with other scalars.
void RetryWithOtherValues(const Rules& rules, int attempt, Case& target) {
  if (attempt == 0) return UsePlainValues({.pattern = Pattern::kCounting, .center = 1}, target);
  if (attempt == 1) return UsePlainValues({.pattern = Pattern::kNormal}, target);
  constexpr void (*kTurns[])(const Rules&, Random&, Case&) = {Reseed, DrawTensorValues, Strengthen,
                                                              ChangeSetting};
  Random random(Mix(attempt, rules.TotalElements(target.dims)));
  kTurns[(attempt - 2) % std::size(kTurns)](rules, random, target);
  DrawUpstream(rules.contract(), random, target);
}

}  // namespace

Edits CutDims(const Shapes& shapes, const Case& from) {
  Edits edits;
  for (const int64_t cap : {0, 1, 2, 3}) edits.push_back(ResizeEdit(shapes, Capped(from, cap)));
  const std::vector<size_t> dims = ShrinkableDims(shapes, from);
  // Most dims have nothing to do with a bug. Getting rid of those first makes every run cheaper.
  for (const size_t dim : dims) {
    edits.push_back(ResizeEdit(shapes, With(from, {{dim, Floor(shapes, dim)}})));
  }
  for (const size_t dim : dims) {
    const int64_t size = from.dims[dim];
    const int64_t sign = size < 0 ? -1 : 1;
    for (const int64_t cut : SmallerSizes(sign * size, sign * Floor(shapes, dim))) {
      edits.push_back(ResizeEdit(shapes, With(from, {{dim, sign * cut}})));
    }
    if (size < 0) edits.push_back(ResizeEdit(shapes, With(from, {{dim, -size}})));
  }
  return edits;
}

Edits CutDimsFromTheFront(const Shapes& shapes, const Case& from) {
  return CutEachDim(shapes, from, Crop::kFront);
}

Edits CutDimsFromTheMiddle(const Shapes& shapes, const Case& from) {
  const auto patched = [](const Operand& operand) { return operand.patches.size() > 1; };
  if (std::ranges::none_of(from.operands, patched)) return {};
  return CutEachDim(shapes, from, Crop::kMiddle);
}

Edits CutDimsTogether(const Shapes& shapes, const Case& from) {
  Edits edits;
  const std::vector<size_t> dims = ShrinkableDims(shapes, from);
  for (size_t i = 0; i < dims.size(); ++i) {
    for (size_t j = i + 1; j < dims.size(); ++j) {
      const size_t large = dims[i];
      const size_t small = dims[j];
      const int64_t difference = from.dims[large] - from.dims[small];
      const auto add = [&](int64_t large_size, int64_t small_size) {
        edits.push_back(ResizeEdit(shapes, With(from, {{large, large_size}, {small, small_size}})));
      };
      // The pair keeps its difference, or its ratio.
      for (const int64_t cut : SmallerSizes(from.dims[small], Floor(shapes, small))) {
        add(cut + difference, cut);
        if (from.dims[small] > 0 && from.dims[large] % from.dims[small] == 0) {
          add(cut * (from.dims[large] / from.dims[small]), cut);
        }
      }
      add(Halfway(shapes, from, large), Halfway(shapes, from, small));
    }
  }
  return edits;
}

Edits MoveSizeBetweenDims(const Shapes& shapes, const Case& from) {
  Edits edits;
  for (const size_t giver : ShrinkableDims(shapes, from)) {
    for (size_t taker = 0; taker < from.dims.size(); ++taker) {
      const int64_t given = from.dims[giver];
      const int64_t held = from.dims[taker];
      if (taker == giver || given <= 0 || held < 0) continue;
      const auto add = [&](int64_t giver_size, int64_t taker_size) {
        edits.push_back(ResizeEdit(shapes, With(from, {{giver, giver_size}, {taker, taker_size}})));
      };
      const int64_t least = std::max<int64_t>(Floor(shapes, giver), 1);
      // The product stays, for a bug that needs so many elements or programs.
      add(least, (held * given + least - 1) / least);
      add(held, given);
      for (const int64_t factor : {2, 4, 16}) add(least, factor * held + 1);
      for (const int64_t cut : {least, least + 1, Halfway(shapes, from, giver), given - 1}) {
        add(cut, held + 1);
        add(cut, 2 * held);
      }
    }
  }
  return edits;
}

// A transposed tensor needs two rows to show a stride bug, and a stepped one needs only one.
Edits CutDimsWithOtherLayouts(const Shapes& shapes, const Case& from) {
  Edits edits;
  for (size_t index = 0; index < from.operands.size(); ++index) {
    const Contract& contract = shapes.rules().contract();
    const Parameter& parameter = contract.parameters[index];
    if (from.operands[index].layout == Layout{} || MustBeDense(parameter, contract)) continue;
    const size_t rank = parameter.type.shape.size();
    for (const Wish& cut : BoldestCuts(shapes, from)) {
      for (size_t axis = rank; axis-- > 0;) {
        edits.emplace_back([&shapes, cut, index, axis](Case& target) {
          if (!Resize(shapes, cut, Crop::kBack, target)) return;
          target.operands[index].layout = {.stepped_axis = static_cast<uint8_t>(axis), .step = 2};
        });
      }
    }
  }
  return edits;
}

Edits CutDimsWithOtherValues(const Shapes& shapes, const Case& from) {
  // This pass fails throughout on every finished witness, so it gets few runs on a large one.
  constexpr int64_t kElementsPerPass = 1 << 21;
  const int64_t runs = std::clamp<int64_t>(
      kElementsPerPass / (1 + shapes.rules().TotalElements(from.dims)), 12, 200);
  constexpr int kMaxAttempts = 40;
  const std::vector<Wish> cuts = BoldestCuts(shapes, from);
  Edits edits;
  for (int attempt = 0; attempt < kMaxAttempts && std::ssize(edits) < runs; ++attempt) {
    for (const Wish& cut : cuts) {
      edits.emplace_back([&shapes, cut, attempt](Case& target) {
        if (Resize(shapes, cut, Crop::kBack, target))
          RetryWithOtherValues(shapes.rules(), attempt, target);
      });
    }
  }
  return edits;
}

}  // namespace kwitness::inline generators
