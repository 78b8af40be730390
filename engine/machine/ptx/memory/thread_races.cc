#include "engine/machine/ptx/memory/thread_races.h"

#include <algorithm>

#include "engine/core/findings/races.h"
#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/memory/triton_races.h"
#include "engine/machine/ptx/ops/shared_load.h"

namespace kwitness::ptx {
namespace {

constexpr int kWorkPerCell = 3;

using findings::Distance;
using findings::Touch;
using enum Touch;

struct Cells {
  int64_t first;
  int64_t end;
};

Cells CellsOf(const Shadow& shadow, int64_t offset, int size) {
  return {offset >> shadow.shift, (offset + size) >> shadow.shift};
}

Shadow& ShadowOf(const Footprint& footprint) { return footprint.region.allocation->shadow; }

// Accesses before this precede every thread that can reach the region.
AccessId Horizon(const Footprint& footprint) {
  return footprint.region.space == Space::kShared ? footprint.warp.block.order.barrier
                                                  : footprint.warp.launch.order.first_access();
}

Distance Between(Thread a, Thread b) {
  if (a.warp == b.warp) return a.lane == b.lane ? Distance::kThread : Distance::kWarp;
  return a.block() == b.block() ? Distance::kBlock : Distance::kGrid;
}

findings::Race Race(const Footprint& footprint, int lane, Touch now, AccessId earlier, Touch then) {
  const Launch& launch = footprint.warp.launch;
  const Thread other = launch.order.ThreadOf(earlier);
  return {.now = {{footprint.warp.NameOf(lane), footprint.transfer.site->where}, now},
          .earlier = {{launch.NameOf(other), launch.machine.memory().logged(earlier).site->where},
                      then},
          .position = footprint.ElementAt(footprint.offsets[lane]),
          .storage = footprint.region.allocation->name(),
          .tensor = footprint.TensorName()};
}

bool IsCorrectedPeek(const Code& code, const Site* load, const Site* atomic) {
  return code.peeks.contains(load) && code.corrections.contains(atomic);
}

// Checks one lane's access against the earlier ones in shadow memory.
struct AccessCheck {
  const Footprint& footprint;
  int lane;
  Touch now;
  AccessId horizon = Horizon(footprint);

  void After(AccessId id, Touch then) const {
    Warp& warp = footprint.warp;
    if (id < horizon || warp.launch.order.Precedes(id, warp.order, lane)) return;
    if (warp.launch.machine.settings().ignore_races) return;
    const Site* earlier = warp.launch.machine.memory().logged(id).site;
    if (IsCorrectedPeek(warp.launch.code, earlier, footprint.transfer.site) ||
        IsCorrectedPeek(warp.launch.code, footprint.transfer.site, earlier)) {
      return;
    }
    const auto describe = [&] { return Race(footprint, lane, now, id, then); };
    if (warp.launch.shape.from_triton)
      return JudgeTritonConflict(footprint, {lane, now, id, then}, describe);
    throw Fault(findings::RaceOfThreads(
        describe(), Between(warp.launch.order.ThreadOf(id), {warp.order.warp, lane})));
  }

