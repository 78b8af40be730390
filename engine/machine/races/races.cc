#include "engine/machine/races/races.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/core/vectorize.h"
#include "engine/machine/memory/access_faults.h"

namespace kwitness::inline machine {
namespace {

struct Cells {
  int64_t first;
  int64_t count;
  int64_t stride;
};

// Calls visit(Cells) until the run is covered: once, unless its elements are both spread out and
// larger than a cell.
void ForCellsOf(const LaneRun& run, int size, auto visit) {
  const int shift = run.allocation->shadow.shift;
  const int per_lane = size >> shift;
  if (run.stride == size) return visit(Cells{run.offset >> shift, run.count * per_lane, 1});
  for (int part = 0; part < per_lane; ++part) {
    visit(Cells{(run.offset >> shift) + part, run.count, run.stride >> shift});
  }
}

[[gnu::flatten]] KWITNESS_VECTORIZED bool AnyIn(EarlierTurns earlier, const AccessId* plane,
                                                Cells cells) {
  const AccessId* ids = plane + cells.first;
  uint32_t any = 0;
  if (cells.stride == 1) {
    for (int64_t i = 0; i < cells.count; ++i) any |= earlier.Contains(ids[i]);
  } else {
    for (int64_t i = 0; i < cells.count; ++i) any |= earlier.Contains(ids[i * cells.stride]);
  }
  return any != 0;
}

// Sets the cells to `id`, but for those that hold an access in `kept`.
[[gnu::flatten]] KWITNESS_VECTORIZED void Record(AccessId id, EarlierTurns kept, AccessId* plane,
                                                 Cells cells) {
  AccessId* ids = plane + cells.first;
  if (cells.stride == 1) {
    for (int64_t i = 0; i < cells.count; ++i) ids[i] = kept.Contains(ids[i]) ? ids[i] : id;
  } else {
    for (int64_t i = 0; i < cells.count; ++i, ids += cells.stride) {
      *ids = kept.Contains(*ids) ? *ids : id;
    }
  }
}

bool MayConflict(Machine& machine, const Plane<AccessId>& plane, const LaneRun& run, int size) {
  const EarlierTurns earlier = machine.order().earlier_turns();
  if (plane.cells() == nullptr || earlier.count == 0) return false;
  bool any = false;
  ForCellsOf(run, size, [&](Cells cells) { any = any || AnyIn(earlier, plane.cells(), cells); });
  return any;
}

void Report(Machine& machine, const Access& access, const Place& place, Touch now, AccessId id,
            Touch then, Gap gap) {
  if (machine.settings().ignore_races) return;
  if (!IsWarning(gap)) throw Fault(Race(machine, access, place, now, id, then, gap));
  if (IsFirstWarning(machine, gap)) machine.Warn(Race(machine, access, place, now, id, then, gap));
}

bool IsUnordered(Machine& machine, AccessId id) {
  return machine.order().earlier_turns().Contains(id) &&
         !machine.order().Precedes(machine.memory().logged(id).program, id);
}

// Holds the running program's access to one element against those of other programs.
struct ElementCheck {
  Machine& machine;
  const Access& access;
  Place place;
  Touch now;
  AccessMode mode;

  void AfterWrite() const {
    ForEachCell(
        [&](const Shadow& shadow, int64_t cell) { After(shadow.writer.At(cell), Touch::kWrite); });
  }

  void AfterUpdates() const {
    ForEachCell([&](const Shadow& shadow, int64_t cell) {
      const AccessId last = shadow.updater.At(cell);
      // Whoever has read an atomic's outcome follows all those before it too.
      if (last == 0 || (!mode.is_strong() && machine.order().HasObserved(last))) return;
      After(last, Touch::kUpdate);
      After(shadow.second_updater.At(cell), Touch::kUpdate);
      if (!mode.is_strong()) AfterEach(shadow.other_updaters, cell, Touch::kUpdate);
    });
  }

  void AfterReads() const {
    ForEachCell([&](const Shadow& shadow, int64_t cell) {
      After(shadow.reader.At(cell), Touch::kRead);
      AfterEach(shadow.other_readers, cell, Touch::kRead);
    });
  }

  void AfterEach(const AccessLists& lists, int64_t cell, Touch then) const {
    lists.ForEach(cell, [&](AccessId id) {
      if (id < machine.order().earlier_turns().first || --machine.race_budget().visits < 0)
        return false;
      After(id, then);
      return true;
    });
  }

  void ForEachCell(auto visit) const {
    const Shadow& shadow = place.allocation->shadow;
    const int64_t first = place.offset >> shadow.shift;
    for (int cell = 0; cell < access.size >> shadow.shift; ++cell) visit(shadow, first + cell);
  }

