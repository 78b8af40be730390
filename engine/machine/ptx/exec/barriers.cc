#include "engine/machine/ptx/exec/barriers.h"

#include <algorithm>

#include "engine/core/findings/control.h"
#include "engine/machine/ptx/exec/block.h"

namespace kwitness::ptx {
namespace {

constexpr int kArrivalWork = 30;

bool IsSyncthreads(const Arrival& arrival) { return arrival.aligned && !arrival.threads; }

// Specialised warps meet from branches of their own on purpose, which works on a GPU.
bool MayMeetApart(const Launch& launch, const Arrival& arrival) {
  return arrival.barrier != 0 || launch.code.has_real_addresses;
}

}  // namespace

void Barriers::Arrive(Warp& warp, const Arrival& arrival) {
  const LaneMask lanes = warp.active();
  if (arrival.barrier >= kCount || arrival.threads.value_or(0) % kWarpSize != 0) {
    throw Fault(findings::IllegalBarrier(warp.FirstThreadAt(*arrival.site)));
  }
  Barrier& barrier = barriers_[arrival.barrier];
  if (!Contains(in_use_, arrival.barrier)) {
    barrier = {arrival, {warp.order.warp, FirstLane(lanes)}};
    in_use_ |= MaskOf(arrival.barrier);
  } else if (IsSyncthreads(arrival) && IsSyncthreads(barrier.first) &&
             arrival.statement != barrier.first.statement &&
             (barrier.arrived[warp.index()] != 0 || !MayMeetApart(warp.launch, arrival))) {
    throw Fault(findings::DifferentBarriers(
        {warp.launch.NameOf(barrier.first_thread), barrier.first.site->where},
        warp.FirstThreadAt(*arrival.site)));
  }
  barrier.arrived[warp.index()] |= lanes;
  barrier.all_wait &= arrival.waits;
  barrier.true_count += std::popcount(lanes & arrival.true_lanes);
  barrier.count += std::popcount(lanes);
  barrier.taint = std::max(barrier.taint, arrival.taint);
  if (arrival.threads) {
    ThreadOrder& order = warp.launch.order;
    barrier.released = order.Join(barrier.released, order.Arrive(warp.order, lanes));
    barrier.fenced = order.Join(barrier.fenced, warp.order.fenced);
  }
  warp.launch.machine.Spend(kArrivalWork);
  if (arrival.waits) {
    warp.Park({Wait::For::kBarrier, arrival.site, static_cast<int>(arrival.barrier)});
  }
  // The same warp may arrive again before its turn ends.
  if (arrival.threads) Release(warp.block);
}

void Barriers::Release(Block& block) {
  for (int number : EachLane(in_use_)) {
    if (!TryToPass(block, number)) continue;
    in_use_ &= ~MaskOf(number);
    ++passed_;
  }
}

bool Barriers::TryToPass(Block& block, int number) {
  const Barrier& barrier = barriers_[number];
  uint32_t here = 0;
  bool everyone = true;
  for (Warp& warp : block.warps()) {
    const LaneMask arrived = barrier.arrived[warp.index()];
    if (Includes(arrived, warp.live())) {
      here += arrived != 0 ? kWarpSize : 0;
    } else if (!barrier.first.threads) {
      return false;
    } else {
      everyone = false;
    }
  }
  if (!everyone && here < *barrier.first.threads) return false;

  const bool whole_block = everyone && barrier.all_wait;
  if (whole_block) block.PassBarrier();
  for (Warp& warp : block.warps()) {
    for (Group& group : warp.groups()) {
      if (group.wait.cause != Wait::For::kBarrier || group.wait.barrier != number) continue;
      group.wait = {};
      if (!whole_block) {
        warp.launch.order.Acquire(warp.order, group.lanes, barrier.released);
        warp.order.fenced = warp.launch.order.Join(warp.order.fenced, barrier.fenced);
      }
      warp.barrier_count = barrier.true_count;
      warp.barrier_threads = barrier.count;
      warp.barrier_taint = barrier.taint;
    }
  }
  return true;
}

}  // namespace kwitness::ptx
