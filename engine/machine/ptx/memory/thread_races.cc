#include "engine/machine/ptx/memory/thread_races.h"

#include <algorithm>

#include "engine/machine/ptx/memory/conflicts.h"
#include "engine/machine/ptx/memory/flights.h"
#include "engine/machine/ptx/ops/shared_load.h"

namespace kwitness::ptx {
namespace {

constexpr int kWorkPerCell = 3;
constexpr int kWorkPerStrongRead = 5;

using findings::Distance;
using enum Touch;

struct Cells {
  int64_t first;
  int64_t end;
};

Cells CellsOf(const Shadow& shadow, int64_t offset, int64_t size) {
  return {offset >> shadow.shift, (offset + size) >> shadow.shift};
}

Shadow& ShadowOf(const Footprint& footprint) { return footprint.region.allocation->shadow; }

Cells CellsOf(const Footprint& footprint, int lane) {
  return CellsOf(ShadowOf(footprint), footprint.offsets[lane], footprint.transfer.size());
}

void Fill(Plane<uint32_t>& plane, const Footprint& footprint, int lane, uint32_t value) {
  if (value == 0 && plane.cells() == nullptr) return;
  const auto [first, end] = CellsOf(footprint, lane);
  uint32_t* cells = plane.Allocate(ShadowOf(footprint).cell_count);
  std::fill(cells + first, cells + end, value);
}

AccessId Log(const Footprint& footprint) {
  return footprint.warp.launch.machine.memory().Log(
      *footprint.transfer.site, footprint.warp.order.warp, footprint.transfer.mode);
}

// A shadow's reads, or its strong writes.
struct History {
  Plane<AccessId>& firsts;
  Plane<AccessId>& seconds;
  AccessLists& others;
  size_t cell_count;
};

History ReadsOf(Shadow& shadow) {
  return {shadow.reader, shadow.second_reader, shadow.other_readers, shadow.cell_count};
}
History UpdatesOf(Shadow& shadow) {
  return {shadow.updater, shadow.second_updater, shadow.other_updaters, shadow.cell_count};
}

// Records `id`, keeping in the planes the two threads that are furthest apart.
void Remember(Warp& warp, const History& history, int64_t cell, AccessId id, AccessId horizon) {
  AccessId& first = history.firsts.Allocate(history.cell_count)[cell];
  if (first < horizon) {
    first = id;
    return history.others.Clear(cell);
  }
  const ThreadOrder& order = warp.launch.order;
  const Thread self = order.ThreadOf(id);
  const auto is_superseded = [&](AccessId old) {
    if (old < horizon) return true;
    const Distance distance = Between(order.ThreadOf(old), self);
    return distance == Distance::kThread ||
           (distance < Distance::kGrid && old < warp.block.order.barrier);
  };
  if (is_superseded(first)) {
    first = id;
    return;
  }
  AccessId& second = history.seconds.Allocate(history.cell_count)[cell];
  if (is_superseded(second)) {
    second = id;
    return;
  }
  const Thread kept = order.ThreadOf(first);
  if (Between(kept, self) >= Between(kept, order.ThreadOf(second))) std::swap(second, id);
  if (--warp.launch.machine.race_budget().pushes >= 0) {
    history.others.Push(cell, history.cell_count, id);
  }
}

// Remember, for adjacent cells. Those with the same history get the same outcome.
void RememberAll(Warp& warp, const History& history, const Place& place, int64_t size,
                 AccessId id) {
  const AccessId horizon = Horizon(warp, *place.allocation);
  const int64_t& pushes = warp.launch.machine.race_budget().pushes;
  AccessId* firsts = history.firsts.Allocate(history.cell_count);
  std::pair<AccessId, AccessId> repeated;  // Zeros if the last cell's outcome will not do.
  for (auto [cell, end] = CellsOf(place.allocation->shadow, place.offset, size); cell < end;
       ++cell) {
    const std::pair before(firsts[cell], history.seconds.At(cell));
    if (before.first < horizon || before != repeated) {
      const int64_t budget = pushes;
      Remember(warp, history, cell, id, horizon);
      repeated = pushes == budget || pushes < 0 ? before : decltype(repeated)();
      continue;
    }
    firsts[cell] = firsts[cell - 1];
    if (AccessId* seconds = history.seconds.cells()) seconds[cell] = seconds[cell - 1];
  }
}

void RecordReads(const Footprint& footprint, AccessId id, LaneMask lanes, const auto& offsets,
                 int size) {
  auto& [storage, shadow] = *footprint.region.allocation;
  shadow.Resolve(size, storage.size);
  const AccessId horizon = Horizon(footprint);
  const History reads = ReadsOf(shadow);
  for (int lane : EachLane(lanes)) {
    for (auto [cell, end] = CellsOf(shadow, offsets[lane], size); cell < end; ++cell) {
      Remember(footprint.warp, reads, cell, id + lane, horizon);
    }
  }
  footprint.warp.launch.machine.Spend(std::popcount(lanes) * (size >> shadow.shift) * kWorkPerCell);
}

void RecordOrDeferReads(const Footprint& footprint) {
  std::vector<DeferredRead>* deferred = footprint.region.deferred_reads;
  const AccessId id = Log(footprint);
  const int size = footprint.transfer.size();
  if (deferred == nullptr) {
    return RecordReads(footprint, id, footprint.lanes, footprint.offsets, size);
  }
  if (deferred->size() == kMostDeferredReads) RecordDeferredReads(footprint);
  DeferredRead& read = deferred->emplace_back(footprint.lanes, size, nullptr);
  read.id = id;
  for (int lane = 0; lane < kWarpSize; ++lane) read.offsets[lane] = footprint.offsets[lane];
}

// The last strong write that changed the cell, unless a plain one has come since.
AccessId LastChange(const Shadow& shadow, int64_t cell) {
  return shadow.changer.At(cell) > shadow.writer.At(cell) ? shadow.changer.At(cell) : 0;
}

void CheckReads(const Footprint& footprint) {
  auto& [storage, shadow] = *footprint.region.allocation;
  Machine& machine = footprint.warp.launch.machine;
  const AccessMode mode = footprint.transfer.mode;
  shadow.Resolve(footprint.transfer.size(), storage.size);
  const bool is_volatile_data = IsUsersVolatile(mode) && mode.role == AccessRole::kData;
  for (int lane : EachLane(footprint.lanes)) {
    const ConflictCheck read = {footprint, lane, kRead};
    for (auto [cell, end] = CellsOf(footprint, lane); cell < end; ++cell) {
      const AccessId write = shadow.writer.At(cell);
      // With more than one writer of the value, the reader may follow one that we did not keep.
      if (shadow.second_writer.At(cell) == 0) read.After(write, kWrite, cell);
      read.AfterUpdates(cell);
      if (mode.role == AccessRole::kNonCoherent) {
        const AccessId last = std::max(write, shadow.updater.At(cell));
        if (last >= read.horizon)
          read.Report(last, last == write ? kWrite : kUpdate, Gap::kNonCoherent);
      }
      const AccessId change = is_volatile_data ? LastChange(shadow, cell) : 0;
      if (change != 0 && IsUsersVolatile(machine.memory().mode_of(change))) {
        ConflictCheck{footprint, lane, kRead, read.horizon, true}.After(change, kUpdate, cell);
      }
    }
  }
  machine.Spend(std::popcount(footprint.lanes) * kWorkPerCell);
}

// What a strong read of the cell may acquire. Each launch numbers its points afresh.
SyncPoint ReleasedAt(const Footprint& footprint, int64_t cell) {
  const Shadow& shadow = ShadowOf(footprint);
  const SyncPoint point = shadow.released.At(cell);
  if (point == 0) return 0;
  const AccessId update = std::max(shadow.updater.At(cell), shadow.second_updater.At(cell));
  const bool is_current = update >= footprint.warp.launch.order.first_access();
  return is_current ? point : 0;
}

// Orders the lane after the strong writes before `end` whose outcome it reads. So the last block
// to increment a counter may reset it with a plain write.
void Observe(const Footprint& footprint, int lane, AccessId end) {
  Warp& warp = footprint.warp;
  ThreadOrder& order = warp.launch.order;
  const auto& [storage, shadow] = *footprint.region.allocation;
  const AccessMode mode = footprint.transfer.mode;
  const int64_t cell = footprint.offsets[lane] >> shadow.shift;
  const std::byte* place = storage.base + footprint.offsets[lane];
  // A flag that the kernel before has set stands for waiting for that kernel.
  if (warp.launch.machine.overlap().IsRival(shadow.updater.At(cell)) &&
      !Contains(warp.order.have_waited, lane)) {
    warp.order.have_waited |= MaskOf(lane);
    warp.launch.machine.overlap().NoteWait(Log(footprint) + lane);
  }

  const SyncPoint released = ReleasedAt(footprint, cell);
  const bool is_volatile = IsUsersVolatile(mode);
  const auto is_known = [&](AccessId id) {
    return order.PlainlyPrecedes(id, warp.order, lane,
                                 {.lockstep = is_volatile && mode.role == AccessRole::kData});
  };
  if (released == 0 && is_known(shadow.updater.At(cell)) &&
      is_known(shadow.second_updater.At(cell)) && shadow.other_updaters.heads.At(cell) == 0) {
    return;
  }
  const bool is_glance = is_volatile && mode.role != AccessRole::kWait && released == 0 &&
                         !order.Precedes({LastChange(shadow, cell), place, true}, warp.order, lane,
                                         {.lockstep = true, .no_acquire = true});
  order.Observe(warp.order, lane, mode,
                {place, footprint.transfer.size(), end, released, is_glance});
}

void TrackWrite(const Footprint& footprint, int lane, AccessId id, const std::byte* value) {
  auto& [storage, shadow] = *footprint.region.allocation;
  const auto [first, end] = CellsOf(footprint, lane);
  AccessId* writers = shadow.writer.Allocate(shadow.cell_count);
  if (footprint.region.space == Space::kLocal) return std::fill(writers + first, writers + end, id);

  const ConflictCheck write = {footprint, lane, kWrite};
  const ThreadOrder& order = footprint.warp.launch.order;
  const bool is_same =
      writers[first] >= order.first_access() &&
      std::equal(value, value + footprint.transfer.size(), storage.base + footprint.offsets[lane]);
  for (int64_t cell = first; cell < end; ++cell) {
    write.AfterUpdates(cell);
    shadow.other_updaters.Clear(cell);
    if (is_same && writers[cell] >= order.first_access()) {
      if (Between(order.ThreadOf(writers[cell]), order.ThreadOf(id + lane)) == Distance::kThread)
        continue;
      shadow.second_writer.Allocate(shadow.cell_count)[cell] = id + lane;
      continue;
    }
    write.After(writers[cell], kWrite, cell);
    write.AfterReads(cell);
    // They are ordered before this write, which will stand for them.
    shadow.other_readers.Clear(cell);
    if (shadow.second_writer.At(cell) != 0) {
      write.After(std::exchange(shadow.second_writer.cells()[cell], 0), kWrite, cell);
    }
    writers[cell] = id + lane;
  }
}

// TrackWrite for each lane, with a fast path for a single cell that has no recent access.
template <int kSize>
void WriteLanes(const Footprint& footprint, AccessId id, const std::byte* values, int stride) {
  auto& [storage, shadow] = *footprint.region.allocation;
  AccessId* const writers = shadow.writer.Allocate(shadow.cell_count);
  const AccessId* const readers =
      shadow.reader.cells() != nullptr ? shadow.reader.cells() : writers;
  const bool is_simple = 1 << shadow.shift == kSize && shadow.updater.cells() == nullptr;
  const AccessId horizon = is_simple ? Horizon(footprint) : 0;
  const AccessId first_access = footprint.warp.launch.order.first_access();
  std::byte* const base = storage.base;
  for (int lane : EachLane(footprint.lanes)) {
    const std::byte* value = values + lane * stride;
    const uint64_t offset = footprint.offsets[lane];
    const uint64_t cell = offset / kSize;
    if (!is_simple ||
        std::max({writers[cell], readers[cell], shadow.second_writer.At(cell)}) >= horizon) {
      TrackWrite(footprint, lane, id, value);
    } else if (writers[cell] >= first_access && std::memcmp(base + offset, value, kSize) == 0) {
      shadow.second_writer.Allocate(shadow.cell_count)[cell] = id + lane;
    } else {
      writers[cell] = id + lane;
      if (shadow.second_writer.cells() != nullptr) shadow.second_writer.cells()[cell] = 0;
    }
    std::memcpy(base + offset, value, kSize);
  }
}

void CheckUpdate(const Footprint& footprint, int lane) {
  if (footprint.region.space == Space::kLocal) return;
  const Shadow& shadow = ShadowOf(footprint);
  const ConflictCheck update = {footprint, lane, kUpdate};
  for (auto [cell, end] = CellsOf(footprint, lane); cell < end; ++cell) {
    if (shadow.second_writer.At(cell) == 0) update.After(shadow.writer.At(cell), kWrite, cell);
    update.AfterReads(cell);
    update.AfterUpdates(cell);
  }
}

void RecordLaneUpdate(const Footprint& footprint, int lane, AccessId id, SyncPoint released) {
  Shadow& shadow = ShadowOf(footprint);
  const AccessId horizon = Horizon(footprint);
  for (auto [cell, end] = CellsOf(footprint, lane); cell < end; ++cell) {
    Remember(footprint.warp, UpdatesOf(shadow), cell, id + lane, horizon);
  }
  Fill(shadow.released, footprint, lane, released);
}

// The memory model lets volatile stores meet, but one that overwrites a value which its thread
// has not waited for, or which another thread still reads as data, loses an update.
void CheckLostUpdate(const Footprint& footprint, int lane) {
  Shadow& shadow = ShadowOf(footprint);
  const ConflictCheck store = {footprint, lane, kUpdate, Horizon(footprint), true};
  for (auto [cell, end] = CellsOf(footprint, lane); cell < end; ++cell) {
    store.After(LastChange(shadow, cell), kUpdate, cell);
    store.AfterReads(cell);
  }
  Fill(shadow.reader, footprint, lane, 0);
  Fill(shadow.second_reader, footprint, lane, 0);
}

}  // namespace

void RecordDeferredReads(const Footprint& footprint) {
  std::vector<DeferredRead>* reads = footprint.region.deferred_reads;
  if (reads == nullptr) return;
  for (const DeferredRead& read : *reads) {
    if (read.repeats == nullptr) {
      RecordReads(footprint, read.id, read.lanes, read.offsets, read.size);
      continue;
    }
    for (const int32_t shift : read.repeats->shifts) {
      PerLane<uint32_t> offsets = read.offsets;
      for (uint32_t& offset : offsets) offset += shift - read.repeats->least_shift;
      RecordReads(footprint, read.id, read.lanes, offsets, read.size);
    }
  }
  reads->clear();
}

void CheckOverlap(const Footprint& footprint, Touch touch) {
  Warp& warp = footprint.warp;
  Machine& machine = warp.launch.machine;
  const LaunchOverlap& overlap = machine.overlap();
  if (!overlap.is_open() || footprint.region.space != Space::kGlobal) return;
  for (int lane : EachLane(footprint.lanes & ~warp.order.have_waited)) {
    const auto rival = overlap.FindRival(machine.memory(), footprint.PlaceOf(lane),
                                         footprint.transfer.size(), touch, footprint.transfer.mode);
    if (!rival) continue;
    const auto precedes = [&](AccessId wait) {
      return warp.launch.order.Precedes({wait}, warp.order, lane, {.lockstep = true});
    };
    if (std::any_of(overlap.waits().rbegin(), overlap.waits().rend(), precedes)) {
      warp.order.have_waited |= MaskOf(lane);
    } else {
      ConflictCheck{footprint, lane, touch}.Report(rival->id, rival->touch, Gap::kNoGridWait);
    }
  }
}

void TrackReads(const Footprint& footprint) {
  const Region& region = footprint.region;
  auto& [storage, shadow] = *region.allocation;
  if (region.space == Space::kLocal || storage.read_only) return;
  const AccessMode mode = footprint.transfer.mode;
  // Libraries read volatile data early on purpose, and drop it if its flag was not yet set.
  if (mode.ordering != Ordering::kVolatile || !mode.is_library_code) {
    CheckOverlap(footprint, kRead);
    if (footprint.warp.launch.has_flights && shadow.copier.cells() != nullptr)
      RequireNoFlight(footprint);
    if (shadow.last_write >= Horizon(footprint)) CheckReads(footprint);
    // A poll is not kept. If it races with a write, some schedule runs it after that write.
    const bool polls = mode.role == AccessRole::kWait || mode.role == AccessRole::kTest;
    if (!polls) RecordOrDeferReads(footprint);
  }
  if (!mode.is_strong()) return;
  for (int lane : EachLane(footprint.lanes)) {
    Observe(footprint, lane, shadow.last_write + kIdsPerAccess);
  }
  footprint.warp.launch.machine.Spend(std::popcount(footprint.lanes) * kWorkPerStrongRead);
}

AccessId BeginWrites(const Footprint& footprint) {
  RecordDeferredReads(footprint);
  auto& [storage, shadow] = *footprint.region.allocation;
  shadow.Resolve(footprint.transfer.size(), storage.size);
  CheckOverlap(footprint, footprint.transfer.mode.is_strong() ? kUpdate : kWrite);
  footprint.warp.launch.machine.Spend(std::popcount(footprint.lanes) * kWorkPerCell *
                                      (footprint.transfer.size() >> shadow.shift));
  return shadow.last_write = Log(footprint);
}

void TrackAndWrite(const Footprint& footprint, AccessId id, const std::byte* values, int stride) {
  constexpr std::array kBySize = {WriteLanes<1>, WriteLanes<2>,  WriteLanes<4>,
                                  WriteLanes<8>, WriteLanes<16>, WriteLanes<32>};
  kBySize[std::countr_zero<unsigned>(footprint.transfer.size())](footprint, id, values, stride);
  Plane<SyncPoint>& released = ShadowOf(footprint).released;
  if (released.cells() == nullptr) return;
  for (int lane : EachLane(footprint.lanes)) Fill(released, footprint, lane, 0);
}

void TrackStrongStore(const Footprint& footprint, int lane, AccessId id, const std::byte* value,
                      SyncPoint released) {
  auto& [storage, shadow] = *footprint.region.allocation;
  CheckUpdate(footprint, lane);
  const bool changes =
      !std::equal(value, value + footprint.transfer.size(), storage.base + footprint.offsets[lane]);
  const int64_t cell = footprint.offsets[lane] >> shadow.shift;
  if (changes) {
    if (IsUsersVolatile(footprint.transfer.mode) && footprint.region.space != Space::kLocal) {
      CheckLostUpdate(footprint, lane);
    }
    NoteChange(footprint, lane, id);
  } else if (!footprint.warp.launch.order.PlainlyPrecedes(LastChange(shadow, cell),
                                                          footprint.warp.order, lane)) {
    // Two threads have written the value, and a later access may follow either.
    Fill(shadow.changer, footprint, lane, 0);
  }
  RecordLaneUpdate(footprint, lane, id, released);
}

void TrackAtomic(const Footprint& footprint, int lane, AccessId id, bool is_read,
                 SyncPoint released) {
  CheckUpdate(footprint, lane);
  if (is_read || Acquires(footprint.transfer.mode.ordering)) Observe(footprint, lane, id + lane);
  // Whoever acquires this value also acquires the releases that it was built on.
  const SyncPoint previous =
      ReleasedAt(footprint, footprint.offsets[lane] >> ShadowOf(footprint).shift);
  RecordLaneUpdate(footprint, lane, id, footprint.warp.launch.order.Join(previous, released));
}

void NoteChange(const Footprint& footprint, int lane, AccessId id) {
  Fill(ShadowOf(footprint).changer, footprint, lane, id + lane);
}

void RecordRead(Warp& warp, const Place& place, int64_t size, AccessId id) {
  RememberAll(warp, ReadsOf(place.allocation->shadow), place, size, id);
}

void RecordUpdate(Warp& warp, const Place& place, int64_t size, AccessId id) {
  RememberAll(warp, UpdatesOf(place.allocation->shadow), place, size, id);
}

}  // namespace kwitness::ptx
