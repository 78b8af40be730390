// A block's warps and shared memory. Each warp runs as far as it can before the next has a turn.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "engine/machine/ptx/exec/barriers.h"
#include "engine/machine/ptx/exec/mbarrier.h"
#include "engine/machine/ptx/exec/warp.h"

namespace kwitness::ptx {

class Cluster;

class Block {
 public:
  Block(Launch& launch, Cluster& cluster, int rank);
  Block(const Block&) = delete;

  void Start(int64_t number);

  // Why Run returned early: the block was interrupted, or waits for another block's write.
  struct Pause {
    const Site* site = nullptr;
    bool stuck = false;  // The block can get no further until memory changes.
  };
  // Empty once every thread has exited. Throws Fault, Unsupported or TooCostly.
  std::optional<Pause> Run();

  // Once all the blocks of its cluster have exited. Its copies and products end, and it must have
  // freed its tensor memory. Throws Fault.
  void Finish();

  // The threads that spun when Run last returned.
  struct Poller {
    Thread thread;
    Wait wait;
  };
  const std::vector<Poller>& pollers() const { return pollers_; }
  // For a block in which none spins.
  Finding Deadlock();

  Actor AtExit() const;

  int64_t number() const { return number_; }
  int rank() const { return rank_; }
  size_t bytes() const { return bytes_; }
  std::deque<Warp>& warps() { return warps_; }

  // All threads have reached a barrier.
  void PassBarrier();

  ScratchVariable& VariableOf(const Allocation& allocation);

  Cluster& cluster;
  const Site* interrupted_at = nullptr;  // While set, no warp runs.
  BlockOrder order;
  Barriers barriers;
  std::map<Address, MbarrierOrder> mbarriers;
  std::vector<ScratchVariable> shared;  // As in Code::shared.
  std::vector<Warpgroup> warpgroups;    // Empty until one issues a wgmma.
  TensorMemory tensor_memory;

 private:
  bool RunWarps();
  std::optional<Pause> WakePollers();

  Launch& launch_;
  int rank_;
  int64_t number_ = 0;
  size_t bytes_ = 0;
  std::deque<Warp> warps_;
  std::vector<Poller> pollers_;
};

}  // namespace kwitness::ptx
