#include "engine/machine/ptx/exec/cluster.h"

#include <algorithm>
#include <utility>

#include "engine/core/findings/asynchrony.h"
#include "engine/machine/ptx/memory/conflicts.h"

namespace kwitness::ptx {
namespace {

// How often the blocks of a cluster take turns before other clusters get one.
constexpr int kMostRounds = 1024;
constexpr int kMostCancelled = 4;

bool SomeThreadFollows(Block& block, ThreadOrder& order, AccessId id) {
  return std::ranges::any_of(block.warps(), [&](const Warp& warp) {
    const PerLane<SyncPoint>& acquired = warp.order.acquired;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      if (lane > 0 && acquired[lane] == acquired[lane - 1]) continue;
      if (order.Precedes({id}, warp.order, lane, {.lockstep = true, .no_acquire = true}))
        return true;
    }
    return false;
  });
}

}  // namespace

Cluster::Cluster(Launch& launch) : launch_(launch) {
  for (int rank = 0; rank < launch.clusters.size(); ++rank)
    blocks_.emplace_back(launch, *this, rank);
}

void Cluster::Start(int64_t member) {
  arrivals_ = passed_ = 0;
  has_arrivals_ = false;
  cancelled_ = 0;
  if (size() == 1) return blocks_[0].Start(member);
  members_.assign(size(), {});
  for (Block& block : blocks_) {
    const int64_t number = launch_.clusters.PeerOf(member, block.rank());
    members_[block.rank()].start =
        launch_.machine.memory().Log(*launch_.code.site, number * kMaxWarps);
    block.Start(number);
  }
}

std::optional<Block::Pause> Cluster::Run() {
  if (size() == 1) {
    std::optional<Block::Pause> pause = blocks_[0].Run();
    while (pause && PassBarrier()) pause = blocks_[0].Run();
    if (pause) return pause;
    WarnOfCopies(blocks_[0]);
    blocks_[0].Finish();
    return std::nullopt;
  }
  Machine& machine = launch_.machine;
  const int64_t program = machine.program();
  const bool last_first = machine.settings().schedule_seed / 2 % 2 == 1;
  for (int round = 0;; ++round) {
    const uint64_t changes = machine.activity().changes;
    std::optional<Block::Pause> pause;
    for (size_t i = 0; i < size(); ++i) {
      Block& block = blocks_[last_first ? size() - 1 - i : i];
      if (members_[block.rank()].has_exited) continue;
      machine.BeginTurn(block.number());
      if (const std::optional<Block::Pause> own = block.Run()) {
        pause = {own->site, own->stuck && (!pause || pause->stuck)};
      } else {
        Exit(block);
      }
      PassBarrier();
    }
    machine.BeginTurn(program);
    if (!pause) break;
    if (machine.activity().changes == changes) return pause;
    if (round == kMostRounds) return Block::Pause{pause->site};
  }
  for (Block& block : blocks_) block.Finish();
  return std::nullopt;
}

std::optional<Finding> Cluster::Deadlock() {
  // A wrong count of bytes, and then of arrivals, explains the other waits.
  const auto blame = [](const findings::OpenPhase& phase) {
    return phase.lacks_only_bytes() ? 2 : phase.missing_arrivals < phase.arrivals ? 1 : 0;
  };
  std::optional<std::pair<Actor, findings::OpenPhase>> worst;
  bool may_wait_for_another = false;
  for (Block& block : blocks_) {
    for (const auto& [thread, wait] : block.pollers()) {
      const Actor waiter = {launch_.NameOf(thread), wait.site->where};
      if (wait.columns != 0) {
        return findings::ColumnsNeverFree(waiter, wait.columns, block.tensor_memory.held());
      }
      may_wait_for_another |= wait.mbarrier == nullptr;
      if (wait.mbarrier == nullptr) continue;
      const findings::OpenPhase phase = wait.mbarrier->Describe();
      if (!worst || blame(worst->second) < blame(phase)) worst = {waiter, phase};
    }
  }
  if (may_wait_for_another) return std::nullopt;
  if (worst) return findings::PhaseNeverEnds(worst->first, worst->second);
  for (Block& block : blocks_) {
    if (std::ranges::any_of(block.warps(), &Warp::live)) return block.Deadlock();
  }
  return std::nullopt;
}

void Cluster::Arrive(Warp& warp, bool releases) {
  ThreadOrder& order = launch_.order;
  const bool has_fenced = warp.order.fenced != 0 || warp.block.order.fenced != 0;
  arrivals_ = order.Join(arrivals_, releases || has_fenced
                                        ? order.Arrive(warp.order, warp.active())
                                        : order.ArriveRelaxed(warp.order, warp.active()));
  warp.in_cluster.arrived |= warp.active();
  has_arrivals_ = true;
  PassBarrier();
}

