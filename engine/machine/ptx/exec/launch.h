// One launch of a kernel: what its blocks have in common.
#pragma once

#include <set>
#include <vector>

#include "engine/machine/ptx/decode/code.h"
#include "engine/machine/ptx/memory/thread_order.h"
#include "engine/machine/ptx/module.h"

namespace kwitness::ptx {

struct Launch {
  Machine& machine;
  Code& code;
  LaunchShape shape;
  ClusterGrid clusters;
  std::vector<Allocation> parameters;
  Address grid_workspace = 0;  // Where grid.sync() counts blocks, in a cooperative launch.
  ThreadOrder order{machine, clusters};
  // Its blocks can reach the shared memory of others.
  bool shares_memory = code.has_real_addresses && clusters.size() > 1;
  bool has_flights = false;  // So far. See memory/flights.h.
  // The lanes of the load that is under way whose reads race, in Triton's code.
  LaneMask racing_lanes = 0;
  TaintCode racing_poison = kClean;
  // The clusters that have started or been cancelled, by their first blocks. Kept only if needed.
  std::set<int64_t> taken;
  int64_t next_to_cancel = 0;

  // False if the block's cluster has been taken before.
  bool Take(int64_t block) {
    return (clusters.size() == 1 && !code.cancels_clusters) ||
           taken.insert(clusters.PeerOf(block, 0)).second;
  }
  int64_t threads_per_block() const { return shape.block[0] * shape.block[1] * shape.block[2]; }
  bool compiler_owns_shared_memory() const {
    return shape.from_triton && shape.gluon_partitions == 0;
  }
  // "thread 5 of block (2, 0)"
  std::string NameOf(Thread thread) const;
  Actor ActorOf(AccessId id) const;
  // Throws TooCostly once the case has had its share.
  void CheckWork() const;
};

// Throws Fault, Unsupported or TooCostly.
void RunBlocks(Launch& launch);

}  // namespace kwitness::ptx
