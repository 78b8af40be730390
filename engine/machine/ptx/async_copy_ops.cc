// cp.async, and the mbarriers that can wait for it.
//
// A copy writes its target at once, for races with earlier accesses, but reads as poison until its
// thread waits for it. It then counts as written again, so others need a barrier after the wait.
#include <algorithm>

#include "engine/machine/ptx/footprint.h"
#include "engine/machine/ptx/memory_operands.h"

namespace kwitness::ptx {
namespace {

using enum DType;

constexpr int kWord = 4;

// Reads the first `wanted[lane]` bytes, and zeros after them.
void LoadPadded(Warp& warp, Transfer transfer, const PerLane<uint32_t>& wanted, Payload& payload) {
  LaneMask partial = 0;
  for (int lane : EachLane(transfer.lanes)) {
    if (wanted[lane] < static_cast<uint32_t>(transfer.size())) partial |= MaskOf(lane);
  }
  transfer.lanes &= ~partial;
  Load(warp, transfer, payload);
  for (int lane : EachLane(partial)) {
    for (int word = 0; word < transfer.count; ++word) payload.Lanes<uint32_t>(word)[lane] = 0;
    PerLane<Address> at;
    for (uint32_t byte = 0; byte < wanted[lane]; ++byte) {
      at.fill(transfer.addresses[lane] + byte);
      Payload one;
      Load(warp, Transfer{transfer.site, 1}.By(MaskOf(lane), at), one);
      payload.At(byte / kWord, lane, kWord)[byte % kWord] = *one.At(0, lane, 1);
      if (one.is_tainted) payload.SetTaint(byte / kWord, lane, one.taints[0][lane]);
    }
  }
}

void Issue(Warp& warp, const Transfer& target, Payload& payload) {
  ForEachFootprint(warp, target, Intent::kWrite, [&](const Footprint& footprint) {
    const TaintCode in_flight = warp.launch.machine.memory().origins().CodeOf(
        {TaintOrigin::kInFlight, target.site, footprint.region.allocation->name()});
    const bool was_tainted = payload.is_tainted;
    for (int lane : EachLane(footprint.lanes)) {
      PendingCopy copy = {footprint.PlaceOf(lane), target.size(), lane, warp.committed_groups[lane],
                          target.site};
      for (int word = 0; word < target.count; ++word) {
        if (was_tainted) copy.taints[word] = payload.taints[word][lane];
        payload.SetTaint(word, lane, in_flight);
      }
      warp.pending_copies.push_back(copy);
    }
  });
  Store(warp, target, payload);
}

// Ends the active lanes' copies, but for those of the `keep` newest groups and any not yet in one.
void Complete(Warp& warp, std::optional<uint32_t> keep) {
  Machine& machine = warp.launch.machine;
  machine.Spend(10 * warp.pending_copies.size());
  const Site* logged = nullptr;
  AccessId id = 0;
  std::erase_if(warp.pending_copies, [&](const PendingCopy& copy) {
    if (!Contains(warp.active(), copy.lane)) return false;
    if (keep && warp.committed_groups[copy.lane] - copy.group <= *keep) return false;
    if (std::exchange(logged, copy.site) != copy.site) {
      id = machine.memory().Log(*copy.site, warp.order.warp);
    }
    auto [allocation, offset] = copy.place;
    Shadow& shadow = allocation->shadow;
    const int64_t cell = offset >> shadow.shift;
    std::fill_n(shadow.writer.cells() + cell, copy.size >> shadow.shift, id + copy.lane);
    shadow.last_write = id;
    for (int word = 0; word < copy.size / kWord; ++word) {
      Memory::SetTaint({allocation, offset + word * kWord}, kWord, copy.taints[word]);
    }
    return true;
  });
}

void Copy(Decoder& decoder) {
  decoder.AllowOnly({"async", "ca", "cg", "shared", "global", "L2"});
  const Statement& statement = decoder.statement();
  const int64_t size = BitsOfNumber(statement.name(2));
  RequireWellFormed(size == 4 || size == 8 || size == 16);
  const Transfer shape = {&decoder.site(), kWord, static_cast<int>(size / kWord)};
  const Pointer to(decoder, 0, true);
  const Pointer from(decoder, 1, false);
  // Next may come the number of bytes to read, or a predicate that says to read none.
  LaneValue wanted = decoder.out.Constant(kI32, size);
  const bool has_policy = statement.text.find("cache_hint") != std::string_view::npos;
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
    LoadPadded(warp, shape.By(warp.active(), sources), sizes, payload);
    Issue(warp, shape.By(warp.active(), targets), payload);
  };
  decoder.Add({run, {to.base(), from.base(), wanted}});
}

// How we keep an mbarrier in its eight bytes, which are opaque to the program.
struct Mbarrier {
  uint32_t pending;
  uint32_t expected : 31;
  uint32_t phase : 1;
};

// `change` is applied to each active lane's barrier. Gives what each lane found.
LaneValue UpdateBarrier(Decoder& decoder, size_t address, LaneValue operand,
                        void (*change)(Mbarrier&, uint32_t operand)) {
  const Transfer shape = {&decoder.site(), sizeof(Mbarrier), 1, Ordering::kAcquireRelease};
  const Pointer pointer(decoder, address, decoder.statement().Has("shared"));
  const LaneValue found = decoder.out.NewRegister(kI64);
  const auto run = [=](Warp& warp) {
    const auto update = [&](int lane, int /*element*/, uint64_t old) {
      auto barrier = std::bit_cast<Mbarrier>(old);
      change(barrier, warp.registers.Lanes<uint32_t>(operand)[lane]);
      if (barrier.pending == 0) barrier = {barrier.expected, barrier.expected, barrier.phase ^ 1U};
      return std::bit_cast<uint64_t>(barrier);
    };
    const PerLane<Address> addresses = pointer.Addresses(warp);
    Payload payload;
    Update(warp, shape.By(warp.active(), addresses), std::cref(update), false, payload);
    Unpack(warp, payload, {found});
  };
  decoder.Add({run, {pointer.base(), operand}, {found}});
  return found;
}

void Arrive(Mbarrier& barrier, uint32_t count) { barrier.pending -= count; }

void AsyncCopy(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  if (statement.Has("bulk")) ThrowNotModelled(statement);
  if (statement.Has("commit_group")) {
    decoder.Add({[](Warp& warp) {
      for (int lane : EachLane(warp.active())) ++warp.committed_groups[lane];
    }});
  } else if (statement.Has("wait_group")) {
    decoder.Add({[keep = BitsOfNumber(statement.name(0))](Warp& warp) { Complete(warp, keep); }});
  } else if (statement.Has("wait_all") || statement.Has("mbarrier")) {
    decoder.Add({[](Warp& warp) { Complete(warp, std::nullopt); }});
    if (!statement.Has("mbarrier")) return;
    UpdateBarrier(decoder, 0, decoder.out.Constant(kI32, int64_t{statement.Has("noinc")}), Arrive);
  } else {
    Copy(decoder);
  }
}

void InitializeBarrier(Decoder& decoder) {
  const Transfer shape = {&decoder.site(), sizeof(Mbarrier)};
  const Pointer pointer(decoder, 0, decoder.statement().Has("shared"));
  const LaneValue count = decoder.Source(1, kI32);
  const auto run = [=](Warp& warp) {
    Payload payload;
    for (int lane : EachLane(warp.active())) {
      const uint32_t expected = warp.registers.Lanes<uint32_t>(count)[lane];
      payload.values[0][lane] = std::bit_cast<uint64_t>(Mbarrier{expected, expected, 0});
    }
    const PerLane<Address> addresses = pointer.Addresses(warp);
    Store(warp, shape.By(warp.active(), addresses), payload);
  };
  decoder.Add({run, {pointer.base(), count}});
}

// A phase is complete once the barrier has gone on to the other.
void TestPhase(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  const Transfer shape = {&decoder.site(), sizeof(Mbarrier), 1, Ordering::kAcquire};
  const Pointer pointer(decoder, 1, statement.Has("shared"));
  const LaneValue now = decoder.out.NewRegister(kI64);
  const auto run = [=](Warp& warp) {
    const PerLane<Address> addresses = pointer.Addresses(warp);
    const Transfer transfer = shape.By(warp.active(), addresses);
    Payload payload;
    Load(warp, transfer, payload);
    Unpack(warp, payload, {now});
    Poll(warp, transfer, payload);
  };
  decoder.Add({run, {pointer.base()}, {now}, /*may_wait=*/true});
  Assembler& out = decoder.out;
  LaneValue then = decoder.Source(2, kI64);
  if (statement.Has("parity"))
    then = IntegerOp(out, "shl", {then, out.Constant(kI64, int64_t{63})});
  decoder.Write(statement.name(0), IntegerTest(out, "lt", IntegerOp(out, "xor", {now, then}),
                                               out.Constant(kI64, int64_t{0})));
}

void DecodeMbarrier(Decoder& decoder) {
  decoder.AllowOnly({"shared", "cta", "acquire", "release", "relaxed", "init", "inval", "arrive",
                     "arrive_drop", "noComplete", "test_wait", "try_wait", "parity",
                     "pending_count"});
  const Statement& statement = decoder.statement();
  if (statement.Has("inval")) return;
  if (statement.Has("init")) return InitializeBarrier(decoder);
  if (statement.Has("test_wait") || statement.Has("try_wait")) return TestPhase(decoder);
  if (statement.Has("pending_count"))
    return decoder.Write(statement.name(0), decoder.Source(1, kI32));
  const auto drop = [](Mbarrier& barrier, uint32_t count) {
    barrier.expected -= count;
    barrier.pending -= count;
  };
  const LaneValue count = statement.operands.size() > 2 ? decoder.Source(2, kI32)
                                                        : decoder.out.Constant(kI32, int64_t{1});
  decoder.Write(statement.name(0),
                UpdateBarrier(decoder, 1, count, statement.Has("arrive") ? Arrive : +drop));
}

constexpr Rule kRules[] = {{"cp", AsyncCopy}, {"mbarrier", DecodeMbarrier}};

}  // namespace

std::span<const Rule> AsyncCopyRules() { return kRules; }

}  // namespace kwitness::ptx
