// A block's tensor memory: 512 columns of 128 lanes of 32 bits, which only tcgen05 can reach.
//
// An instruction moves its bits as it is issued. It races with an earlier one on the same cells
// unless it follows that one's end, or the two go through one pipeline in order.
//
// Follows PTX ISA 9.1, sections 9.7.16.1, 9.7.16.6 and 9.7.16.7.
#pragma once

#include <array>
#include <bitset>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "engine/core/findings/tensor_memory.h"
#include "engine/machine/memory/shadow.h"

namespace kwitness::ptx {

class Warp;
using findings::TensorOp;

inline constexpr int kTensorLanes = 128;
inline constexpr int kTensorColumns = 512;
// No instruction takes fewer lanes, so races are tracked for bands of this many.
inline constexpr int kBandLanes = 16;

struct TensorAddress {
  // CUTLASS keeps a byte's place within its cell in the top two bits.
  explicit TensorAddress(uint64_t bits)
      : lane(static_cast<int>(bits >> 16 & 0x3fff)), column(static_cast<int>(bits & 0xffff)) {}

  int lane;
  int column;
};

struct TensorArea {
  int first_lane = 0;
  int lanes = kTensorLanes;
  int first_column = 0;
  int columns = 0;
};

// One run of an instruction.
struct TensorAccess {
  // Logs it as issued by the warp's lane.
  TensorAccess(Warp& warp, int lane, const Site& site, TensorOp op,
               std::shared_ptr<AccessId> end = std::make_shared<AccessId>());

  TensorOp op;
  AccessId issued;
  std::shared_ptr<AccessId> end;  // Holds 0 until a thread has waited for it.
};

class TensorMemory {
 public:
  struct Column {
    std::array<uint32_t, kTensorLanes> bits;
    std::array<uint32_t, kTensorLanes> residues;  // For a wide run.
    std::array<TaintCode, kTensorLanes> taints;
  };

  // For a new block.
  void Reset();

  bool HasRoom(int first, int count) const;
  void Allocate(int first, int count, const Site& site, std::byte fill);
  int held() const { return static_cast<int>(held_.count()); }
  // Where one of the columns that are held was allocated.
  const Site& HeldSince() const;

  // These check and note an access by the running warp, before its bits move. They throw Fault.
  void Read(Warp& warp, const TensorAccess& access, const TensorArea& area);
  void Write(Warp& warp, const TensorAccess& access, const TensorArea& area);
  void Free(Warp& warp, const TensorAccess& access, int first, int count);

  Column& operator[](int column) { return (*columns_)[column]; }

  bool may_allocate = true;
  // What the other block of a pair has allocated for both, and this one has yet to ask for.
  std::deque<int> allocated_by_peer;

 private:
  using Columns = std::bitset<kTensorColumns>;

  // An access, and the columns of a band on which no later one stands for it.
  struct Entry {
    TensorAccess access;
    bool writes;
    Columns columns;
  };
  struct Band {
    std::vector<Entry> entries;
    Columns unwritten;
  };

  static Columns Range(int first, int count);
  void Note(Warp& warp, const Entry& entry, const TensorArea& area);

  std::unique_ptr<std::array<Column, kTensorColumns>> columns_;  // Null until first allocated.
  std::array<Band, kTensorLanes / kBandLanes> bands_;
  Columns held_;
  std::vector<const Site*> allocated_at_;  // By column.
};

}  // namespace kwitness::ptx
