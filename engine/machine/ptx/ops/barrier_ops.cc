// Barriers, fences, and the control of dependent launches.
//
// Follows PTX ISA 8.8, sections 9.7.13.1, 9.7.13.2 and 9.7.13.4.

#include "engine/core/findings/control.h"
#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/exec/block.h"

namespace kwitness::ptx {
namespace {

using enum DType;

void WriteReduction(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  const LaneValue result = decoder.out.NewRegister(statement.Has("popc") ? kI32 : kBool);
  const auto run = [result, all = statement.Has("and")](Warp& warp) {
    const uint32_t count = warp.barrier_count;
    const bool holds = all ? count == warp.barrier_threads : count > 0;
    warp.WriteAll(result, result.type == kBool ? holds : count, warp.barrier_taint);
  };
  decoder.Add({run, {}, {result}});
  decoder.Write(statement.name(0), result);
}

void RequireMembership(const Warp& warp, const Site& site) {
  for (int lane : EachLane(warp.active())) {
    const LaneMask members = warp.exchange.members[lane];
    if (Contains(members, lane)) continue;
    throw Fault(findings::LaneOutsideItsMask({warp.NameOf(lane), site.where}, members));
  }
}

void DecodeBarrier(Decoder& decoder) {
  decoder.AllowOnly({"cta", "sync", "arrive", "red", "aligned", "popc", "and", "or", "warp"});
  const Statement& statement = decoder.statement();
  if (statement.Has("warp")) {
    const auto finish = [&site = decoder.site()](Warp& warp) { RequireMembership(warp, site); };
    return decoder.Add(
        {.members = decoder.Source(0, kI32), .finish = finish, .orders_memory = true}, {}, {});
  }
  // The barrier's number, perhaps a count of threads, and a predicate if it reduces.
  const bool reduces = statement.Has("red");
  LaneValues reads;
  for (size_t i = reduces ? 1 : 0; i < statement.operands.size(); ++i) {
    reads.push_back(
        decoder.Source(i, reduces && i + 1 == statement.operands.size() ? kBool : kI32));
  }
  RequireWellFormed(reads.size() > (reduces ? 1 : 0));
  const bool counts = reads.size() == (reduces ? 3 : 2);
  const Arrival common = {.statement = &statement,
                          .site = &decoder.site(),
                          .aligned = statement.opcode == "bar" || statement.Has("aligned"),
                          .waits = !statement.Has("arrive")};
  const auto run = [=](Warp& warp) {
    const RegisterFile& registers = warp.registers;
    const int lane = FirstLane(warp.active());
    Arrival arrival = common;
    arrival.barrier = registers.Lanes<uint32_t>(reads[0])[lane];
    if (counts) arrival.threads = registers.Lanes<uint32_t>(reads[1])[lane];
    if (reduces) {
      arrival.true_lanes = registers.TrueLanes(reads.back());
      arrival.taint = registers.GravestTaint(reads.back(), warp.active());
    }
    warp.block.barriers.Arrive(warp, arrival);
  };
  decoder.Add({run, reads, {}, /*may_wait=*/true});
  if (reduces) WriteReduction(decoder);
}

void DecodeProxyFence(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  // A tensor map counts as fenced once it has been acquired. Aliased addresses are not modelled.
  if (statement.Has("tensormap") && statement.Has("acquire")) {
    decoder.Add({[](Warp& warp) {
      warp.launch.order.ProxyFence(warp.order, warp.active(), Proxy::kTensorMap);
    }});
  }
  if (!statement.Has("async")) return;
  decoder.Add({[space = statement.space()](Warp& warp) {
    ThreadOrder& order = warp.launch.order;
    if (space != StateSpace::kGlobal) order.ProxyFence(warp.order, warp.active(), Proxy::kShared);
    if (!IsShared(space)) order.ProxyFence(warp.order, warp.active(), Proxy::kGlobal);
  }});
}

void DecodeFence(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  if (statement.Has("proxy")) return DecodeProxyFence(decoder);
  // Here even a relaxed barrier orders the setting up of mbarriers.
  if (statement.Has("mbarrier_init")) return;
  const AccessMode mode = {statement.Has("acquire")   ? Ordering::kAcquire
                           : statement.Has("release") ? Ordering::kRelease
                                                      : Ordering::kAcquireRelease,
                           statement.thread_scope.value_or(ThreadScope::kGpu)};
  decoder.Add({[mode](Warp& warp) {
    warp.launch.order.Fence(warp.order, warp.active(), mode);
    warp.launch.order.RunInStep(warp.order, warp.active(), warp.live());
  }});
}

void ControlDependentLaunch(Decoder& decoder) {
  decoder.AllowOnly({"wait", "launch_dependents"});
  decoder.Add({[waits = decoder.statement().Has("wait"), &site = decoder.site()](Warp& warp) {
    Memory& memory = warp.launch.machine.memory();
    LaunchOverlap& overlap = warp.launch.machine.overlap();
    if (!waits) {
      return overlap.LaunchDependents(warp.order.warp, memory.next_access(),
                                      warp.order.have_waited != 0);
    }
    warp.order.have_waited |= warp.active();
    overlap.NoteWait(memory.Log(site, warp.order.warp) + FirstLane(warp.active()));
  }});
}

// A sleep is ignored: a loop that polls gives way by itself.
constexpr Rule kBarrierRules[] = {{"bar", DecodeBarrier, Class::kBarrier, Rule::kOtherThreads},
                                  {"barrier", DecodeBarrier, Class::kBarrier, Rule::kOtherThreads},
                                  {"membar", DecodeFence},
                                  {"fence", DecodeFence},
                                  {"nanosleep", Ignore},
                                  {"griddepcontrol", ControlDependentLaunch}};

}  // namespace

std::span<const Rule> BarrierRules() { return kBarrierRules; }

}  // namespace kwitness::ptx