  void After(AccessId id, Touch then) const {
    HappensBefore& order = machine.order();
    if (!order.earlier_turns().Contains(id)) return;
    const AccessMode other = machine.memory().mode_of(id);
    const bool are_strong = mode.is_strong() && other.is_strong();
    if (are_strong && mode.reaches_other_blocks() && other.reaches_other_blocks()) return;
    if (!IsUnordered(machine, id)) return;
    Gap gap = are_strong ? Gap::kNarrowScope : Gap::kNoOrder;
    if (order.WouldPrecede(machine.memory().logged(id).program, id)) {
      if (are_strong) return;
      gap = mode.avoids_l1() ? Gap::kUncachedRead : Gap::kNoAcquire;
    }
    Report(machine, access, place, now, id, then, gap);
  }
};

bool MayOverlap(Machine& machine) {
  return machine.overlap().is_open() && !machine.order().has_waited();
}

// Holds a program that has not waited for it against the kernel before.
void CheckOverlap(Machine& machine, const Access& access, const LaneRun& run, Touch now,
                  AccessMode mode) {
  const LaunchOverlap& overlap = machine.overlap();
  for (int64_t i = 0; i < run.count && MayOverlap(machine); ++i) {
    const auto rival = overlap.FindRival(machine.memory(), run.PlaceOf(i), access.size, now, mode);
    if (!rival) continue;
    if (std::ranges::all_of(overlap.waits(),
                            [&](AccessId id) { return IsUnordered(machine, id); })) {
      return Report(machine, access, run.PlaceOf(i), now, rival->id, rival->touch,
                    Gap::kNoGridWait);
    }
    machine.order().NoteWait();
  }
}

// The reading half of a strong access. Gives what the element's writes have released.
SyncPoint Synchronize(Machine& machine, const Access& access, const Place& place, AccessMode mode) {
  HappensBefore& order = machine.order();
  const Shadow& shadow = place.allocation->shadow;
  const int64_t cell = place.offset >> shadow.shift;
  const AccessId update = shadow.updater.At(cell);
  order.may_synchronize = true;
  // A flag that the kernel before has set stands for waiting for that kernel.
  if (machine.overlap().IsRival(update) && MayOverlap(machine))
    WaitForKernelBefore(machine, *access.site);
  const SyncPoint released = update >= order.earlier_turns().first ? shadow.released.At(cell) : 0;
  if (released == 0 || !mode.reaches_other_blocks()) return released;
  if (Acquires(mode.ordering)) {
    order.Acquire(released);
  } else {
    order.ReadRelaxed(released);
  }
  return released;
}

void ListLaterReads(Machine& machine, const LaneRun& run, int size, AccessId id) {
  Shadow& shadow = run.allocation->shadow;
  int64_t& pushes = machine.race_budget().pushes;
  ForCellsOf(run, size, [&](Cells cells) {
    for (int64_t i = 0, cell = cells.first; i < cells.count && pushes > 0;
         ++i, cell += cells.stride) {
      if (!machine.order().earlier_turns().Contains(shadow.reader.At(cell))) continue;
      shadow.other_readers.Push(cell, shadow.cell_count, id);
      --pushes;
    }
  });
}

// An atomic stands for the one that it follows, and for all of them if the kernel uses its result.
void RecordAtomic(Machine& machine, Shadow& shadow, int64_t cell, AccessId id, bool is_read) {
  const AccessId last = std::exchange(shadow.updater.Allocate(shadow.cell_count)[cell], id);
  if (is_read) {
    if (shadow.second_updater.cells() != nullptr) shadow.second_updater.cells()[cell] = 0;
    return shadow.other_updaters.Clear(cell);
  }
  if (!IsUnordered(machine, last)) return;
  const AccessId second =
      std::exchange(shadow.second_updater.Allocate(shadow.cell_count)[cell], last);
  if (second >= machine.order().earlier_turns().first && --machine.race_budget().pushes >= 0) {
    shadow.other_updaters.Push(cell, shadow.cell_count, second);
  }
}

constexpr int kWorkPerSuspectLane = 8;

void CheckRead(Machine& machine, const Access& access, const LaneRun& run, AccessMode mode) {
  const Shadow& shadow = run.allocation->shadow;
  CheckOverlap(machine, access, run, Touch::kRead, mode);
  if (!MayConflict(machine, shadow.writer, run, access.size) &&
      !MayConflict(machine, shadow.updater, run, access.size) &&
      !MayConflict(machine, shadow.second_updater, run, access.size)) {
    return;
  }
  machine.Spend(run.count * kWorkPerSuspectLane);
  for (int64_t i = 0; i < run.count; ++i) {
    const ElementCheck read = {machine, access, run.PlaceOf(i), Touch::kRead, mode};
    read.AfterWrite();
    read.AfterUpdates();
  }
}

}  // namespace

void TrackRead(Machine& machine, const Access& access, const LaneRun& run, AccessId id) {
  Shadow& shadow = run.allocation->shadow;
  CheckRead(machine, access, run, machine.memory().mode_of(id));
  if (machine.order().may_synchronize && MayConflict(machine, shadow.reader, run, access.size)) {
    ListLaterReads(machine, run, access.size, id);
  }
  // Another program's read is kept: this program's own could never race with its next write.
  AccessId* readers = shadow.reader.Allocate(shadow.cell_count);
  ForCellsOf(run, access.size,
             [&](Cells cells) { Record(id, machine.order().earlier_turns(), readers, cells); });
}

void TrackWrite(Machine& machine, const Access& access, const LaneRun& run, AccessId id,
                const std::byte* values) {
  auto& [storage, shadow] = *run.allocation;
  CheckOverlap(machine, access, run, Touch::kWrite, {});
  if (MayConflict(machine, shadow.writer, run, access.size) ||
      MayConflict(machine, shadow.reader, run, access.size) ||
      MayConflict(machine, shadow.updater, run, access.size) ||
      MayConflict(machine, shadow.second_updater, run, access.size)) {
    machine.Spend(run.count * kWorkPerSuspectLane);
    const AccessId launch_start = machine.order().earlier_turns().first;
    for (int64_t i = 0; i < run.count; ++i) {
      const Place place = run.PlaceOf(i);
      const int64_t cell = place.offset >> shadow.shift;
      const ElementCheck write = {machine, access, place, Touch::kWrite};
      write.AfterUpdates();
      const AccessId earlier = shadow.writer.At(cell);
      // Repeating what this launch has already written changes nothing that anyone can see.
      if (earlier >= launch_start &&
          std::memcmp(storage.base + place.offset, values + i * access.size, access.size) == 0) {
        // Programs share a scalar, such as a flag, on purpose. Blocks that overlap seldom do.
        if (access.lanes > 1 && IsUnordered(machine, earlier)) {
          Report(machine, access, place, Touch::kWrite, earlier, Touch::kWrite, Gap::kSameValue);
        }
        continue;
      }
      write.AfterWrite();
      write.AfterReads();
      // The reads are ordered before this write, which will stand for them.
      if (shadow.reader.cells() != nullptr) shadow.reader.cells()[cell] = 0;
      shadow.other_readers.Clear(cell);
      if (shadow.released.cells() != nullptr) shadow.released.cells()[cell] = 0;
    }
  }
  AccessId* writers = shadow.writer.Allocate(shadow.cell_count);
  ForCellsOf(run, access.size, [&](Cells cells) { Record(id, {}, writers, cells); });
}

void TrackStrongRead(Machine& machine, const Access& access, const LaneRun& run, AccessMode mode) {
  CheckRead(machine, access, run, mode);
  const Shadow& shadow = run.allocation->shadow;
  for (int64_t i = 0; i < run.count; ++i) {
    Synchronize(machine, access, run.PlaceOf(i), mode);
    const AccessId update = shadow.updater.At(run.PlaceOf(i).offset >> shadow.shift);
    if (machine.order().earlier_turns().Contains(update)) machine.order().Observe(update);
  }
}

void TrackUpdate(Machine& machine, const Access& access, const Place& place, AccessId id,
                 bool is_read, SyncPoint release) {
  Shadow& shadow = place.allocation->shadow;
  const AccessMode mode = machine.memory().mode_of(id);
  CheckOverlap(machine, access, {place.allocation, place.offset, 0, 0, 1}, Touch::kUpdate, mode);
  const ElementCheck update = {machine, access, place, Touch::kUpdate, mode};
  update.AfterWrite();
  update.AfterReads();
  update.AfterUpdates();
  // Whoever acquires this value also acquires the releases that it was built on.
  const SyncPoint released =
      machine.order().Join(Synchronize(machine, access, place, mode), release);
  const int64_t cell = place.offset >> shadow.shift;
  for (int part = 0; part < access.size >> shadow.shift; ++part) {
    RecordAtomic(machine, shadow, cell + part, id, is_read);
  }
  if (released != 0 || shadow.released.cells() != nullptr) {
    shadow.released.Allocate(shadow.cell_count)[cell] = released;
  }
}

void WaitForKernelBefore(Machine& machine, const Site& site) {
  machine.order().NoteWait();
  machine.overlap().NoteWait(machine.memory().Log(site, machine.program()));
}

void LaunchDependents(Machine& machine) {
  machine.overlap().LaunchDependents(machine.program(), machine.memory().next_access(),
                                     machine.order().has_waited());
}

bool IsFirstWarning(Machine& machine, Gap gap) {
  uint32_t& warned_of = machine.race_budget().warned_of;
  const uint32_t bit = 1U << static_cast<int>(gap);
  const bool is_first = (warned_of & bit) == 0;
  warned_of |= bit;
  return is_first;
}

}  // namespace kwitness::inline machine
