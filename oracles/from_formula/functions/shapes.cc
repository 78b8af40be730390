// Functions that look at the same values in another shape.

#include <algorithm>
#include <array>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

// Fills in a -1.
Shape Inferred(Shape shape, int64_t size) {
  const auto open = std::ranges::find(shape, -1);
  if (open == shape.end()) return shape;
  *open = 1;
  const int64_t rest = CheckedSize(shape, /*held=*/false);
  Require(rest > 0 && size % rest == 0, "{} elements do not divide into rows of {}", size, rest);
  *open = size / rest;
  return shape;
}

// `x` with the axes from `first` through `last` replaced.
Array Regrouped(const Array& x, int first, int last, const Shape& sizes) {
  Shape shape = x.shape();
  const auto place = shape.erase(shape.begin() + first, shape.begin() + last + 1);
  shape.insert(place, sizes.begin(), sizes.end());
  return Reshape(x, shape);
}

Item Flatten(const Arguments& a) {
  if (a[0].rank() == 0) return Unsqueeze(a[0], 0);
  const int first = a.Axis(1, 0);
  const int last = a.Axis(2, -1);
  Require(first <= last, "start_dim comes after end_dim");
  const auto sizes = a[0].shape().begin();
  return Regrouped(a[0], first, last, {ElementCount({sizes + first, sizes + last + 1})});
}

Item Unflatten(const Arguments& a) {
  const int axis = a.Axis(1);
  return Regrouped(a[0], axis, axis, Inferred(a.IntegerList(2), a[0].shape()[axis]));
}

Item Squeeze(const Arguments& a) {
  const Axes axes = a.SortedAxes(1);
  Array x = a[0];
  for (size_t k = axes.size(); k-- > 0;) {
    if (x.shape()[axes[k]] == 1) x = Select(x, axes[k], 0);
  }
  return x;
}

Item Reorder(const Arguments& a) {
  Axes axes;
  for (const int64_t dim : a.IntegerList(1)) axes.push_back(AxisOf(dim, a[0].rank()));
  Require(std::ranges::is_permutation(axes, AxesFrom(0, a[0].rank())), "it needs each dim once");
  return Permute(a[0], axes);
}

Item Broadcast(const Arguments& a) {
  Shape shape = a.IntegerList(1);
  const int added = static_cast<int>(shape.size()) - a[0].rank();
  for (int axis = 0; added >= 0 && axis < a[0].rank(); ++axis) {
    if (shape[added + axis] == -1) shape[added + axis] = a[0].shape()[axis];
  }
  return Expand(a[0], shape);
}

Item Part(const Arguments& a) {
  const int axis = a.Axis(1);
  const int64_t size = a[0].shape()[axis];
  const int64_t start = a.Integer(2) + (a.Integer(2) < 0 ? size : 0);
  const int64_t length = a.Integer(3);
  Require(start >= 0 && length >= 0 && length <= size - start, "it reaches outside the dim");
  return Narrow(a[0], axis, start, length);
}

Item Flip(const Arguments& a) {
  if (a.IntegerList(1).empty()) return a[0];
  Array x = a[0];
  for (const int axis : a.SortedAxes(1))
    x = Narrow(x, axis, x.shape()[axis] - 1, x.shape()[axis], -1);
  return x;
}

Tuple Pieces(const Array& x, int axis, int64_t size) {
  const int64_t length = x.shape()[axis];
  Require(size > 0 || length == 0, "a piece cannot have size {}", size);
  Tuple pieces;
  int64_t start = 0;
  do {
    const int64_t piece = std::clamp<int64_t>(size, 0, length - start);
    pieces.items.emplace_back(Narrow(x, axis, start, piece));
    start += piece;
  } while (start < length);
  return pieces;
}

Item Chunk(const Arguments& a) {
  const int axis = a.Axis(2, 0);
  const int64_t count = a.Integer(1);
  Require(count > 0, "chunks must be positive");
  return Pieces(a[0], axis, (a[0].shape()[axis] - 1) / count + 1);
}

