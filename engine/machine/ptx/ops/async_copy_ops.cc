// cp.async. memory/async_copies.h follows a copy once it is issued.
//
// Follows PTX ISA 8.8, section 9.7.9.25.

#include <algorithm>

#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/ops/hopper/hopper_ops.h"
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
  BeginCopyRead(warp, transfer, id);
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

void AddCommit(Decoder& decoder) {
  decoder.Add({[](Warp& warp) {
    for (int lane : EachLane(warp.active())) ++warp.copies.queue.groups[lane];
  }});
}

void AddWait(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  std::optional<uint32_t> keep;
  if (statement.Has("wait_group")) keep = BitsOfNumber(statement.name(0));
  decoder.Add({[=](Warp& warp) { WaitForCopies(warp, keep); }});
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
  const Transfer shape = {
      &decoder.site(),
      kWord,
      static_cast<int>(size / kWord),
      {.role = AccessRole::kAsyncCopy, .is_library_code = decoder.line().is_library_code()}};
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
    BeginCopyWrite(warp, shape.By(warp.active(), targets), payload, id);
  };
  decoder.Add({run, {to.base(), from.base(), wanted}});
}

void AsyncCopy(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  if (statement.Has("bulk")) return DecodeBulkCopy(decoder);
  if (statement.Has("commit_group")) return AddCommit(decoder);
  if (statement.Has("wait_group") || statement.Has("wait_all")) return AddWait(decoder);
  if (statement.Has("mbarrier")) return HandOverToBarrier(decoder);
  Copy(decoder);
}

constexpr Rule kAsyncCopyRules[] = {
    {"cp", AsyncCopy, {}, Rule::kOtherThreads},
    {"mbarrier", DecodeMbarrier, Class::kOpaque, Rule::kOtherThreads}};

}  // namespace

std::span<const Rule> AsyncCopyRules() { return kAsyncCopyRules; }

}  // namespace kwitness::ptx
