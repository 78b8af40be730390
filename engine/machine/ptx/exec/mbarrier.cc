#include "engine/machine/ptx/exec/mbarrier.h"

#include <algorithm>
#include <iterator>

#include "engine/core/append.h"
#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/flow/flow_facts.h"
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

// Scopes are ignored: CUTLASS arrives at another block's barrier with the default, which is .cta.
constexpr AccessMode kCounting = {.ordering = Ordering::kRelaxed, .role = AccessRole::kMbarrier};

enum class Count : uint8_t { kArrivals, kDrops, kExpectedBytes, kBroughtBytes };

MbarrierOrder& MbarrierAt(Warp& warp, Address address) {
  return OwnerOf(warp, address).mbarriers[address];
}

// Calls visit(address, lanes) for each barrier that some of `lanes` address.
void ForEachBarrier(const PerLane<Address>& addresses, LaneMask lanes, auto visit) {
  while (lanes != 0) {
    const Address address = addresses[FirstLane(lanes)];
    LaneMask same = 0;
    for (int lane : EachLane(lanes)) same |= addresses[lane] == address ? MaskOf(lane) : 0;
    visit(address, same);
    lanes &= ~same;
  }
}

void EndPhase(ThreadOrder& order, MbarrierOrder& barrier) {
  MbarrierOrder::Phases open = std::exchange(barrier.open, {});
  MbarrierOrder::Phases& ended = barrier.ended;
  ended.arrivals = order.Join(ended.arrivals, open.arrivals);
  Append(ended.hand_overs, open.hand_overs);
  Append(ended.commits, open.commits);
  std::ranges::move(open.flights, std::back_inserter(ended.flights));
}

void AcquireEndedPhases(Warp& warp, LaneMask lanes, MbarrierOrder::Phases& ended) {
  ThreadOrder& order = warp.launch.order;
  for (const auto& [issuer, issuing, before] : std::exchange(ended.hand_overs, {})) {
    ended.arrivals = order.Join(ended.arrivals, EndAtBarrier(*issuer, issuing, before));
  }
  for (const auto& [pipeline, batches] : std::exchange(ended.commits, {})) {
    ended.arrivals = order.Join(ended.arrivals, pipeline->End(warp, batches));
  }
  ended.arrivals = order.Join(ended.arrivals, EndFlights(warp, ended.flights));
  order.Acquire(warp.order, lanes, ended.arrivals);
}

void Apply(Count count, uint32_t amount, const Site& site, Mbarrier& counts,
           MbarrierOrder::Phases& open) {
  if (count == Count::kExpectedBytes) {
    counts.bytes_due += amount;
    open.expected_bytes += amount;
    open.expected_at = &site;
  } else if (count == Count::kBroughtBytes) {
    counts.bytes_due -= amount;
    open.brought_bytes += amount;
    open.brought_at = &site;
  } else {
    counts.pending -= amount;
    if (count == Count::kDrops) counts.expected -= amount;
  }
}

// The lanes count together, as on a GPU, so the first stands for all. `found` gets what it found.
void CountAt(Warp& warp, LaneMask lanes, const Site& site, Address address, Count count,
             uint32_t amount, Payload& found) {
  ThreadOrder& order = warp.launch.order;
  const auto update = [&](int lane, int /*element*/, uint64_t old) {
    MbarrierOrder& barrier = MbarrierAt(warp, address);
    auto counts = std::bit_cast<Mbarrier>(old);
    if (count < Count::kExpectedBytes && amount > counts.pending && barrier.set_up_at != nullptr) {
      throw Fault(
          findings::TooManyArrivals({warp.NameOf(lane), site.where}, amount, barrier.Describe()));
    }
    barrier.open.arrivals = order.Join(barrier.open.arrivals, order.Arrive(warp.order, lanes));
    Apply(count, amount, site, counts, barrier.open);
    if (counts.pending == 0 && counts.bytes_due == 0) {
      counts.pending = counts.expected;
      counts.phase ^= 1;
      EndPhase(order, barrier);
    }
    return barrier.counts = std::bit_cast<uint64_t>(counts);
  };
  PerLane<Address> addresses;
  addresses.fill(address);
  found.residues[0] = {};
  const Transfer shape = {&site, sizeof(Mbarrier), 1, kCounting};
  Update(warp, shape.By(MaskOf(FirstLane(lanes)), addresses), std::cref(update), false, found);
}

// For a count whose result no thread sees, and so nothing else would tell of a barrier that has not
// been set up.
void CountUnseen(Warp& warp, int lane, const Site& site, Address barrier, Count count,
                 uint32_t amount) {
  Payload found;
  CountAt(warp, MaskOf(lane), site, barrier, count, amount, found);
  if (found.is_tainted) {
    warp.launch.machine.ReportUse(found.taints[0][lane], site, findings::Use::kWait);
  }
}

// Gives the first lane's value to the others.
void Broadcast(Payload& payload, LaneMask lanes) {
  const int first = FirstLane(lanes);
  for (int lane : EachLane(lanes)) {
    payload.values[0][lane] = payload.values[0][first];
    payload.residues[0][lane] = 0;
    if (payload.is_tainted) payload.SetTaint(0, lane, payload.taints[0][first]);
  }
}

