// A block's sixteen barriers.
//
// As on hardware, a thread that has exited counts as arrived, so a barrier that some threads skip
// on their way out is legal. Threads that meet at different __syncthreads() calls are not: within a
// warp they hang a GPU, and across warps compute-sanitizer reports them.
#pragma once

#include <array>
#include <optional>

#include "engine/machine/ptx/memory/thread_order.h"
#include "engine/machine/ptx/syntax/statement.h"

namespace kwitness::ptx {

class Block;
class Warp;

struct Arrival {
  const Statement* statement = nullptr;
  const Site* site = nullptr;
  uint32_t barrier = 0;
  std::optional<uint32_t> threads;  // Empty for the whole block.
  bool aligned = true;
  bool waits = true;
  LaneMask true_lanes = 0;  // For bar.red.
  TaintCode taint = kClean;
};

class Barriers {
 public:
  void Reset() { in_use_ = 0; }

  // The warp's active lanes arrive. Throws Fault.
  void Arrive(Warp& warp, const Arrival& arrival);
  // Releases the threads of each barrier at which all expected threads have arrived.
  void Release(Block& block);

  uint64_t passed() const { return passed_; }
  // Threads have passed a barrier of their warpgroup or their cluster.
  void NoteWakeUp() { ++passed_; }

 private:
  struct Barrier {
    Arrival first;
    Thread first_thread;
    std::array<LaneMask, kMaxWarps> arrived{};
    bool all_wait = true;
    SyncPoint released = 0;
    SyncPoint fenced = 0;
    uint32_t true_count = 0;
    uint32_t count = 0;
    TaintCode taint = kClean;
  };

  static constexpr uint32_t kCount = 16;

  bool TryToPass(Block& block, int number);

  std::array<Barrier, kCount> barriers_;
  uint32_t in_use_ = 0;  // A bit for each barrier.
  uint64_t passed_ = 0;
};

}  // namespace kwitness::ptx
