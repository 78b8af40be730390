#include "engine/machine/ptx/memory/flights.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/core/findings/accesses.h"
#include "engine/machine/arithmetic/wraps.h"
#include "engine/machine/ptx/memory/conflicts.h"
#include "engine/machine/ptx/memory/thread_races.h"

namespace kwitness::ptx {
namespace {

constexpr int kWorkPerSpan = 20;
constexpr int kWorkPerSpanCell = 2;
constexpr int64_t kLargestCell = 16;

// The first cell, and one past the last.
std::pair<int64_t, int64_t> CellRange(const Span& span) {
  const int shift = span.allocation->shadow.shift;
  return {span.offset >> shift, (span.offset + span.size) >> shift};
}

void Extend(std::vector<Span>& spans, const Span& span) {
  Span* last =
      spans.empty() || spans.back().allocation != span.allocation ? nullptr : &spans.back();
  if (last == nullptr ||
      (last->offset + last->size != span.offset && span.offset + span.size != last->offset)) {
    return spans.push_back(span);
  }
  last->offset = std::min(last->offset, span.offset);
  last->size += span.size;
}

void FillCells(Plane<AccessId>& plane, const Span& span, AccessId id) {
  if (id == 0 && plane.cells() == nullptr) return;
  const auto [first, end] = CellRange(span);
  AccessId* cells = plane.Allocate(span.allocation->shadow.cell_count);
  std::fill(cells + first, cells + end, id);
}

AccessId LogEnd(Memory& memory, const Flight& flight) {
  const LoggedAccess issued = memory.logged(flight.id);
  return memory.Log(*issued.site, issued.program, memory.mode_of(flight.id)) +
         flight.id % kIdsPerAccess;
}

void RequireUnchanged(Launch& launch, const Flight& flight, const Span& span) {
  const Shadow& shadow = span.allocation->shadow;
  if (shadow.last_write < flight.id) return;
  for (auto [cell, end] = CellRange(span); cell < end; ++cell) {
    const AccessId write = std::max(shadow.writer.At(cell), shadow.updater.At(cell));
    if (write <= flight.id) continue;
    const Storage& storage = span.allocation->storage;
    const int size = storage.elements ? storage.elements->element_size : flight.element_size;
    return ReportAsynchronous(launch,
                              {.now = {launch.ActorOf(write), Touch::kWrite},
                               .earlier = {launch.ActorOf(flight.id), Touch::kRead},
                               .position = (cell << shadow.shift) / size,
                               .storage = span.allocation->name(),
                               .tensor = storage.is_scratch ? "" : storage.name,
                               .gap = Gap::kCopyInFlight},
                              launch.machine.memory().mode_of(write),
                              launch.machine.memory().mode_of(flight.id), true);
  }
}

}  // namespace

Departure::Departure(Warp& warp, int lane, const Site& site, AccessMode mode, int element_size)
    : flight{warp.launch.machine.memory().Log(site, warp.order.warp, mode) + lane, element_size},
      lane_(lane),
      transfer_{&site, element_size, 1, mode, false, MaskOf(lane), addresses_.data()},
      footprint_{warp, transfer_} {
  warp.launch.has_flights = true;
}

Actor Departure::issuer() const { return {warp().NameOf(lane_), site().where}; }

Span Departure::Locate(Address address, int64_t size, Intent intent, int alignment) {
  addresses_.fill(address);
  transfer_.count = 1;
  ptx::Locate(footprint_, MaskOf(lane_), intent);
  const Region& region = footprint_.region;
  const int64_t offset = footprint_.offsets[lane_];
  const auto facts = [&] {
    return findings::Access{issuer(), intent == Intent::kWrite, region.allocation->name(),
                            footprint_.TensorName()};
  };
  if (address % alignment != 0) throw Fault(findings::Misaligned(facts(), alignment, offset));
  if (size > region.size - offset) {
    const int64_t end = footprint_.ElementAt(region.size);
    throw Fault(findings::ThreadOutOfBounds(facts(), {.element = end, .elements = end}));
  }
  if (Extents* extents = ExtentsOf(warp().launch.machine))
    extents->Note(*region.allocation, intent, {offset, offset + size}, *transfer_.site);
  return {region.allocation, offset, size, region.owner};
}

void Departure::MoveTo(const Span& span, Touch touch) {
  auto& [storage, shadow] = *span.allocation;
  shadow.Resolve(1 << std::countr_zero<uint64_t>(span.offset | span.size | kLargestCell),
                 storage.size);
  footprint_.region.allocation = span.allocation;
  footprint_.region.space = span.owner != nullptr ? Space::kShared : Space::kGlobal;
  footprint_.lanes = MaskOf(lane_);
  footprint_.offsets[lane_] = span.offset;
  transfer_.count = static_cast<int>(span.size / transfer_.element_size);
  CheckOverlap(footprint_, touch);
  warp().launch.machine.Spend(kWorkPerSpan + kWorkPerSpanCell * (span.size >> shadow.shift));
}

void Departure::Read(const Span& span, bool stays_in_flight) {
  const Storage& storage = span.allocation->storage;
  if (storage.read_only || storage.unbacked) return;
  CheckRead(span, false);
  if (stays_in_flight) Extend(flight.reads, span);
}

void Departure::ReadTensorMap(const Span& span) {
  if (!span.allocation->storage.read_only) CheckRead(span, true);
}

void Departure::CheckRead(const Span& span, bool is_tensor_map) {
  MoveTo(span, Touch::kRead);
  const Shadow& shadow = span.allocation->shadow;
  const Launch& launch = warp().launch;
  const AccessId first_access = launch.order.first_access();
  if (shadow.last_write < first_access) return;
  const ConflictCheck read = {footprint_, lane_, Touch::kRead};
  for (auto [cell, end] = CellRange(span); cell < end; ++cell) {
    const std::array last = {shadow.writer.At(cell), shadow.updater.At(cell)};
    const AccessId copy = shadow.copier.At(cell);
    if (last == before_read_ && copy < first_access) continue;
    before_read_ = last;
    footprint_.offsets[lane_] = cell << shadow.shift;
    // cp.async marks its source too, which is always in global memory.
    if (copy >= first_access &&
        (span.owner != nullptr || launch.machine.memory().mode_of(copy).is_asynchronous())) {
      read.Report(copy, Touch::kWrite, Gap::kCopyInFlight);
    }
    if (shadow.second_writer.At(cell) == 0) read.After(last[0], Touch::kWrite, cell);
    read.AfterUpdates(cell);
    RequireProxyFence(std::max(last[0], last[1]), Touch::kRead, is_tensor_map);
  }
}

// The async proxy does not see an ordinary write unless a proxy fence lies between them.
void Departure::RequireProxyFence(AccessId write, Touch touch, bool is_tensor_map) {
  Launch& launch = warp().launch;
  const AccessMode mode = transfer_.mode;
  const bool is_shared = footprint_.region.space == Space::kShared;
  const bool reads = touch == Touch::kRead;
  if (write < launch.order.first_access() || mode.role == AccessRole::kRemoteStore ||
      launch.compiler_owns_shared_memory()) {
    return;
  }
  // cuda::memcpy_async becomes a bulk copy into shared memory, and asks its callers for no fence.
  if (mode.is_library_code && is_shared != reads && !is_tensor_map) return;
  const AccessMode other = launch.machine.memory().mode_of(write);
  const Proxy proxy = is_tensor_map ? Proxy::kTensorMap
                      : is_shared   ? Proxy::kShared
                                    : Proxy::kGlobal;
  if (other.is_asynchronous() || other.role == AccessRole::kMbarrier) return;
  const Gap gap = is_tensor_map                          ? Gap::kNoTensorMapFence
                  : !reads                               ? Gap::kProxyOverwrite
                  : other.role == AccessRole::kAsyncCopy ? Gap::kProxyAfterCopy
                                                         : Gap::kNoProxyFence;
  const bool is_moot = IsWarning(gap) &&
                       (launch.shape.from_triton ||
                        (launch.machine.race_budget().warned_of >> static_cast<int>(gap) & 1) != 0);
  if (is_moot || launch.order.PrecedesProxyFence(write, proxy)) return;
  ConflictCheck{footprint_, lane_, touch}.Report(write, Touch::kWrite, gap);
}

void Departure::Write(const Span& span, const std::byte* values) {
  auto& [storage, shadow] = *span.allocation;
  if (storage.unbacked) return;
  const bool reduces = transfer_.mode.is_strong();
  MoveTo(span, reduces ? Touch::kUpdate : Touch::kWrite);
  if (span.owner != nullptr) {
    footprint_.region.deferred_reads = &span.owner->VariableOf(*span.allocation).deferred_reads;
    RecordDeferredReads(footprint_);
  }
  Launch& launch = warp().launch;
  const AccessId first_access = launch.order.first_access();
  const ConflictCheck write = {footprint_, lane_, reduces ? Touch::kUpdate : Touch::kWrite};
  const int size = 1 << shadow.shift;
  for (auto [cell, end] = CellRange(span); cell < end; ++cell) {
    const std::array last = {shadow.writer.At(cell), shadow.updater.At(cell),
                             shadow.reader.At(cell), shadow.second_reader.At(cell),
                             shadow.copier.At(cell)};
    if (last == before_write_ && shadow.other_readers.heads.At(cell) == 0) continue;
    const auto [writer, updater, reader, second_reader, copy] = last;
    const int64_t offset = footprint_.offsets[lane_] = cell << shadow.shift;
    if (values != nullptr && writer >= first_access && updater < writer &&
        std::memcmp(values + (offset - span.offset), storage.base + offset, size) == 0) {
      shadow.second_writer.Allocate(shadow.cell_count)[cell] = writer;
      continue;
    }
    before_write_ = last;
    if (copy >= first_access && copy != flight.id) {
      const AccessMode other = launch.machine.memory().mode_of(copy);
      const bool is_target = span.owner != nullptr || other.is_asynchronous();
      if (!reduces || !other.is_strong()) {
        write.Report(copy, is_target ? Touch::kWrite : Touch::kRead, Gap::kCopyInFlight);
      }
    }
    if (writer != flight.id) write.After(writer, Touch::kWrite, cell);
    write.AfterUpdates(cell);
    write.AfterReads(cell);
    if (!reduces) shadow.other_readers.Clear(cell);
    RequireProxyFence(std::max(writer, updater), Touch::kWrite, false);
  }
  shadow.last_write = std::max(shadow.last_write, flight.id);
  FillCells(shadow.copier, span, flight.id);
  if (reduces) {
    RecordUpdate(warp(), {span.allocation, span.offset}, span.size, flight.id);
  } else {
    FillCells(shadow.writer, span, flight.id);
    for (auto* plane : {&shadow.reader, &shadow.second_reader, &shadow.released}) {
      FillCells(*plane, span, 0);
    }
    if (values == nullptr) FillCells(shadow.second_writer, span, 0);
  }
  Extend(flight.writes, span);
  ++launch.machine.activity().changes;
}

void EndReads(Warp& waiter, Flight& flight) {
  if (flight.reads.empty()) return;
  Machine& machine = waiter.launch.machine;
  const AccessId id = LogEnd(machine.memory(), flight);
  for (const Span& span : std::exchange(flight.reads, {})) {
    RequireUnchanged(waiter.launch, flight, span);
    RecordRead(waiter, {span.allocation, span.offset}, span.size, id);
    machine.Spend(kWorkPerSpan + kWorkPerSpanCell * (span.size >> span.allocation->shadow.shift));
  }
}

void EndFlight(Warp& waiter, Flight& flight) {
  EndReads(waiter, flight);
  if (flight.writes.empty()) return;
  Memory& memory = waiter.launch.machine.memory();
  const AccessId id = LogEnd(memory, flight);
  const bool reduces = memory.mode_of(id).is_strong();
  for (const Span& span : std::exchange(flight.writes, {})) {
    Shadow& shadow = span.allocation->shadow;
    const auto [first, end] = CellRange(span);
    std::replace(shadow.copier.cells() + first, shadow.copier.cells() + end, flight.id,
                 AccessId{0});
    if (reduces) {
      RecordUpdate(waiter, {span.allocation, span.offset}, span.size, id);
    } else {
      std::replace(shadow.writer.cells() + first, shadow.writer.cells() + end, flight.id, id);
    }
    shadow.last_write = id;
  }
}

SyncPoint EndFlights(Warp& waiter, std::vector<Flight>& flights) {
  const Memory& memory = waiter.launch.machine.memory();
  const AccessId first = memory.next_access();
  for (Flight& flight : flights) EndFlight(waiter, flight);
  flights.clear();
  return first == memory.next_access() ? 0 : waiter.launch.order.AfterCopies(first);
}

void RequireNoFlight(const Footprint& footprint) {
  const Shadow& shadow = footprint.region.allocation->shadow;
  const Launch& launch = footprint.warp.launch;
  const Transfer& transfer = footprint.transfer;
  for (int lane : EachLane(footprint.lanes)) {
    const int64_t last = (footprint.offsets[lane] + transfer.size() - 1) >> shadow.shift;
    for (int64_t cell = footprint.offsets[lane] >> shadow.shift; cell <= last; ++cell) {
      const AccessId copy = shadow.copier.At(cell);
      if (copy < launch.order.first_access()) continue;
      const AccessMode mode = launch.machine.memory().mode_of(copy);
      if (!mode.is_asynchronous() || (mode.is_strong() && transfer.mode.is_strong())) continue;
      ConflictCheck{footprint, lane, Touch::kRead}.Report(copy, Touch::kWrite, Gap::kCopyInFlight);
    }
  }
}

}  // namespace kwitness::ptx