  // Checks both of a cell's planes. If the first is older than the horizon, so is the second.
  void AfterBoth(const Plane<AccessId>& first, const Plane<AccessId>& second, int64_t cell,
                 Touch then) const {
    if (first.At(cell) < horizon) return;
    After(first.At(cell), then);
    After(second.At(cell), then);
  }
};

// Records `id` in whichever plane keeps the two threads further apart.
void Remember(const Footprint& footprint, Plane<AccessId>& firsts, Plane<AccessId>& seconds,
              int64_t cell, AccessId id, AccessId horizon) {
  const size_t count = ShadowOf(footprint).cell_count;
  AccessId& first = firsts.Allocate(count)[cell];
  if (first < horizon) {
    first = id;
    return;
  }
  const ThreadOrder& order = footprint.warp.launch.order;
  const Thread self = order.ThreadOf(id);
  const auto is_superseded = [&](AccessId old) {
    if (old < horizon) return true;
    const Distance distance = Between(order.ThreadOf(old), self);
    return distance == Distance::kThread ||
           (distance < Distance::kGrid && old < footprint.warp.block.order.barrier);
  };
  if (is_superseded(first)) {
    first = id;
    return;
  }
  AccessId& second = seconds.Allocate(count)[cell];
  const Thread kept = order.ThreadOf(first);
  if (is_superseded(second) || Between(kept, self) >= Between(kept, order.ThreadOf(second))) {
    second = id;
  }
}

void RecordReads(const Footprint& footprint, AccessId id, LaneMask lanes, const auto& offsets,
                 int size) {
  auto& [storage, shadow] = *footprint.region.allocation;
  shadow.Resolve(size, storage.size);
  const AccessId horizon = Horizon(footprint);
  for (int lane : EachLane(lanes)) {
    for (auto [cell, end] = CellsOf(shadow, offsets[lane], size); cell < end; ++cell) {
      Remember(footprint, shadow.reader, shadow.second_reader, cell, id + lane, horizon);
    }
  }
  footprint.warp.launch.machine.Spend(std::popcount(lanes) * (size >> shadow.shift) * kWorkPerCell);
}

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

void CheckReads(const Footprint& footprint) {
  auto& [storage, shadow] = *footprint.region.allocation;
  const int size = footprint.transfer.size();
  shadow.Resolve(size, storage.size);
  for (int lane : EachLane(footprint.lanes)) {
    const AccessCheck read = {footprint, lane, kRead};
    for (auto [cell, end] = CellsOf(shadow, footprint.offsets[lane], size); cell < end; ++cell) {
      // With more than one writer of the value, the reader may follow one that we did not keep.
      if (shadow.second_writer.At(cell) == 0) read.After(shadow.writer.At(cell), kWrite);
      read.AfterBoth(shadow.updater, shadow.second_updater, cell, kUpdate);
    }
  }
  footprint.warp.launch.machine.Spend(std::popcount(footprint.lanes) * kWorkPerCell);
}

void TrackWrite(const Footprint& footprint, int lane, AccessId id, const std::byte* value) {
  auto& [storage, shadow] = *footprint.region.allocation;
  const int size = footprint.transfer.size();
  const int64_t offset = footprint.offsets[lane];
  const auto [first, end] = CellsOf(shadow, offset, size);
  AccessId* writers = shadow.writer.Allocate(shadow.cell_count);
  if (footprint.region.space == Space::kLocal) return std::fill(writers + first, writers + end, id);

  const AccessCheck write = {footprint, lane, kWrite};
  const ThreadOrder& order = footprint.warp.launch.order;
  const bool is_same = writers[first] >= order.first_access() &&
                       std::equal(value, value + size, storage.base + offset);
  for (int64_t cell = first; cell < end; ++cell) {
    write.AfterBoth(shadow.updater, shadow.second_updater, cell, kUpdate);
    if (is_same && writers[cell] >= order.first_access()) {
      if (Between(order.ThreadOf(writers[cell]), order.ThreadOf(id + lane)) == Distance::kThread)
        continue;
      shadow.second_writer.Allocate(shadow.cell_count)[cell] = id + lane;
      continue;
    }
    write.After(writers[cell], kWrite);
    write.AfterBoth(shadow.reader, shadow.second_reader, cell, kRead);
    if (shadow.second_writer.At(cell) != 0) {
      write.After(std::exchange(shadow.second_writer.cells()[cell], 0), kWrite);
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

AccessId Log(const Footprint& footprint) {
  return footprint.warp.launch.machine.memory().Log(*footprint.transfer.site,
                                                    footprint.warp.order.warp);
}

}  // namespace

void TrackReads(const Footprint& footprint) {
  const Region& region = footprint.region;
  if (region.space == Space::kLocal || region.allocation->storage.read_only) return;
  if (ShadowOf(footprint).last_write >= Horizon(footprint)) CheckReads(footprint);
  const AccessId id = Log(footprint);
  const int size = footprint.transfer.size();
  if (region.deferred_reads == nullptr) {
    return RecordReads(footprint, id, footprint.lanes, footprint.offsets, size);
  }
  if (region.deferred_reads->size() == kMostDeferredReads) RecordDeferredReads(footprint);
  DeferredRead& read = region.deferred_reads->emplace_back(footprint.lanes, size, nullptr);
  read.id = id;
  for (int lane = 0; lane < kWarpSize; ++lane) read.offsets[lane] = footprint.offsets[lane];
}

AccessId BeginWrites(const Footprint& footprint) {
  RecordDeferredReads(footprint);
  auto& [storage, shadow] = *footprint.region.allocation;
  shadow.Resolve(footprint.transfer.size(), storage.size);
  footprint.warp.launch.machine.Spend(std::popcount(footprint.lanes) * kWorkPerCell *
                                      (footprint.transfer.size() >> shadow.shift));
  return shadow.last_write = Log(footprint);
}

void TrackAndWrite(const Footprint& footprint, AccessId id, const std::byte* values, int stride) {
  constexpr std::array kBySize = {WriteLanes<1>, WriteLanes<2>,  WriteLanes<4>,
                                  WriteLanes<8>, WriteLanes<16>, WriteLanes<32>};
  kBySize[std::countr_zero<unsigned>(footprint.transfer.size())](footprint, id, values, stride);
}

void TrackUpdate(const Footprint& footprint, int lane, AccessId id) {
  Shadow& shadow = ShadowOf(footprint);
  const AccessCheck update = {footprint, lane, kUpdate};
  const int size = footprint.transfer.size();
  for (auto [cell, end] = CellsOf(shadow, footprint.offsets[lane], size); cell < end; ++cell) {
    if (footprint.region.space != Space::kLocal) {
      if (shadow.second_writer.At(cell) == 0) update.After(shadow.writer.At(cell), kWrite);
      update.AfterBoth(shadow.reader, shadow.second_reader, cell, kRead);
    }
    Remember(footprint, shadow.updater, shadow.second_updater, cell, id + lane, update.horizon);
  }
}

void CheckVolatileData(const Footprint& footprint) {
  if (footprint.region.space != Space::kGlobal) return;
  const Launch& launch = footprint.warp.launch;
  const Shadow& shadow = ShadowOf(footprint);
  for (int lane : EachLane(footprint.lanes)) {
    const int64_t cell = footprint.offsets[lane] >> shadow.shift;
    const AccessId update = std::max(shadow.updater.At(cell), shadow.second_updater.At(cell));
    const AccessId last = std::max(shadow.writer.At(cell), update);
    if (last < Horizon(footprint) || shadow.second_writer.At(cell) != 0 ||
        launch.order.ThreadOf(last).block() == footprint.warp.block.number()) {
      continue;
    }
    const Site* site = launch.machine.memory().logged(last).site;
    if (last == update && !launch.code.volatile_stores.contains(site)) continue;
    AccessCheck{footprint, lane, kRead}.After(last, kWrite);
  }
}

void ObserveUpdates(const Footprint& footprint, int lane) {
  const Shadow& shadow = ShadowOf(footprint);
  const int64_t cell = footprint.offsets[lane] >> shadow.shift;
  for (const AccessId id : {shadow.updater.At(cell), shadow.second_updater.At(cell)}) {
    footprint.warp.launch.order.Observe(footprint.warp.order, lane, id);
  }
}

SyncPoint ReleasedAt(const Footprint& footprint, int lane) {
  const Shadow& shadow = ShadowOf(footprint);
  const int64_t cell = footprint.offsets[lane] >> shadow.shift;
  const SyncPoint point = shadow.released.At(cell);
  // Each launch numbers its points afresh.
  const bool is_current = point != 0 && std::max(shadow.writer.At(cell), shadow.updater.At(cell)) >=
                                            footprint.warp.launch.order.first_access();
  return is_current ? point : 0;
}

void SetReleased(const Footprint& footprint, int lane, SyncPoint point) {
  Shadow& shadow = ShadowOf(footprint);
  if (point == 0 && shadow.released.cells() == nullptr) return;
  const auto [first, end] = CellsOf(shadow, footprint.offsets[lane], footprint.transfer.size());
  SyncPoint* points = shadow.released.Allocate(shadow.cell_count);
  std::fill(points + first, points + end, point);
}

}  // namespace kwitness::ptx
