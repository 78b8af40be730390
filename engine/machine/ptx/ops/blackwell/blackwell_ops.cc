// The table of sm_100's instructions, and the small ones: allocation, commits and waits.
//
// Follows PTX ISA 9.1, sections 9.7.16.7, 9.7.16.8.5, 9.7.16.11 and 9.7.16.12.
#include "engine/machine/ptx/ops/blackwell/blackwell_ops.h"

#include <algorithm>
#include <bit>

#include "engine/machine/ptx/exec/cluster.h"
#include "engine/machine/ptx/ops/hopper/bulk_copy.h"
#include "engine/machine/ptx/ops/matrix/matrix_operands.h"

namespace kwitness::ptx {
namespace {

int ColumnCount(const Warp& warp, LaneValue operand, const Site& site) {
  constexpr uint32_t kFewest = 32;
  warp.RequireClean(operand, site, findings::Use::kAddress);
  const uint64_t count = warp.registers.Bits(operand, 0);
  if (count < kFewest || count > kTensorColumns || !std::has_single_bit(count)) {
    Refuse(warp, site, BadTensorOp::kColumnCount);
  }
  return static_cast<int>(count);
}

// Gives the first column, or nothing if there is no room. Of a pair, the first block to ask
// allocates for both, since CUTLASS multiplies with no further word from the other.
std::optional<int> TakeColumns(Warp& warp, const BlockGroup& group, int count, const Site& site) {
  TensorMemory& own = warp.block.tensor_memory;
  if (!own.may_allocate) Refuse(warp, site, BadTensorOp::kAfterRelinquish);
  if (!own.allocated_by_peer.empty()) {
    const int first = own.allocated_by_peer.front();
    own.allocated_by_peer.pop_front();
    return first;
  }
  const std::vector<Block*> blocks = group.Of(warp);
  for (int first = 0; first < kTensorColumns; first += count) {
    const auto has_room = [&](Block* block) { return block->tensor_memory.HasRoom(first, count); };
    if (!std::ranges::all_of(blocks, has_room)) continue;
    for (Block* block : blocks) {
      block->tensor_memory.Allocate(first, count, site, warp.launch.machine.settings().fill);
      if (block != &warp.block) block->tensor_memory.allocated_by_peer.push_back(first);
      warp.launch.machine.Spend(count * kTensorLanes / 4);
    }
    return first;
  }
  return std::nullopt;
}

void AllocateColumns(Decoder& decoder) {
  decoder.AllowOnly({"alloc", "cta_group", "sync", "aligned", "shared"});
  const Pointer target(decoder, 0, StateSpace::kShared);
  const LaneValue wanted = decoder.Source(1, DType::kI32);
  const auto run = [=, group = BlockGroup(decoder), &site = decoder.site()](Warp& warp) {
    const int count = ColumnCount(warp, wanted, site);
    const std::optional<int> first = TakeColumns(warp, group, count, site);
    if (!first) {
      return warp.ParkAndRepeat({.cause = Wait::For::kMemory,
                                 .site = &site,
                                 .stuck_at = warp.launch.machine.activity().changes,
                                 .columns = count});
    }
    Payload address;
    address.values[0][0] = *first;
    address.residues[0][0] = 0;
    const PerLane<Address> addresses = target.Addresses(warp);
    Store(warp, Transfer{&site}.By(MaskOf(0), addresses), address);
    warp.launch.order.SyncLanes(warp.order, kAllLanes, kAllLanes);
  };
  RequireWholeWarp(decoder);
  decoder.Add({run, {target.base(), wanted}, {}, /*may_wait=*/true});
}

void FreeColumns(Decoder& decoder) {
  const LaneValue address = TensorPointer(decoder, 0);
  const LaneValue count = decoder.Source(1, DType::kI32);
  AddAligned(decoder, {address, count}, {}, [=, &site = decoder.site()](Warp& warp) {
    warp.RequireClean(address, site, findings::Use::kAddress);
    warp.block.tensor_memory.Free(warp, TensorAccess(warp, 0, site, TensorOp::kRelease),
                                  TensorAddress(warp.registers.Bits(address, 0)).column,
                                  ColumnCount(warp, count, site));
    ++warp.launch.machine.activity().changes;
  });
}

void GiveUpAllocating(Decoder& decoder) {
  AddAligned(decoder, {}, {}, [](Warp& warp) { warp.block.tensor_memory.may_allocate = false; });
}

// The arrival counts at once, and whoever waits for its phase ends the products.
void CommitProducts(Decoder& decoder) {
  decoder.AllowOnly({"commit", "cta_group", "mbarrier", "shared", "multicast"});
  // With no state space, Triton still passes a shared address. A generic one has the same low bits.
  const Pointer barrier(decoder, 0, StateSpace::kSharedCluster);
  LaneValues reads = {barrier.base()};
  if (decoder.statement().Has("multicast")) reads.push_back(decoder.Source(1, DType::kI16));
  const auto run = [=, &site = decoder.site()](Warp& warp) {
    const PerLane<Address> addresses = barrier.Addresses(warp);
    for (int lane : EachLane(warp.active())) {
      TensorPipeline& pipeline = warp.tensor_work.pipelines[lane];
      const MbarrierOrder::Commit commit = {&pipeline, pipeline.Commit()};
      if (reads.size() == 1) {
        CommitAt(warp, lane, site, addresses[lane], commit);
        continue;
      }
      for (int rank : EachLane(MulticastRanks(warp, lane, reads[1], site))) {
        CommitAt(warp, lane, site, AtRank(addresses[lane], rank), commit);
      }
    }
  };
  decoder.Add({run, reads});
}

template <TensorTransfers TensorWork::*kTransfers>
void WaitForTransfers(Decoder& decoder) {
  AddAligned(decoder, {}, {}, [&site = decoder.site()](Warp& warp) {
    (warp.tensor_work.*kTransfers).End(warp, site);
  });
}

constexpr Rule kBlackwellRules[] = {
    {"tcgen05.alloc", AllocateColumns, Class::kOpaque, Rule::kOtherThreads},
    {"tcgen05.dealloc", FreeColumns, Class::kOpaque, Rule::kOtherThreads},
    {"tcgen05.relinquish_alloc_permit", GiveUpAllocating},
    {"tcgen05.ld", DecodeTensorLoad, Class::kOpaque},
    {"tcgen05.st", DecodeTensorStore, Class::kOpaque, Rule::kOtherThreads},
    {"tcgen05.wait::ld", WaitForTransfers<&TensorWork::loads>},
    {"tcgen05.wait::st", WaitForTransfers<&TensorWork::stores>},
    {"tcgen05.cp", DecodeCopyToTensorMemory, Class::kOpaque, Rule::kOtherThreads},
    {"tcgen05.mma", DecodeTensorProduct, Class::kOpaque, Rule::kOtherThreads},
    {"tcgen05.commit", CommitProducts, Class::kOpaque, Rule::kOtherThreads},
    {"tcgen05.fence::before_thread_sync", Ignore},
    {"tcgen05.fence::after_thread_sync", Ignore},
    {"clusterlaunchcontrol", DecodeLaunchControl, Class::kOpaque, Rule::kOtherThreads}};

}  // namespace

LaneValue TensorPointer(Decoder& decoder, size_t operand) {
  const LaneValue offset =
      decoder.out.Constant(DType::kI32, decoder.statement().operand(operand).offset);
  return IntegerOp(decoder.out, "add", {decoder.Source(operand, DType::kI32), offset});
}

std::vector<Block*> BlockGroup::Of(Warp& warp) const {
  if (size_ == 1) return {&warp.block};
  Cluster& cluster = warp.block.cluster;
  if (cluster.size() % 2 != 0) Refuse(warp, *site_, BadTensorOp::kNoPair);
  return {&cluster.block(warp.block.rank() & ~1), &cluster.block(warp.block.rank() | 1)};
}

void Refuse(const Warp& warp, const Site& site, BadTensorOp why) {
  throw Fault(findings::RefusedTensorOp(warp.FirstThreadAt(site), why));
}

std::span<const Rule> BlackwellRules() { return kBlackwellRules; }

}  // namespace kwitness::ptx
