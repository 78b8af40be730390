// The passes that simplify values: scalars, whole tensors, and then single elements.
#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <set>
#include <utility>

#include "generators/materialize.h"
#include "generators/parts.h"
#include "generators/shrink.h"

namespace kwitness::inline generators {
namespace {

using Pattern = Recipe::Pattern;

Recipe Constant(const Number& value) {
  return {.center = std::clamp(AsDouble(value), -0x1p127, 0x1p127)};
}

// For an `allow` value or a large integer, which a recipe cannot hold.
void SetConstant(Operand& operand, const Slot& slot, const Number& value) {
  SetRecipe(operand, {});
  AddPatch({Shape(slot.shape.size(), 0), Shape(slot.shape.size(), INT32_MAX), value}, operand);
}

void AddWholeTensorEdits(const Slot& slot, const Operand& operand, size_t index, Edits& edits) {
  const auto recipe = [&](const Recipe& simple) {
    edits.emplace_back(
        [index, simple](Case& target) { SetRecipe(target.operands[index], simple); });
  };
  const auto constant = [&](const Number& value) {
    if (!CanBeConstant(slot.parameter, slot.domain.type)) return;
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

using Reals = std::vector<double>;

// Elements are simplified one by one only where there are few enough left for anyone to read.
constexpr size_t kMaxSingleElements = 48;
// After this many runs in a row cannot be cleared, the remaining elements count as needed.
constexpr size_t kMaxRuns = 40;
// Writing a tensor out takes a patch for each element.
constexpr int64_t kMaxWrittenOut = 192;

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

Operand WrittenOut(const Operand& operand, const Tensor& values) {
  Operand written = operand;
  SetRecipe(written, {});
  for (int64_t flat = 0; flat < values.size(); ++flat) {
    written.patches.push_back(ElementPatch(Unflatten(flat, values.shape), values.Get(flat)));
  }
  return written;
}

// Ways to change every element at once that keep their order, their differences or their ratios.
std::vector<Reals> Transforms(const Reals& values) {
  std::vector<Reals> results;
  const auto add = [&](auto change) {
    for (double& value : results.emplace_back(values)) {
      if (std::isfinite(value)) value = change(value) + 0.0;  // Adding 0 turns -0 into 0.
    }
  };
  std::set<double> distinct;
  std::ranges::copy_if(values, std::inserter(distinct, distinct.end()),
                       [](double value) { return std::isfinite(value); });
  if (distinct.size() < 2) return results;
  const double least = *distinct.begin();
  const double greatest = *distinct.rbegin();
  const auto rank = [&](double x) -> double {
    return std::distance(distinct.begin(), distinct.find(x));
  };
  add(rank);
  add([&](double x) { return std::round(least) + rank(x); });
  for (const double unit : {1.0, 10.0, 100.0})
    add([=](double x) { return std::round(x * unit) / unit; });
  add([](double x) { return -x; });
  for (const double divisor : {1000.0, 10.0, 2.0})
    add([=](double x) { return std::round(x / divisor); });
  // Towards zero, by bisection.
  const double distance = std::trunc(least < 0 && greatest < 0 ? greatest : least);
  constexpr int kSteps = 16;
  for (int step = 0; step < kSteps && std::fabs(std::ldexp(distance, -step)) >= 1; ++step) {
    add([=](double x) { return x - std::trunc(std::ldexp(distance, -step)); });
  }
  return results;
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
    if (!HasElements(rules, from, index)) continue;
    const Slot slot = Slot::Of(rules, from, index);
    if (IsFloat(slot.domain.type) && CanBeConstant(slot.parameter, slot.domain.type))
      floats.push_back(index);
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
  if (!HasElements(shapes.rules(), from, parameter)) return {};
  const Slot slot = Slot::Of(shapes.rules(), from, parameter);
  const Operand& operand = from.operands[parameter];
  const std::vector<double> values = MakeValues(slot, operand).ToDoubles();
  if (values.size() < 4 || !CanBeConstant(slot.parameter, slot.domain.type)) return {};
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

Edits MoveElementsTogether(const Shapes& shapes, const Case& from, size_t parameter) {
  if (!HasElements(shapes.rules(), from, parameter)) return {};
  const Slot slot = Slot::Of(shapes.rules(), from, parameter);
  if (ElementCount(slot.shape) > kMaxWrittenOut) return {};
  Edits edits;
  for (const Reals& changed : Transforms(MakeValues(slot, from.operands[parameter]).ToDoubles())) {
    const Tensor values = Tensor::FromDoubles(slot.domain.type, slot.shape, changed);
    edits.emplace_back([parameter, values](Case& target) {
      target.operands[parameter] = WrittenOut(target.operands[parameter], values);
    });
  }
  return edits;
}

Edits SimplifyElements(const Shapes& shapes, const Case& from, size_t parameter) {
  if (!HasElements(shapes.rules(), from, parameter)) return {};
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
  // Sorting moves elements, so an arranged tensor is written out before one of them is changed.
  const bool write_out = IsArranged(slot.parameter) && values.size() <= kMaxWrittenOut;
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

}  // namespace kwitness::inline generators
