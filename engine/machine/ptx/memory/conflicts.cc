#include "engine/machine/ptx/memory/conflicts.h"

#include "engine/machine/ptx/memory/triton_races.h"
#include "engine/machine/races/races.h"

namespace kwitness::ptx {
namespace {

// What a pair of strong accesses lacks if nothing orders them. Empty if they need no order.
std::optional<Gap> GapOfStrongPair(const ConflictCheck& check, AccessId id, AccessMode earlier,
                                   Touch then) {
  const Warp& warp = check.footprint.warp;
  const bool is_narrow =
      !earlier.reaches_other_blocks() || !check.footprint.transfer.mode.reaches_other_blocks();
  if (is_narrow && warp.launch.order.ThreadOf(id).block() != warp.block.number()) {
    return Gap::kNarrowScope;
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
  if (warp.launch.shape.from_triton && footprint.region.space != Space::kGlobal) return;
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
      id, then == Touch::kUpdate ? storage.base + (cell << shadow.shift) : nullptr, overwrites};
  const auto precedes = [&](Leeway leeway) {
    return order.Precedes(earlier, warp.order, lane, leeway);
  };
  // The guide also reads volatile data after a flag, with no fence on the reading side.
  const bool no_acquire = are_strong && !overwrites;
  if (precedes({.no_acquire = no_acquire})) return;

  if (precedes({.lockstep = true, .no_acquire = no_acquire})) {
    return Report(id, then, Gap::kLockstep);
  }
  if (IsPeekBefore(AccessRole::kExtreme, mode, other)) return Report(id, then, Gap::kPeek);
  if (precedes({.lockstep = true, .any_scope = true})) return Report(id, then, Gap::kNarrowScope);
  if (precedes({.lockstep = true, .no_acquire = true})) {
    return Report(id, then, mode.avoids_l1() && !overwrites ? Gap::kUncachedRead : Gap::kNoAcquire);
  }
  const bool is_narrow = precedes({.lockstep = true, .no_acquire = true, .any_scope = true});
  Report(id, then, is_narrow ? Gap::kNarrowScope : *gap);
}

void ConflictCheck::Report(AccessId id, Touch then, Gap gap) const {
  const Launch& launch = footprint.warp.launch;
  Machine& machine = launch.machine;
  if (machine.settings().ignore_races) return;
  const Thread other = launch.order.ThreadOf(id);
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
  if (launch.shape.from_triton) {
    // Lockstep is the compiler's to rely on, and the kernel's TTIR has shown the others.
    if (IsWarning(gap) || gap == Gap::kNoGridWait) return;
    return JudgeTritonConflict(footprint, {lane, now, id, then}, describe);
  }
  const findings::Distance distance = Between(other, {footprint.warp.order.warp, lane});
  if (!IsWarning(gap)) throw Fault(findings::RaceOfThreads(describe(), distance));
  // The toolkit may rely on what it does not promise to others.
  const bool is_library_code =
      footprint.transfer.mode.is_library_code && machine.memory().mode_of(id).is_library_code;
  if (!is_library_code && IsFirstWarning(machine, gap)) {
    machine.Warn(findings::RaceOfThreads(describe(), distance));
  }
}

}  // namespace kwitness::ptx
