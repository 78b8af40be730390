#include "engine/check/task/check_batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <utility>

#include "engine/check/bugs/task_contract.h"
#include "engine/check/driver/job.h"
#include "engine/check/runner_client/runner_process.h"
#include "engine/core/hash.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/os/clock.h"

namespace kwitness::inline task {
namespace {

constexpr size_t kMostResultBytes = size_t{1} << 28;
// Runners have limits of their own. This one ends a check that they do not.
constexpr double kLeastSecondsForSolution = 1200;
constexpr double kTimesTheSearch = 20;

// Like search state, it is only a cache: any other build of the command starts afresh.
class ResultCache {
 public:
  ResultCache(const BatchOptions& options, const std::filesystem::path& python)
      : folder_(options.check.corpus / ".results") {
    const CheckOptions& check = options.check;
    std::error_code unknown;
    const auto built = std::filesystem::last_write_time("/proc/self/exe", unknown);
    settings_ = Hash(fmt::format("{} {} {} {} {} {} {} {}", built.time_since_epoch().count(),
                                 python.native(), check.seconds.value_or(0),
                                 check.cases.value_or(0), options.is_seeded ? check.seed : 0,
                                 check.guided, check.strict, check.capability));
  }

  // Empty if one of the files cannot be read.
  std::optional<std::filesystem::path> FileFor(const SolutionFile& solution) const {
    uint64_t key = settings_;
    const auto error = ErrorOf("", [&] {
      for (const std::filesystem::path& file : {solution.file, solution.problem}) {
        key = Mix(key, Hash(AbsolutePath(file).native()));
        key = Mix(key, Hash(ReadTextFile(file, kMaxSourceBytes)));
      }
    });
    return error ? std::nullopt : std::optional(folder_ / fmt::format("{:016x}", key));
  }

  static std::optional<Result> Read(const std::filesystem::path& file) {
    std::optional<Result> result;
    ErrorOf("", [&] { result = Decode<Result>(ReadTextFile(file, kMostResultBytes)); });
    const auto is_gone = [](const SavedFailure& saved) {
      return !saved.witness.empty() && !std::filesystem::exists(saved.witness);
    };
    if (!result || !result->task || std::ranges::any_of(result->findings, is_gone)) return {};
    result->task->resumed = true;
    return result;
  }

  // An error may be the machine's, such as a missing package, and is quick to get again.
  void Write(const std::filesystem::path& file, const Result& result) const {
    if (result.verdict == Verdict::kError) return;
    ErrorOf("", [&] {
      WriteTextFile(folder_ / ".gitignore", "*\n");
      WriteTextFile(file, Encode(result));
    });
  }

 private:
  std::filesystem::path folder_;
  uint64_t settings_ = 0;
};

Result Unanswered(const SolutionFile& solution, std::string reason) {
  return {.target = TargetName(solution.file, kSolutionClass),
          .reason = std::move(reason),
          .task = TaskSummary{.problem = solution.problem}};
}

struct Running {
  explicit Running(const Job::Work& work) : job(work) {}

  Job job;
  std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
};

}  // namespace

void CheckBatch(const std::vector<SolutionFile>& solutions, const BatchOptions& options,
                ForkServer& server, const SolutionChecker& check,
                const std::function<void(size_t)>& show, const std::function<void(Result)>& add) {
  const ResultCache cache(options, server.python());
  CheckOptions each = options.check;
  each.jobs = 1;
  const double most_seconds =
      std::max(kLeastSecondsForSolution, kTimesTheSearch * each.seconds.value_or(0));
  std::map<size_t, Running> running;
  std::map<size_t, Result> finished;

  const auto start = [&](size_t number) {
    const SolutionFile& solution = solutions[number];
    const auto file = options.resumes ? cache.FileFor(solution) : std::nullopt;
    if (std::optional<Result> earlier =
            file && !options.starts_afresh ? ResultCache::Read(*file) : std::nullopt) {
      finished[number] = *std::move(earlier);
      return;
    }
    // The jobs share one server. Whatever goes wrong here goes wrong in the job, which reports it.
    ErrorOf("", [&] { server.Start(); });
    running.try_emplace(number, [&](SearchStatus& /*status*/, const Descriptor& socket) {
      const Result result = check(solution, each);
      if (file && KilledRunners() == 0) cache.Write(*file, result);
      SendAndExit(socket, Encode(result));
    });
  };

  for (size_t started = 0, added = 0; added < solutions.size();) {
    while (started < solutions.size() && std::ssize(running) < options.check.jobs) start(started++);
    show(added + finished.size());
    std::vector<Job*> jobs;
    jobs.reserve(running.size());
    for (auto& [number, one] : running) jobs.push_back(&one.job);
    if (!jobs.empty()) Job::AwaitAny(jobs, kTickMilliseconds);
    for (auto one = running.begin(); one != running.end();) {
      const SolutionFile& solution = solutions[one->first];
      if (one->second.job.HasEnded()) {
        finished[one->first] = one->second.job.Collect(Unanswered(solution, "its check died"));
      } else if (SecondsSince(one->second.began) > most_seconds) {
        finished[one->first] =
            Unanswered(solution, fmt::format("its check took over {:.0f} s", most_seconds));
      }
      one = finished.contains(one->first) ? running.erase(one) : std::next(one);
    }
    for (; finished.contains(added); ++added) add(std::move(finished.extract(added).mapped()));
  }
}

}  // namespace kwitness::inline task
