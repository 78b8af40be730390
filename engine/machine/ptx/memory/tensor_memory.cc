#include "engine/machine/ptx/memory/tensor_memory.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/machine/ptx/memory/conflicts.h"

namespace kwitness::ptx {
namespace {

int FirstOf(const std::bitset<kTensorColumns>& columns) {
  int column = 0;
  while (!columns[column]) ++column;
  return column;
}

bool IsByWarp(TensorOp op) { return op == TensorOp::kLoad || op == TensorOp::kStore; }
bool IsByTensorCore(TensorOp op) { return op == TensorOp::kProduct || op == TensorOp::kCopy; }

enum class Relation : uint8_t { kOrdered, kHarmless, kRace };

// tcgen05.fence is not asked for, since Triton emits none and CUTLASS hardly any.
Relation RelationOf(Warp& warp, const TensorAccess& earlier, const TensorAccess& now) {
  using enum Relation;
  Launch& launch = warp.launch;
  if (launch.machine.settings().ignore_races || launch.compiler_owns_shared_memory())
    return kOrdered;
  const Thread other = launch.order.ThreadOf(earlier.issued);
  const Thread self = launch.order.ThreadOf(now.issued);
  const auto follows = [&](AccessId id) {
    return launch.order.Precedes({id}, warp.order, self.lane,
                                 {.lockstep = true, .no_acquire = true, .any_scope = true});
  };
  if (IsByWarp(earlier.op)) {
    if (IsByWarp(now.op) && other.warp == self.warp) return kOrdered;
    // Within a partition, Gluon's compiler puts in the waits and barriers.
    if (launch.shape.gluon_partitions != 0 && InOnePartition(launch.shape, other, self))
      return kOrdered;
  }
  // The ISA names fewer pairs, but CUTLASS refills scales right after the products that read them.
  if (IsByTensorCore(earlier.op) && IsByTensorCore(now.op))
    return follows(earlier.issued) ? kOrdered : kRace;
  if (*earlier.end != 0 && follows(*earlier.end)) return kOrdered;
  // Nothing uses the outcome of what is in flight, and Gluon's tutorials free columns under it.
  return now.op == TensorOp::kRelease && follows(earlier.issued) ? kHarmless : kRace;
}

}  // namespace

TensorAccess::TensorAccess(Warp& warp, int lane, const Site& site, TensorOp op,
                           std::shared_ptr<AccessId> end)
    : op(op),
      issued(warp.launch.machine.memory().Log(site, warp.order.warp) + lane),
      end(std::move(end)) {}

void TensorMemory::Reset() {
  may_allocate = true;
  if (!columns_) return;
  allocated_by_peer.clear();
  bands_ = {};
  held_.reset();
}

TensorMemory::Columns TensorMemory::Range(int first, int count) {
  return ~Columns() >> std::max(kTensorColumns - count, 0) << first;
}

bool TensorMemory::HasRoom(int first, int count) const {
  return (held_ & Range(first, count)).none();
}

void TensorMemory::Allocate(int first, int count, const Site& site, std::byte fill) {
  if (!columns_) columns_ = std::make_unique_for_overwrite<std::array<Column, kTensorColumns>>();
  allocated_at_.resize(kTensorColumns);
  std::fill_n(allocated_at_.begin() + first, count, &site);
  for (int number = first; number < first + count; ++number) {
    Column& column = (*this)[number] = {};
    std::memset(column.bits.data(), static_cast<int>(fill), sizeof column.bits);
  }
  const Columns columns = Range(first, count);
  held_ |= columns;
  for (Band& band : bands_) {
    band.unwritten |= columns;
    for (Entry& entry : band.entries) entry.columns &= ~columns;
  }
}

const Site& TensorMemory::HeldSince() const { return *allocated_at_[FirstOf(held_)]; }

void TensorMemory::Note(Warp& warp, const Entry& entry, const TensorArea& area) {
  Launch& launch = warp.launch;
  const auto use_of = [&](const Entry& one) {
    return findings::TensorUse{launch.ActorOf(one.access.issued), one.access.op, one.writes};
  };
  const auto is_repeated = [&](const TensorAccess& earlier) {
    return earlier.op == entry.access.op &&
           launch.order.ThreadOf(earlier.issued).warp == warp.order.warp;
  };
  for (int lane = area.first_lane; lane < area.first_lane + area.lanes; lane += kBandLanes) {
    Band& band = bands_[lane / kBandLanes];
    launch.machine.Spend(20 * (1 + band.entries.size()));
    for (Entry& earlier : band.entries) {
      const Columns shared = earlier.columns & entry.columns;
      if (shared.none()) continue;
      const Relation relation = earlier.writes || entry.writes
                                    ? RelationOf(warp, earlier.access, entry.access)
                                    : Relation::kOrdered;
      if (relation != Relation::kOrdered) {
        Finding race = findings::TensorMemoryRace(use_of(entry), use_of(earlier), FirstOf(shared),
                                                  launch.shape.from_triton);
        race.warning = relation == Relation::kHarmless;
        if (!race.warning) throw Fault(std::move(race));
        launch.machine.Warn(std::move(race));
      }
      if (entry.writes || (!earlier.writes && is_repeated(earlier.access))) {
        earlier.columns &= ~shared;
      }
    }
    std::erase_if(band.entries, [](const Entry& one) { return one.columns.none(); });
    band.entries.push_back(entry);
    if (entry.writes) band.unwritten &= ~entry.columns;
  }
  if (const Columns stray = entry.columns & ~held_; stray.any()) {
    throw Fault(findings::UnallocatedColumn(use_of(entry), FirstOf(stray)));
  }
  if (area.first_column + area.columns > kTensorColumns) {
    throw Fault(
        findings::UnallocatedColumn(use_of(entry), std::max(area.first_column, kTensorColumns)));
  }
}

void TensorMemory::Read(Warp& warp, const TensorAccess& access, const TensorArea& area) {
  const Columns columns = Range(area.first_column, area.columns);
  Note(warp, {access, false, columns}, area);
  // Unwritten cells get their poison from their first reader.
  Memory& memory = warp.launch.machine.memory();
  for (int lane = area.first_lane; lane < area.first_lane + area.lanes; lane += kBandLanes) {
    Columns& unwritten = bands_[lane / kBandLanes].unwritten;
    if ((unwritten & columns).none()) continue;
    const TaintCode poison = memory.origins().CodeOf(
        {findings::Source::kUnwrittenScratch, memory.logged(access.issued).site, "tensor memory"});
    for (int column = area.first_column; column < area.first_column + area.columns; ++column) {
      if (unwritten[column]) std::fill_n(&(*this)[column].taints[lane], kBandLanes, poison);
    }
    unwritten &= ~columns;
  }
}

void TensorMemory::Write(Warp& warp, const TensorAccess& access, const TensorArea& area) {
  Note(warp, {access, true, Range(area.first_column, area.columns)}, area);
}

void TensorMemory::Free(Warp& warp, const TensorAccess& access, int first, int count) {
  Write(warp, access, {.first_column = first, .columns = count});
  held_ &= ~Range(first, count);
}

}  // namespace kwitness::ptx
