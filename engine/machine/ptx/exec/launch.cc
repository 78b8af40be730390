#include "engine/machine/ptx/exec/launch.h"

#include <fmt/core.h>

#include <map>
#include <memory>
#include <utility>

#include "engine/core/errors.h"
#include "engine/machine/ptx/exec/block.h"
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

void Schedule(Launch& launch) {
  std::map<int64_t, std::unique_ptr<Block>> waiting;
  std::unique_ptr<Block> block;  // One that has ended serves for the next.
  Scheduler scheduler(launch.machine, launch.shape.resident_blocks);
  while (const std::optional<Scheduler::Turn> turn = scheduler.Next()) {
    launch.CheckWork();
    if (turn->resumes) {
      block = std::move(waiting.extract(turn->program).mapped());
    } else {
      if (!block) block = std::make_unique<Block>(launch);
      block->Start(turn->program);
    }
    const std::optional<Block::Pause> pause = block->Run();
    if (!pause) continue;
    scheduler.Wait(*pause->site, pause->stuck);
    const CaseSettings& settings = launch.machine.settings();
    if (turn->program == 0 && settings.schedule_seed == 0 && !settings.huge)
      CompareWithResidentThreads(launch);
    if (waiting.size() * block->bytes() > kMaxWaitingBytes) {
      throw TooCostly("too many blocks wait at once");
    }
    waiting[turn->program] = std::exchange(block, nullptr);
  }
}

}  // namespace

std::string Launch::NameOf(Thread thread) const {
  return fmt::format("thread {} of {}", NameIn(shape.block, thread.index_in_block()),
                     machine.ProgramName(thread.block()));
}

void Launch::CheckWork() const {
  if (machine.work() > machine.settings().work_limit) throw TooCostly("it runs for too long");
}

void RunBlocks(Launch& launch) {
  Machine& machine = launch.machine;
  machine.BeginLaunch(launch.shape.grid, *launch.code.site,
                      launch.shape.from_triton ? "program" : "block");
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
