// A block's warps and shared memory. Each warp runs as far as it can before the next has a turn.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "engine/machine/ptx/exec/barriers.h"
#include "engine/machine/ptx/exec/mbarrier.h"
#include "engine/machine/ptx/exec/warp.h"

namespace kwitness::ptx {

class Block {
 public:
  explicit Block(Launch& launch);
  Block(const Block&) = delete;

  void Start(int64_t number);

  // Why Run returned early: the block was interrupted, or waits for another block's write.
  struct Pause {
    const Site* site = nullptr;
    bool stuck = false;  // The block can get no further until memory changes.
  };
  // Empty once every thread has exited. Throws Fault, Unsupported or TooCostly.
  std::optional<Pause> Run();

  int64_t number() const { return number_; }
  size_t bytes() const { return bytes_; }
  std::deque<Warp>& warps() { return warps_; }

  // All threads have reached a barrier.
  void PassBarrier();

  const Site* interrupted_at = nullptr;  // While set, no warp runs.
  BlockOrder order;
  Barriers barriers;
  std::map<Address, MbarrierOrder> mbarriers;
  std::vector<ScratchVariable> shared;  // As in Code::shared.

 private:
  bool RunWarps();
  void EndCopies();
  std::optional<Pause> WakePollers();
  Finding Deadlock();

  Launch& launch_;
  int64_t number_ = 0;
  size_t bytes_ = 0;
  std::deque<Warp> warps_;
};

}  // namespace kwitness::ptx
