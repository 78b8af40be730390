// The blocks that start together and can reach each other's shared memory. In a launch that names
// no cluster, each block is one.
//
// Follows the PTX ISA on barrier.cluster, and the CUDA guide on distributed shared memory.
#pragma once

#include <deque>
#include <map>

#include "engine/machine/ptx/exec/block.h"

namespace kwitness::ptx {

class Cluster {
 public:
  explicit Cluster(Launch& launch);
  Cluster(const Cluster&) = delete;

  // `member` is the number of any of its blocks.
  void Start(int64_t member);
  // As Block::Run.
  std::optional<Block::Pause> Run();
  // For a cluster that is stuck: why, unless it may be waiting for another.
  std::optional<Finding> Deadlock();

  size_t bytes() const { return blocks_.size() * blocks_[0].bytes(); }
  size_t size() const { return blocks_.size(); }
  Block& block(size_t rank) { return blocks_[rank]; }

  // The cluster's barrier, for the active lanes. They call Leave once they have waited.
  void Arrive(Warp& warp, bool releases);
  void Wait(Warp& warp, const Site& site);
  void Leave(Warp& warp);

  // Lanes are about to use another block's shared memory. Throws Fault unless that block is known
  // to have started, and later unless it waits for them before it exits.
  void NoteVisit(Warp& warp, LaneMask lanes, Block& owner, const Site& site);

  // Keeps a cluster from starting, if it can, and gives the number of its first block.
  std::optional<int64_t> CancelAnother();

 private:
  struct Member {
    AccessId start = 0;
    bool has_exited = false;
    std::map<int64_t, PerLane<AccessId>> visits;  // The latest, by warp.
  };

  // False unless all threads have arrived or exited.
  bool PassBarrier();
  void Exit(Block& block);
  void RequireVisitsEnded(Block& block);
  void WarnOfCopies(Block& block);

  Launch& launch_;
  std::deque<Block> blocks_;  // By rank, as are the members.
  std::vector<Member> members_;
  SyncPoint arrivals_ = 0;
  SyncPoint passed_ = 0;
  bool has_arrivals_ = false;
  int cancelled_ = 0;
};

}  // namespace kwitness::ptx
