// Checked memory: the storages that kernels may touch, and what is known about each byte.
//
// Kernels never see host addresses. Each storage sits in the middle of its own 16 TiB window of a
// made-up address space, so a pointer that strays still says which storage it came from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/finding.h"
#include "engine/core/tensor.h"
#include "engine/machine/memory/shadow.h"
#include "engine/machine/races/access_mode.h"

namespace kwitness::inline machine {

// A strided view of host memory. Strides count elements.
struct MemoryView {
  const std::byte* first = nullptr;
  int element_size = 1;
  Shape shape;
  Shape strides;
};

// Host memory that stands for one device allocation. It stays alive until the next Reset.
struct Storage {
  std::byte* base = nullptr;
  size_t size = 0;
  // For messages. If empty, the first kernel parameter that points into it lends its name.
  std::string name;
  // The storage holds the fill byte rather than data. The host may have written it since, unseen,
  // so an element is poison only while no kernel has written it and it still holds the fill.
  bool fresh = false;
  bool read_only = false;
  bool is_scratch = false;  // Shared or local memory.
  // For an argument: its elements. The bytes between them are gaps, poison to read and illegal to
  // write.
  std::optional<MemoryView> elements;
  std::optional<SourceLocation> freed_at;  // Once it is set, the storage has no bytes.
  // A unbacked storage has addresses but no memory: reads find these 8 bytes over and over, and
  // writes are dropped.
  std::optional<uint64_t> unbacked;
};

// An element of a result that is not what the kernel computed from its inputs.
struct TaintedElement {
  // kUnwrittenOutput, kUninitialized (computed from poison) or kUndefinedValue (computed from a
  // masked load without `other`).
  Kind kind = Kind::kUninitialized;
  int64_t element = 0;                     // Row-major in the view.
  std::optional<findings::Origin> origin;  // The load that it came from.
};

// A pointer as kernels hold it: in a storage's window, or a host address that is in no storage.
using Address = uint64_t;

struct Allocation {
  Storage storage;
  Shadow shadow;

  std::string name() const { return storage.name.empty() ? "a tensor" : storage.name; }
};

// A place in or around a storage.
struct Place {
  Allocation* allocation = nullptr;
  int64_t offset = 0;

  bool Holds(int bytes) const {
    return allocation != nullptr && offset >= 0 &&
           offset + bytes <= static_cast<int64_t>(allocation->storage.size);
  }
};

struct LoggedAccess {
  const Site* site = nullptr;
  int64_t program = 0;  // Or warp.
};

class Memory {
 public:
  // Forgets every storage but the lasting ones, and all that was known of their bytes.
  void Reset(std::byte fill);

  // Does nothing if a storage with this base is known.
  void Add(Storage storage);

  // Adds a storage that keeps its address until it is freed, however many cases that takes.
  Address AddLasting(Storage storage);
  // The storage's window is not reused for a long while, so a pointer into it is known to dangle.
  void Free(Address lasting, const SourceLocation& where);

  // The first tainted element of the gravest kind. Empty too if the view is in no known storage.
  std::optional<TaintedElement> FindTaint(const MemoryView& view) const;

  // The store or atomic that last wrote this byte, in any launch since Reset.
  std::optional<Mark> LastWriter(const std::byte* address) const;

  // The rest is for interpreters.

  Address FromHost(uintptr_t host) const;
  uintptr_t ToHost(Address address) const;
  Place Locate(Address address);
  std::vector<const Allocation*> LiveAllocations() const;

  // The taint that a load of `size` bytes at `site` gets.
  TaintCode TaintOfLoad(const Place& place, int size, const Site& site);
  // Records the taint of bytes that have just been written.
  static void SetTaint(const Place& place, int size, TaintCode taint);

  // Throws TooCostly when the log is full.
  AccessId Log(const Site& site, int64_t program, AccessMode mode = {});
  const LoggedAccess& logged(AccessId id) const { return log_[id / kIdsPerAccess - 1]; }
  AccessMode mode_of(AccessId id) const { return modes_[id / kIdsPerAccess - 1]; }
  AccessId next_access() const { return (log_.size() + 1) * kIdsPerAccess; }

  std::byte fill() const { return fill_; }
  TaintOrigins& origins() { return origins_; }

 private:
  // The window of the storage that holds this host address or ends at it.
  std::optional<size_t> IndexOfHost(uintptr_t host) const;
  // Null if the window is not in use.
  Allocation* InWindow(size_t window);
  const Allocation* InWindow(size_t window) const;
  bool IsUnwritten(const Allocation& allocation, int64_t offset, int size) const;

  std::byte fill_{};
  std::deque<Allocation> allocations_;
  // Their windows come after every window that allocations_ can use.
  std::deque<Allocation> lasting_;
  std::deque<size_t> freed_windows_;
  std::vector<std::pair<uintptr_t, size_t>> by_base_;  // Sorted; host addresses and windows.
  std::vector<LoggedAccess> log_;
  std::vector<AccessMode> modes_;  // One for each entry of the log.
  TaintOrigins origins_;
};

}  // namespace kwitness::inline machine