// Counts at each active lane's barrier. Gives what each lane found.
LaneValue UpdateBarrier(Decoder& decoder, size_t address, LaneValue operand, Count count) {
  const Pointer pointer(decoder, address);
  const LaneValue found = decoder.out.NewRegister(kI64);
  const auto run = [=, &site = decoder.site()](Warp& warp) {
    Payload payload;
    ForEachBarrier(pointer.Addresses(warp), warp.active(), [&](Address barrier, LaneMask lanes) {
      uint32_t amount = 0;
      for (int lane : EachLane(lanes)) amount += warp.registers.Lanes<uint32_t>(operand)[lane];
      CountAt(warp, lanes, site, barrier, count, amount, payload);
      Broadcast(payload, lanes);
    });
    Unpack(warp, payload, {found});
  };
  decoder.Add({run, {pointer.base(), operand}, {found}});
  return found;
}

void InitializeBarrier(Decoder& decoder) {
  const Transfer shape = {&decoder.site(), sizeof(Mbarrier), 1, {.role = AccessRole::kMbarrier}};
  const Pointer pointer(decoder, 0);
  const LaneValue count = decoder.Source(1, kI32);
  const auto run = [=](Warp& warp) {
    const PerLane<Address> addresses = pointer.Addresses(warp);
    Payload payload;
    payload.residues[0] = {};
    for (int lane : EachLane(warp.active())) {
      const uint32_t expected = warp.registers.Lanes<uint32_t>(count)[lane];
      MbarrierOrder& barrier = MbarrierAt(warp, addresses[lane]);
      barrier.counts = payload.values[0][lane] =
          std::bit_cast<uint64_t>(Mbarrier{expected, expected, 0, 0});
      barrier.set_up_at = shape.site;
    }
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
  const bool only_waits = OnlyWaits(decoder.flow(), decoder.block());
  const auto run = [=](Warp& warp) {
    const PerLane<Address> addresses = pointer.Addresses(warp);
    Payload payload;
    LaneMask waiting = 0;
    ForEachBarrier(addresses, warp.active(), [&](Address barrier, LaneMask lanes) {
      Payload one;
      const int first = FirstLane(lanes);
      Load(warp, shape.By(MaskOf(first), addresses), one);
      payload.values[0][first] = one.values[0][first];
      if (one.is_tainted) payload.SetTaint(0, first, one.taints[0][first]);
      Broadcast(payload, lanes);
      LaneMask passed = 0;
      for (int lane : EachLane(lanes)) {
        passed |= (payload.values[0][lane] ^ warp.registers.Bits(then, lane)) >> 63 << lane;
      }
      if (passed != 0) AcquireEndedPhases(warp, passed, MbarrierAt(warp, barrier).ended);
      waiting |= lanes & ~passed;
    });
    Unpack(warp, payload, {now});
    Poll(warp, shape.By(warp.active(), addresses), payload,
         waiting == 0 ? nullptr : &MbarrierAt(warp, addresses[FirstLane(waiting)]),
         only_waits && waiting == warp.active());
  };
  decoder.Add({run, {pointer.base(), then}, {now}, /*may_wait=*/true});
  decoder.Write(statement.name(0), IntegerTest(out, "lt", IntegerOp(out, "xor", {now, then}),
                                               out.Constant(kI64, int64_t{0})));
}

}  // namespace

findings::OpenPhase MbarrierOrder::Describe() const {
  const auto now = std::bit_cast<Mbarrier>(counts);
  const auto place = [](const Site* site) {
    return site == nullptr ? std::nullopt : std::optional(site->where);
  };
  return {static_cast<int>(now.phase),
          static_cast<int64_t>(now.pending),
          static_cast<int64_t>(now.expected),
          open.expected_bytes,
          open.brought_bytes,
          place(set_up_at).value_or(SourceLocation{}),
          place(open.expected_at),
          place(open.brought_at)};
}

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
  if (statement.Has("complete_tx")) {
    UpdateBarrier(decoder, 0, decoder.Source(1, kI32), Count::kBroughtBytes);
    return;
  }

  const bool arrives = statement.Has("arrive") || statement.Has("arrive_drop");
  const size_t address = arrives ? 1 : 0;
  LaneValue count = out.Constant(kI32, int64_t{1});
  if (statement.Has("expect_tx")) {
    UpdateBarrier(decoder, address, decoder.Source(address + 1, kI32), Count::kExpectedBytes);
  } else if (statement.operands.size() > 2) {
    count = decoder.Source(2, kI32);
  }
  if (!arrives) return;
  decoder.Write(statement.name(0),
                UpdateBarrier(decoder, address, count,
                              statement.Has("arrive") ? Count::kArrivals : Count::kDrops));
}

void AddArrival(Decoder& decoder, size_t address, LaneValue count) {
  UpdateBarrier(decoder, address, count, Count::kArrivals);
}

void CompleteAt(Warp& warp, int lane, const Site& site, Address barrier, uint32_t bytes,
                Flight flight) {
  MbarrierAt(warp, barrier).open.flights.push_back(std::move(flight));
  CountUnseen(warp, lane, site, barrier, Count::kBroughtBytes, bytes);
}

void CommitAt(Warp& warp, int lane, const Site& site, Address barrier,
              MbarrierOrder::Commit commit) {
  MbarrierAt(warp, barrier).open.commits.push_back(commit);
  CountUnseen(warp, lane, site, barrier, Count::kArrivals, 1);
}

}  // namespace kwitness::ptx
