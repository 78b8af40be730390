#include "engine/machine/ptx/exec/block.h"

#include <algorithm>
#include <utility>

#include "engine/core/findings/asynchrony.h"
#include "engine/core/findings/control.h"

namespace kwitness::ptx {
namespace {

// How many times polling threads are woken before other blocks get a turn: while memory does not
// change, and in all.
constexpr int kIdleWakeUps = 8;
constexpr int kMostWakeUps = 1024;

}  // namespace

Block::Block(Launch& launch, Cluster& cluster, int rank)
    : cluster(cluster), launch_(launch), rank_(rank) {
  for (const VariableShape& variable : launch.code.shared) {
    shared.emplace_back(variable.name,
                        variable.size != 0 ? variable.size : launch.shape.dynamic_shared_bytes);
    // Cooperative groups set and test single bits there, and never the rest.
    shared.back().allocation.storage.fresh = !variable.is_reserved;
    bytes_ += shared.back().allocation.storage.size;
  }
  for (int index = 0; index * kWarpSize < launch.threads_per_block(); ++index) {
    warps_.emplace_back(launch, *this, index);
    bytes_ += launch.code.file_bytes + sizeof(Warp);
  }
  if (launch.code.has_tensor_memory) bytes_ += kTensorColumns * sizeof(TensorMemory::Column);
}

void Block::Start(int64_t number) {
  Machine& machine = launch_.machine;
  number_ = number;
  order = {.barrier = machine.memory().next_access()};
  barriers.Reset();
  mbarriers.clear();
  warpgroups.clear();
  tensor_memory.Reset();
  for (ScratchVariable& variable : shared) {
    variable.Reset(machine.settings().fill);
    machine.Spend(50 + variable.allocation.storage.size / 16);
  }
  for (Warp& warp : warps_) warp.Start();
}

std::optional<Block::Pause> Block::Run() {
  const uint64_t& changes = launch_.machine.activity().changes;
  for (int wake_ups = 0, idle = 0;; ++wake_ups, ++idle) {
    const uint64_t changes_before = changes;
    while (RunWarps()) {
    }
    if (interrupted_at != nullptr) return Pause{std::exchange(interrupted_at, nullptr)};
    pollers_.clear();
    if (std::ranges::none_of(warps_, &Warp::live)) return std::nullopt;
    const std::optional<Pause> pause = WakePollers();
    if (!pause) throw Fault(Deadlock());
    if (changes != changes_before) idle = 0;
    if (pause->stuck || idle == kIdleWakeUps || wake_ups == kMostWakeUps) return pause;
  }
}

bool Block::RunWarps() {
  const bool last_first = launch_.machine.settings().schedule_seed % 2 == 1;
  const uint64_t passed = barriers.passed();
  bool ran = false;
  for (size_t i = 0; i < warps_.size(); ++i) {
    ran |= warps_[last_first ? warps_.size() - 1 - i : i].Run();
  }
  barriers.Release(*this);
  return ran && barriers.passed() != passed;
}

void Block::Finish() {
  for (Warp& warp : warps_) {
    EndAtExit(warp);
    EndFlights(warp, warp.bulk_copies.flights);
    for (auto& [lane, pipeline] : warp.tensor_work.pipelines) pipeline.End(warp, pipeline.Commit());
  }
  for (auto& [address, barrier] : mbarriers) {
    EndFlights(warps_[0], barrier.ended.flights);
    EndFlights(warps_[0], barrier.open.flights);
  }
  if (!launch_.code.has_tensor_memory || tensor_memory.held() == 0) return;
  throw Fault(findings::TensorMemoryLeaked(AtExit(), tensor_memory.HeldSince().where,
                                           tensor_memory.held()));
}

Actor Block::AtExit() const { return {launch_.machine.ProgramName(number_), launch_.code.end}; }

std::optional<Block::Pause> Block::WakePollers() {
  std::optional<Pause> pause;
  for (Warp& warp : warps_) {
    for (Group& group : warp.groups()) {
      const Wait& wait = group.wait;
      if (wait.cause != Wait::For::kMemory && wait.cause != Wait::For::kCluster) continue;
      if (!pause) pause = {wait.site, true};
      if (wait.cause == Wait::For::kCluster) continue;
      pause->stuck &= wait.stuck_at == launch_.machine.activity().changes;
      pollers_.push_back({{warp.order.warp, FirstLane(group.lanes)}, wait});
      group.wait = {};
    }
  }
  return pause;
}

ScratchVariable& Block::VariableOf(const Allocation& allocation) {
  return *std::ranges::find(shared, &allocation,
                            [](auto& variable) { return &variable.allocation; });
}

void Block::PassBarrier() {
  for (Warp& warp : warps_) launch_.order.PassBarrier(warp.order);
  for (ScratchVariable& variable : shared) variable.deferred_reads.clear();
}

Finding Block::Deadlock() {
  std::vector<Actor> waiters;
  std::optional<LaneMask> absent_lanes;
  std::vector<const Site*> sites;
  for (const Wait::For cause :
       {Wait::For::kLanes, Wait::For::kWarpgroup, Wait::For::kBarrier, Wait::For::kCluster}) {
    for (Warp& warp : warps_) {
      for (const Group& group : warp.groups()) {
        const Wait& wait = group.wait;
        if (wait.cause != cause || sites.size() == 2 || std::ranges::count(sites, wait.site) > 0) {
          continue;
        }
        const int lane = FirstLane(group.lanes);
        if (sites.empty() && cause == Wait::For::kWarpgroup) {
          return findings::PartOfWarpgroup({warp.NameOf(lane), wait.site->where});
        }
        sites.push_back(wait.site);
        waiters.push_back({warp.NameOf(lane), wait.site->where});
        if (sites.size() == 1 && cause == Wait::For::kLanes) {
          absent_lanes = warp.exchange.members[lane] & warp.live() & ~group.lanes;
        }
      }
    }
  }
  return findings::ThreadsNeverCome(waiters, absent_lanes);
}

}  // namespace kwitness::ptx
