#include "engine/machine/ptx/memory/async_copies.h"

#include <algorithm>

#include "engine/machine/ptx/memory/conflicts.h"
#include "engine/machine/ptx/memory/thread_races.h"

namespace kwitness::ptx {
namespace {

constexpr int kCopyWord = 4;
constexpr int kWorkPerPendingAccess = 10;

int LaneOf(const PendingAccess& access) { return static_cast<int>(access.id % kIdsPerAccess); }

std::span<AccessId> CellsIn(Plane<AccessId>& plane, const PendingAccess& access) {
  const Shadow& shadow = access.place.allocation->shadow;
  return {plane.Allocate(shadow.cell_count) + (access.place.offset >> shadow.shift),
          static_cast<size_t>(access.size >> shadow.shift)};
}

void MarkInFlight(const PendingAccess& access) {
  auto& [storage, shadow] = *access.place.allocation;
  shadow.Resolve(access.size, storage.size);
  std::ranges::fill(CellsIn(shadow.copier, access), access.id);
}

// Ends the accesses for which `is_due` holds. If `is_detached`, nobody follows them yet.
void EndCopies(Warp& warp, std::vector<PendingAccess>& pending, Intent intent, bool is_detached,
               const auto& is_due) {
  Memory& memory = warp.launch.machine.memory();
  warp.launch.machine.Spend(kWorkPerPendingAccess * pending.size());
  AccessId issued = 0;
  AccessId id = 0;
  std::erase_if(pending, [&](const PendingAccess& access) {
    if (!is_due(access)) return false;
    const int lane = LaneOf(access);
    if (std::exchange(issued, access.id - lane) != access.id - lane) {
      const LoggedAccess copy = memory.logged(issued);
      AccessMode mode = memory.mode_of(issued);
      mode.is_detached = is_detached;
      id = memory.Log(*copy.site, copy.program, mode);
    }
    auto [allocation, offset] = access.place;
    Shadow& shadow = allocation->shadow;
    std::ranges::replace(CellsIn(shadow.copier, access), access.id, 0);
    if (intent == Intent::kRead) {
      RecordRead(warp, access.place, access.size, id + lane);
      return true;
    }
    std::ranges::fill(CellsIn(shadow.writer, access), id + lane);
    shadow.last_write = id;
    for (int word = 0; word < access.size / kCopyWord; ++word) {
      Memory::SetTaint({allocation, offset + word * kCopyWord}, kCopyWord, access.taints[word]);
    }
    return true;
  });
}

// Gives the first of the accesses that it has logged, or 0 if there are none.
AccessId EndBoth(Warp& warp, bool is_detached, const auto& is_due) {
  CopyQueue& queue = warp.copies.queue;
  const Memory& memory = warp.launch.machine.memory();
  const AccessId first = memory.next_access();
  EndCopies(warp, queue.reads, Intent::kRead, is_detached, is_due);
  EndCopies(warp, queue.writes, Intent::kWrite, is_detached, is_due);
  return first == memory.next_access() ? 0 : first;
}

void NoteEnded(Warp& issuer, AccessId first) {
  ThreadOrder& order = issuer.launch.order;
  if (first != 0) issuer.copies.ended = order.Join(issuer.copies.ended, order.AfterCopies(first));
}

bool Always(const PendingAccess& /*access*/) { return true; }

}  // namespace

void BeginCopyRead(Warp& warp, const Transfer& source, AccessId id) {
  CopyQueue& queue = warp.copies.queue;
  ForEachFootprint(warp, source, Intent::kRead, [&](const Footprint& footprint) {
    const Storage& storage = footprint.region.allocation->storage;
    if (storage.read_only || storage.unbacked) return;
    for (int lane : EachLane(footprint.lanes)) {
      queue.reads.push_back(
          {footprint.PlaceOf(lane), source.size(), id + lane, queue.groups[lane]});
      MarkInFlight(queue.reads.back());
    }
  });
}

void BeginCopyWrite(Warp& warp, const Transfer& target, Payload& payload, AccessId id) {
  CopyQueue& queue = warp.copies.queue;
  const size_t first = queue.writes.size();
  ForEachFootprint(warp, target, Intent::kWrite, [&](const Footprint& footprint) {
    if (footprint.region.allocation->storage.unbacked) return;
    const TaintCode in_flight = warp.launch.machine.memory().origins().CodeOf(
        {findings::Source::kInFlight, target.site, footprint.region.allocation->name()});
    const bool was_tainted = payload.is_tainted;
    for (int lane : EachLane(footprint.lanes)) {
      PendingAccess write = {footprint.PlaceOf(lane), target.size(), id + lane, queue.groups[lane]};
      for (int word = 0; word < target.count; ++word) {
        if (was_tainted) write.taints[word] = payload.taints[word][lane];
        payload.SetTaint(word, lane, in_flight);
      }
      queue.writes.push_back(write);
    }
  });
  Store(warp, target, payload);
  std::ranges::for_each(std::span(queue.writes).subspan(first), MarkInFlight);
}

void RequireNoCopy(const Footprint& footprint, int lane, const std::byte* value) {
  const auto& [storage, shadow] = *footprint.region.allocation;
  const int64_t offset = footprint.offsets[lane];
  const int size = 1 << shadow.shift;
  for (int byte = 0; byte < footprint.transfer.size(); byte += size) {
    const int64_t cell = (offset + byte) >> shadow.shift;
    const AccessId copy = shadow.copier.At(cell);
    if (copy < footprint.warp.launch.order.first_access() ||
        (value != nullptr && std::memcmp(value + byte, storage.base + offset + byte, size) == 0)) {
      continue;
    }
    const AccessMode mode = footprint.warp.launch.machine.memory().mode_of(copy);
    if (mode.is_strong() && footprint.transfer.mode.is_strong()) continue;
    const bool is_target = storage.is_scratch || mode.is_asynchronous();
    ConflictCheck{footprint, lane, value != nullptr ? Touch::kWrite : Touch::kUpdate}.Report(
        copy, is_target ? Touch::kWrite : Touch::kRead, Gap::kCopyInFlight);
  }
}

void WaitForCopies(Warp& warp, std::optional<uint32_t> keep) {
  const CopyQueue& queue = warp.copies.queue;
  bool was_handed_over = false;
  const auto is_due = [&](const PendingAccess& access) {
    const int lane = LaneOf(access);
    if (!Contains(warp.active(), lane) || (keep && queue.groups[lane] - access.group <= *keep)) {
      return false;
    }
    was_handed_over |= access.id < warp.copies.handed_over;
    return true;
  };
  const AccessId first = EndBoth(warp, false, is_due);
  if (was_handed_over) NoteEnded(warp, first);
  warp.launch.order.Acquire(warp.order, warp.active(), warp.copies.ended);
}

SyncPoint EndAtBarrier(Warp& issuer, LaneMask lanes, AccessId before) {
  NoteEnded(issuer, EndBoth(issuer, true, [=](const PendingAccess& access) {
              return access.id < before && Contains(lanes, LaneOf(access));
            }));
  return issuer.copies.ended;
}

void EndAtExit(Warp& warp) { EndBoth(warp, true, Always); }

}  // namespace kwitness::ptx
