// What the launcher allocates. It lasts from case to case, since a launcher may keep a workspace.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/machine/memory/memory.h"
#include "engine/runner/device/unwritten_bytes.h"

namespace kwitness::cuda {

struct FreeBuffer {
  void operator()(std::byte* bytes) const { std::free(bytes); }
};
using Buffer = std::unique_ptr<std::byte, FreeBuffer>;

// Aligned as CUDA's allocations are, and never next to another. Throws TooCostly.
Buffer NewBuffer(size_t size, size_t alignment = 256);

// The host can reach all but device memory, so its pointers to the rest are host addresses.
enum class Space : uint8_t { kDevice, kManaged, kPinned, kRegistered, kManagedVariable };

class Heap {
 public:
  explicit Heap(Memory& memory) : memory_(memory) {}

  // Each throws Fault for what CUDA would refuse.
  Address Allocate(Space space, size_t size, const SourceLocation& where);
  // For a huge case. A size that is negative is an overflow, and one that is large is unbacked.
  Address AllocateHuge(Space space, size_t size, const SourceLocation& where);
  void Register(Address host, size_t size, const SourceLocation& where);
  // Throws nothing. The variable's pages must hold nothing else.
  void AddManagedVariable(Address host);
  // `function` frees only what is in `space`; for device memory that includes managed memory.
  void Free(Address pointer, Space space, const char* function, const SourceLocation& where);

  // Device memory, unless the pointer lies in an allocation of another kind.
  Space SpaceOf(Address pointer) const;

  // Frees device memory when the last copy of the result is gone, unless something else has.
  std::shared_ptr<void> Share(Address pointer, const SourceLocation& where);

  // Whether it came from a stream-ordered pool, as by cudaMallocAsync.
  void MarkPooled(Address pointer);
  bool IsPooled(Address pointer) const;

  struct HostBuffer {
    const Allocation* allocation = nullptr;
    bool owns_pages = false;
  };
  // All that both the host and the device can reach.
  const std::vector<HostBuffer>& host_buffers() const { return host_buffers_; }

  // Whether a kernel of this case has written an allocation that is not yet freed, or one of those
  // that is older than the case.
  bool AnyWritten(bool only_older = false) const;

  // Call these after a case and as the next begins: device memory stays poison until it is written.
  void NoteWrites();
  void ResumePoison();

  // Call it after each case. Whether the heap has grown so far that the launcher must be leaking.
  bool HasLeaked();

 private:
  struct Block {
    Space space = Space::kDevice;
    size_t size = 0;
    Buffer buffer;
    bool is_pooled = false;
    bool is_older = false;
    std::optional<UnwrittenBytes> unwritten;
  };
  struct Usage {
    size_t blocks = 0;
    size_t bytes = 0;
  };

  Finding BadFree(Address pointer, const Actor& call);

  Memory& memory_;
  std::map<Address, Block> blocks_;
  std::vector<HostBuffer> host_buffers_;
  size_t bytes_ = 0;
  size_t allocations_ = 0;
  std::optional<Usage> after_first_case_;
};

}  // namespace kwitness::cuda
