#include "engine/campaign/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "engine/campaign/job.h"
#include "engine/trial/backward.h"
#include "engine/trial/rehearse.h"
#include "engine/witness/store.h"

namespace kwitness {
namespace {

constexpr int kTickMilliseconds = 100;

// Fewer judged cases than this, or than this share of all, say too little for `accept`.
constexpr int64_t kLeastJudged = 20;
constexpr double kLeastJudgedShare = 0.25;

bool Rejects(const Failure& failure, const CheckOptions& options) {
  return options.strict || !IsWarning(failure.finding);
}

std::deque<Job> StartJobs(const Contract& contract, const CheckOptions& options,
                          const Backend& backend) {
  std::deque<Job> jobs;
  for (int number = 0; number < options.jobs; ++number) {
    SearchOptions search = {.seconds = options.seconds,
                            .seed = Mix(options.seed, number),
                            .guided = options.guided,
                            .strict = options.strict,
                            .probes_huge = number == 0,
                            .is_known = options.is_known};
    if (options.cases) search.cases = (*options.cases + options.jobs - 1 - number) / options.jobs;
    if (search.cases != 0) jobs.emplace_back(contract, backend, search);
  }
  return jobs;
}

Progress ProgressOf(std::deque<Job>& jobs) {
  Progress progress;
  for (Job& job : jobs) {
    const SearchStatus& status = job.status();
    progress.stage = std::max(progress.stage, static_cast<Progress::Stage>(status.stage.load()));
    progress.cases += status.cases;
    progress.features = std::max<int64_t>(progress.features, status.features);
    progress.elements = std::max<int64_t>(progress.elements, status.elements);
  }
  return progress;
}

// Waits for all jobs. One that has settled the verdict cancels the others.
void Supervise(std::deque<Job>& jobs, const CheckOptions& options,
               const std::function<void(const Progress&)>& show) {
  auto searching_since = std::chrono::steady_clock::now();
  for (bool running = true; running;) {
    running = false;
    for (Job& job : jobs) {
      const SearchReport* report = job.Await(running ? 0 : kTickMilliseconds);
      running |= report == nullptr;
      const auto rejects = [&](const Failure& failure) { return Rejects(failure, options); };
      if (report != nullptr && (report->error || std::ranges::any_of(report->failures, rejects))) {
        for (Job& other : jobs) other.status().cancelled = true;
      }
    }
    Progress progress = ProgressOf(jobs);
    const auto now = std::chrono::steady_clock::now();
    if (progress.stage == Progress::Stage::kLoading) searching_since = now;
    progress.seconds = std::chrono::duration<double>(now - searching_since).count();
    show(progress);
  }
}

void KeepSmaller(std::vector<Failure>& kept, const Failure& failure) {
  const auto same = std::ranges::find_if(
      kept, [&](const Failure& other) { return SameBug(other.finding, failure.finding); });
  if (same == kept.end()) {
    kept.push_back(failure);
  } else if (ElementCount(failure.input) < ElementCount(same->input)) {
    *same = failure;
  }
}

SearchReport Search(const Contract& contract, const CheckOptions& options, const Backend& backend,
                    const std::function<void(const Progress&)>& show) {
  std::deque<Job> jobs = StartJobs(contract, options, backend);
  Supervise(jobs, options, show);
  SearchReport all;
  for (Job& job : jobs) {
    const SearchReport& report = *job.Await(0);
    all.tally.Merge(report.tally);
    all.seconds = std::max(all.seconds, report.seconds);
    for (const Failure& failure : report.failures) KeepSmaller(all.failures, failure);
    if (all.doubt.empty()) all.doubt = report.doubt;
    if (all.last_skip.empty()) all.last_skip = report.last_skip;
    if (!all.error) all.error = report.error;
  }
  return all;
}

// Why a search that found nothing still cannot accept; empty if it can.
std::string Doubt(const Contract& contract, const CheckOptions& options,
                  const SearchReport& report) {
  const Tally& tally = report.tally;
  if (!report.doubt.empty()) return report.doubt;
  const int64_t least =
      options.cases ? std::min(kLeastJudged, (*options.cases + 1) / 2) : kLeastJudged;
  if (tally.judged < least ||
      static_cast<double>(tally.judged) < kLeastJudgedShare * static_cast<double>(tally.cases)) {
    return fmt::format("too few cases were judged, {} of {}: {}", tally.judged, tally.cases,
                       report.last_skip.empty() ? "give it more --time" : report.last_skip);
  }
  if (tally.launches == 0) return "no kernel was launched";
  return GradientDoubt(contract, tally);
}

}  // namespace

Result Check(const Contract& contract, const CheckOptions& options, ForkServer& server,
             const std::function<void(const Progress&)>& show) {
  Result result = {.seed = options.seed};
  SearchReport report;
  std::unique_ptr<Backend> backend;
  try {
    show({});
    RehearseExpressions(contract);
    backend = MakeBackend(contract, options.device, options.capability, options.nvcc, server);
    report = Search(contract, options, *backend, show);
  } catch (const UserError& error) {
    report.error = {error.where(), error.what()};
  }
  result.tally = report.tally;
  result.seconds = report.seconds;

  for (const Failure& failure : report.failures) {
    SavedFailure saved = {failure};
    try {
      saved = SaveWitness(options.corpus, contract, *backend, failure, options.spared);
    } catch (const UserError& error) {
      result.reason =
          fmt::format("the witness was not saved: {}: {}", error.where().file, error.what());
    }
    (Rejects(failure, options) ? result.findings : result.warnings).push_back(std::move(saved));
  }

  if (!result.findings.empty()) {
    result.verdict = Verdict::kReject;
  } else if (report.error) {
    result.verdict = Verdict::kError;
    result.reason = report.error->label;
    result.where = report.error->where;
  } else if (std::string doubt = Doubt(contract, options, report); !doubt.empty()) {
    result.reason = std::move(doubt);
  } else {
    result.verdict = Verdict::kAccept;
  }
  return result;
}

}  // namespace kwitness
