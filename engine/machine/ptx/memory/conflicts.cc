#include "engine/machine/ptx/memory/conflicts.h"

#include <algorithm>
#include <bit>

#include "engine/machine/ptx/memory/triton_races.h"
#include "engine/machine/races/races.h"

namespace kwitness::ptx {
namespace {

// What a pair of strong accesses lacks if nothing orders them. Empty if they need no order.
std::optional<Gap> GapOfStrongPair(const ConflictCheck& check, AccessId id, AccessMode earlier,
                                   Touch then) {
  const Warp& warp = check.footprint.warp;
  const ThreadScope scope = std::min(earlier.scope, check.footprint.transfer.mode.scope);
  if (scope < ThreadScope::kGpu) {
    const int64_t other = warp.launch.order.ThreadOf(id).block();
    const bool reaches = scope == ThreadScope::kCluster
                             ? warp.launch.clusters.AreTogether(other, warp.block.number())
                             : other == warp.block.number();
    if (!reaches) return Gap::kNarrowScope;
  }
  if (check.strong_conflicts && (then != Touch::kRead || IsUsersVolatile(earlier))) {
    return Gap::kVolatile;
  }
  return std::nullopt;
}

bool IsPeekBefore(AccessRole atomic, AccessMode a, AccessMode b) {
  return (a.role == AccessRole::kPeek && b.role == atomic) ||
         (b.role == AccessRole::kPeek && a.role == atomic);
}

}  // namespace

bool InOnePartition(const LaunchShape& shape, Thread a, Thread b) {
  const auto partition = [&](Thread thread) {
    return std::popcount(shape.gluon_partitions << (kMaxWarps - 1 - thread.warp % kMaxWarps));
  };
  return a.block() == b.block() && partition(a) == partition(b);
}

findings::Agent AgentOf(const Launch& launch, AccessMode mode) {
  using enum findings::Agent;
  if (mode.role == AccessRole::kProduct)
    return launch.code.has_tensor_memory ? kTensorCore : kProduct;
  if (mode.is_asynchronous()) return mode.is_detached ? kBarrierCopy : kGroupCopy;
  return mode.role == AccessRole::kAsyncCopy ? kSmallCopy : kThread;
}

void ReportAsynchronous(Launch& launch, const findings::Race& race, AccessMode now,
                        AccessMode earlier, bool in_one_cluster) {
  Machine& machine = launch.machine;
  const bool is_gluon = launch.shape.from_triton;
  if (machine.settings().ignore_races || launch.compiler_owns_shared_memory()) return;
  if (IsWarning(race.gap) && (is_gluon || (now.is_library_code && earlier.is_library_code) ||
                              !IsFirstWarning(machine, race.gap))) {
    return;
  }
  Finding finding = findings::AsynchronousRace(race, AgentOf(launch, now), AgentOf(launch, earlier),
                                               in_one_cluster, is_gluon);
  if (!IsWarning(race.gap)) throw Fault(std::move(finding));
  machine.Warn(std::move(finding));
}

void ConflictCheck::AfterReads(int64_t cell) const {
  const Shadow& shadow = footprint.region.allocation->shadow;
  // If the first is older than the horizon, so are the others.
  if (shadow.reader.At(cell) < horizon) return;
  Judge(shadow.reader.At(cell), Touch::kRead, cell);
  After(shadow.second_reader.At(cell), Touch::kRead, cell);
  AfterEach(shadow.other_readers, Touch::kRead, cell);
}

void ConflictCheck::AfterUpdates(int64_t cell) const {
  const Shadow& shadow = footprint.region.allocation->shadow;
  const AccessMode mode = footprint.transfer.mode;
  if (shadow.updater.At(cell) < horizon) return;
  if (mode.is_strong() && footprint.region.space == Space::kShared) return;
  Judge(shadow.updater.At(cell), Touch::kUpdate, cell);
  After(shadow.second_updater.At(cell), Touch::kUpdate, cell);
  // A narrow atomic among the others meets this access in the schedules where it comes second.
  if (mode.is_strong() && mode.reaches_other_blocks()) return;
  AfterEach(shadow.other_updaters, Touch::kUpdate, cell);
}

void ConflictCheck::AfterEach(const AccessLists& lists, Touch then, int64_t cell) const {
  int64_t& visits = footprint.warp.launch.machine.race_budget().visits;
  lists.ForEach(cell, [&](AccessId id) {
    if (--visits < 0) return false;
    After(id, then, cell);
    return true;
  });
}

void ConflictCheck::Judge(AccessId id, Touch then, int64_t cell) const {
  Warp& warp = footprint.warp;
  ThreadOrder& order = warp.launch.order;
  Machine& machine = warp.launch.machine;
  if (warp.launch.compiler_owns_shared_memory() && footprint.region.space != Space::kGlobal) return;
  if (order.PlainlyPrecedes(id, warp.order, lane) || machine.settings().ignore_races) return;
  const AccessMode mode = footprint.transfer.mode;
  const AccessMode other = machine.memory().mode_of(id);
  // NVIDIA's guide starts its compare-and-swap loops with a plain load.
  if (IsPeekBefore(AccessRole::kSwap, mode, other)) return;

  const bool are_strong = mode.is_strong() && other.is_strong();
  const std::optional<Gap> gap =
      are_strong ? GapOfStrongPair(*this, id, other, then) : Gap::kNoOrder;
  if (!gap) return;

  const auto& [storage, shadow] = *footprint.region.allocation;
  const bool overwrites = strong_conflicts && now != Touch::kRead && then != Touch::kRead;
  const EarlierAccess earlier = {
      id, then == Touch::kUpdate ? storage.base + (cell << shadow.shift) : nullptr, overwrites,
      then == Touch::kWrite && !other.is_asynchronous() && other.role != AccessRole::kMbarrier};
  const auto precedes = [&](Leeway leeway) {
    return order.Precedes(earlier, warp.order, lane, leeway);
  };
  // The guide also reads volatile data after a flag, with no fence on the reading side.
  const bool no_acquire = are_strong && !overwrites;
  if (precedes({.no_acquire = no_acquire})) return;

  if (precedes({.lockstep = true, .no_acquire = no_acquire})) {
    // Only a wgmma takes a write to another warp with no barrier at all.
    const bool is_by_products = earlier.needs_release && order.Precedes({id}, warp.order, lane);
    return Report(id, then, is_by_products ? Gap::kWarpgroupInStep : Gap::kLockstep);
  }
  if (precedes({.lockstep = true, .relaxed = true})) return Report(id, then, Gap::kRelaxedBarrier);
  if (IsPeekBefore(AccessRole::kExtreme, mode, other)) return Report(id, then, Gap::kPeek);
  if (precedes({.lockstep = true, .any_scope = true})) return Report(id, then, Gap::kNarrowScope);
  if (precedes({.lockstep = true, .no_acquire = true})) {
    return Report(id, then, mode.avoids_l1() && !overwrites ? Gap::kUncachedRead : Gap::kNoAcquire);
  }
  const bool is_narrow = precedes({.lockstep = true, .no_acquire = true, .any_scope = true});
  Report(id, then, is_narrow ? Gap::kNarrowScope : *gap);
}

void ConflictCheck::Report(AccessId id, Touch then, Gap gap) const {
  Launch& launch = footprint.warp.launch;
  Machine& machine = launch.machine;
  if (machine.settings().ignore_races) return;
  const Thread other = launch.order.ThreadOf(id);
  const Thread self = {footprint.warp.order.warp, lane};
  const AccessMode mode = footprint.transfer.mode;
  const AccessMode earlier = machine.memory().mode_of(id);
  const auto describe = [&] {
    return findings::Race{
        .now = {{footprint.warp.NameOf(lane), footprint.transfer.site->where}, now},
        .earlier = {{gap == Gap::kNoGridWait ? "an earlier kernel" : launch.NameOf(other),
                     machine.memory().logged(id).site->where},
                    then},
        .position = footprint.ElementAt(footprint.offsets[lane]),
        .storage = footprint.region.allocation->name(),
        .tensor = footprint.TensorName(),
        .gap = gap};
  };
  const bool is_gluon = launch.shape.gluon_partitions != 0;
  if (mode.is_asynchronous() || earlier.is_asynchronous() ||
      (is_gluon && gap == Gap::kCopyInFlight)) {
    if (launch.compiler_owns_shared_memory() || (is_gluon && IsWarning(gap))) return;
    return ReportAsynchronous(launch, describe(), mode,
                              gap == Gap::kNoGridWait ? AccessMode{} : earlier,
                              launch.clusters.AreTogether(other.block(), self.block()));
  }
  if (launch.shape.from_triton) {
    // Lockstep is the compiler's to rely on, and the kernel's TTIR has shown the others.
    if (IsWarning(gap) || (gap == Gap::kNoGridWait && !is_gluon)) return;
    if (gap == Gap::kNoGridWait) throw Fault(findings::RaceOfPrograms(describe()));
    // Within a partition, the compiler puts in the barriers that shared memory needs.
    if (is_gluon && footprint.region.space == Space::kShared &&
        !InOnePartition(launch.shape, other, self)) {
      throw Fault(findings::RaceOfPartitions(describe()));
    }
    return JudgeTritonConflict(footprint, {lane, now, id, then}, describe);
  }
  const findings::Distance distance = Between(other, self);
  if (!IsWarning(gap)) throw Fault(findings::RaceOfThreads(describe(), distance));
  // The toolkit may rely on what it does not promise to others.
  const bool is_library_code = mode.is_library_code && earlier.is_library_code;
  if (!is_library_code && IsFirstWarning(machine, gap)) {
    machine.Warn(findings::RaceOfThreads(describe(), distance));
  }
}

}  // namespace kwitness::ptx
