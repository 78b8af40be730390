#include "engine/machine/ptx/ops/collective.h"

#include <algorithm>

namespace kwitness::ptx {
namespace {

constexpr int kMeetingWork = 40;

void Deposit(Warp& warp, LaneValue value) {
  const RegisterFile& registers = warp.registers;
  Exchange& exchange = warp.exchange;
  if (LaneWidth(value.type) == 4 && warp.active() == kAllLanes) {
    std::copy_n(registers.Lanes<uint32_t>(value), kWarpSize, exchange.values.begin());
  } else {
    for (int lane : EachLane(warp.active())) exchange.values[lane] = registers.Bits(value, lane);
  }
  if (registers.is_wide() && LaneWidth(value.type) == 4) {
    const auto* residues = reinterpret_cast<const uint32_t*>(registers.Residues(value));
    for (int lane : EachLane(warp.active())) exchange.residues[lane] = residues[lane];
  }
  const TaintCode* taints = registers.Taints(value);
  if (taints == nullptr) return exchange.taints.fill(kClean);
  for (int lane : EachLane(warp.active())) exchange.taints[lane] = taints[lane];
}

bool CanMeet(const Collective& a, const Collective& b) {
  return &a == &b || (a.members && a.spelling == b.spelling);
}

// The lanes that wait for the same thing as `lane` does.
LaneMask Partners(Warp& warp, const Collective& collective, int lane) {
  LaneMask partners = 0;
  for (const Group& group : warp.groups()) {
    if (group.wait.cause != Wait::For::kLanes || !CanMeet(collective, *group.wait.collective)) {
      continue;
    }
    for (int other : EachLane(group.lanes)) {
      if (warp.exchange.members[other] == warp.exchange.members[lane]) partners |= MaskOf(other);
    }
  }
  return partners;
}

void OrderLanes(Warp& warp, const Collective& collective) {
  if (collective.orders_memory) {
    warp.launch.order.SyncLanes(warp.order, warp.exchange.present, warp.live());
  } else {
    warp.launch.order.RunInStep(warp.order, warp.exchange.present, warp.live());
  }
}

void Finish(Warp& warp, LaneMask present) {
  warp.exchange.present = present;
  std::vector<Group> finishing;
  for (Group& group : warp.groups()) {
    const LaneMask lanes = group.lanes & present;
    if (lanes == 0) continue;
    group.lanes &= ~lanes;
    auto same = std::ranges::find(finishing, group.pc, &Group::pc);
    if (same == finishing.end()) same = finishing.insert(same, {group.pc, 0, group.wait});
    same->lanes |= lanes;
  }
  std::erase_if(warp.groups(), [](const Group& group) { return group.lanes == 0; });
  OrderLanes(warp, *finishing[0].wait.collective);
  for (const Group& group : finishing) {
    warp.Activate(group.lanes);
    group.wait.collective->finish(warp);
    warp.groups().push_back({group.pc, group.lanes});
  }
}

LaneMask FindCompleteMeeting(Warp& warp) {
  for (const Group& group : warp.groups()) {
    if (group.wait.cause != Wait::For::kLanes) continue;
    for (LaneMask rest = group.lanes; rest != 0;) {
      const int lane = FirstLane(rest);
      const LaneMask partners = Partners(warp, *group.wait.collective, lane);
      if (Includes(partners, warp.exchange.members[lane] & warp.live())) return partners;
      rest &= ~partners;
    }
  }
  return 0;
}

}  // namespace

void Meet(Warp& warp, const Collective& collective) {
  Exchange& exchange = warp.exchange;
  const LaneMask active = warp.active();
  warp.launch.machine.Spend(kMeetingWork);
  if (collective.value) Deposit(warp, *collective.value);
  if (collective.members)
    warp.RequireClean(*collective.members, *collective.site, findings::Use::kLaneChoice);

  const auto* members =
      collective.members ? warp.registers.Lanes<LaneMask>(*collective.members) : nullptr;
  LaneMask awaited = 0;
  if (members != nullptr && active == warp.live()) {
    std::copy_n(members, kWarpSize, exchange.members.begin());
  } else {
    for (int lane : EachLane(active)) {
      awaited |= exchange.members[lane] = members == nullptr ? kAllLanes : members[lane];
    }
  }
  if (!Includes(active, awaited & warp.live())) {
    return warp.Park({Wait::For::kLanes, collective.site, 0, &collective});
  }
  exchange.present = active;
  OrderLanes(warp, collective);
  collective.finish(warp);
}

bool FinishCollectives(Warp& warp) {
  bool any = false;
  while (const LaneMask present = FindCompleteMeeting(warp)) {
    Finish(warp, present);
    any = true;
  }
  return any;
}

}  // namespace kwitness::ptx
