#include "engine/machine/memory/access.h"

#include <algorithm>
#include <cstring>

#include "engine/core/element.h"
#include "engine/core/vectorize.h"
#include "engine/machine/races/races.h"

namespace kwitness::inline machine {
namespace {

constexpr int kWorkPerSlowLane = 10;

template <typename T>
KWITNESS_VECTORIZED bool AnyEquals(const T* values, int64_t count, T wanted) {
  T any = 0;
  for (int64_t i = 0; i < count; ++i) any |= values[i] == wanted;
  return any != 0;
}

bool HasStoredTaint(const LaneRun& run, int size) {
  const Shadow& shadow = run.allocation->shadow;
  if (shadow.taint.cells() == nullptr) return false;
  const TaintCode* cells = shadow.taint.cells() + (run.offset >> shadow.shift);
  const int per_lane = size >> shadow.shift;
  if (run.stride == size) return GravestTaint(cells, nullptr, run.count * per_lane) != kClean;
  const int64_t step = run.stride >> shadow.shift;
  TaintCode any = kClean;
  for (int part = 0; part < per_lane; ++part) {
    for (int64_t i = 0; i < run.count; ++i) any |= cells[i * step + part];
  }
  return any != kClean;
}

// A quick test that is true of every run with a tainted lane, given the values loaded.
bool MayBeTainted(const Memory& memory, const LaneRun& run, int size, const std::byte* values) {
  const auto holds_fill = [&]<typename T>(T filled) {
    std::memset(&filled, static_cast<int>(memory.fill()), sizeof filled);
    return AnyEquals(reinterpret_cast<const T*>(values), run.count, filled);
  };
  return HasStoredTaint(run, size) ||
         (run.allocation->storage.fresh && WithElement(size, holds_fill));
}

uint64_t ReadBits(const std::byte* bytes, int size) {
  return WithElement(size, [bytes](auto element) {
    std::memcpy(&element, bytes, sizeof element);
    return uint64_t{element};
  });
}

void WriteBits(std::byte* bytes, int size, uint64_t bits) {
  WithElement(size, [=](auto element) { std::memcpy(bytes, &bits, sizeof element); });
}

// Gives the run's lanes what a unbacked storage holds.
void ReadUnbacked(const LaneRun& run, int size, std::byte* values) {
  const auto* pattern = reinterpret_cast<const std::byte*>(&*run.allocation->storage.unbacked);
  CopyElements(values + run.first_lane * size, size, pattern, 0, size, run.count);
}

// The values and taints of one lane of an atomic. Returns whether it wrote.
bool UpdateLane(Machine& machine, const Access& access, const AtomicUpdate& update,
                const Place& place, int64_t lane, LazyTaints& old_taints) {
  const int size = access.size;
  std::byte* element = place.allocation->storage.base + place.offset;
  const uint64_t old = ReadBits(element, size);
  const TaintCode old_taint = machine.memory().TaintOfLoad(place, size, *access.site);
  old_taints.Set(lane, old_taint);

  const bool writes =
      update.expected == nullptr || old == ReadBits(update.expected + lane * size, size);
  TaintCode taint = update.function != nullptr || update.expected != nullptr ? old_taint : kClean;
  if (writes) {
    const uint64_t operand = ReadBits(update.operands + lane * size, size);
    WriteBits(element, size, update.function != nullptr ? update.function(old, operand) : operand);
    if (size == 2 && update.function != nullptr) machine.NoteNarrowAdd(element);
    if (ReadBits(element, size) != old) ++machine.activity().changes;
    if (update.operand_taints != nullptr) taint = std::max(taint, update.operand_taints[lane]);
  }
  Memory::SetTaint(place, size, taint);
  return writes;
}

}  // namespace

void Load(Machine& machine, const Access& access, AccessMode mode, std::byte* values,
          LazyTaints& taints) {
  Memory& memory = machine.memory();
  const int size = access.size;
  if (mode.is_strong()) ++machine.activity().polls;
  AccessId id = 0;
  for (const LaneRun& run : CheckedRuns(machine, access, Intent::kRead)) {
    const Storage& storage = run.allocation->storage;
    if (storage.unbacked) {
      ReadUnbacked(run, size, values);
      continue;
    }
    if (mode.is_strong()) {
      TrackStrongRead(machine, access, run, mode);
      machine.Spend(run.count * kWorkPerSlowLane);
    } else if (!storage.read_only) {
      if (id == 0) id = memory.Log(*access.site, machine.program(), mode);
      TrackRead(machine, access, run, id);
    }
    std::byte* loaded = values + run.first_lane * size;
    CopyElements(loaded, size, storage.base + run.offset, run.stride, size, run.count);
    if (!MayBeTainted(memory, run, size, loaded)) continue;
    for (int64_t i = 0; i < run.count; ++i) {
      taints.Set(run.first_lane + i, memory.TaintOfLoad(run.PlaceOf(i), size, *access.site));
    }
  }
}

void Store(Machine& machine, const Access& access, const std::byte* values,
           const TaintCode* taints) {
  const int size = access.size;
  const std::span<const LaneRun> runs = CheckedRuns(machine, access, Intent::kWrite);
  if (runs.empty()) return;
  ++machine.activity().changes;
  const AccessId id = machine.memory().Log(*access.site, machine.program());
  for (const LaneRun& run : runs) {
    if (run.allocation->storage.unbacked) continue;
    const std::byte* stored = values + run.first_lane * size;
    TrackWrite(machine, access, run, id, stored);
    CopyElements(run.allocation->storage.base + run.offset, run.stride, stored, size, size,
                 run.count);
    const bool tainted =
        taints != nullptr && GravestTaint(taints + run.first_lane, nullptr, run.count) != kClean;
    if (!tainted && !HasStoredTaint(run, size)) continue;
    for (int64_t i = 0; i < run.count; ++i) {
      Memory::SetTaint(run.PlaceOf(i), size, tainted ? taints[run.first_lane + i] : kClean);
    }
  }
}

void Update(Machine& machine, const Access& access, const AtomicUpdate& update,
            std::byte* old_values, LazyTaints& old_taints) {
  ++machine.activity().polls;
  const std::span<const LaneRun> runs = CheckedRuns(machine, access, Intent::kWrite);
  if (runs.empty()) return;
  HappensBefore& order = machine.order();
  const AccessId id = machine.memory().Log(*access.site, machine.program(), update.mode);
  SyncPoint release = 0;
  if (update.mode.reaches_other_blocks()) {
    release = Releases(update.mode.ordering) ? order.Release(id) : order.last_fence();
  }
  for (const LaneRun& run : runs) {
    const Storage& storage = run.allocation->storage;
    if (storage.unbacked) {
      ReadUnbacked(run, access.size, old_values);
      continue;
    }
    machine.Spend(run.count * 2 * kWorkPerSlowLane);
    for (int64_t i = 0; i < run.count; ++i) {
      const Place place = run.PlaceOf(i);
      const int64_t lane = run.first_lane + i;
      WriteBits(old_values + lane * access.size, access.size,
                ReadBits(storage.base + place.offset, access.size));
      const bool wrote = UpdateLane(machine, access, update, place, lane, old_taints);
      TrackUpdate(machine, access, place, id, update.is_read, wrote ? release : 0);
    }
  }
}

void Fence(Machine& machine) { machine.order().Fence(machine.memory().next_access() - 1); }

}  // namespace kwitness::inline machine
