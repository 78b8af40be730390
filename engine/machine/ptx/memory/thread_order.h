// Which accesses of other threads are ordered before the running one, within one launch.
//
// Nearly every answer comes from two numbers: when the warp last synchronised, and when the block
// last passed a barrier. Fences, strong reads and partial barriers instead add points to a graph,
// each with edges to the points before it. It is searched only when two accesses conflict.
//
// Follows PTX ISA 8.8, sections 8.8 and 8.9, but lets a fence and its flag be in different threads
// if a barrier lies between them or they share a warp. Much code relies on that, as in
// `__threadfence(); __syncthreads(); if (tid == 0) atomicAdd(...)`.
#pragma once

#include <array>
#include <vector>

#include "engine/machine/machine.h"
#include "engine/machine/ptx/exec/cluster_grid.h"
#include "engine/machine/ptx/exec/lane_mask.h"

namespace kwitness::ptx {

// Warps are numbered through the launch as if every block had this many.
inline constexpr int kMaxWarps = 32;

struct Thread {
  int64_t warp = 0;
  int lane = 0;

  int64_t block() const { return warp / kMaxWarps; }
  int64_t index_in_block() const { return warp % kMaxWarps * kWarpSize + lane; }
};

struct BlockOrder {
  AccessId barrier = 0;  // The block's accesses before this precede all its threads.
  SyncPoint acquired = 0;
  SyncPoint fenced = 0;
};

struct WarpOrder {
  int64_t warp = 0;
  BlockOrder* block = nullptr;
  AccessId synced = 0;   // The warp's accesses before this precede all its lanes.
  AccessId in_step = 0;  // The same, if lockstep counts.
  SyncPoint fenced = 0;
  LaneMask have_acquired = 0;
  bool lanes_differ = false;  // One has acquired something since they were last in step.
  LaneMask have_waited = 0;   // For the kernel before. See races/launch_overlap.h.
  PerLane<SyncPoint> acquired{};
};

// Orders that the memory model does not promise, but that a question may let count.
struct Leeway {
  bool lockstep = false;    // Lanes that run an instruction together are ordered by it.
  bool no_acquire = false;  // Every strong read acquires.
  bool any_scope = false;   // Every fence reaches the whole GPU.
  bool relaxed = false;     // A relaxed arrival at a cluster's barrier releases writes.
};

// The access that a question is about.
struct EarlierAccess {
  AccessId id = 0;
  // For a strong write: where it wrote. Whoever has read that place since is ordered after it.
  const std::byte* place = nullptr;
  bool ignores_glances = false;
  // A thread's plain write. A read is over once its thread goes on, so it needs no release.
  bool needs_release = false;
};

// What a proxy fence makes visible: memory to bulk copies and wgmma, or a tensor map to its copies.
enum class Proxy : uint8_t { kGlobal, kShared, kTensorMap };

// What a strong read has found.
struct Observation {
  const std::byte* place = nullptr;
  int size = 0;
  AccessId end = 0;        // It follows the strong writes to the place before this.
  SyncPoint released = 0;  // What those writes release.
  // Nothing kept the thread from coming first, so a volatile store that follows may lose an update.
  bool is_glance = false;
};

class ThreadOrder {
 public:
  ThreadOrder(Machine& machine, const ClusterGrid& clusters);

  // Accesses before this belong to earlier launches.
  AccessId first_access() const { return first_access_; }
  Thread ThreadOf(AccessId id) const {
    return {machine_.memory().logged(id).program, static_cast<int>(id % kIdsPerAccess)};
  }

  // Whether program order or a barrier puts access `id` before what this lane does next.
  bool PlainlyPrecedes(AccessId id, const WarpOrder& warp, int lane, Leeway leeway = {}) const {
    if (id < first_access_) return true;
    const Thread other = ThreadOf(id);
    if (other.warp == warp.warp &&
        (other.lane == lane || id < (leeway.lockstep ? warp.in_step : warp.synced)) &&
        !machine_.memory().mode_of(id).is_detached) {
      return true;
    }
    return id < warp.block->barrier && other.block() == warp.warp / kMaxWarps;
  }
  // Whether anything does.
  bool Precedes(const EarlierAccess& earlier, const WarpOrder& warp, int lane, Leeway leeway = {});

