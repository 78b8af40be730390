#include "engine/core/tensor.h"

#include <fmt/format.h>

#include <cstring>
#include <functional>
#include <numeric>

#include "engine/core/element.h"
#include "engine/core/float_format.h"
#include "engine/core/vectorize.h"

namespace kwitness::inline core {
namespace {

int64_t Saturate(DType type, double value) {
  const IntegerRange range = RangeOf(type);
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(range.min)) return range.min;
  if (value >= static_cast<double>(range.max)) return range.max;
  return static_cast<int64_t>(value);
}

template <typename Element>
std::span<const Element> View(const Tensor& tensor) {
  return {reinterpret_cast<const Element*>(tensor.bytes.data()),
          tensor.bytes.size() / sizeof(Element)};
}

// A bf16 is the top half of a float. An f16's fields, shifted into a float's, give its value
// divided by 2 to the difference of the exponent biases, subnormals included.
template <DType kType>
KWITNESS_VECTORIZED void Widen(std::span<const uint16_t> elements, double* values) {
  for (size_t i = 0; i < elements.size(); ++i) {
    const uint32_t bits = elements[i];
    if constexpr (kType == DType::kBF16) {
      values[i] = std::bit_cast<float>(bits << 16);
    } else {
      const uint32_t special = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
      const uint32_t moved = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13 | special;
      values[i] = std::bit_cast<float>(moved) * 0x1p112;
    }
  }
}

}  // namespace

int64_t ElementCount(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

bool IsContiguous(const Shape& shape, const Shape& strides) {
  const Shape dense = RowMajorStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

Shape RowMajorStrides(const Shape& shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

Shape Unflatten(int64_t flat, const Shape& shape) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return index;
}

int64_t Flatten(const Shape& index, const Shape& shape) {
  int64_t flat = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + index[axis];
  return flat;
}

std::string ToText(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Tensor Tensor::Zeros(DType type, Shape shape) {
  std::vector<std::byte> bytes(ElementCount(shape) * SizeOf(type));
  return {type, std::move(shape), std::move(bytes)};
}

Tensor Tensor::FromDoubles(DType type, Shape shape, std::span<const double> values) {
  Tensor tensor = Zeros(type, std::move(shape));
  if (type == DType::kF32) {
    std::copy(values.begin(), values.end(), reinterpret_cast<float*>(tensor.bytes.data()));
  } else if (type == DType::kF16 || type == DType::kBF16) {
    std::transform(values.begin(), values.end(), reinterpret_cast<uint16_t*>(tensor.bytes.data()),
                   [type](double value) { return EncodeFloat(type, value); });
  } else {
    for (size_t i = 0; i < values.size(); ++i) tensor.Set(i, values[i]);
  }
  return tensor;
}

Number Tensor::Get(int64_t flat) const {
  const int width = SizeOf(type);
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + flat * width, width);
  if (IsFloat(type)) return DecodeFloat(type, bits);
  if (type == DType::kBool) return int64_t{bits != 0};
  if (RangeOf(type).min == 0) return static_cast<int64_t>(bits);
  const int unused = 64 - 8 * width;
  return static_cast<int64_t>(bits << unused) >> unused;
}

void Tensor::Set(int64_t flat, const Number& value) {
  uint64_t bits = 0;
  if (IsFloat(type)) {
    bits = EncodeFloat(type, AsDouble(value));
  } else if (const auto* integer = std::get_if<int64_t>(&value)) {
    bits =
        SizeOf(type) == 8 ? *integer : std::clamp(*integer, RangeOf(type).min, RangeOf(type).max);
  } else {
    bits = Saturate(type, std::get<double>(value));
  }
  std::memcpy(bytes.data() + flat * SizeOf(type), &bits, SizeOf(type));
}

std::vector<double> Tensor::ToDoubles() const {
  if (type == DType::kF32) return {View<float>(*this).begin(), View<float>(*this).end()};
  if (type == DType::kF64) return {View<double>(*this).begin(), View<double>(*this).end()};
  std::vector<double> values(size());
  if (type == DType::kF16) {
    Widen<DType::kF16>(View<uint16_t>(*this), values.data());
  } else if (type == DType::kBF16) {
    Widen<DType::kBF16>(View<uint16_t>(*this), values.data());
  } else {
    for (size_t i = 0; i < values.size(); ++i) values[i] = AsDouble(Get(i));
  }
  return values;
}

Placement Placement::Dense(const Shape& shape) {
  return {RowMajorStrides(shape), 0, ElementCount(shape)};
}

Tensor Gather(DType type, const Shape& shape, const Shape& strides, const std::byte* first) {
  Tensor tensor = Tensor::Zeros(type, shape);
  const int size = SizeOf(type);
  std::byte* next = tensor.bytes.data();
  ForEachRow(shape, strides, 0, [&](int64_t position, int64_t count, int64_t stride) {
    CopyElements(next, size, first + position * size, stride * size, size, count);
    next += count * size;
  });
  return tensor;
}

void Scatter(const Tensor& tensor, const Shape& strides, std::byte* first) {
  const int size = SizeOf(tensor.type);
  const std::byte* next = tensor.bytes.data();
  ForEachRow(tensor.shape, strides, 0, [&](int64_t position, int64_t count, int64_t stride) {
    CopyElements(first + position * size, stride * size, next, size, size, count);
    next += count * size;
  });
}

}  // namespace kwitness::inline core
