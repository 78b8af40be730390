#include "engine/machine/memory/shadow.h"

#include <sys/mman.h>
#ifdef KWITNESS_ASAN
#include <sanitizer/asan_interface.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "engine/core/errors.h"

namespace kwitness::inline machine {
namespace {

// Below this, clearing recycled memory is cheaper than faulting fresh pages in.
constexpr size_t kMappedBytes = size_t{32} << 20;

// Blocks that the next case can reuse. malloc would hand them back to the system, and faulting them
// in again costs more than the checks that they serve.
class SpareBlocks {
 public:
  void* Take(size_t bytes) {
    std::vector<void*>& blocks = by_size_[SizeClass(bytes)];
    if (blocks.empty()) {
      return Bounded(std::calloc(size_t{1} << SizeClass(bytes), 1), bytes, bytes);
    }
    void* block = blocks.back();
    blocks.pop_back();
    held_ -= size_t{1} << SizeClass(bytes);
    return std::memset(Bounded(block, bytes, bytes), 0, bytes);
  }

  void Give(void* block, size_t bytes) {
    if (held_ > kMappedBytes) return std::free(block);
    held_ += size_t{1} << SizeClass(bytes);
    by_size_[SizeClass(bytes)].push_back(Bounded(block, bytes, 0));
  }

 private:
  static size_t SizeClass(size_t bytes) { return std::bit_width(std::max<size_t>(bytes, 64) - 1); }

  // Tells ASan how much of a block for `bytes` may be touched.
  static void* Bounded(void* block, [[maybe_unused]] size_t bytes, [[maybe_unused]] size_t used) {
#ifdef KWITNESS_ASAN
    ASAN_POISON_MEMORY_REGION(block, size_t{1} << SizeClass(bytes));
    ASAN_UNPOISON_MEMORY_REGION(block, used);
#endif
    return block;
  }

  std::array<std::vector<void*>, std::bit_width(kMappedBytes)> by_size_;
  size_t held_ = 0;
};

// Never destroyed, since a Machine with static lifetime may free its blocks later.
SpareBlocks& Spares() {
  static auto* const spares = new SpareBlocks;
  return *spares;
}

template <typename T>
void SplitCells(Plane<T>& plane, size_t new_count, int halvings) {
  if (plane.cells() == nullptr) return;
  Plane<T> finer;
  T* cells = finer.Allocate(new_count);
  for (size_t cell = 0; cell < new_count; ++cell) {
    if (const T value = plane.cells()[cell >> halvings]) cells[cell] = value;
  }
  plane = std::move(finer);
}

}  // namespace

void FreeZeroed::operator()(void* memory) const {
  if (bytes < kMappedBytes) {
    Spares().Give(memory, bytes);
  } else {
    munmap(memory, bytes);
  }
}

ZeroedMemory AllocateZeroed(size_t bytes) {
  void* memory = bytes < kMappedBytes ? Spares().Take(bytes)
                                      : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == nullptr || memory == MAP_FAILED) throw TooCostly("out of memory");
  return {memory, FreeZeroed{bytes}};
}

void Shadow::Split(int bytes, size_t storage_size) {
  const int new_shift = std::countr_zero<unsigned>(bytes);
  const int halvings = shift - new_shift;
  shift = new_shift;
  cell_count = (storage_size + bytes - 1) >> shift;
  SplitCells(taint, cell_count, halvings);
  for (auto* plane :
       {&writer, &reader, &updater, &released, &second_writer, &second_reader, &second_updater,
        &changer, &copier, &other_readers.heads, &other_updaters.heads}) {
    SplitCells(*plane, cell_count, halvings);
  }
}

}  // namespace kwitness::inline machine
