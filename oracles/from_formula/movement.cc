#include <algorithm>
#include <utility>

#include "oracles/from_formula/operations.h"
#include "oracles/from_formula/tape.h"

namespace kwitness::expr {
namespace {

constexpr uint64_t kWorkPerMove = 3;

// Adding or dropping axes of length 1 works with any strides.
std::optional<Shape> StridesFor(const View& view, const Shape& shape) {
  Shape strides(shape.size());
  int from = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    while (from < view.rank() && view.shape[from] == 1) ++from;
    if (from == view.rank() || view.shape[from] != shape[axis]) return std::nullopt;
    strides[axis] = view.strides[from++];
  }
  return strides;
}

bool IsDense(View view) {
  view.offset = 0;
  return view.size() == 0 || SameElements(view, View::Whole(view.node, view.shape));
}

}  // namespace

Array Reshape(const Array& x, const Shape& shape) {
  Require(CheckedSize(shape, /*held=*/false) == x.size(), "shape {} cannot become {}", x.shape(),
          shape);
  Array result = x;
  std::optional<Shape> strides = x.number ? Shape(shape.size()) : StridesFor(x.view, shape);
  if (!strides && !IsDense(x.view)) {
    result = x.is_exact() ? Array(x.Values(), shape, x.type)
                          : Array(Tape::Current().Apply(Op::kCopy, {x}, KeptIn(x.type)), x.type);
  }
  result.view.shape = shape;
  result.view.strides = strides ? *std::move(strides) : RowMajorStrides(shape);
  return result;
}

Array Take(const Arrays& sources, const Array& positions) {
  Tape& tape = Tape::Current();
  const DType type = Promoted(sources);
  if (IsFloat(type) || (!std::ranges::all_of(sources, &Array::is_exact) &&
                        std::ranges::all_of(sources, FitsInGraph))) {
    return {tape.Gather(sources, positions, KeptIn(type)), type};
  }
  Integers all;
  for (const Array& source : sources) {
    const Integers values = Settled(source).Values();
    tape.Spend(kWorkPerMove * values.size());
    all.insert(all.end(), values.begin(), values.end());
  }
  Integers picked = positions.Values();
  tape.Spend(kWorkPerMove * picked.size());
  for (int64_t& value : picked) value = all[value];
  return {std::move(picked), positions.shape(), type};
}

Array Concatenate(const Arrays& parts, int axis) {
  Shape shape = parts[0].shape();
  int64_t length = 0;
  for (const Array& part : parts) {
    if (part.rank() == parts[0].rank()) length += shape[axis] = part.shape()[axis];
    Require(part.shape() == shape, "shapes {} and {} do not join", parts[0].shape(), part.shape());
  }
  shape[axis] = length;
  Integers positions(CheckedSize(shape));
  const Shape strides = RowMajorStrides(shape);
  int64_t next = 0;
  int64_t start = 0;
  for (const Array& part : parts) {
    ForEachRow(part.shape(), strides, start, [&](int64_t first, int64_t count, int64_t stride) {
      for (int64_t i = 0; i < count; ++i) positions[first + i * stride] = next++;
    });
    start += part.shape()[axis] * strides[axis];
  }
  return Take(parts, {std::move(positions), shape});
}

Array Stack(Arrays parts, int axis) {
  for (Array& part : parts) {
    Require(axis <= part.rank(), "the tensors' ranks differ");
    part = Unsqueeze(std::move(part), axis);
  }
  return Concatenate(parts, axis);
}

Array Pad(const Array& x, int axis, int64_t before, int64_t after, const Array& value) {
  const int64_t length = x.shape()[axis];
  Require(before >= -length && after >= -length, "it cuts more than there is");
  const int64_t start = std::max<int64_t>(-before, 0);
  const int64_t kept = length - start + std::min<int64_t>(after, 0);
  Require(kept >= 0, "it cuts more than there is");
  Array middle = Narrow(x, axis, start, kept);
  if (before <= 0 && after <= 0) return middle;
  const auto margin = [&](int64_t count) {
    Shape shape = x.shape();
    shape[axis] = std::max<int64_t>(count, 0);
    return Expand(0, shape);
  };
  return Take({value, middle},
              Concatenate({margin(before), Numbered(middle.shape(), 1), margin(after)}, axis));
}

Array ZeroLike(const Array& x) { return x.is_float() ? Array(0.0) : Retyped(0, x.type); }

Array CheckedIndex(const Array& index, int64_t length, bool from_end) {
  Require(!index.is_float(), "an index must be an integer; convert it with .long()");
  Integers values = Settled(index).Values();
  for (int64_t& value : values) {
    Require(value >= (from_end ? -length : 0) && value < length,
            "index {} is outside a dim of size {}", value, length);
    if (value < 0) value += length;
  }
  return {std::move(values), index.shape()};
}

Array IndexSelect(const Array& x, int axis, const Array& index) {
  const Integers picks = CheckedIndex(index, x.shape()[axis]).Values();
  const Shape before(x.shape().begin(), x.shape().begin() + axis);
  const Shape after(x.shape().begin() + axis + 1, x.shape().end());
  Shape shape = before;
  shape.insert(shape.end(), index.shape().begin(), index.shape().end());
  shape.insert(shape.end(), after.begin(), after.end());
  Integers positions;
  positions.reserve(CheckedSize(shape));
  const int64_t width = ElementCount(after);
  for (int64_t row = 0, rows = ElementCount(before); row < rows; ++row) {
    for (const int64_t pick : picks) {
      const int64_t first = (row * x.shape()[axis] + pick) * width;
      for (int64_t i = 0; i < width; ++i) positions.push_back(first + i);
    }
  }
  return Take({x}, {std::move(positions), shape});
}

Array GatheredPositions(const Shape& shape, int axis, const Array& index) {
  Array starts = Numbered(shape);
  bool fits = index.rank() == starts.rank();
  for (int k = 0; fits && k < index.rank(); ++k) fits = k == axis || index.shape()[k] <= shape[k];
  Require(fits, "an index of shape {} does not fit {}", index.shape(), shape);
  const Array steps = CheckedIndex(index, shape[axis]);
  const int64_t stride = std::exchange(starts.view.strides[axis], 0);
  starts.view.shape = index.shape();
  return starts + steps * stride;
}

Arrays Coordinates(const Array& mask) {
  const Integers values = Settled(NonZero(mask)).Values();
  Integers flat;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] != 0) flat.push_back(i);
  }
  const Shape strides = RowMajorStrides(mask.shape());
  Arrays coordinates;
  for (int axis = 0; axis < mask.rank(); ++axis) {
    Integers along = flat;
    for (int64_t& value : along) value = value / strides[axis] % mask.shape()[axis];
    coordinates.emplace_back(std::move(along), Shape{std::ssize(flat)});
  }
  return coordinates;
}

}  // namespace kwitness::expr
