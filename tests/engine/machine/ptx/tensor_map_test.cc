#include "engine/machine/ptx/memory/tensor_map.h"

#include <gmock/gmock.h>

#include <array>
#include <string>

#include "engine/core/errors.h"

namespace kwitness::ptx {
namespace {

using testing::ElementsAre;

TensorMap MapOfHex(const std::string& hex) {
  std::array<std::byte, sizeof(TensorMap)> bytes{};
  for (size_t i = 0; i < hex.size() / 2; ++i) {
    bytes[i] = static_cast<std::byte>(std::stoi(hex.substr(2 * i, 2), nullptr, 16));
  }
  return ReadTensorMap(bytes.data());
}

// The bytes are what an H200's driver gave for the expected values.
TEST(TensorMapTest, ReadsTheLayoutOfAGpu) {
  const TensorMap map = MapOfHex(
      "6001e02bd47f00004065060039af0600815f2c35dd7022000500000010000000"
      "160000001c000000010000007d01000051d43402ec6c002f02bc0002");
  EXPECT_EQ(map.address, 140549245895008);
  EXPECT_EQ(map.rank(), 5);
  EXPECT_EQ(map.type, MapType::kBF16);
  EXPECT_EQ(map.swizzle, Swizzle::k128);
  EXPECT_THAT(map.sizes, ElementsAre(23, 29, 2, 382, 37016658));
  EXPECT_THAT(map.strides, ElementsAre(7009168, 82993084432, 36113872, 80));
  EXPECT_THAT(map.box, ElementsAre(48, 3, 189, 1, 3));
  EXPECT_THAT(map.steps, ElementsAre(5, 6, 4, 7, 7));

  const TensorMap rounding = MapOfHex("5002e02bd47f000090830100");
  EXPECT_EQ(rounding.type, MapType::kTf32);
  EXPECT_EQ(rounding.fills_nan, 1);
}

TEST(TensorMapTest, FlagsThatNoDriverHasShownAreNotModelled) {
  EXPECT_THROW(MapOfHex("5002e02bd47f000091830100"), Unsupported);
}

}  // namespace
}  // namespace kwitness::ptx
