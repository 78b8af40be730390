// What the instructions of the copy engine have in common. memory/flights.h follows a copy once it
// is issued.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "engine/machine/ptx/memory/parcel.h"
#include "engine/machine/ptx/ops/memory_operands.h"

namespace kwitness::ptx {

inline constexpr int kChunkBytes = 16;  // The engine moves no less.

// How a copy combines its elements with those of its target.
struct Reduction {
  AtomicFunction function = nullptr;  // Null for a plain copy.
  bool adds_narrow_floats = false;
};

// "add", "min" and the like. Empty if the statement names none.
std::string_view ReductionNamedBy(const Statement& statement);
// Its function is null if the type has none of that name.
Reduction FindReduction(std::string_view name, DType type, Sign sign, bool flushes);

// Checks, notes and makes the write of a parcel's bytes from `at` on.
void Deliver(Departure& copy, Parcel& parcel, size_t at, const Span& to,
             const Reduction& reduction);

// The blocks that the lane's mask names, by rank. Throws Fault.
uint32_t MulticastRanks(const Warp& warp, int lane, LaneValue mask, const Site& site);

// How a copy ends: at an mbarrier in each block that it writes, or with its thread's bulk group.
class CopyEnding {
 public:
  // Takes the operands of the mbarrier and of a multicast's mask, if the statement has them.
  CopyEnding(Decoder& decoder, size_t barrier, size_t mask);

  void AddReads(LaneValues& reads) const;
  AccessMode mode() const { return mode_; }

  // Calls `issue` for each target of the lane's copy. That gives its flight, and its bytes.
  using Issue = std::function<std::pair<Flight, uint32_t>(Address target)>;
  void ForEachTarget(Warp& warp, int lane, Address target, const Issue& issue) const;

 private:
  const Site* site_;
  AccessMode mode_;
  std::optional<Pointer> barrier_;
  std::optional<LaneValue> mask_;
  bool is_for_pair_;  // It may end in the other block of its target's pair.
};

}  // namespace kwitness::ptx
