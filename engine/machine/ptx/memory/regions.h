// The made-up addresses of shared, local and parameter memory, and what lies at any address.
//
// As with global memory, each variable sits in the middle of its own window, so that a stray
// pointer still says which one it came from. decode/shared_layout.cc makes an exception.
#pragma once

#include "engine/machine/ptx/memory/scratch.h"

namespace kwitness::ptx {

class Block;
class Warp;
struct Code;

enum class Space : uint8_t { kGlobal, kShared, kLocal, kParameter };

// A shared address has 32 bits, to which its generic form adds this. In the other spaces an
// address is already generic.
inline constexpr Address kSharedBase = Address{1} << 61;
inline constexpr Address kLocalBase = Address{1} << 60;
inline constexpr Address kParameterBase = Address{1} << 59;
inline constexpr int kSpaceBits = 56;  // Addresses that agree above these are in one space.

inline constexpr size_t kMaxSharedVariables = 510;
inline constexpr int kSharedWindowBits = 22;

// The first window stays empty, for null.
constexpr Address MiddleOfWindow(size_t index, int bits) { return (2 * index + 3) << (bits - 1); }
constexpr size_t WindowOf(Address offset, int bits) { return (offset >> bits) - 1; }

// A real shared address has its block's rank in its top byte, and starts after what the driver
// keeps.
inline constexpr int kRankShift = 24;
inline constexpr Address kRankBits = Address{0xff} << kRankShift;
inline constexpr int64_t kReservedSharedBytes = 1024;

constexpr size_t RankOf(Address address) { return (address & kRankBits) >> kRankShift; }
constexpr Address AtRank(Address address, size_t rank) {
  return (address & ~kRankBits) | rank << kRankShift;
}

// The index in Code::shared of the variable that is nearest to the address. It may be past the end.
size_t SharedVariableAt(const Code& code, Address shared);
Address LocalAddress(size_t variable);
Address ParameterAddress(size_t parameter);

struct Region {
  Space space = Space::kGlobal;
  Allocation* allocation = nullptr;  // Null if the address is near nothing.
  Address base = 0;
  int64_t size = 0;  // Local memory has this much for each lane, one after another.
  std::vector<DeferredRead>* deferred_reads = nullptr;  // For shared memory.
  Block* owner = nullptr;                               // The same.
};

Region RegionAt(Warp& warp, Address address);
// The block whose shared memory a generic address is in, or else the warp's own.
Block& OwnerOf(Warp& warp, Address address);

}  // namespace kwitness::ptx
