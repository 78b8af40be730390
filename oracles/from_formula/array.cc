#include "oracles/from_formula/array.h"

#include <fmt/core.h>

#include <numeric>
#include <stdexcept>
#include <utility>

#include "engine/core/errors.h"
#include "oracles/from_formula/tape.h"

namespace kwitness::expr {
namespace {

constexpr double kMaxElements = 1 << 22;
constexpr double kMaxSampledElements = 0x1p38;

}  // namespace

Array::Array(Integers values, const Shape& shape, DType type)
    : type(type),
      view(View::Whole(0, shape)),
      integers(std::make_shared<const Integers>(std::move(values))) {}

Integers Array::Values() const {
  Integers values(CheckedSize(shape()));
  int64_t* next = values.data();
  ForEachRow(shape(), view.strides, view.offset, [&](int64_t first, int64_t count, int64_t stride) {
    for (int64_t i = 0; i < count; ++i) *next++ = (*integers)[first + i * stride];
  });
  return values;
}

std::optional<double> Array::Scalar() const {
  if (rank() > 0) return std::nullopt;
  if (is_exact()) return static_cast<double>((*integers)[view.offset]);
  return number ? std::optional(number->value) : std::nullopt;
}

void Refuse(fmt::string_view format, fmt::format_args arguments) {
  throw std::invalid_argument(fmt::vformat(format, arguments));
}

int64_t CheckedSize(const Shape& shape, bool held) {
  double count = 1;
  for (const int64_t extent : shape) {
    Require(extent >= 0, "a size cannot be negative, as {} is", extent);
    count *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (count > (!held && Tape::IsSampled() ? kMaxSampledElements : kMaxElements)) {
    throw TooCostly(fmt::format("a step of the reference has too many elements; the limit is {}",
                                kMaxElements));
  }
  return ElementCount(shape);
}

int AxisOf(int64_t dim, int rank) {
  Require(dim >= -rank && dim < rank, "there is no dim {} among {}", dim, rank);
  return static_cast<int>(dim < 0 ? dim + rank : dim);
}

Array Numbered(const Shape& shape, int64_t first) {
  Integers numbers(CheckedSize(shape));
  std::iota(numbers.begin(), numbers.end(), first);
  return {std::move(numbers), shape};
}

Array Retyped(Array x, DType type) {
  x.type = type;
  return x;
}

Array Expand(Array x, const Shape& shape) {
  CheckedSize(shape, /*held=*/false);
  x.view = BroadcastTo(std::move(x.view), shape);
  return x;
}

Array Permute(const Array& x, const Axes& axes) {
  Array permuted = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    permuted.view.shape[axis] = x.shape()[axes[axis]];
    permuted.view.strides[axis] = x.view.strides[axes[axis]];
  }
  return permuted;
}

Array MoveAxis(const Array& x, int from, int to) {
  Axes axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return Permute(x, axes);
}

Array Transpose(Array x, int a, int b) {
  std::swap(x.view.shape[a], x.view.shape[b]);
  std::swap(x.view.strides[a], x.view.strides[b]);
  return x;
}

Array Narrow(Array x, int axis, int64_t start, int64_t length, int64_t step) {
  if (length > 0) x.view.offset += start * x.view.strides[axis];
  if (length > 1) x.view.strides[axis] *= step;
  x.view.shape[axis] = length;
  return x;
}

Array Select(Array x, int axis, int64_t index) {
  const int64_t length = x.shape()[axis];
  Require(index >= -length && index < length, "index {} is outside a dim of size {}", index,
          length);
  x.view.offset += (index < 0 ? index + length : index) * x.view.strides[axis];
  x.view.shape.erase(x.view.shape.begin() + axis);
  x.view.strides.erase(x.view.strides.begin() + axis);
  return x;
}

Array Unsqueeze(Array x, int axis) {
  x.view.shape.insert(x.view.shape.begin() + axis, 1);
  x.view.strides.insert(x.view.strides.begin() + axis, 0);
  return x;
}

Array Windows(Array x, int axis, int64_t size, int64_t step, int64_t dilation) {
  Require(size > 0 && step > 0 && dilation > 0, "a window's size and steps must be positive");
  const int64_t length = x.shape()[axis];
  Require(length > 0 && size - 1 <= (length - 1) / dilation,
          "a window of {} does not fit in a dim of size {}", size, length);
  x.view.shape.push_back(size);
  x.view.strides.push_back(size > 1 ? x.view.strides[axis] * dilation : 0);
  const int64_t places = (length - (size - 1) * dilation - 1) / step + 1;
  return Narrow(std::move(x), axis, 0, places, step);
}

}  // namespace kwitness::expr