Item Split(const Arguments& a) {
  const int axis = a.Axis(2, 0);
  if (a.item(1).As<Tuple>() == nullptr) return Pieces(a[0], axis, a.Integer(1));
  Tuple pieces;
  const int64_t length = a[0].shape()[axis];
  int64_t start = 0;
  for (const int64_t size : a.IntegerList(1)) {
    Require(size >= 0 && size <= length - start, "the sizes do not add up to {}", length);
    pieces.items.emplace_back(Narrow(a[0], axis, start, size));
    start += size;
  }
  Require(start == length, "the sizes do not add up to {}", length);
  return pieces;
}

Item Diagonal(const Arguments& a) {
  const int rows = a.Axis(2, 0);
  const int columns = a.Axis(3, 1);
  Require(rows != columns, "it needs two different dims");
  const int64_t offset = std::clamp<int64_t>(a.Integer(1, 0), INT32_MIN, INT32_MAX);
  const int64_t down = std::max<int64_t>(-offset, 0);
  const int64_t across = std::max<int64_t>(offset, 0);
  const int64_t length =
      std::max<int64_t>(std::min(a[0].shape()[rows] - down, a[0].shape()[columns] - across), 0);
  Array x = Narrow(Narrow(a[0], rows, down, length), columns, across, length);
  x.view.strides[rows] += x.view.strides[columns];
  x.view.shape[columns] = 1;
  return MoveAxis(Select(x, columns, 0), rows - (columns < rows ? 1 : 0), x.rank() - 2);
}

Item Size(const Arguments& a) {
  const Shape& shape = a[0].shape();
  return a.Has(1) ? Item(Array(shape[a.Axis(1)])) : Item(TupleOf({shape.begin(), shape.end()}));
}

Item MatrixTranspose(const Arguments& a) {
  Require(a[0].rank() <= 2, "it takes a matrix; use .mT or transpose(dim0, dim1)");
  return a[0].rank() == 2 ? Transpose(a[0], 0, 1) : a[0];
}

constexpr auto kShapeFunctions = std::to_array<Function>({
    {"reshape view", "input shape*",
     [](auto& a) { return Reshape(a[0], Inferred(a.IntegerList(1), a[0].size())); }},
    {"reshape_as view_as", "input other", [](auto& a) { return Reshape(a[0], a[1].shape()); }},
    {"flatten ravel", "input start_dim? end_dim?", Flatten},
    {"unflatten", "input dim sizes", Unflatten},
    {"squeeze", "input dim?", Squeeze},
    {"unsqueeze", "input dim",
     [](auto& a) { return Unsqueeze(a[0], AxisOf(a.Integer(1), a[0].rank() + 1)); }},
    {"transpose swapaxes swapdims", "input dim0 dim1",
     [](auto& a) { return Transpose(a[0], a.Axis(1), a.Axis(2)); }},
    {"t", "input", MatrixTranspose},
    {"permute", "input dims*", Reorder},
    {"movedim moveaxis", "input source destination",
     [](auto& a) { return MoveAxis(a[0], a.Axis(1), a.Axis(2)); }},
    {"expand broadcast_to", "input size*", Broadcast},
    {"expand_as", "input other", [](auto& a) { return Expand(a[0], a[1].shape()); }},
    {"narrow", "input dim start length", Part},
    {"select", "input dim index", [](auto& a) { return Select(a[0], a.Axis(1), a.Integer(2)); }},
    {"flip", "input dims*", Flip},
    {"chunk", "input chunks dim?", Chunk},
    {"split", "input split_size_or_sections dim?", Split},
    {"diagonal", "input offset? dim1? dim2?", Diagonal},
    {"unfold", "input dimension size step",
     [](auto& a) { return Windows(a[0], a.Axis(1), a.Integer(2), a.Integer(3)); }},
    {"contiguous clone detach", "input", [](auto& a) { return a[0]; }},
    {"item", "input", [](auto& a) { return Reshape(a[0], {}); }},
    {"size", "input dim?", Size},
    {"numel", "input", [](auto& a) { return Array(a[0].size()); }},
    {"len", "input", [](auto& a) { return Array(a[0].shape()[AxisOf(0, a[0].rank())]); }},
});

}  // namespace

std::span<const Function> ShapeFunctions() { return kShapeFunctions; }

}  // namespace kwitness::expr
