#include <algorithm>
#include <cstring>
#include <utility>

#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

// Kernels go wrong at the ends, so those come up most.
int64_t DrawIndex(Random& random, int64_t size) {
  if (random.Chance(0.5)) return random.Between(0, size - 1);
  return random.Chance(0.4) ? 0 : size - 1;
}

bool Covers(const Patch& outer, const Patch& inner) {
  return std::ranges::equal(outer.from, inner.from, std::less_equal()) &&
         std::ranges::equal(outer.to, inner.to, std::greater_equal());
}

}  // namespace

Patch ElementPatch(const Shape& index, const Number& value) {
  Patch patch{index, index, value};
  for (int64_t& end : patch.to) ++end;
  return patch;
}

Patch DrawPatch(Random& random, const Shape& shape, const Number& value) {
  enum class Extent : uint8_t { kElement, kRow, kRowStart, kRowEnd, kEverything };
  using enum Extent;
  constexpr Weighted<Extent> kExtents[] = {
      {8, kElement}, {4, kRow}, {3, kRowStart}, {2, kRowEnd}, {2, kEverything}};
  const Extent extent = random.PickWeighted(kExtents).value;
  Shape index = shape;
  for (int64_t& coordinate : index) coordinate = DrawIndex(random, coordinate);
  Patch patch = ElementPatch(index, value);
  if (extent == kElement || shape.empty()) return patch;

  if (extent == kEverything || (extent != kRow && random.Chance(0.5))) {
    patch = {Shape(shape.size(), 0), shape, value};
  }
  // A start or an end leaves at least one element of the row.
  const int64_t cut = random.Between(std::min<int64_t>(1, shape.back() - 1), shape.back() - 1);
  patch.from.back() = extent == kRowEnd ? cut : 0;
  patch.to.back() = extent == kRowStart ? std::max<int64_t>(cut, 1) : shape.back();
  return patch;
}

void AddPatch(Patch patch, Operand& operand) {
  for (size_t axis = 0; axis < operand.origin.size(); ++axis) {
    patch.from[axis] += operand.origin[axis];
    patch.to[axis] += operand.origin[axis];
  }
  std::erase_if(operand.patches, [&](const Patch& older) { return Covers(patch, older); });
  operand.patches.push_back(std::move(patch));
}

std::optional<Patch> Visible(const Patch& patch, const Shape& origin, const Shape& shape) {
  Patch part = patch;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t first = origin.empty() ? 0 : origin[axis];
    part.from[axis] = std::max<int64_t>(patch.from[axis] - first, 0);
    part.to[axis] = std::min(patch.to[axis] - first, shape[axis]);
    if (part.from[axis] >= part.to[axis]) return std::nullopt;
  }
  return part;
}

void ApplyPatches(const Operand& operand, const Domain& domain, Tensor& tensor) {
  if (operand.patches.empty()) return;
  const Shape strides = RowMajorStrides(tensor.shape);
  const int width = SizeOf(tensor.type);
  for (const Patch& patch : operand.patches) {
    std::optional<Patch> part = Visible(patch, operand.origin, tensor.shape);
    if (!part) continue;
    const int64_t first = Flatten(part->from, tensor.shape);
    tensor.Set(first, domain.Clamp(patch.value));
    Shape& extent = part->to;
    for (size_t axis = 0; axis < extent.size(); ++axis) extent[axis] -= part->from[axis];
    std::byte* bytes = tensor.bytes.data();
    ForEachRow(extent, strides, first, [&](int64_t position, int64_t count, int64_t stride) {
      for (int64_t i = 0; i < count; ++i) {
        std::memmove(bytes + (position + i * stride) * width, bytes + first * width, width);
      }
    });
  }
}

}  // namespace kwitness::inline generators
