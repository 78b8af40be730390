// The ends of basic blocks: branches, loops and exits.
//
// Follows PTX ISA 8.8, section 9.7.12.

#include <algorithm>

#include "engine/core/findings/control.h"
#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/flow/flow_facts.h"

namespace kwitness::ptx {
namespace {

using End = BasicBlock::End;

// PTX does not show a loop's bounds, so the trip limit is raised to fit long constant loops too.
constexpr int64_t kTripLimitFactor = 4;

// Lanes that have only the exit before them leave at once, so that the rest count as converged.
class Target {
 public:
  Target(const Flow& flow, size_t block) {
    const auto is_empty = [&] { return flow.blocks[block].lines.empty(); };
    while (is_empty() && flow.blocks[block].end == End::kJump &&
           flow.blocks[block].next[0] > block) {
      block = flow.blocks[block].next[0];
    }
    block_ = block;
    exits_ = is_empty() && flow.blocks[block].end == End::kExit;
  }

  void Send(Warp& warp, LaneMask lanes) const {
    if (exits_) return warp.Exit(lanes);
    warp.Jump(lanes, warp.launch.code.block_starts[block_]);
  }

 private:
  size_t block_;
  bool exits_;
};

void Branch(Decoder& decoder, size_t index) {
  const Flow& flow = decoder.flow();
  const std::vector<size_t>& next = flow.blocks[index].next;
  const std::string_view guard = decoder.statement().guard;
  const bool negated = guard.starts_with('!');
  const LaneValue predicate = decoder.Read(guard.substr(negated ? 1 : 0), DType::kBool);
  const auto run = [=, &flow, &site = decoder.site(), if_true = Target(flow, next[negated ? 1 : 0]),
                    if_false = Target(flow, next[negated ? 0 : 1]),
                    harmless = std::optional<bool>()](Warp& warp) mutable {
    const LaneMask active = warp.active();
    if (warp.registers.is_tainted() && warp.registers.GravestTaint(predicate, active) != kClean) {
      if (!harmless) harmless = OnlyComputes(flow, index);
      if (!*harmless) warp.RequireClean(predicate, site, findings::Use::kBranch);
    }
    const LaneMask taken = active & warp.registers.TrueLanes(predicate);
    warp.launch.machine.coverage().Hit(site, taken == 0 ? 0 : taken == active ? 1 : 2);
    if_true.Send(warp, taken);
    if_false.Send(warp, active & ~taken);
  };
  decoder.Add({run, {predicate}});
}

void Switch(Decoder& decoder, size_t index) {
  std::vector<Target> targets;
  for (size_t next : decoder.flow().blocks[index].next) targets.emplace_back(decoder.flow(), next);
  const LaneValue choice = decoder.Source(0, DType::kI32);
  const auto run = [=, &site = decoder.site()](Warp& warp) {
    warp.RequireClean(choice, site, findings::Use::kBranch);
    const auto* choices = warp.registers.Lanes<uint32_t>(choice);
    for (LaneMask rest = warp.active(); rest != 0;) {
      const uint32_t chosen = choices[FirstLane(rest)];
      LaneMask lanes = 0;
      for (int lane : EachLane(rest)) lanes |= choices[lane] == chosen ? MaskOf(lane) : 0;
      RequireWellFormed(chosen < targets.size());
      warp.launch.machine.coverage().Hit(site, chosen % 64);
      targets[chosen].Send(warp, lanes);
      rest &= ~lanes;
    }
  };
  decoder.Add({run, {choice}});
}

void NextTrip(Decoder& decoder, const BasicBlock& block) {
  const auto run = [&site = decoder.site(), head = block.next[0], loop = block.loop,
                    inner = block.inner_loops](Warp& warp) {
    Machine& machine = warp.launch.machine;
    std::fill_n(warp.trips.begin() + (loop - inner), inner, 0);
    const int64_t trips = ++warp.trips[loop];
    if (trips <= 4 || std::has_single_bit<uint64_t>(trips - 1)) {
      machine.coverage().HitCount(site, trips, 16);
    } else if (trips > kTripLimitFactor * machine.trip_limit()) {
      throw Fault(findings::ThreadHangs(warp.FirstThreadAt(site), trips));
    }
    warp.Jump(warp.active(), warp.launch.code.block_starts[head]);
  };
  decoder.Add({run});
}

}  // namespace

void DecodeJump(Decoder& decoder, size_t index) {
  const BasicBlock& block = decoder.flow().blocks[index];
  if (block.end == End::kBranch) return Branch(decoder, index);
  if (block.end == End::kSwitch) return Switch(decoder, index);
  if (block.end == End::kNextTrip && decoder.skips_trips) DecodeTripSkip(decoder, index);
  if (block.end == End::kNextTrip) return NextTrip(decoder, block);
  if (block.end == End::kExit) return decoder.Add({[](Warp& warp) { warp.Exit(warp.active()); }});
  if (block.next[0] == index + 1) return;
  decoder.Add({[target = Target(decoder.flow(), block.next[0])](Warp& warp) {
    target.Send(warp, warp.active());
  }});
}

}  // namespace kwitness::ptx
