#include "engine/gpu/guarded_memory.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "engine/core/errors.h"

namespace kwitness::gpu {

// These take the driver's place at link time: the device's memory is the host's.
DeviceAddress Allocate(size_t size) { return reinterpret_cast<DeviceAddress>(std::malloc(size)); }
void Free(DeviceAddress address) { std::free(reinterpret_cast<void*>(address)); }
void Upload(DeviceAddress to, std::span<const std::byte> from) {
  std::memcpy(reinterpret_cast<void*>(to), from.data(), from.size());
}
void Download(std::span<std::byte> to, DeviceAddress from) {
  std::memcpy(to.data(), reinterpret_cast<void*>(from), to.size());
}

namespace {

using testing::HasSubstr;

constexpr std::byte kFill{0xFF};

template <typename T>
T* OnDevice(DeviceAddress address) {
  return reinterpret_cast<T*>(address);
}

class Guarded : public testing::Test {
 protected:
  Guarded() {
    memory.BeginCase(kFill);
    x = memory.Allocate(12);
    y = memory.Allocate(12);
    memory.Name(y, "y");
    memory.Upload();
  }

  std::string Stray() {
    memory.Download();
    const std::optional<Finding> found = memory.FindStrayWrite();
    return found ? found->message : "";
  }

  GuardedMemory memory{GuardedMemory::Layout::kGuarded};
  DeviceAddress x;
  DeviceAddress y;
};

TEST_F(Guarded, WritesInsideABlockComeBack) {
  EXPECT_EQ(OnDevice<int32_t>(y)[1], -1);
  OnDevice<uint8_t>(y)[11] = 7;
  EXPECT_EQ(Stray(), "");
  EXPECT_EQ(*memory.Mirror(y + 11), std::byte{7});
}

TEST_F(Guarded, ACopyFromOneGuardToAnotherShows) {
  EXPECT_TRUE(std::isnan(OnDevice<float>(x)[3]));
  OnDevice<int32_t>(y)[3] = OnDevice<int32_t>(x)[3];
  EXPECT_THAT(Stray(), HasSubstr("past the end of y, which has 12 bytes"));
}

TEST_F(Guarded, AWriteBeforeAFreedBlockShows) {
  OnDevice<uint8_t>(y)[-1] = 0;
  EXPECT_TRUE(memory.Free(y));
  EXPECT_FALSE(memory.Free(y));
  EXPECT_THAT(Stray(), HasSubstr("before the start of y"));
}

TEST_F(Guarded, AKeptBlockOutlivesLaterCases) {
  *OnDevice<uint8_t>(y) = 5;
  memory.Free(x);
  for (int i = 0; i < 3; ++i) {
    memory.BeginCase(kFill);
    const DeviceAddress block = memory.Allocate(1 << 16);
    memory.Upload();
    memory.Free(block);
    EXPECT_EQ(Stray(), "");
  }
  EXPECT_EQ(*memory.Mirror(y), std::byte{5});
  EXPECT_EQ(memory.Mirror(x), nullptr);
  EXPECT_FALSE(memory.HasLeaked());
}

TEST_F(Guarded, LeaksAndHugeBlocksAreNoticed) {
  EXPECT_THROW(memory.Allocate(SIZE_MAX), TooCostly);
  for (int i = 0; i < 2000; ++i) memory.Allocate(1);
  memory.BeginCase(kFill);
  EXPECT_TRUE(memory.HasLeaked());
}

TEST(Apart, EachBlockIsAnAllocationOfItsOwn) {
  GuardedMemory memory(GuardedMemory::Layout::kApart);
  memory.BeginCase(kFill);
  const DeviceAddress first = memory.Allocate(4);
  memory.Upload();
  *OnDevice<int32_t>(first) += 3;
  memory.Allocate(4);
  memory.Upload();
  memory.Download();
  EXPECT_EQ(*memory.Mirror(first), std::byte{2});
}

}  // namespace
}  // namespace kwitness::gpu
