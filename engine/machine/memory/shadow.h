// What is known about each byte of one storage.
//
// Bytes are grouped into cells as large as the smallest access so far, so a storage of floats that
// is only accessed as floats pays per float. Each plane of facts is allocated when first written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/machine/memory/taint.h"

namespace kwitness::inline machine {

// Accesses are numbered in the order in which they ran, and 0 is none. Each takes a number for
// every lane of a warp, though a Triton program uses only the first.
using AccessId = uint32_t;
inline constexpr AccessId kIdsPerAccess = 32;
// A point in the happens-before graph. 0 is before everything.
using SyncPoint = uint32_t;

struct FreeZeroed {
  size_t bytes;
  void operator()(void* memory) const;
};
using ZeroedMemory = std::unique_ptr<void, FreeZeroed>;

// Large sizes cost nothing until they are touched. Throws TooCostly.
ZeroedMemory AllocateZeroed(size_t bytes);

template <typename T>
class Plane {
 public:
  // Null while every cell is zero.
  T* cells() const { return static_cast<T*>(memory_.get()); }
  T At(int64_t cell) const { return memory_ ? cells()[cell] : T{}; }

  T* Allocate(size_t count) {
    if (!memory_) memory_ = AllocateZeroed(count * sizeof(T));
    return cells();
  }

 private:
  ZeroedMemory memory_;
};

// For each cell, the accesses that its planes had no room for, newest first.
struct AccessLists {
  struct Node {
    AccessId id;
    uint32_t next;
  };

  void Push(int64_t cell, size_t cell_count, AccessId id) {
    uint32_t& head = heads.Allocate(cell_count)[cell];
    nodes.push_back({id, head});
    head = nodes.size();
  }
  void Clear(int64_t cell) const {
    if (heads.cells() != nullptr) heads.cells()[cell] = 0;
  }
  // Stops once `visit` returns false.
  void ForEach(int64_t cell, auto visit) const {
    for (uint32_t at = heads.At(cell); at != 0 && visit(nodes[at - 1].id);) at = nodes[at - 1].next;
  }

  Plane<uint32_t> heads;  // Nodes are numbered from 1.
  std::vector<Node> nodes;
};

struct Shadow {
  // Makes the cells no larger than `bytes`, a power of two.
  void Resolve(int bytes, size_t storage_size) {
    if (cell_count == 0 || bytes < 1 << shift) Split(bytes, storage_size);
  }

  int shift = 0;  // A cell has 2^shift bytes.
  size_t cell_count = 0;

  Plane<TaintCode> taint;
  Plane<AccessId> writer;     // The last plain write.
  Plane<AccessId> reader;     // A plain read since then.
  Plane<AccessId> updater;    // An atomic write since then.
  Plane<SyncPoint> released;  // What an acquire of the cell synchronises with.

  // For CUDA, where many threads of a block share a cell: one more of each, by another thread.
  Plane<AccessId> second_writer;  // Another thread that wrote the same value.
  Plane<AccessId> second_reader;
  Plane<AccessId> second_updater;
  Plane<AccessId> changer;  // The last atomic or volatile write that changed the value.
  Plane<AccessId> copier;   // An asynchronous copy that may still read or write the cell.
  AccessId last_write = 0;  // To any cell, plain or atomic.

  AccessLists other_readers;
  AccessLists other_updaters;

  // By byte, not by cell: what was stored along with a taint. If memory holds something else,
  // the host has overwritten it.
  Plane<std::byte> tainted_bytes;

  // In a wide run, by byte: its residue, and above that the byte which the residue belongs to.
  Plane<uint16_t> residues;

 private:
  void Split(int bytes, size_t storage_size);
};

}  // namespace kwitness::inline machine