  // Orders `lanes` with each other, as __syncwarp does. `live` are the lanes that have not exited.
  void SyncLanes(WarpOrder& warp, LaneMask lanes, LaneMask live);
  // The same, but only for questions that let lockstep count.
  void RunInStep(WarpOrder& warp, LaneMask lanes, LaneMask live);
  // Every thread of the block has reached a barrier. To be called for each of its warps.
  void PassBarrier(WarpOrder& warp);
  // For other barriers: a point after all that precedes these lanes, which those who pass acquire.
  SyncPoint Arrive(const WarpOrder& warp, LaneMask lanes);
  // These two order only what needs no release: a relaxed arrival, and the issuing of a wgmma.
  SyncPoint ArriveRelaxed(const WarpOrder& warp, LaneMask lanes);
  SyncPoint IssueProducts(const WarpOrder& warp);
  void Acquire(WarpOrder& warp, LaneMask lanes, SyncPoint point);
  // A point after the accesses from `first` until now, but not after what preceded them.
  SyncPoint AfterCopies(AccessId first);
  SyncPoint Join(SyncPoint a, SyncPoint b);

  void Fence(WarpOrder& warp, LaneMask lanes, AccessMode mode);
  // What a strong write by these lanes releases, by itself or through an earlier fence.
  SyncPoint Release(const WarpOrder& warp, LaneMask lanes, AccessMode mode);
  // What was released is acquired now if `mode` says so, and otherwise at the next fence.
  void Observe(WarpOrder& warp, int lane, AccessMode mode, const Observation& observation);

  void ProxyFence(const WarpOrder& warp, LaneMask lanes, Proxy proxy);
  bool PrecedesProxyFence(AccessId id, Proxy proxy);

 private:
  // How far a fence, an acquire or a release has effect.
  enum class Extent : uint8_t { kNone, kBlock, kCluster, kGpu };

  struct Point {
    enum class Type : uint8_t {
      kJoin,
      kBarrier,
      kRelaxedBarrier,
      kProducts,
      kLockstep,
      kRelease,
      kAcquireFence,
      kRead,  // Its second parent is what it read, and counts only after an acquire.
      kCopies,
    };

    Type type = Type::kJoin;
    Extent extent = Extent::kNone;
    bool is_glance = false;
    bool joins_narrow_release = false;
    SyncPoint parents[2] = {};
    AccessId time = 0;

    // If not 0, the point follows what these lanes did before `time`, and what their warp and block
    // did before the three times below.
    LaneMask lanes = 0;
    AccessId synced = 0;
    AccessId in_step = 0;
    AccessId barrier = 0;
    int64_t warp = 0;

    // As in Observation. For kCopies, `bound` is the first access.
    const std::byte* place = nullptr;
    AccessId bound = 0;
    uint8_t size = 0;

    // How the last search came here.
    Extent searched_extent = Extent::kNone;
    uint32_t searched_block = 0;
    uint32_t search = 0;
  };

  // A point that a search has reached: on behalf of which block, and past how wide an acquire.
  struct Visit {
    SyncPoint point;
    uint32_t block;
    Extent acquired;
  };

  // A question with no leeway, to which the answer was yes. Neighbouring lanes ask the same.
  struct Answer {
    AccessId id = 0;
    SyncPoint of_block = 0;
    SyncPoint of_lane = 0;
    uint32_t block = 0;
    bool needs_release = false;

    bool operator==(const Answer&) const = default;
  };

  static Extent ExtentOf(AccessMode mode);
  SyncPoint Add(Point point);
  SyncPoint AddAfter(const WarpOrder& warp, LaneMask lanes, Point::Type type,
                     Extent extent = Extent::kNone);
  SyncPoint Acquired(const WarpOrder& warp, LaneMask lanes);
  bool Search(const EarlierAccess& earlier, Leeway leeway);
  bool Enter(Point& point, Visit& visit, bool needs_release, Leeway leeway) const;
  bool Follows(const Point& point, const EarlierAccess& earlier, Leeway leeway) const;

  Machine& machine_;
  ClusterGrid clusters_;
  AccessId first_access_;
  std::vector<Point> points_{1};
  std::array<SyncPoint, 3> proxy_fences_{};  // By Proxy.
  std::array<Answer, 16> answers_;
  uint32_t searches_ = 0;
  std::vector<Visit> unsearched_;
};

}  // namespace kwitness::ptx
