#include "engine/machine/shadow.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "engine/core/errors.h"

namespace kwitness {
namespace {

// Below this, clearing recycled memory is cheaper than faulting fresh pages in.
constexpr size_t kMappedBytes = size_t{32} << 20;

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
    std::free(memory);
  } else {
    munmap(memory, bytes);
  }
}

ZeroedMemory AllocateZeroed(size_t bytes) {
  void* memory = bytes < kMappedBytes ? std::calloc(std::max<size_t>(bytes, 1), 1)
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
  SplitCells(writer, cell_count, halvings);
  SplitCells(reader, cell_count, halvings);
  SplitCells(updater, cell_count, halvings);
  SplitCells(released, cell_count, halvings);
}

}  // namespace kwitness
