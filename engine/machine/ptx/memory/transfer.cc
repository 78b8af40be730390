#include "engine/machine/ptx/memory/transfer.h"

#include <algorithm>

#include "engine/core/element.h"
#include "engine/machine/arithmetic/residue.h"
#include "engine/machine/memory/wide_memory.h"
#include "engine/machine/ptx/exec/warp.h"
#include "engine/machine/ptx/memory/footprint.h"
#include "engine/machine/ptx/memory/thread_races.h"
#include "engine/machine/ptx/memory/triton_races.h"

namespace kwitness::ptx {
namespace {

constexpr int kWorkPerElement = 25;
constexpr int kWorkPerSlowLane = 10;

void CopyElement(std::byte* to, const std::byte* from, int size) {
  WithElement(size, [=](auto element) { std::memcpy(to, from, sizeof element); });
}

// Returns whether any element holds the fill. With `all`, other lanes may be overwritten too.
bool Gather(const Footprint& footprint, bool all, std::byte fill, Payload& loaded) {
  return WithElement(footprint.transfer.element_size, [&]<typename T>(T filled) {
    using Lane = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    std::memset(&filled, static_cast<int>(fill), sizeof filled);
    const std::byte* base = footprint.region.allocation->storage.base;
    Lane any = 0;
    for (int element = 0; element < footprint.transfer.count; ++element, base += sizeof(T)) {
      Lane* __restrict lanes = loaded.Lanes<Lane>(element);
      const auto read = [&](int lane) {
        T value;
        std::memcpy(&value, base + footprint.offsets[lane], sizeof value);
        lanes[lane] = value;
      };
      if (all) {
#pragma GCC unroll 32
        for (int lane = 0; lane < kWarpSize; ++lane) read(lane);
      } else {
        for (int lane : EachLane(footprint.lanes)) read(lane);
      }
      for (int lane = 0; lane < kWarpSize; ++lane) any |= lanes[lane] == filled;
    }
    return any != 0;
  });
}

void ReadUnbacked(const Footprint& footprint, Payload& loaded) {
  const int size = footprint.transfer.element_size;
  const uint64_t bits = *footprint.region.allocation->storage.unbacked >> (64 - 8 * size);
  for (int element = 0; element < footprint.transfer.count; ++element) {
    for (int lane : EachLane(footprint.lanes)) {
      std::memcpy(loaded.At(element, lane, size), &bits, std::max(size, 4));
    }
  }
}

bool HasStoredTaint(const Footprint& footprint) {
  const Shadow& shadow = footprint.region.allocation->shadow;
  const TaintCode* cells = shadow.taint.cells();
  if (cells == nullptr) return false;
  TaintCode any = kClean;
  for (int byte = 0; byte < footprint.transfer.size(); byte += 1 << shadow.shift) {
    for (int lane : EachLane(footprint.lanes))
      any |= cells[(footprint.offsets[lane] + byte) >> shadow.shift];
  }
  return any != kClean;
}

// Which bytes of a poisoned element are clean. The zeros that extend a narrow one count as clean.
CleanBytes CleanBytesAt(Memory& memory, Place place, const Transfer& transfer) {
  const int size = transfer.element_size;
  CleanBytes clean = AllBytesOf(std::max(size, 4)) & ~AllBytesOf(size);
  const Shadow& shadow = place.allocation->shadow;
  if (shadow.taint.cells() == nullptr || 1 << shadow.shift >= size) return clean;
  for (int byte = 0; byte < size; ++byte, ++place.offset) {
    if (memory.TaintOfLoad(place, 1, *transfer.site) == kClean) clean |= 1 << byte;
  }
  return clean;
}

void LoadTaints(const Footprint& footprint, Payload& loaded) {
  Machine& machine = footprint.warp.launch.machine;
  Memory& memory = machine.memory();
  const Transfer& transfer = footprint.transfer;
  const int size = transfer.element_size;
  machine.Spend(std::popcount(footprint.lanes) * transfer.count * kWorkPerSlowLane / 2);
  for (int lane : EachLane(footprint.lanes)) {
    for (int element = 0; element < transfer.count; ++element) {
      const TaintCode taint =
          memory.TaintOfLoad(footprint.PlaceOf(lane, element), size, *transfer.site);
      if (taint == kClean) continue;
      CleanBytes clean = 0;
      if (IsPoison(taint) && memory.origins()[taint].source == findings::Source::kInFlight) {
        std::fill_n(loaded.At(element, lane, size), size, memory.fill());
      } else if (IsPoison(taint)) {
        clean = CleanBytesAt(memory, footprint.PlaceOf(lane, element), transfer);
      }
      loaded.SetTaint(element, lane, taint, clean);
    }
  }
}

// Calls visit(place, the payload's residue for it) for each element.
void ForEachResidue(const Footprint& footprint, Payload& payload, auto visit) {
  const Transfer& transfer = footprint.transfer;
  for (int lane : EachLane(footprint.lanes)) {
    for (int element = 0; element < transfer.count; ++element) {
      visit(footprint.PlaceOf(lane, element),
            payload.ResidueAt(element, lane, transfer.element_size));
    }
  }
  footprint.warp.launch.machine.Spend(std::popcount(footprint.lanes) * transfer.size() * 2);
}

void LoadResidues(const Footprint& footprint, Payload& loaded) {
  const int size = footprint.transfer.element_size;
  ForEachResidue(footprint, loaded, [size](const Place& place, std::byte* residue) {
    const uint64_t found = LoadResidue(place, size);
    std::memcpy(residue, &found, std::max(size, 4));
  });
}

void StoreResidues(const Footprint& footprint, Payload& stored) {
  const int size = footprint.transfer.element_size;
  ForEachResidue(footprint, stored, [size](const Place& place, const std::byte* residue) {
    uint64_t given = 0;
    std::memcpy(&given, residue, size);
    StoreResidue(place, size, given);
  });
}

// In a wide run, atomics ignore residues, so an inexact operand or element is a lost wide value.
void RequireExactUpdate(const Footprint& footprint, Payload& operands) {
  Machine& machine = footprint.warp.launch.machine;
  const int size = footprint.transfer.element_size;
  ForEachResidue(footprint, operands, [&](const Place& place, std::byte* residue) {
    uint64_t given = 0;
    std::memcpy(&given, residue, size);
    if (IsInexact(given)) machine.LoseWideValue();
    RequireExact(machine, place, size);
    StoreResidue(place, size, 0);
    std::memcpy(residue, &kOpaqueResidue, std::max(size, 4));
  });
}

void Fetch(const Footprint& footprint, bool is_first, Payload& loaded) {
  Machine& machine = footprint.warp.launch.machine;
  machine.Spend(footprint.transfer.count * kWorkPerElement);
  if (footprint.region.allocation->storage.unbacked) return ReadUnbacked(footprint, loaded);
  const bool holds_fill = Gather(footprint, is_first, machine.memory().fill(), loaded);
  if (footprint.warp.registers.is_wide()) LoadResidues(footprint, loaded);
  if ((holds_fill && footprint.region.allocation->storage.fresh) || HasStoredTaint(footprint)) {
    LoadTaints(footprint, loaded);
  }
}

void StoreTaint(const Footprint& footprint, int lane, int element, TaintCode taint,
                CleanBytes clean = 0) {
  auto& [storage, shadow] = *footprint.region.allocation;
  if (taint == kClean && shadow.taint.cells() == nullptr) return;
  const int size = footprint.transfer.element_size;
  const int piece = taint != kClean && (clean & AllBytesOf(size)) != 0 ? 1 : size;
  shadow.Resolve(piece, storage.size);
  Place place = footprint.PlaceOf(lane, element);
  for (int byte = 0; byte < size; byte += piece, place.offset += piece) {
    Memory::SetTaint(place, piece, (clean >> byte & 1) != 0 ? kClean : taint);
  }
}

void StoreTaints(const Footprint& footprint, const Payload& stored) {
  for (int element = 0; element < footprint.transfer.count; ++element) {
    const TaintCode* taints = stored.Taints(element);
    const CleanBytes* clean = stored.CleanBytesOf(element);
    for (int lane : EachLane(footprint.lanes)) {
      StoreTaint(footprint, lane, element, taints == nullptr ? kClean : taints[lane],
                 clean == nullptr ? 0 : clean[lane]);
    }
  }
}

// Before Volta a warp ran in lockstep, and `volatile` was the way to rely on that. It still works
// where the lanes have not diverged.
void AssumeLockstep(Warp& warp, const Transfer& transfer) {
  if (transfer.mode.ordering == Ordering::kVolatile) {
    warp.launch.order.RunInStep(warp.order, warp.active(), warp.live());
  }
}

void WriteStrongly(const Footprint& footprint, AccessId id, const std::byte* values, int stride) {
  const Transfer& transfer = footprint.transfer;
  Warp& warp = footprint.warp;
  const SyncPoint released = warp.launch.order.Release(warp.order, transfer.lanes, transfer.mode);
  for (int lane : EachLane(footprint.lanes)) {
    TrackStrongStore(footprint, lane, id, values + lane * stride, released);
    std::memcpy(footprint.region.allocation->storage.base + footprint.offsets[lane],
                values + lane * stride, transfer.size());
  }
}

}  // namespace

void Payload::SetTaint(int element, int lane, TaintCode taint, CleanBytes clean) {
  if (!is_tainted) taints = {};
  is_tainted = true;
  taints[element][lane] = taint;
  if (clean != 0 && !std::exchange(has_clean_bytes, true)) clean_bytes = {};
  clean_bytes[element][lane] = clean;
}

void Load(Warp& warp, const Transfer& transfer, Payload& loaded) {
  AssumeLockstep(warp, transfer);
  bool is_first = true;
  ForEachFootprint(warp, transfer, Intent::kRead, [&](const Footprint& footprint) {
    if (!footprint.region.allocation->storage.unbacked) TrackReads(footprint);
    Fetch(footprint, std::exchange(is_first, false), loaded);
    if (warp.launch.racing_lanes != 0) PoisonRacingReads(footprint, loaded);
  });
}

void LoadUntracked(Warp& warp, const Transfer& transfer, Payload& loaded) {
  bool is_first = true;
  ForEachFootprint(warp, transfer, Intent::kRead, [&](const Footprint& footprint) {
    Fetch(footprint, std::exchange(is_first, false), loaded);
  });
}

void Store(Warp& warp, const Transfer& transfer, Payload& stored) {
  const int size = transfer.element_size;
  std::array<std::byte, kWarpSize * Transfer::kMaxBytes> interleaved;
  for (int lane : EachLane(transfer.count > 1 ? transfer.lanes : 0)) {
    for (int element = 0; element < transfer.count; ++element) {
      CopyElement(&interleaved[lane * transfer.size() + element * size],
                  stored.At(element, lane, size), size);
    }
  }
  const std::byte* values = transfer.count > 1 ? interleaved.data() : stored.Lanes<std::byte>(0);
  const int stride = transfer.count > 1 ? transfer.size() : std::max(size, 4);

  AssumeLockstep(warp, transfer);
  ForEachFootprint(warp, transfer, Intent::kWrite, [&](const Footprint& footprint) {
    const auto& [storage, shadow] = *footprint.region.allocation;
    if (storage.unbacked) return;
    RefuseRacingValues(footprint, stored);
    const AccessId id = BeginWrites(footprint);
    for (int lane : EachLane(shadow.copier.cells() != nullptr ? footprint.lanes : 0)) {
      RequireNoCopy(footprint, lane, values + lane * stride);
    }
    if (transfer.mode.is_strong()) {
      WriteStrongly(footprint, id, values, stride);
    } else {
      TrackAndWrite(footprint, id, values, stride);
    }
    if (warp.registers.is_wide()) StoreResidues(footprint, stored);
    if (stored.is_tainted || shadow.taint.cells() != nullptr) StoreTaints(footprint, stored);
    if (footprint.region.space == Space::kLocal) {
      ++warp.local_writes;
      return;
    }
    ++warp.launch.machine.activity().changes;
  });
  AssumeLockstep(warp, transfer);
}

void Update(Warp& warp, const Transfer& transfer, const Updater& updater, bool replaces,
            Payload& payload) {
  Machine& machine = warp.launch.machine;
  const int size = transfer.element_size;
  payload.has_clean_bytes = false;
  ForEachFootprint(warp, transfer, Intent::kWrite, [&](const Footprint& footprint) {
    if (footprint.region.allocation->storage.unbacked) return ReadUnbacked(footprint, payload);
    if (warp.registers.is_wide()) RequireExactUpdate(footprint, payload);
    RefuseRacingValues(footprint, payload);
    const AccessId id = BeginWrites(footprint);
    const SyncPoint released = warp.launch.order.Release(warp.order, transfer.lanes, transfer.mode);
    machine.Spend(std::popcount(footprint.lanes) * transfer.count * kWorkPerSlowLane);
    for (int lane : EachLane(footprint.lanes)) {
      if (footprint.region.allocation->shadow.copier.cells() != nullptr) {
        RequireNoCopy(footprint, lane, nullptr);
      }
      std::array<TaintCode, Transfer::kMaxCount> found;
      for (int element = 0; element < transfer.count; ++element) {
        found[element] =
            machine.memory().TaintOfLoad(footprint.PlaceOf(lane, element), size, *transfer.site);
      }
      TrackAtomic(footprint, lane, id, payload.is_read, released);
      for (int element = 0; element < transfer.count; ++element) {
        const Place place = footprint.PlaceOf(lane, element);
        std::byte* target = place.allocation->storage.base + place.offset;
        uint64_t old = 0;
        CopyElement(reinterpret_cast<std::byte*>(&old), target, size);
        const uint64_t updated = updater(lane, element, old) & ~uint64_t{0} >> (64 - 8 * size);
        CopyElement(target, reinterpret_cast<const std::byte*>(&updated), size);
        if (transfer.adds_narrow_floats) machine.NoteNarrowAdd(target);
        if (updated != old) {
          ++machine.activity().changes;
          NoteChange(footprint, lane, id);
        }
        CopyElement(payload.At(element, lane, size), reinterpret_cast<std::byte*>(&old),
                    std::max(size, 4));

        const TaintCode operand = payload.is_tainted ? payload.taints[element][lane] : kClean;
        StoreTaint(footprint, lane, element,
                   replaces ? operand : std::max(operand, found[element]));
        if (operand != found[element]) payload.SetTaint(element, lane, found[element]);
      }
    }
  });
}

}  // namespace kwitness::ptx
