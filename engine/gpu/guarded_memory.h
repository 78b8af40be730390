// A real GPU's memory, with what can stand in for the interpreters' checks: each block starts full
// of poison, and lies between guard regions that no kernel should change.
//
// Blocks come from one arena that has a mirror on the host. Those of a case are neighbours, so they
// cross the bus in one copy each way, and no address is used twice in a case.
//
// It misses a stray read whose value changes no result, and a stray write that jumps the guard and
// lands in no other block.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/core/finding.h"
#include "engine/gpu/driver.h"

namespace kwitness::gpu {

class GuardedMemory {
 public:
  // kApart gives each block an allocation of its own and no guards, for compute-sanitizer.
  enum class Layout : uint8_t { kGuarded, kApart };

  explicit GuardedMemory(Layout layout);
  GuardedMemory(const GuardedMemory&) = delete;
  ~GuardedMemory();

  // Blocks that were not freed keep their contents, but are no longer guarded.
  void BeginCase(std::byte fill);

  // Whether such blocks have grown so many that the launcher must be leaking them.
  bool HasLeaked() const;

  // The block exists only in the mirror until the next Upload. Throws TooCostly.
  DeviceAddress Allocate(size_t size);
  // False unless it is a block's address.
  bool Free(DeviceAddress address);
  // What reports call the block that starts here.
  void Name(DeviceAddress address, std::string name);

  // Sends the blocks that are new since the last call.
  void Upload();
  // Brings this case's blocks back to the mirror.
  void Download();

  // Null if the address is in no block. A block of an earlier case is downloaded first.
  std::byte* Mirror(DeviceAddress address);

  // In the mirror.
  std::optional<Finding> FindStrayWrite() const;

 private:
  struct Block {
    size_t offset = 0;  // In the arena.
    size_t size = 0;
    std::string name;
    std::byte tag{};  // In its guards.
    bool freed = false;
  };

  bool IsOfThisCase(const Block& block) const {
    return block.offset > start_ && block.offset < next_;
  }
  std::span<std::byte> BodyOf(const Block& block) const {
    return {mirror_ + block.offset, block.size};
  }
  void ChooseLargestGap();

  Layout layout_;
  std::byte* mirror_;
  DeviceAddress arena_ = 0;
  std::map<DeviceAddress, Block> blocks_;
  std::byte fill_{};
  int count_ = 0;
  // Offsets: the case has taken [start_, next_), has sent up to uploaded_, and may go on to end_.
  size_t start_ = 0;
  size_t uploaded_ = 0;
  size_t next_ = 0;
  size_t end_ = 0;
};

}  // namespace kwitness::gpu
