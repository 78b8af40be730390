// Bulk copies of a run of bytes, bulk groups, and asynchronous stores to another block.
//
// Follows PTX ISA 8.8, sections 9.7.9.12, 9.7.9.25.4, 9.7.9.25.6 and 9.7.13.7.
#include "engine/machine/ptx/ops/hopper/bulk_copy.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "engine/core/findings/accesses.h"
#include "engine/core/findings/asynchrony.h"
#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/ops/hopper/hopper_ops.h"

namespace kwitness::ptx {
namespace {

uint64_t AddKeepingSubnormals(uint64_t a, uint64_t b) {
  return std::bit_cast<uint32_t>(std::bit_cast<float, uint32_t>(a) +
                                 std::bit_cast<float, uint32_t>(b));
}

Reduction ReductionOfTyped(const Statement& statement) {
  const std::string_view name = ReductionNamedBy(statement);
  if (name.empty()) return {};
  const Type& type = statement.type();
  const Reduction reduction = FindReduction(name, type.element, type.sign, /*flushes=*/false);
  if (reduction.function == nullptr) ThrowNotModelled(statement);
  return reduction;
}

// The smallest unit in which the source is known to be written or unwritten.
int UnitOf(const Span& source) {
  const auto& [storage, shadow] = *source.allocation;
  return std::min(shadow.cell_count == 0 ? 4 : 1 << shadow.shift, 4);
}

void CopyRun(Decoder& decoder) {
  decoder.AllowOnly({"async", "bulk", "reduce", "shared", "global", "mbarrier", "bulk_group", "L2",
                     "multicast", "noftz", "add", "min", "max", "inc", "dec", "and", "or", "xor"});
  const Statement& statement = decoder.statement();
  const Reduction reduction = ReductionOfTyped(statement);
  const int element_size = reduction.function == nullptr ? 4 : statement.type().size();
  const Pointer to(decoder, 0, statement.space(0));
  const Pointer from(decoder, 1, statement.space(1));
  const LaneValue bytes = decoder.Source(2, DType::kI32);
  const CopyEnding ending(decoder, 3, 4);
  const auto run = [=, &site = decoder.site()](Warp& warp) {
    warp.RequireClean(bytes, site, findings::Use::kAddress);
    const PerLane<Address> sources = from.Addresses(warp);
    const PerLane<Address> targets = to.Addresses(warp);
    for (int lane : EachLane(warp.active())) {
      const uint32_t size = warp.registers.Lanes<uint32_t>(bytes)[lane];
      if (size % kChunkBytes != 0) {
        throw Fault(findings::MisalignedBulkCopy({warp.NameOf(lane), site.where}, size));
      }
      if (size == 0) continue;
      ending.ForEachTarget(warp, lane, targets[lane], [&](Address target) {
        Departure copy(warp, lane, site, ending.mode(), element_size);
        const Span source = copy.Locate(sources[lane], size, Intent::kRead, kChunkBytes);
        const Span destination = copy.Locate(target, size, Intent::kWrite, kChunkBytes);
        copy.Read(source);
        Parcel parcel(warp.launch.machine, site, size,
                      reduction.function == nullptr ? UnitOf(source) : element_size);
        parcel.Gather(0, source);
        Deliver(copy, parcel, 0, destination, reduction);
        return std::pair(std::move(copy.flight), size);
      });
    }
  };
  LaneValues reads = {to.base(), from.base(), bytes};
  ending.AddReads(reads);
  decoder.Add({run, reads});
}

void WaitForBulkGroups(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  decoder.Add({[keep = static_cast<uint32_t>(BitsOfNumber(statement.name(0))),
                reads_only = statement.Has("read")](Warp& warp) {
    auto& [flights, groups] = warp.bulk_copies;
    warp.launch.machine.Spend(flights.size());
    for (Flight& flight : flights) {
      const auto lane = static_cast<int>(flight.id % kIdsPerAccess);
      if (!Contains(warp.active(), lane) || groups[lane] - flight.group <= keep) continue;
      (reads_only ? EndReads : EndFlight)(warp, flight);
    }
    std::erase_if(flights,
                  [](const Flight& one) { return one.reads.empty() && one.writes.empty(); });
  }});
}

}  // namespace

std::string_view ReductionNamedBy(const Statement& statement) {
  for (const std::string_view name : {"add", "min", "max", "inc", "dec", "and", "or", "xor"}) {
    if (statement.Has(name)) return name;
  }
  return {};
}

Reduction FindReduction(std::string_view name, DType type, Sign sign, bool flushes) {
  if (name == "add" && type == DType::kF32 && !flushes) return {AddKeepingSubnormals};
  const bool is_unsigned = sign == Sign::kUnsigned && name[0] == 'm';
  return {FindAtomicFunction((is_unsigned ? "u" : "") + std::string(name), type),
          name == "add" && IsNarrowFloat(type)};
}

void Deliver(Departure& copy, Parcel& parcel, size_t at, const Span& to,
             const Reduction& reduction) {
  if (reduction.function == nullptr) {
    copy.Write(to, to.owner == nullptr ? parcel.bytes(at) : nullptr);
    return parcel.Scatter(at, to);
  }
  parcel.MergeTaints(at, to);
  copy.Write(to);
  parcel.Combine(at, to, reduction.function, reduction.adds_narrow_floats);
}

uint32_t MulticastRanks(const Warp& warp, int lane, LaneValue mask, const Site& site) {
  warp.RequireClean(mask, site, findings::Use::kAddress);
  const auto ranks = static_cast<uint16_t>(warp.registers.Bits(mask, lane));
  if (ranks >> warp.launch.clusters.size() != 0) {
    throw Fault(
        findings::RefusedCopy({warp.NameOf(lane), site.where}, findings::BadCopy::kNoSuchBlock));
  }
  return ranks;
}

CopyEnding::CopyEnding(Decoder& decoder, size_t barrier, size_t mask)
    : site_(&decoder.site()), is_for_pair_(decoder.statement().Has("cta_group::2")) {
  const Statement& statement = decoder.statement();
  if (statement.Has("mbarrier")) barrier_.emplace(decoder, barrier, StateSpace::kSharedCluster);
  if (statement.Has("multicast")) mask_ = decoder.Source(mask, DType::kI16);
  mode_ = {.ordering = ReductionNamedBy(statement).empty() ? Ordering::kPlain : Ordering::kRelaxed,
           .role = statement.opcode == "cp" ? AccessRole::kBulkCopy : AccessRole::kRemoteStore,
           .is_library_code = decoder.line().is_library_code(),
           .is_detached = barrier_.has_value()};
}

void CopyEnding::AddReads(LaneValues& reads) const {
  if (barrier_) reads.push_back(barrier_->base());
  if (mask_) reads.push_back(*mask_);
}

void CopyEnding::ForEachTarget(Warp& warp, int lane, Address target, const Issue& issue) const {
  if (!barrier_) {
    Flight& flight = warp.bulk_copies.flights.emplace_back(issue(target).first);
    flight.group = warp.bulk_copies.groups[lane];
    return;
  }
  const Address barrier = barrier_->Addresses(warp)[lane];
  const auto send = [&](Address to) {
    auto [flight, bytes] = issue(to);
    const bool has_rank = warp.launch.code.has_real_addresses;
    const size_t rank = is_for_pair_ ? RankOf(to) / 2 * 2 + RankOf(barrier) % 2 : RankOf(to);
    CompleteAt(warp, lane, *site_, has_rank ? AtRank(barrier, rank) : barrier, bytes,
               std::move(flight));
  };
  if (!mask_) return send(target);
  for (int rank : EachLane(MulticastRanks(warp, lane, *mask_, *site_))) send(AtRank(target, rank));
}

void DecodeBulkCopy(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  if (statement.Has("prefetch")) return;
  if (statement.Has("wait_group")) return WaitForBulkGroups(decoder);
  if (statement.Has("tensor")) return DecodeTensorCopy(decoder);
  if (!statement.Has("commit_group")) return CopyRun(decoder);
  decoder.Add({[](Warp& warp) {
    for (int lane : EachLane(warp.active())) ++warp.bulk_copies.groups[lane];
  }});
}

void DecodeRemoteStore(Decoder& decoder) {
  decoder.AllowOnly({"async", "weak", "relaxed", "cluster", "shared", "mbarrier", "v2", "v4", "add",
                     "min", "max", "inc", "dec", "and", "or", "xor"});
  const Statement& statement = decoder.statement();
  if (!statement.Has("mbarrier")) ThrowNotModelled(statement);
  const Reduction reduction = ReductionOfTyped(statement);
  const Transfer shape = TransferOf(decoder, Ordering::kPlain);
  const Pointer pointer(decoder, 0);
  const LaneValues elements = ReadElements(decoder, 1, shape);
  const CopyEnding ending(decoder, 2, 0);
  const auto run = [=](Warp& warp) {
    const PerLane<Address> targets = pointer.Addresses(warp);
    const int size = shape.element_size;
    Payload stored;
    Pack(warp, elements, stored);
    for (int lane : EachLane(warp.active())) {
      Parcel parcel(warp.launch.machine, *shape.site, shape.size(), size);
      for (int i = 0; i < shape.count; ++i) {
        std::memcpy(parcel.bytes(i * size), stored.At(i, lane, size), size);
        if (stored.is_tainted) parcel.SetTaint(i * size, stored.taints[i][lane]);
        if (parcel.is_wide())
          std::memcpy(parcel.residues(i * size), stored.ResidueAt(i, lane, size), size);
      }
      ending.ForEachTarget(warp, lane, targets[lane], [&](Address target) {
        Departure store(warp, lane, *shape.site, ending.mode(), size);
        Deliver(store, parcel, 0, store.Locate(target, shape.size(), Intent::kWrite, shape.size()),
                reduction);
        return std::pair<Flight, uint32_t>(std::move(store.flight), shape.size());
      });
    }
  };
  LaneValues reads = elements;
  reads.push_back(pointer.base());
  ending.AddReads(reads);
  decoder.Add({run, reads});
}

}  // namespace kwitness::ptx
