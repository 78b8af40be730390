#include <algorithm>
#include <bit>
#include <numeric>

#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

constexpr uint8_t kMaxStep = 4;

std::vector<uint8_t> RowMajorOrder(size_t rank) {
  std::vector<uint8_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

void SetOrder(Layout& layout, std::vector<uint8_t> order) {
  if (std::ranges::is_sorted(order)) order.clear();
  layout.order = std::move(order);
}

// The last axis, half of the time: it is the one that kernels assume to have stride 1.
uint8_t DrawAxis(Random& random, size_t rank) {
  return random.Chance(0.5) ? rank - 1 : random.Next() % rank;
}

void Permute(Random& random, Layout& layout, const LayoutSpace& space) {
  if (space.rank < 2) return;
  std::vector<uint8_t> order = RowMajorOrder(space.rank);
  if (random.Chance(0.4)) {
    random.Shuffle(order);
  } else {
    const size_t inner = std::max<size_t>(DrawAxis(random, space.rank), 1);
    std::swap(order[inner - 1], order[inner]);
  }
  SetOrder(layout, std::move(order));
}

void Pad(Random& random, Layout& layout, const LayoutSpace& space) {
  // Some keep rows aligned for vector loads, and some break that. The largest doubles the axis,
  // as when a tensor is one half of a fused projection.
  constexpr uint8_t kPaddings[] = {1, 1, 2, 3, 4, 8, 16, 255};
  if (space.rank < 2) return;
  layout.padded_axis = DrawAxis(random, space.rank);
  layout.padding = random.Pick(kPaddings);
}

void Step(Random& random, Layout& layout, const LayoutSpace& space) {
  if (space.rank == 0) return;
  layout.stepped_axis = DrawAxis(random, space.rank);
  layout.step = random.Chance(0.7) ? 2 : random.Between(3, kMaxStep);
}

void Offset(Random& random, Layout& layout, const LayoutSpace& /*space*/) {
  constexpr uint8_t kOffsets[] = {1, 1, 2, 3, 4, 8, 16, 17};
  layout.offset = random.Pick(kOffsets);
}

void Broadcast(Random& random, Layout& layout, const LayoutSpace& space) {
  if (space.rank == 0 || !space.may_overlap) return;
  layout.broadcast_axes =
      random.Chance(0.2) ? (1 << space.rank) - 1 : 1 << random.Next() % space.rank;
}

using Feature = void (*)(Random&, Layout&, const LayoutSpace&);
constexpr Weighted<Feature> kFeatures[] = {
    {6, Permute}, {5, Pad}, {4, Step}, {2, Offset}, {3, Broadcast}};

void AddFeature(Random& random, Layout& layout, const LayoutSpace& space) {
  const Feature add = space.only_offset ? Offset : random.PickWeighted(kFeatures).value;
  add(random, layout, space);
}

}  // namespace

LayoutSpace LayoutSpace::Of(const Parameter& parameter, const Contract& contract) {
  const bool row_major =
      parameter.form != Parameter::Form::kTensor || MustBeDense(parameter, contract);
  return {.rank = parameter.type.shape.size(),
          .dense_only = row_major && parameter.alignment == 0,
          .may_overlap = !parameter.inout && !parameter.overwritten && !parameter.unique &&
                         !parameter.offsets_total,
          .only_offset = row_major};
}

bool LayoutSpace::Contains(const Layout& layout) const {
  if (dense_only) return layout == Layout{};
  if (only_offset) return layout == Layout{.offset = layout.offset};
  const size_t axes = std::max<size_t>(rank, 1);
  return (layout.order.empty() || std::ranges::is_permutation(layout.order, RowMajorOrder(rank))) &&
         layout.broadcast_axes >> (may_overlap ? rank : 0) == 0 && layout.stepped_axis < axes &&
         layout.padded_axis < axes && layout.step >= 1 && layout.step <= kMaxStep;
}

Layout DrawLayout(Random& random, const LayoutSpace& space) {
  Layout layout;
  while (!space.dense_only && (layout == Layout{} || random.Chance(0.25))) {
    AddFeature(random, layout, space);
  }
  return layout;
}

Layout MutateLayout(Random& random, const Layout& from, const LayoutSpace& space) {
  if (space.dense_only || from == Layout{} || random.Chance(0.3)) return DrawLayout(random, space);
  if (random.Chance(0.5)) {
    const std::vector<Layout> simpler = SimplerLayouts(from, space.rank);
    return simpler.empty() ? Layout{} : random.Pick(simpler);
  }
  Layout layout = from;
  AddFeature(random, layout, space);
  return layout;
}

int Complexity(const Layout& layout) {
  // Having a feature at all counts for more than how much of it there is.
  constexpr int kFeature = 1024;
  const auto cost = [](int amount) { return amount > 0 ? kFeature + amount : 0; };
  int inversions = 0;
  for (auto axis = layout.order.begin(); axis != layout.order.end(); ++axis) {
    inversions += std::count_if(axis, layout.order.end(), [&](uint8_t a) { return a < *axis; });
  }
  return cost(inversions) + cost(layout.padding) + cost(4 * (layout.step - 1)) +
         cost(layout.offset) + cost(16 * std::popcount(layout.broadcast_axes));
}

std::vector<Layout> SimplerLayouts(const Layout& layout, size_t rank) {
  std::vector<Layout> layouts = {Layout{}};
  const auto variant = [&]() -> Layout& { return layouts.emplace_back(layout); };
  variant().order.clear();
  for (size_t inner = 1; inner < layout.order.size(); ++inner) {
    std::vector<uint8_t> order = layout.order;
    std::swap(order[inner - 1], order[inner]);
    SetOrder(variant(), std::move(order));
  }
  for (size_t axis = 0; axis < rank; ++axis) variant().broadcast_axes &= ~(1 << axis);
  for (const uint8_t amount : {0, 1, 2, 4}) {
    variant().offset = amount;
    variant().padding = amount;
    variant().step = amount + 1;
  }
  for (Layout& simpler : layouts) {
    if (simpler.padding == 0) simpler.padded_axis = 0;
    if (simpler.step == 1) simpler.stepped_axis = 0;
  }
  std::erase_if(layouts, [&](const Layout& other) {
    return other.step > kMaxStep || Complexity(other) >= Complexity(layout);
  });
  std::ranges::stable_sort(layouts, {}, [](const Layout& other) { return Complexity(other); });
  return layouts;
}

Placement Place(const Layout& layout, const Shape& shape) {
  Placement placement{Shape(shape.size(), 0), layout.offset};
  int64_t extent = 1;
  for (size_t position = shape.size(); position-- > 0;) {
    const size_t axis = layout.order.empty() ? position : layout.order[position];
    if ((layout.broadcast_axes >> axis & 1) != 0) continue;
    const int64_t size = std::max<int64_t>(shape[axis], 1);
    placement.strides[axis] = extent * (axis == layout.stepped_axis ? layout.step : 1);
    const int64_t padding = std::min<int64_t>(layout.padding, std::max<int64_t>(size, 2));
    extent = placement.strides[axis] * (size + (axis == layout.padded_axis ? padding : 0));
  }
  placement.storage_size = layout.offset + (ElementCount(shape) == 0 ? 0 : extent);
  return placement;
}

}  // namespace kwitness::inline generators
