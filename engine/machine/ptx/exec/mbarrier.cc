#include "engine/machine/ptx/exec/mbarrier.h"

#include "engine/core/append.h"
#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/ops/memory_operands.h"

namespace kwitness::ptx {
namespace {

using enum DType;

constexpr int kCountBits = 21;

// How we keep an mbarrier in its eight bytes, which are opaque to the program.
struct Mbarrier {
  uint64_t pending : kCountBits;
  uint64_t expected : kCountBits;
  uint64_t bytes_due : kCountBits;  // Wraps if a copy ends before its bytes are announced.
  uint64_t phase : 1;
};

// Calls visit(order, lanes) for each barrier that some of `lanes` address.
void ForEachBarrier(Warp& warp, const PerLane<Address>& addresses, LaneMask lanes, auto visit) {
  while (lanes != 0) {
    const Address address = addresses[FirstLane(lanes)];
    LaneMask same = 0;
    for (int lane : EachLane(lanes)) same |= addresses[lane] == address ? MaskOf(lane) : 0;
    visit(warp.block.mbarriers[address], same);
    lanes &= ~same;
  }
}

void EndPhase(ThreadOrder& order, MbarrierOrder& barrier) {
  const MbarrierOrder::Phases open = std::exchange(barrier.open, {});
  MbarrierOrder::Phases& ended = barrier.ended;
  ended.arrivals = order.Join(ended.arrivals, open.arrivals);
  Append(ended.hand_overs, open.hand_overs);
  Append(ended.bulk_copies.reads, open.bulk_copies.reads);
  Append(ended.bulk_copies.writes, open.bulk_copies.writes);
}

void AcquireEndedPhases(Warp& warp, LaneMask lanes, MbarrierOrder::Phases& ended) {
  ThreadOrder& order = warp.launch.order;
  for (const auto& [issuer, issuing, before] : std::exchange(ended.hand_overs, {})) {
    ended.arrivals = order.Join(ended.arrivals, EndAtBarrier(*issuer, issuing, before));
  }
  ended.arrivals = order.Join(ended.arrivals, EndAtBarrier(warp, ended.bulk_copies));
  order.Acquire(warp.order, lanes, ended.arrivals);
}

// `change` is applied to each active lane's barrier. Gives what each lane found.
LaneValue UpdateBarrier(Decoder& decoder, size_t address, LaneValue operand,
                        void (*change)(Mbarrier&, uint32_t operand)) {
  const Transfer shape = {&decoder.site(), sizeof(Mbarrier), 1, {Ordering::kRelaxed}};
  const Pointer pointer(decoder, address);
  const LaneValue found = decoder.out.NewRegister(kI64);
  const auto run = [=](Warp& warp) {
    const PerLane<Address> addresses = pointer.Addresses(warp);
    ThreadOrder& order = warp.launch.order;
    ForEachBarrier(warp, addresses, warp.active(), [&](MbarrierOrder& barrier, LaneMask lanes) {
      barrier.open.arrivals = order.Join(barrier.open.arrivals, order.Arrive(warp.order, lanes));
    });
    const auto update = [&](int lane, int /*element*/, uint64_t old) {
      auto barrier = std::bit_cast<Mbarrier>(old);
      change(barrier, warp.registers.Lanes<uint32_t>(operand)[lane]);
      if (barrier.pending == 0 && barrier.bytes_due == 0) {
        barrier.pending = barrier.expected;
        barrier.phase ^= 1;
        EndPhase(order, warp.block.mbarriers[addresses[lane]]);
      }
      return std::bit_cast<uint64_t>(barrier);
    };
    Payload payload;
    Update(warp, shape.By(warp.active(), addresses), std::cref(update), false, payload);
    Unpack(warp, payload, {found});
  };
  decoder.Add({run, {pointer.base(), operand}, {found}});
  return found;
}

void Arrive(Mbarrier& barrier, uint32_t count) { barrier.pending -= count; }
void Expect(Mbarrier& barrier, uint32_t bytes) { barrier.bytes_due += bytes; }
void Complete(Mbarrier& barrier, uint32_t bytes) { barrier.bytes_due -= bytes; }

void Drop(Mbarrier& barrier, uint32_t count) {
  barrier.expected -= count;
  barrier.pending -= count;
}

void InitializeBarrier(Decoder& decoder) {
  const Transfer shape = {&decoder.site(), sizeof(Mbarrier)};
  const Pointer pointer(decoder, 0);
  const LaneValue count = decoder.Source(1, kI32);
  const auto run = [=](Warp& warp) {
    Payload payload;
    for (int lane : EachLane(warp.active())) {
      const uint32_t expected = warp.registers.Lanes<uint32_t>(count)[lane];
      payload.values[0][lane] = std::bit_cast<uint64_t>(Mbarrier{expected, expected, 0, 0});
    }
    const PerLane<Address> addresses = pointer.Addresses(warp);
    Store(warp, shape.By(warp.active(), addresses), payload);
  };
  decoder.Add({run, {pointer.base(), count}});
}

// A phase is complete once the barrier's parity bit differs from that phase's.
void TestPhase(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  const Transfer shape = {&decoder.site(),
                          sizeof(Mbarrier),
                          1,
                          {.ordering = Ordering::kRelaxed, .role = AccessRole::kWait}};
  const Pointer pointer(decoder, 1);
  Assembler& out = decoder.out;
  LaneValue then = decoder.Source(2, kI64);
  if (statement.Has("parity"))
    then = IntegerOp(out, "shl", {then, out.Constant(kI64, int64_t{63})});
  const LaneValue now = out.NewRegister(kI64);
  const auto run = [=](Warp& warp) {
    const PerLane<Address> addresses = pointer.Addresses(warp);
    const Transfer transfer = shape.By(warp.active(), addresses);
    Payload payload;
    Load(warp, transfer, payload);
    LaneMask passed = 0;
    for (int lane : EachLane(warp.active())) {
      passed |= (payload.values[0][lane] ^ warp.registers.Bits(then, lane)) >> 63 << lane;
    }
    ForEachBarrier(warp, addresses, passed, [&](MbarrierOrder& barrier, LaneMask lanes) {
      AcquireEndedPhases(warp, lanes, barrier.ended);
    });
    Unpack(warp, payload, {now});
    Poll(warp, transfer, payload);
  };
  decoder.Add({run, {pointer.base(), then}, {now}, /*may_wait=*/true});
  decoder.Write(statement.name(0), IntegerTest(out, "lt", IntegerOp(out, "xor", {now, then}),
                                               out.Constant(kI64, int64_t{0})));
}

}  // namespace

void DecodeMbarrier(Decoder& decoder) {
  decoder.AllowOnly({"shared", "cta", "cluster", "acquire", "release", "relaxed", "init", "inval",
                     "arrive", "arrive_drop", "noComplete", "test_wait", "try_wait", "parity",
                     "pending_count", "expect_tx", "complete_tx"});
  const Statement& statement = decoder.statement();
  Assembler& out = decoder.out;
  if (statement.Has("inval")) return;
  if (statement.Has("init")) return InitializeBarrier(decoder);
  if (statement.Has("test_wait") || statement.Has("try_wait")) return TestPhase(decoder);
  if (statement.Has("pending_count")) {
    const LaneValue mask = out.Constant(kI32, (int64_t{1} << kCountBits) - 1);
    return decoder.Write(statement.name(0), IntegerOp(out, "and", {decoder.Source(1, kI32), mask}));
  }
  if (statement.Has("complete_tx")) return AddCompletion(decoder, 0, decoder.Source(1, kI32));

  const bool arrives = statement.Has("arrive") || statement.Has("arrive_drop");
  const size_t address = arrives ? 1 : 0;
  LaneValue count = out.Constant(kI32, int64_t{1});
  if (statement.Has("expect_tx")) {
    UpdateBarrier(decoder, address, decoder.Source(address + 1, kI32), Expect);
  } else if (statement.operands.size() > 2) {
    count = decoder.Source(2, kI32);
  }
  if (!arrives) return;
  decoder.Write(statement.name(0),
                UpdateBarrier(decoder, address, count, statement.Has("arrive") ? Arrive : Drop));
}

void AddArrival(Decoder& decoder, size_t address, LaneValue count) {
  UpdateBarrier(decoder, address, count, Arrive);
}

void AddCompletion(Decoder& decoder, size_t address, LaneValue bytes) {
  UpdateBarrier(decoder, address, bytes, Complete);
}

}  // namespace kwitness::ptx