void Cluster::Wait(Warp& warp, const Site& site) {
  if (!Includes(warp.in_cluster.passed, warp.active())) warp.Park({Wait::For::kCluster, &site});
}

void Cluster::Leave(Warp& warp) {
  warp.in_cluster.passed &= ~warp.active();
  launch_.order.Acquire(warp.order, warp.active(), passed_);
}

bool Cluster::PassBarrier() {
  if (!has_arrivals_) return false;
  for (Block& block : blocks_) {
    for (const Warp& warp : block.warps()) {
      if (!Includes(warp.in_cluster.arrived, warp.live())) return false;
    }
  }
  ThreadOrder& order = launch_.order;
  passed_ = std::exchange(arrivals_, 0);
  has_arrivals_ = false;
  ++launch_.machine.activity().changes;
  for (Block& block : blocks_) {
    block.barriers.NoteWakeUp();
    for (Warp& warp : block.warps()) {
      // As at a block's barrier, a thread that has exited counts as having arrived.
      if (const LaneMask gone = ~warp.in_cluster.arrived) {
        passed_ = order.Join(passed_, order.Arrive(warp.order, gone));
      }
      warp.in_cluster.passed |= std::exchange(warp.in_cluster.arrived, 0);
      for (Group& group : warp.groups()) {
        if (group.wait.cause == Wait::For::kCluster) group.wait = {};
      }
    }
  }
  return true;
}

void Cluster::NoteVisit(Warp& warp, LaneMask lanes, Block& owner, const Site& site) {
  Machine& machine = launch_.machine;
  if (machine.settings().ignore_races || launch_.compiler_owns_shared_memory()) return;
  Member& member = members_[owner.rank()];
  if (member.has_exited) {
    throw Fault(
        findings::PeerMayHaveExited({warp.NameOf(FirstLane(lanes)), site.where}, owner.AtExit()));
  }
  LaneMask& known = warp.in_cluster.know_of_start[owner.rank()];
  for (int lane : EachLane(lanes & ~known)) {
    if (launch_.order.Precedes({member.start}, warp.order, lane, {.lockstep = true})) continue;
    throw Fault(findings::PeerMayNotHaveStarted(
        {warp.NameOf(lane), site.where},
        {machine.ProgramName(owner.number()), launch_.code.site->where}));
  }
  known |= lanes;
  const AccessId id = machine.memory().Log(site, warp.order.warp);
  PerLane<AccessId>& visits = member.visits[warp.order.warp];
  for (int lane : EachLane(lanes)) visits[lane] = id + lane;
}

void Cluster::Exit(Block& block) {
  members_[block.rank()].has_exited = true;
  RequireVisitsEnded(block);
  WarnOfCopies(block);
}

void Cluster::RequireVisitsEnded(Block& block) {
  for (const auto& [warp, visits] : members_[block.rank()].visits) {
    for (const AccessId visit : visits) {
      if (visit == 0 || SomeThreadFollows(block, launch_.order, visit)) continue;
      throw Fault(findings::PeerMayHaveExited(launch_.ActorOf(visit), block.AtExit()));
    }
  }
}

// An H100 holds a block's shared memory until its own copies have ended.
void Cluster::WarnOfCopies(Block& block) {
  Machine& machine = launch_.machine;
  if (!launch_.has_flights || machine.settings().ignore_races ||
      launch_.compiler_owns_shared_memory()) {
    return;
  }
  const auto is_own = [&](const Span& span) { return span.owner == &block; };
  const auto check = [&](const std::vector<Flight>& flights) {
    for (const Flight& flight : flights) {
      if (std::ranges::none_of(flight.reads, is_own) && std::ranges::none_of(flight.writes, is_own))
        continue;
      machine.Warn(findings::ExitDuringCopy(launch_.ActorOf(flight.id), block.AtExit(),
                                            AgentOf(launch_, machine.memory().mode_of(flight.id))));
    }
  };
  for (const Warp& warp : block.warps()) check(warp.bulk_copies.flights);
  for (const auto& [address, barrier] : block.mbarriers) {
    check(barrier.ended.flights);
    check(barrier.open.flights);
  }
}

// A GPU may refuse at any time. We do so after a few, so that several clusters run.
std::optional<int64_t> Cluster::CancelAnother() {
  const auto& [x, y, z] = launch_.shape.grid;
  const CaseSettings& settings = launch_.machine.settings();
  if (cancelled_ == kMostCancelled || settings.huge || !settings.programs.empty())
    return std::nullopt;
  for (int64_t& block = launch_.next_to_cancel; block < x * y * z; ++block) {
    if (!launch_.Take(block)) continue;
    ++cancelled_;
    return launch_.clusters.PeerOf(block, 0);
  }
  return std::nullopt;
}

}  // namespace kwitness::ptx
