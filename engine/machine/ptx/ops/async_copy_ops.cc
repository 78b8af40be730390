// cp.async, and its bulk form. memory/async_copies.h follows a copy once it is issued.
//
// Follows PTX ISA 8.8, section 9.7.9.25.

#include <algorithm>

#include "engine/core/findings/accesses.h"
#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/ops/memory_operands.h"

namespace kwitness::ptx {
namespace {

using enum DType;

constexpr int kWord = 4;

// Reads the first `wanted[lane]` bytes, and zeros after them.
void LoadPadded(Warp& warp, Transfer transfer, const PerLane<uint32_t>& wanted, AccessId id,
                Payload& payload) {
  LaneMask partial = 0;
  for (int lane : EachLane(transfer.lanes)) {
    if (wanted[lane] < static_cast<uint32_t>(transfer.size())) partial |= MaskOf(lane);
  }
  transfer.lanes &= ~partial;
  Load(warp, transfer, payload);
  BeginCopyRead(warp, transfer, id, warp.copies.plain);
  for (int lane : EachLane(partial)) {
    for (int word = 0; word < transfer.count; ++word) {
      payload.Lanes<uint32_t>(word)[lane] = 0;
      std::fill_n(payload.ResidueAt(word, lane, kWord), kWord, std::byte{0});
    }
    PerLane<Address> at;
    for (uint32_t byte = 0; byte < wanted[lane]; ++byte) {
      at.fill(transfer.addresses[lane] + byte);
      Payload one;
      Load(warp, Transfer{transfer.site, 1}.By(MaskOf(lane), at), one);
      payload.At(byte / kWord, lane, kWord)[byte % kWord] = *one.At(0, lane, 1);
      if (warp.registers.is_wide()) {
        payload.ResidueAt(byte / kWord, lane, kWord)[byte % kWord] = *one.ResidueAt(0, lane, 1);
      }
      if (one.is_tainted) payload.SetTaint(byte / kWord, lane, one.taints[0][lane]);
    }
  }
}

AccessId LogCopy(Warp& warp, const Transfer& shape) {
  return warp.launch.machine.memory().Log(*shape.site, warp.order.warp, shape.mode);
}

void AddCommit(Decoder& decoder, CopyQueue WarpCopies::*queue) {
  decoder.Add({[queue](Warp& warp) {
    for (int lane : EachLane(warp.active())) ++(warp.copies.*queue).groups[lane];
  }});
}

void AddWait(Decoder& decoder, CopyQueue WarpCopies::*queue) {
  const Statement& statement = decoder.statement();
  std::optional<uint32_t> keep;
  if (statement.Has("wait_group")) keep = BitsOfNumber(statement.name(0));
  decoder.Add({[=, reads_only = statement.Has("read")](Warp& warp) {
    WaitForCopies(warp, warp.copies.*queue, keep, reads_only);
  }});
}

void HandOverToBarrier(Decoder& decoder) {
  const Pointer barrier(decoder, 0);
  const auto run = [=](Warp& warp) {
    const PerLane<Address> addresses = barrier.Addresses(warp);
    const AccessId now = warp.copies.handed_over = warp.launch.machine.memory().next_access();
    for (int lane : EachLane(warp.active())) {
      auto& hand_overs = warp.block.mbarriers[addresses[lane]].open.hand_overs;
      if (hand_overs.empty() || hand_overs.back().before != now) {
        hand_overs.push_back({&warp, 0, now});
      }
      hand_overs.back().lanes |= MaskOf(lane);
    }
  };
  decoder.Add({run, {barrier.base()}});
  AddArrival(decoder, 0, decoder.out.Constant(kI32, int64_t{decoder.statement().Has("noinc")}));
}

void Copy(Decoder& decoder) {
  decoder.AllowOnly({"async", "ca", "cg", "shared", "global", "L2"});
  const Statement& statement = decoder.statement();
  const int64_t size = BitsOfNumber(statement.name(2));
  RequireWellFormed(size == 4 || size == 8 || size == 16);
  const Transfer shape = {&decoder.site(),
                          kWord,
                          static_cast<int>(size / kWord),
                          {.is_library_code = decoder.line().is_library_code()}};
  const Pointer to(decoder, 0, StateSpace::kShared);
  const Pointer from(decoder, 1, StateSpace::kGlobal);
  // Next may come the number of bytes to read, or a predicate that says to read none.
  LaneValue wanted = decoder.out.Constant(kI32, size);
  const bool has_policy = statement.Has("L2::cache_hint");
  if (statement.operands.size() > (has_policy ? 4 : 3)) {
    const Declaration* declared = decoder.line().Resolve(statement.name(3)).declaration;
    wanted = declared != nullptr && declared->type.element == kBool
                 ? decoder.out.Select(decoder.Source(3, kBool),
                                      decoder.out.Constant(kI32, int64_t{0}), wanted)
                 : decoder.Source(3, kI32);
  }
  const auto run = [=](Warp& warp) {
    const PerLane<Address> sources = from.Addresses(warp);
    const PerLane<Address> targets = to.Addresses(warp);
    PerLane<uint32_t> sizes;
    std::copy_n(warp.registers.Lanes<uint32_t>(wanted), kWarpSize, sizes.begin());
    Payload payload;
    const AccessId id = LogCopy(warp, shape);
    LoadPadded(warp, shape.By(warp.active(), sources), sizes, id, payload);
    BeginCopyWrite(warp, shape.By(warp.active(), targets), payload, id, warp.copies.plain);
  };
  decoder.Add({run, {to.base(), from.base(), wanted}});
}

void CopyInPieces(Warp& warp, const Transfer& piece, int lane, PerLane<Address> sources,
                  PerLane<Address> targets, uint32_t size, CopyQueue& queue) {
  if (size % piece.size() != 0) {
    throw Fault(findings::MisalignedBulkCopy({warp.NameOf(lane), piece.site->where}, size));
  }
  const AccessId id = LogCopy(warp, piece);
  const Transfer source = piece.By(MaskOf(lane), sources);
  const Transfer target = piece.By(MaskOf(lane), targets);
  const auto require_fence = [&](const Transfer& transfer, Intent intent) {
    ForEachFootprint(warp, transfer, intent,
                     [=](const Footprint& footprint) { RequireProxyFence(footprint, intent); });
  };
  for (uint32_t done = 0; done < size; done += piece.size()) {
    Payload payload;
    Load(warp, source, payload);
    require_fence(source, Intent::kRead);
    require_fence(target, Intent::kWrite);
    BeginCopyRead(warp, source, id, queue);
    BeginCopyWrite(warp, target, payload, id, queue);
    sources[lane] += piece.size();
    targets[lane] += piece.size();
  }
}

// It ends either at an mbarrier, or with the thread's own bulk group.
void BulkCopy(Decoder& decoder) {
  decoder.AllowOnly({"async", "bulk", "shared", "global", "mbarrier", "bulk_group", "L2"});
  const Statement& statement = decoder.statement();
  const Transfer piece = {
      &decoder.site(),
      kWord,
      4,
      {.role = AccessRole::kBulkCopy, .is_library_code = decoder.line().is_library_code()}};
  const Pointer to(decoder, 0, statement.space(0));
  const Pointer from(decoder, 1, statement.space(1));
  const LaneValue bytes = decoder.Source(2, kI32);
  LaneValues reads = {to.base(), from.base(), bytes};
  std::optional<Pointer> barrier;
  if (statement.Has("mbarrier")) {
    reads.push_back(barrier.emplace(decoder, 3, StateSpace::kShared).base());
  }
  const auto run = [=](Warp& warp) {
    for (int lane : EachLane(warp.active())) {
      CopyQueue& queue = barrier
                             ? warp.block.mbarriers[barrier->Addresses(warp)[lane]].open.bulk_copies
                             : warp.copies.bulk;
      CopyInPieces(warp, piece, lane, from.Addresses(warp), to.Addresses(warp),
                   warp.registers.Lanes<uint32_t>(bytes)[lane], queue);
    }
  };
  decoder.Add({run, reads});
  if (barrier) AddCompletion(decoder, 3, bytes);
}

void AsyncCopy(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  const bool is_bulk = statement.Has("bulk");
  const auto queue = is_bulk ? &WarpCopies::bulk : &WarpCopies::plain;
  if (statement.Has("commit_group")) return AddCommit(decoder, queue);
  if (statement.Has("wait_group") || statement.Has("wait_all")) return AddWait(decoder, queue);
  if (is_bulk) return BulkCopy(decoder);
  if (statement.Has("mbarrier")) return HandOverToBarrier(decoder);
  Copy(decoder);
}

constexpr Rule kAsyncCopyRules[] = {
    {"cp", AsyncCopy, {}, Rule::kOtherThreads},
    {"mbarrier", DecodeMbarrier, Class::kOpaque, Rule::kOtherThreads}};

}  // namespace

std::span<const Rule> AsyncCopyRules() { return kAsyncCopyRules; }

}  // namespace kwitness::ptx
