// 32 threads that share a dispatch.
//
// Lanes that branch apart form groups, and the ready group that is furthest behind runs until it
// catches up with another or waits. A group that waits holds no other back, as on every GPU since
// Volta.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/machine/ptx/exec/launch.h"
#include "engine/machine/ptx/exec/register_file.h"
#include "engine/machine/ptx/exec/tensor_pipeline.h"
#include "engine/machine/ptx/exec/warpgroup.h"
#include "engine/machine/ptx/memory/async_copies.h"
#include "engine/machine/ptx/memory/scratch.h"

namespace kwitness::ptx {

class Block;
struct Collective;
struct MbarrierOrder;

// Why a group is not ready.
struct Wait {
  enum class For : uint8_t { kNothing, kBarrier, kLanes, kMemory, kWarpgroup, kCluster };

  For cause = For::kNothing;
  const Site* site = nullptr;
  int barrier = 0;  // For kWarpgroup: how many groups of products must have been committed.
  const Collective* collective = nullptr;
  // For kMemory: the group cannot progress while Activity::changes equals this.
  std::optional<uint64_t> stuck_at;
  const MbarrierOrder* mbarrier = nullptr;  // What it polls, if that is one.
  int columns = 0;                          // Of tensor memory, if it waits for those.
};

struct Group {
  uint32_t pc = 0;
  LaneMask lanes = 0;
  Wait wait;
};

// What lanes have brought to a collective.
struct Exchange {
  LaneMask present = 0;
  PerLane<LaneMask> members{};
  PerLane<uint64_t> values{};
  PerLane<TaintCode> taints{};
  PerLane<uint32_t> residues{};  // In a wide run.
};

// Which of a warp's lanes have done what in their cluster.
struct ClusterLanes {
  LaneMask arrived = 0;  // At its barrier.
  LaneMask passed = 0;   // All threads have arrived since, and these have yet to wait.
  std::array<LaneMask, kMostClusterBlocks> know_of_start{};  // By the other block's rank.
};

class Warp {
 public:
  Warp(Launch& launch, Block& block, int index);
  Warp(const Warp&) = delete;

  // Resets the warp for a new block.
  void Start();
  // Runs until every lane has exited or waits. False if none was ready.
  bool Run();

  int index() const { return index_; }
  LaneMask live() const { return live_; }
  std::vector<Group>& groups() { return groups_; }

  // The rest is for instructions.

  LaneMask active() const { return active_; }
  // Lets an instruction finish for lanes that have been waiting in it.
  void Activate(LaneMask lanes) { active_ = lanes; }
  std::string NameOf(int lane) const { return launch.NameOf({order.warp, lane}); }
  Actor FirstThreadAt(const Site& site) const { return {NameOf(FirstLane(active())), site.where}; }

  void Write(LaneValue target, const void* values, const TaintCode* taints = nullptr) {
    registers.Write(target, active_, values, taints);
  }
  // The same value for every active lane.
  void WriteAll(LaneValue target, uint64_t bits, TaintCode taint = kClean);
  // Reports the operand's taint, if it has one, as Machine::ReportUse does.
  void RequireClean(LaneValue value, const Site& site, findings::Use use) const;

  // Each takes some or all of the active lanes.
  void Jump(LaneMask lanes, uint32_t pc);
  void Exit(LaneMask lanes);
  void Park(const Wait& wait);
  // For a whole warp, which then runs the instruction again.
  void ParkAndRepeat(const Wait& wait) {
    --pc_;
    Park(wait);
  }
  // Ends the whole block's turn. The lanes stay together.
  void Interrupt(const Site& site);

  // Notes a load in a loop that may be a spin-wait. If `seen` is the same as on the last trip, the
  // active lanes yield to the others. If the loop `only_waits`, what it counts is no progress.
  void Poll(const Site& site, uint64_t seen, const MbarrierOrder* mbarrier, bool only_waits);

  ScratchVariable& Local(size_t variable);

  Launch& launch;
  Block& block;
  RegisterFile registers;
  WarpOrder order;
  Exchange exchange;
  std::vector<int64_t> trips;  // By loop.
  uint64_t local_writes = 0;
  WarpCopies copies;
  BulkCopies bulk_copies;
  WarpProducts products;
  TensorWork tensor_work;
  ClusterLanes in_cluster;
  int64_t asked_registers = 0;  // By its first setmaxnreg, for each thread.
  uint32_t barrier_count = 0;   // For bar.red: how many threads said true, and how many took part.
  uint32_t barrier_threads = 0;
  TaintCode barrier_taint = kClean;

 private:
  struct Polled {
    uint64_t seen = 0;
    uint64_t state = 0;
  };

  bool ChooseGroup();
  void Dispatch();
  void Remove(LaneMask lanes);

  int index_;
  bool has_started_ = false;
  LaneMask live_ = 0;
  LaneMask active_ = 0;
  uint32_t pc_ = 0;
  uint32_t stop_ = 0;          // The pc of the next ready group, where the active lanes pause.
  std::vector<Group> groups_;  // The groups other than the active one.
  std::unordered_map<uint64_t, Polled> polls_;
  std::unordered_map<size_t, ScratchVariable> locals_;
};

}  // namespace kwitness::ptx
