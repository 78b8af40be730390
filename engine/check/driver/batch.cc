#include "engine/check/driver/batch.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>
#include <vector>

#include "engine/check/driver/job.h"
#include "engine/os/clock.h"

namespace kwitness::inline driver {
namespace {

struct RunningItem {
  explicit RunningItem(const Job::Work& work) : job(work) {}

  Job job;
  std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
};

std::optional<Result> ResultIfOver(const Batch& batch, size_t number, RunningItem& item) {
  const bool has_ended = item.job.HasEnded();
  if (!has_ended && SecondsSince(item.began) <= batch.most_seconds_each) return std::nullopt;
  Result unanswered = batch.unanswered(number);
  unanswered.reason = has_ended ? "its process died"
                                : fmt::format("it took over {:.0f} s", batch.most_seconds_each);
  return has_ended ? item.job.Collect(std::move(unanswered)) : unanswered;
}

}  // namespace

int JobsForCores(int most) {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return std::clamp(CPU_COUNT(&cores), 1, most);
}

void RunBatch(const Batch& batch, const std::function<void(Result)>& add) {
  std::map<size_t, RunningItem> running;
  std::map<size_t, Result> finished;
  const auto finish = [&](size_t number, Result result) {
    if (batch.foresee) batch.foresee(number, result);
    finished[number] = std::move(result);
  };
  const auto start = [&](size_t number) {
    if (std::optional<Result> ready = batch.prepare(number)) return finish(number, *ready);
    running.try_emplace(number, [&](SearchStatus& /*status*/, const Descriptor& socket) {
      SendAndExit(socket, Encode(batch.work(number)));
    });
  };

  for (size_t started = 0, added = 0; added < batch.size;) {
    batch.show(added, added + finished.size());
    while (started < batch.size && std::ssize(running) < batch.jobs) start(started++);
    std::vector<Job*> jobs;
    jobs.reserve(running.size());
    for (auto& [number, item] : running) jobs.push_back(&item.job);
    if (!jobs.empty()) Job::AwaitAny(jobs, kTickMilliseconds);
    for (auto& [number, item] : running) {
      if (auto result = ResultIfOver(batch, number, item)) finish(number, *std::move(result));
    }
    std::erase_if(running, [&](const auto& item) { return finished.contains(item.first); });
    for (; finished.contains(added); ++added) add(std::move(finished.extract(added).mapped()));
  }
}

}  // namespace kwitness::inline driver
