#include "engine/machine/ptx/exec/launch.h"

#include <fmt/core.h>

#include <map>
#include <memory>
#include <utility>

#include "engine/core/errors.h"
#include "engine/machine/ptx/exec/cluster.h"
#include "engine/machine/races/scheduler.h"

namespace kwitness::ptx {
namespace {

constexpr size_t kMaxWaitingBytes = size_t{512} << 20;

void NoteLinesThatRan(Code& code, Coverage& coverage) {
  std::erase_if(code.unreached, [&](const auto& line) {
    const bool ran = code.steps[code.block_starts[line.first]].ran;
    if (ran) coverage.Ran(*line.second);
    return ran;
  });
}

// A block that waits for a later one may need the whole grid to be resident. This tells the search
// the fewest threads that would not be, so that it tries that size.
void CompareWithResidentThreads(Launch& launch) {
  const auto& [x, y, z] = launch.shape.grid;
  const int64_t threads = launch.threads_per_block();
  Site& site = *launch.code.site;
  if (launch.shape.resident_blocks == INT64_MAX || !Coverage::WantsComparison(site)) return;
  launch.machine.coverage().Compare(site, Comparison::Op::kOrder, x * y * z * threads,
                                    launch.shape.resident_blocks * threads + 1);
}

using WaitingClusters = std::map<int64_t, std::unique_ptr<Cluster>>;

std::optional<Scheduler::Turn> NextTurn(Scheduler& scheduler, WaitingClusters& waiting) {
  try {
    return scheduler.Next();
  } catch (const Fault&) {
    for (const auto& [program, cluster] : waiting) {
      if (std::optional<Finding> cause = cluster->Deadlock()) throw Fault(*std::move(cause));
    }
    throw;
  }
}

// The scheduler knows a cluster by the first of its blocks that it picks.
void Schedule(Launch& launch) {
  WaitingClusters waiting;
  std::unique_ptr<Cluster> cluster;  // One that has ended serves for the next.
  Scheduler scheduler(launch.machine, launch.shape.resident_blocks / launch.clusters.size());
  while (const std::optional<Scheduler::Turn> turn = NextTurn(scheduler, waiting)) {
    launch.CheckWork();
    if (turn->resumes) {
      cluster = std::move(waiting.extract(turn->program).mapped());
    } else {
      if (!launch.Take(turn->program)) continue;
      if (!cluster) cluster = std::make_unique<Cluster>(launch);
      cluster->Start(turn->program);
    }
    const std::optional<Block::Pause> pause = cluster->Run();
    if (!pause) continue;
    scheduler.Wait(*pause->site, pause->stuck);
    const CaseSettings& settings = launch.machine.settings();
    if (turn->program == 0 && settings.schedule_seed == 0 && !settings.huge)
      CompareWithResidentThreads(launch);
    if (waiting.size() * cluster->bytes() > kMaxWaitingBytes) {
      throw TooCostly("too many blocks wait at once");
    }
    waiting[turn->program] = std::exchange(cluster, nullptr);
  }
}

}  // namespace

std::string Launch::NameOf(Thread thread) const {
  return fmt::format("thread {} of {}", NameIn(shape.block, thread.index_in_block()),
                     machine.ProgramName(thread.block()));
}

Actor Launch::ActorOf(AccessId id) const {
  return {NameOf(order.ThreadOf(id)), machine.memory().logged(id).site->where};
}

void Launch::CheckWork() const {
  if (machine.work() > machine.settings().work_limit) throw TooCostly("it runs for too long");
}

void RunBlocks(Launch& launch) {
  Machine& machine = launch.machine;
  const bool are_programs = launch.shape.from_triton && launch.clusters.size() == 1;
  machine.BeginLaunch(launch.shape.grid, *launch.code.site, are_programs ? "program" : "block");
  machine.coverage().HitCount(*launch.code.site, launch.threads_per_block(), 48);
  try {
    Schedule(launch);
  } catch (...) {
    NoteLinesThatRan(launch.code, machine.coverage());
    throw;
  }
  NoteLinesThatRan(launch.code, machine.coverage());
}

}  // namespace kwitness::ptx
