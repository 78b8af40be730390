#include "engine/runner/cuda_runtime/heap.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "engine/core/errors.h"
#include "engine/core/findings/launches.h"
#include "engine/machine/machine.h"
#include "engine/runner/cuda_runtime/host_overflow.h"
#include "engine/runner/device/unbacked.h"

namespace kwitness::cuda {
namespace {

constexpr size_t kLargestBuffer = size_t{1} << 30;
constexpr size_t kMostBytes = size_t{2} << 30;
// A launcher with more blocks than this leaks them, and every case would pay for following each.
constexpr size_t kMostFollowedBlocks = 32;
constexpr size_t kLeakedBlocks = 1024;
constexpr size_t kLeakedBytes = size_t{256} << 20;

// A program without debugging information has no lines.
std::string BufferName(const SourceLocation& where, size_t number) {
  return where.line == 0 ? fmt::format("allocation {}", number)
                         : fmt::format("the buffer from line {}", where.line);
}

}  // namespace

Buffer NewBuffer(size_t size, size_t alignment) {
  if (size > kLargestBuffer) throw TooCostly("it needs a buffer of more than 1 GiB");
  void* bytes = std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
  if (bytes == nullptr) throw TooCostly("out of memory");
  return Buffer(static_cast<std::byte*>(bytes));
}

Address Heap::Allocate(Space space, size_t size, const SourceLocation& where) {
  if (size == 0) return 0;
  // Sizes between what a case may take and this one may fit some GPU.
  if (size > (size_t{1} << 40)) throw Fault(findings::AllocationTooLarge(where, size));
  if (bytes_ + size > kMostBytes) throw TooCostly("it allocates more than 2 GiB");
  // What the host can reach has its pages to itself, so that they can be watched.
  Buffer buffer = space == Space::kDevice ? NewBuffer(size) : NewBuffer(size, getpagesize());
  std::fill_n(buffer.get(), size, memory_.fill());
  const Address window = memory_.AddLasting({.base = buffer.get(),
                                             .size = size,
                                             .name = BufferName(where, ++allocations_),
                                             .fresh = true});
  const Address pointer = space == Space::kDevice ? window : memory_.ToHost(window);
  Block& block = blocks_[pointer] = {space, size, std::move(buffer)};
  if (space == Space::kDevice && blocks_.size() <= kMostFollowedBlocks) {
    block.unwritten.emplace(std::span(block.buffer.get(), size), memory_.fill(),
                            /*host_writes_integers=*/false);
  }
  if (space != Space::kDevice) host_buffers_.push_back({memory_.Locate(window).allocation, true});
  bytes_ += size;
  return pointer;
}

Address Heap::AllocateHuge(Space space, size_t size, const SourceLocation& where) {
  if (size <= kMostHeldBytes) return Allocate(space, size, where);
  RequirePositiveSize(size, where);
  const Address window = memory_.AddLasting({.base = ReserveAddresses(size),
                                             .size = size,
                                             .name = BufferName(where, ++allocations_),
                                             .unbacked = 0});
  const Address pointer = space == Space::kDevice ? window : memory_.ToHost(window);
  blocks_[pointer] = {space};
  return pointer;
}

void Heap::Register(Address host, size_t size, const SourceLocation& where) {
  if (host == 0 || size == 0 || memory_.Locate(host).Holds(1)) {
    throw Fault(findings::RefusedCall(where, findings::BadCall::kNotRegistrable));
  }
  memory_.AddLasting({.base = reinterpret_cast<std::byte*>(host),
                      .size = size,
                      .name = BufferName(where, ++allocations_)});
  blocks_[host] = {Space::kRegistered};
  host_buffers_.push_back({memory_.Locate(host).allocation, false});
}

void Heap::AddManagedVariable(Address host) {
  blocks_[host] = {Space::kManagedVariable};
  host_buffers_.push_back({memory_.Locate(host).allocation, true});
}

void Heap::Free(Address pointer, Space space, const char* function, const SourceLocation& where) {
  if (pointer == 0) return;
  const auto block = blocks_.find(pointer);
  if (block == blocks_.end() ||
      (block->second.space == Space::kManaged ? Space::kDevice : block->second.space) != space) {
    throw Fault(BadFree(pointer, {function, where}));
  }
  const Allocation* allocation = memory_.Locate(pointer).allocation;
  std::erase_if(host_buffers_, [&](const HostBuffer& one) { return one.allocation == allocation; });
  memory_.Free(memory_.FromHost(pointer), where);
  bytes_ -= block->second.size;
  blocks_.erase(block);
}

Finding Heap::BadFree(Address pointer, const Actor& call) {
  const Place place = memory_.Locate(pointer);
  if (place.allocation == nullptr) return findings::FreeOfUnknownPointer(call);
  const std::string name = place.allocation->name();
  const std::optional<SourceLocation>& freed_at = place.allocation->storage.freed_at;
  if (freed_at) return findings::DoubleFree(call, name, *freed_at);
  if (place.offset != 0) return findings::FreeOfInterior(call, name, place.offset);
  return blocks_.contains(pointer) ? findings::FreeOfOtherKind(call, name)
                                   : findings::FreeOfArgument(call, name);
}

Space Heap::SpaceOf(Address pointer) const {
  const auto block = blocks_.find(pointer - memory_.Locate(pointer).offset);
  return block == blocks_.end() ? Space::kDevice : block->second.space;
}

std::shared_ptr<void> Heap::Share(Address pointer, const SourceLocation& where) {
  return {nullptr, [=, this](void* /*unused*/) {
            if (blocks_.contains(pointer)) Free(pointer, Space::kDevice, "a graph", where);
          }};
}

void Heap::MarkPooled(Address pointer) {
  if (pointer != 0) blocks_.at(pointer).is_pooled = true;
}

bool Heap::IsPooled(Address pointer) const {
  const auto block = blocks_.find(pointer);
  return block != blocks_.end() && block->second.is_pooled;
}

bool Heap::AnyWritten(bool only_older) const {
  return std::ranges::any_of(blocks_, [&](const auto& block) {
    const Allocation* allocation = memory_.Locate(block.first).allocation;
    return allocation != nullptr && allocation->shadow.last_write != 0 &&
           (block.second.is_older || !only_older);
  });
}

void Heap::NoteWrites() {
  for (auto& [pointer, block] : blocks_) {
    block.is_older = true;
    if (block.unwritten) block.unwritten->NoteWrites(memory_);
  }
}

void Heap::ResumePoison() {
  for (auto& [pointer, block] : blocks_) {
    if (block.unwritten) block.unwritten->Resume(memory_);
  }
}

bool Heap::HasLeaked() {
  if (!after_first_case_) after_first_case_ = {blocks_.size(), bytes_};
  return blocks_.size() > after_first_case_->blocks + kLeakedBlocks ||
         bytes_ > after_first_case_->bytes + kLeakedBytes;
}

}  // namespace kwitness::cuda
