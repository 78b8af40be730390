#include <algorithm>
#include <deque>
#include <memory>
#include <utility>

#include "generators/arrange.h"
#include "generators/materialize.h"
#include "generators/patches.h"
#include "generators/scalars.h"
#include "generators/shrink.h"

namespace kwitness {
namespace {

using Pattern = Recipe::Pattern;

// Elements are simplified one by one only where there are few enough left for anyone to read.
constexpr size_t kMaxSingleElements = 48;
// Runs tried in a row without success, after which the rest is taken to matter.
constexpr size_t kMaxRuns = 40;

bool IsTensorWithValues(const Rules& rules, const Case& from, size_t index) {
  return HasValues(rules, from, index) && rules.ElementsOf(index, from.dims) > 0;
}

Recipe Constant(const Number& value) {
  return {.center = std::clamp(AsDouble(value), -0x1p127, 0x1p127)};
}

// For an `allow` value or a large integer, which a recipe cannot hold.
void SetConstant(Operand& operand, const Slot& slot, const Number& value) {
  SetRecipe(operand, {});
  AddPatch({Shape(slot.shape.size(), 0), Shape(slot.shape.size(), INT32_MAX), value}, operand);
}

// Equal values would be pushed apart into neighbouring floats, which nobody can read.
bool CanBeConstant(const Slot& slot) {
  return !slot.parameter.unique || !IsFloat(slot.domain.type);
}

void AddWholeTensorEdits(const Slot& slot, const Operand& operand, size_t index, Edits& edits) {
  const auto recipe = [&](const Recipe& simple) {
    edits.emplace_back(
        [index, simple](Case& target) { SetRecipe(target.operands[index], simple); });
  };
  const auto constant = [&](const Number& value) {
    if (!CanBeConstant(slot)) return;
    edits.emplace_back([=](Case& target) { SetConstant(target.operands[index], slot, value); });
  };
  constant(SimplestValue(slot.domain));
  for (const double value : {1.0, -1.0}) constant(slot.domain.Clamp(value));
  recipe({.pattern = Pattern::kCounting});
  recipe({.pattern = Pattern::kCounting, .center = 1});
  for (const Number& extra : slot.domain.extras) constant(extra);

  // The same value everywhere: the first, the least or the greatest.
  const Tensor values = MakeValues(slot, operand);
  const std::vector<double> reals = values.ToDoubles();
  const auto [least, greatest] = std::minmax_element(reals.begin(), reals.end());
  for (const auto at : {reals.begin(), greatest, least}) constant(values.Get(at - reals.begin()));
  if (std::ranges::count(reals, reals[0]) == std::ssize(reals)) {
    for (const Number& value : SimplerValues(values.Get(0), slot.domain)) constant(value);
    return;
  }
  for (const uint32_t seed : {0, 1}) recipe({.pattern = Pattern::kWhole, .seed = seed, .scale = 2});
}

int64_t Volume(const Patch& box) {
  int64_t volume = 1;
  for (size_t axis = 0; axis < box.from.size(); ++axis) volume *= box.to[axis] - box.from[axis];
  return volume;
}

// Along the outermost axis that can be cut, so that each half is a run in row-major order.
std::pair<Patch, Patch> Halves(const Patch& box) {
  size_t axis = 0;
  while (box.to[axis] - box.from[axis] == 1) ++axis;
  std::pair halves(box, box);
  halves.first.to[axis] = halves.second.from[axis] = (box.from[axis] + box.to[axis]) / 2;
  return halves;
}

// The newest patch is the last edit that worked. Going on from there, and not from the start, keeps
// a pass from retrying all that failed before it.
std::optional<Patch> LastEdit(const Operand& operand, const Shape& shape) {
  if (operand.patches.empty()) return std::nullopt;
  return Visible(operand.patches.back(), operand.origin, shape);
}

// Sorting moves elements, so an arranged tensor is written out before one of them is changed.
Operand WrittenOut(const Operand& operand, const Tensor& values) {
  Operand written = operand;
  SetRecipe(written, {});
  for (int64_t flat = 0; flat < values.size(); ++flat) {
    written.patches.push_back(ElementPatch(Unflatten(flat, values.shape), values.Get(flat)));
  }
  return written;
}

}  // namespace

void SetRecipe(Operand& operand, const Recipe& recipe) {
  operand.recipe = recipe;
  operand.patches.clear();
  operand.origin.clear();
}

Edits SimplifyScalars(const Shapes& shapes, const Case& from) {
  Edits edits;
  for (size_t index = 0; index < from.operands.size(); ++index) {
    if (!HasValues(shapes.rules(), from, index)) continue;
    const Slot slot = Slot::Of(shapes.rules(), from, index);
    if (slot.tensor()) continue;
    const Number current = slot.domain.Clamp(from.operands[index].scalar);
    std::vector<Number> values = SimplerValues(current, slot.domain);
    values.insert(values.begin(), SimplestValue(slot.domain));
    for (const Number& value : values) {
      edits.emplace_back([index, value](Case& target) { target.operands[index].scalar = value; });
    }
  }
  return edits;
}

Edits FlattenTensors(const Shapes& shapes, const Case& from) {
  const Rules& rules = shapes.rules();
  std::vector<size_t> floats;
  Edits edits;
  for (size_t index = 0; index < from.operands.size(); ++index) {
    if (!IsTensorWithValues(rules, from, index)) continue;
    const Slot slot = Slot::Of(rules, from, index);
    if (IsFloat(slot.domain.type) && CanBeConstant(slot)) floats.push_back(index);
    AddWholeTensorEdits(slot, from.operands[index], index, edits);
  }
  // One tensor alone may be unable to change, when the error is small beside another's values.
  Edits together;
  for (const Recipe& recipe : {Constant(0.0), Constant(1.0), {.pattern = Pattern::kCounting}}) {
    together.emplace_back([floats, recipe](Case& target) {
      for (const size_t index : floats) SetRecipe(target.operands[index], recipe);
    });
  }
  edits.insert(edits.begin(), together.begin(), together.end());
  return edits;
}

Edits ClearRuns(const Shapes& shapes, const Case& from, size_t parameter) {
  if (!IsTensorWithValues(shapes.rules(), from, parameter)) return {};
  const Slot slot = Slot::Of(shapes.rules(), from, parameter);
  const Operand& operand = from.operands[parameter];
  const std::vector<double> values = MakeValues(slot, operand).ToDoubles();
  if (values.size() < 4 || !CanBeConstant(slot)) return {};
  const Number simplest = SimplestValue(slot.domain);
  const std::optional<Patch> last = LastEdit(operand, slot.shape);
  const int64_t last_volume =
      last && Identical(last->value, simplest) ? Volume(*last) : INT64_MAX - 1;

  Edits finer;
  Edits coarser;
  std::deque<Patch> queue = {{Shape(slot.shape.size(), 0), slot.shape, simplest}};
  for (; !queue.empty() && finer.size() < kMaxRuns && coarser.size() < 8 * kMaxRuns;
       queue.pop_front()) {
    const Patch& box = queue.front();
    const auto first = values.begin() + Flatten(box.from, slot.shape);
    const int64_t volume = Volume(box);
    if (volume < 2 || std::count(first, first + volume, AsDouble(simplest)) == volume) continue;
    (volume <= last_volume + 1 ? finer : coarser).emplace_back([parameter, box](Case& target) {
      AddPatch(box, target.operands[parameter]);
    });
    const auto [front, back] = Halves(box);
    queue.push_back(back);
    queue.push_back(front);
  }
  coarser.resize(std::min(coarser.size(), kMaxRuns / 2));
  finer.insert(finer.end(), coarser.begin(), coarser.end());
  return finer;
}

Edits SimplifyElements(const Shapes& shapes, const Case& from, size_t parameter) {
  if (!IsTensorWithValues(shapes.rules(), from, parameter)) return {};
  const Slot slot = Slot::Of(shapes.rules(), from, parameter);
  const Operand& operand = from.operands[parameter];
  const Tensor values = MakeValues(slot, operand);
  const Number simplest = SimplestValue(slot.domain);
  std::vector<int64_t> positions;
  for (int64_t flat = 0, size = values.size(); flat < size; ++flat) {
    if (!Identical(values.Get(flat), simplest)) positions.push_back(flat);
    if (positions.size() > kMaxSingleElements) return {};
  }
  if (const std::optional<Patch> last = LastEdit(operand, slot.shape)) {
    std::ranges::rotate(positions,
                        std::ranges::lower_bound(positions, Flatten(last->from, slot.shape)));
  }
  const bool write_out =
      IsArranged(slot.parameter) && values.size() <= 4 * int64_t{kMaxSingleElements};
  const auto base =
      std::make_shared<const Operand>(write_out ? WrittenOut(operand, values) : operand);

  Edits edits;
  for (const int64_t flat : positions) {
    std::vector<Number> simpler = SimplerValues(values.Get(flat), slot.domain);
    simpler.insert(simpler.begin(), simplest);
    for (const Number& value : simpler) {
      edits.emplace_back(
          [=, patch = ElementPatch(Unflatten(flat, slot.shape), value)](Case& target) {
            AddPatch(patch, target.operands[parameter] = *base);
          });
    }
  }
  return edits;
}

}  // namespace kwitness
