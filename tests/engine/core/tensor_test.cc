#include "engine/core/tensor.h"

#include <gtest/gtest.h>

#include "engine/core/bytes.h"
#include "engine/core/input.h"

namespace kwitness {
namespace {

using Doubles = std::vector<double>;

TEST(Tensor, HoldsTheEndsOfEveryIntegerType) {
  for (DType type : kAllDTypes) {
    if (IsFloat(type)) continue;
    Tensor tensor = Tensor::Zeros(type, {2});
    tensor.Set(0, RangeOf(type).min);
    tensor.Set(1, 1e30);
    EXPECT_EQ(tensor.Get(0), Number(RangeOf(type).min));
    EXPECT_EQ(tensor.Get(1), Number(RangeOf(type).max));
  }
}

TEST(Tensor, GathersPermutedSteppedAndBroadcastViews) {
  const Tensor storage = Tensor::FromDoubles(DType::kF16, {6}, Doubles{0, 1, 2, 3, 4, 5});
  const auto view = [&](const Shape& shape, const Shape& strides) {
    return Gather(DType::kF16, shape, strides, storage.bytes.data()).ToDoubles();
  };
  EXPECT_EQ(view({2, 3}, {1, 2}), (Doubles{0, 2, 4, 1, 3, 5}));
  EXPECT_EQ(view({2, 1, 2}, {3, 9, 2}), (Doubles{0, 2, 3, 5}));
  EXPECT_EQ(view({2, 2}, {1, 0}), (Doubles{0, 0, 1, 1}));
  EXPECT_EQ(view({}, {}), Doubles{0});
  EXPECT_EQ(view({0, 3}, {3, 1}), Doubles{});
}

TEST(Tensor, WidensEvery16BitFloatAsOneElementIsRead) {
  for (const DType type : {DType::kF16, DType::kBF16}) {
    Tensor tensor = Tensor::Zeros(type, {1 << 16});
    for (size_t byte = 0; byte < tensor.bytes.size(); ++byte) {
      tensor.bytes[byte] = static_cast<std::byte>(byte >> (byte % 2 == 0 ? 1 : 9));
    }
    const Doubles widened = tensor.ToDoubles();
    for (int64_t bits = 0; bits < tensor.size(); ++bits) {
      ASSERT_EQ(ToText(widened[bits]), ToText(tensor.Get(bits))) << bits;
    }
  }
}

TEST(Number, PrintsTheShortestDecimalOfItsType) {
  EXPECT_EQ(ToText(0.0999755859375, DType::kF16), "0.1");
  EXPECT_EQ(ToText(4096.0, DType::kBF16), "4096");
  EXPECT_EQ(ToText(Number(INT64_MAX)), "9223372036854775807");
}

TEST(Bytes, CarriesAnInputWholeAndRefusesEveryTruncation) {
  const Input input = {
      .dims = {{"N", 2}},
      .types = {{"T", DType::kF16}},
      .arguments = {{"x", TensorArgument{Tensor::Zeros(DType::kF16, {2}), Placement::Dense({2})}},
                    {"mode", std::string("mean")},
                    {"bias", {}}}};
  const Bytes bytes = ToBytes(input);
  EXPECT_EQ(FromBytes<Input>(bytes), input);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(FromBytes<Input>(std::span(bytes).first(size)), MalformedBytes);
  }
}

}  // namespace
}  // namespace kwitness
