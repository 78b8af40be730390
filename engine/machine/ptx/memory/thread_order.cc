#include "engine/machine/ptx/memory/thread_order.h"

#include <algorithm>
#include <utility>

#include "engine/core/errors.h"

namespace kwitness::ptx {

ThreadOrder::ThreadOrder(Machine& machine, const ClusterGrid& clusters)
    : machine_(machine), clusters_(clusters), first_access_(machine.memory().next_access()) {}

bool ThreadOrder::Precedes(const EarlierAccess& earlier, const WarpOrder& warp, int lane,
                           Leeway leeway) {
  if (PlainlyPrecedes(earlier.id, warp, lane, leeway)) return true;
  const auto block = static_cast<uint32_t>(warp.warp / kMaxWarps);
  const Answer question = {earlier.id, warp.block->acquired, warp.acquired[lane], block,
                           earlier.needs_release};
  Answer& known = answers_[earlier.id / kIdsPerAccess % answers_.size()];
  if (known == question) return true;
  unsearched_ = {{warp.block->acquired, block, Extent::kNone},
                 {warp.acquired[lane], block, Extent::kNone}};
  if (!Search(earlier, leeway)) return false;
  const bool is_strict =
      !(leeway.lockstep || leeway.no_acquire || leeway.any_scope || leeway.relaxed);
  if (is_strict && earlier.place == nullptr) known = question;
  return true;
}

void ThreadOrder::SyncLanes(WarpOrder& warp, LaneMask lanes, LaneMask live) {
  if (!Includes(lanes, live)) return Acquire(warp, lanes, Arrive(warp, lanes));
  warp.synced = warp.in_step = machine_.memory().next_access();
  if (warp.have_acquired != 0) Acquire(warp, kAllLanes, Acquired(warp, kAllLanes));
  warp.lanes_differ = false;
}

void ThreadOrder::RunInStep(WarpOrder& warp, LaneMask lanes, LaneMask live) {
  if (!Includes(lanes, live)) {
    if (std::popcount(lanes) > 1) {
      Acquire(warp, lanes, AddAfter(warp, lanes, Point::Type::kLockstep));
    }
    return;
  }
  warp.in_step = machine_.memory().next_access();
  if (!warp.lanes_differ) return;
  Acquire(warp, lanes, AddAfter(warp, lanes, Point::Type::kLockstep));
  warp.lanes_differ = false;
}

void ThreadOrder::PassBarrier(WarpOrder& warp) {
  BlockOrder& block = *warp.block;
  block.barrier = machine_.memory().next_access();
  block.fenced = Join(block.fenced, std::exchange(warp.fenced, 0));
  if (warp.have_acquired == 0) return;
  block.acquired = Join(block.acquired, Acquired(warp, kAllLanes));
  warp.have_acquired = 0;
  warp.lanes_differ = false;
  warp.acquired = {};
}

SyncPoint ThreadOrder::Arrive(const WarpOrder& warp, LaneMask lanes) {
  return AddAfter(warp, lanes, Point::Type::kBarrier);
}

SyncPoint ThreadOrder::ArriveRelaxed(const WarpOrder& warp, LaneMask lanes) {
  return AddAfter(warp, lanes, Point::Type::kRelaxedBarrier);
}

SyncPoint ThreadOrder::IssueProducts(const WarpOrder& warp) {
  return AddAfter(warp, kAllLanes, Point::Type::kProducts);
}

void ThreadOrder::Acquire(WarpOrder& warp, LaneMask lanes, SyncPoint point) {
  if (point == 0) return;
  for (int lane : EachLane(lanes)) warp.acquired[lane] = Join(warp.acquired[lane], point);
  warp.have_acquired |= lanes;
  warp.lanes_differ = true;
}

SyncPoint ThreadOrder::AfterCopies(AccessId first) {
  return Add({.type = Point::Type::kCopies, .bound = first});
}

SyncPoint ThreadOrder::Join(SyncPoint a, SyncPoint b) {
  using enum Point::Type;
  if (a < b) std::swap(a, b);
  if (b == 0 || a == b) return a;
  const Point& later = points_[a];
  const bool shows_parents = later.type != kRelease && later.type != kLockstep &&
                             later.type != kRelaxedBarrier && later.type != kProducts;
  if (shows_parents && (later.parents[0] == b || (later.parents[1] == b && later.type != kRead))) {
    return a;
  }
  // Neighbouring lanes tend to ask for the same join.
  const Point& newest = points_.back();
  if (newest.type == kJoin && newest.parents[0] == b && newest.parents[1] == a) {
    return points_.size() - 1;
  }
  return Add({.joins_narrow_release = later.joins_narrow_release || points_[b].joins_narrow_release,
              .parents = {b, a}});
}

void ThreadOrder::Fence(WarpOrder& warp, LaneMask lanes, AccessMode mode) {
  if (Acquires(mode.ordering) && (warp.block->acquired != 0 || (warp.have_acquired & lanes) != 0)) {
    const SyncPoint fence = Add({.type = Point::Type::kAcquireFence,
                                 .extent = ExtentOf(mode),
                                 .parents = {warp.block->acquired, Acquired(warp, lanes)}});
    for (int lane : EachLane(lanes)) warp.acquired[lane] = fence;
    warp.have_acquired |= lanes;
    warp.lanes_differ = true;
  }
  if (Releases(mode.ordering)) {
    warp.fenced = Join(warp.fenced, AddAfter(warp, lanes, Point::Type::kRelease, ExtentOf(mode)));
  }
}

SyncPoint ThreadOrder::Release(const WarpOrder& warp, LaneMask lanes, AccessMode mode) {
  const SyncPoint own =
      Releases(mode.ordering) ? AddAfter(warp, lanes, Point::Type::kRelease, ExtentOf(mode)) : 0;
  return Join(own, Join(warp.fenced, warp.block->fenced));
}

void ThreadOrder::Observe(WarpOrder& warp, int lane, AccessMode mode,
                          const Observation& observation) {
  const Point read = {.type = Point::Type::kRead,
                      .extent = Acquires(mode.ordering) ? ExtentOf(mode) : Extent::kNone,
                      .is_glance = observation.is_glance,
                      .parents = {warp.acquired[lane], observation.released},
                      .place = observation.place,
                      .bound = observation.end,
                      .size = static_cast<uint8_t>(observation.size)};
  const auto finds_the_same = [&](const Point& other) {
    return other.place == read.place && other.bound == read.bound &&
           other.parents[1] == read.parents[1] && other.extent == read.extent &&
           other.is_glance == read.is_glance;
  };
  // A spin-wait does so again and again, and neighbouring lanes do so together.
  if (finds_the_same(points_[warp.acquired[lane]])) return;
  const bool is_shared =
      finds_the_same(points_.back()) && points_.back().parents[0] == read.parents[0];
  warp.acquired[lane] = is_shared ? points_.size() - 1 : Add(read);
  warp.have_acquired |= MaskOf(lane);
  warp.lanes_differ = true;
}

void ThreadOrder::ProxyFence(const WarpOrder& warp, LaneMask lanes, Proxy proxy) {
  SyncPoint& fences = proxy_fences_[static_cast<size_t>(proxy)];
  fences = Join(fences, Arrive(warp, lanes));
}

bool ThreadOrder::PrecedesProxyFence(AccessId id, Proxy proxy) {
  unsearched_ = {{proxy_fences_[static_cast<size_t>(proxy)], 0, Extent::kNone}};
  return Search({id}, {.lockstep = true});
}

ThreadOrder::Extent ThreadOrder::ExtentOf(AccessMode mode) {
  if (mode.scope == ops::ThreadScope::kCluster) return Extent::kCluster;
  return mode.reaches_other_blocks() ? Extent::kGpu : Extent::kBlock;
}

SyncPoint ThreadOrder::Add(Point point) {
  constexpr size_t kMaxPoints = size_t{1} << 22;  // 256 MB.
  constexpr int kWorkPerPoint = 10;
  if (points_.size() == kMaxPoints) throw TooCostly("too many atomic operations");
  machine_.Spend(kWorkPerPoint);
  point.time = machine_.memory().next_access();
  points_.push_back(point);
  return points_.size() - 1;
}

SyncPoint ThreadOrder::AddAfter(const WarpOrder& warp, LaneMask lanes, Point::Type type,
                                Extent extent) {
  return Add({.type = type,
              .extent = extent,
              .joins_narrow_release = extent == Extent::kBlock || extent == Extent::kCluster,
              .parents = {warp.block->acquired, Acquired(warp, lanes)},
              .lanes = lanes,
              .synced = warp.synced,
              .in_step = warp.in_step,
              .barrier = warp.block->barrier,
              .warp = warp.warp});
}

SyncPoint ThreadOrder::Acquired(const WarpOrder& warp, LaneMask lanes) {
  SyncPoint all = 0;
  SyncPoint previous = 0;
  for (int lane : EachLane(lanes & warp.have_acquired)) {
    if (warp.acquired[lane] != previous) all = Join(all, previous = warp.acquired[lane]);
  }
  return all;
}

// Searches the graph back from `unsearched_`, skipping points older than the access.
bool ThreadOrder::Search(const EarlierAccess& earlier, Leeway leeway) {
  constexpr int kWorkPerPoint = 4;
  ++searches_;
  while (!unsearched_.empty()) {
    Visit visit = unsearched_.back();
    unsearched_.pop_back();
    Point& point = points_[visit.point];
    if (point.time <= earlier.id || !Enter(point, visit, earlier.needs_release, leeway)) continue;
    machine_.Spend(kWorkPerPoint);
    if (Follows(point, earlier, leeway)) return true;
    unsearched_.push_back({point.parents[0], visit.block, visit.acquired});
    if (point.type == Point::Type::kRead) {
      visit.acquired = leeway.no_acquire ? Extent::kGpu : std::max(visit.acquired, point.extent);
      if (visit.acquired == Extent::kNone) continue;
    }
    unsearched_.push_back({point.parents[1], visit.block, visit.acquired});
  }
  return false;
}

// Whether the search may go on through the point, and could learn something new there.
bool ThreadOrder::Enter(Point& point, Visit& visit, bool needs_release, Leeway leeway) const {
  const auto block = static_cast<uint32_t>(point.warp / kMaxWarps);
  if (point.type == Point::Type::kLockstep && !leeway.lockstep) return false;
  if (needs_release && ((point.type == Point::Type::kProducts && !leeway.lockstep) ||
                        (point.type == Point::Type::kRelaxedBarrier && !leeway.relaxed))) {
    return false;
  }
  if (point.type == Point::Type::kAcquireFence) {
    visit.acquired = std::max(visit.acquired, point.extent);
  } else if (point.type == Point::Type::kRelease) {
    const Extent extent = std::min(visit.acquired, point.extent);
    const bool reaches = block == visit.block || leeway.any_scope || extent == Extent::kGpu ||
                         (extent == Extent::kCluster && clusters_.AreTogether(block, visit.block));
    if (!reaches) return false;
    visit.acquired = Extent::kNone;
  }
  if (point.lanes != 0) visit.block = block;

  const bool is_same_for_all = point.searched_extent == Extent::kGpu && !point.joins_narrow_release;
  if (point.search == searches_ && point.searched_extent >= visit.acquired &&
      (point.searched_block == visit.block || is_same_for_all)) {
    return false;
  }
  point.search = searches_;
  point.searched_extent = visit.acquired;
  point.searched_block = visit.block;
  return true;
}

// Whether the point is after the access by itself, without its parents.
bool ThreadOrder::Follows(const Point& point, const EarlierAccess& earlier, Leeway leeway) const {
  const AccessId id = earlier.id;
  if (point.type == Point::Type::kCopies) return id >= point.bound;
  if (point.type == Point::Type::kRead) {
    return id < point.bound && !(point.is_glance && earlier.ignores_glances) &&
           std::less_equal()(point.place, earlier.place) &&
           std::less()(earlier.place, point.place + point.size);
  }
  if (point.lanes == 0) return false;
  const Thread other = ThreadOf(id);
  if (point.warp / kMaxWarps == other.block() && id < point.barrier) return true;
  return point.warp == other.warp && !machine_.memory().mode_of(id).is_detached &&
         (Contains(point.lanes, other.lane) ||
          id < (leeway.lockstep ? point.in_step : point.synced));
}

}  // namespace kwitness::ptx
