#include "engine/check/driver/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "engine/check/bugs/bug_store.h"
#include "engine/check/bugs/witness_files.h"
#include "engine/check/driver/job.h"
#include "engine/check/trial/backward.h"
#include "engine/check/trial/rehearse.h"

namespace kwitness::inline driver {
namespace {

// Fewer judged cases than this, or than this share of all, say too little for `accept`.
constexpr int64_t kLeastJudged = 20;
constexpr double kLeastJudgedShare = 0.25;
// Of each result's elements, with every case counting the same.
constexpr double kLeastJudgedOfResult = 0.5;

// Why a search that found nothing still cannot accept; empty if it can.
std::string Doubt(const Contract& contract, const CheckOptions& options,
                  const SearchReport& report) {
  const Tally& tally = report.tally;
  if (!report.doubt.empty()) return report.doubt;
  if (!report.shortfall.empty()) return report.shortfall;
  const int64_t least =
      options.cases ? std::min(kLeastJudged, (*options.cases + 1) / 2) : kLeastJudged;
  if (tally.judged < least ||
      static_cast<double>(tally.judged) < kLeastJudgedShare * static_cast<double>(tally.cases)) {
    return fmt::format("too few cases were judged, {} of {}: {}", tally.judged, tally.cases,
                       report.last_skip.empty() ? "give it more --time" : report.last_skip);
  }
  if (tally.launches == 0) return "no kernel was launched";
  for (const auto& [name, result] : tally.results) {
    if (result.judged_share() >= kLeastJudgedOfResult) continue;
    return fmt::format(
        "only {:.0f}% of {} was judged, as rounding could explain the rest; a narrower `range` or "
        "a wider type would help",
        100 * result.judged_share(), name);
  }
  return GradientDoubt(contract, tally);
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
    if (search.cases == 0) continue;
    if (options.seconds) search.floor.emplace(*options.seconds, options.jobs);
    jobs.emplace_back([&](SearchStatus& status, const Descriptor& socket) {
      Trial trial(contract, backend);
      const auto finish = [&](const SearchReport& report) {
        trial.runner().Discard();
        SendAndExit(socket, Encode(report));
      };
      finish(ReportOfFault([&] { Searcher(contract, trial, search, status).Run(finish); }));
    });
  }
  return jobs;
}

Progress ProgressOf(std::deque<Job>& jobs) {
  Progress progress;
  for (Job& job : jobs) {
    const SearchStatus& status = job.status();
    progress.stage = std::max(progress.stage, status.stage.load());
    progress.cases += status.cases;
    progress.features = std::max<int64_t>(progress.features, status.features);
    progress.elements = std::max<int64_t>(progress.elements, status.elements);
  }
  return progress;
}

// Waits for all jobs. One that has settled the verdict cancels the others.
std::vector<SearchReport> Supervise(std::deque<Job>& jobs, const CheckOptions& options,
                                    const std::function<void(const Progress&)>& show) {
  std::vector<SearchReport> reports;
  std::vector<Job*> running;
  running.reserve(jobs.size());
  for (Job& job : jobs) running.push_back(&job);
  auto searching_since = std::chrono::steady_clock::now();
  while (!running.empty()) {
    Job::AwaitAny(running, kTickMilliseconds);
    const auto ended = std::ranges::find_if(running, &Job::HasEnded);
    if (ended != running.end()) {
      const SearchReport& report = reports.emplace_back((*ended)->Collect(ReportOfDeath()));
      running.erase(ended);
      const auto rejects = [&](const Failure& failure) { return Rejects(failure, options); };
      if (report.error || std::ranges::any_of(report.failures, rejects)) {
        for (Job& other : jobs) other.status().cancelled = true;
      }
    }
    Progress progress = ProgressOf(jobs);
    const auto now = std::chrono::steady_clock::now();
    if (progress.stage == Progress::Stage::kLoading) searching_since = now;
    progress.seconds = std::chrono::duration<double>(now - searching_since).count();
    show(progress);
  }
  return reports;
}

void KeepSmaller(std::vector<Failure>& kept, const Failure& failure) {
  const auto same = std::ranges::find_if(
      kept, [&](const Failure& other) { return SameFinding(other.finding, failure.finding); });
  if (same == kept.end()) {
    kept.push_back(failure);
  } else if (ElementCount(failure.input) < ElementCount(same->input)) {
    *same = failure;
  }
}

// Tells the bug store of the failures, and of the stored witnesses that still show the same bugs.
void NoteBugs(const Contract& contract, const Backend& backend,
              const std::vector<Failure>& failures, BugStore& bug_store) {
  bug_store.Scan();
  std::vector<StoredWitness> stored = bug_store.TakeStored();
  std::erase_if(stored, [&](const StoredWitness& witness) {
    return std::ranges::none_of(failures, [&](const Failure& failure) {
      return failure.finding.kind == witness.failure.finding.kind;
    });
  });
  // Reading a symptom takes runs, which are wasted if there is nothing to compare it with.
  if (stored.empty() && failures.size() == 1) {
    return bug_store.NoteFound({{failures[0]}, {failures[0].finding}, backend.capability()});
  }
  SymptomReader symptoms(contract, backend);
  for (const Failure& failure : failures) bug_store.NoteFound(Identify(failure, backend, symptoms));
  Trial trial(contract, backend);
  for (const StoredWitness& witness : stored) {
    std::vector<Discovery> today;
    // One that cannot run is left as it is, for `replay` to report.
    ErrorOf("", [&] { today = Rediscover(witness, contract, trial, symptoms); });
    std::erase_if(today, [&](const Discovery& bug) {
      return !bug.replaceable || bug_store.EntryFor(bug.symptom) == nullptr;
    });
    bug_store.NoteStored(std::move(today));
  }
}

}  // namespace

SearchReport Search(const Contract& contract, const CheckOptions& options, const Backend& backend,
                    const std::function<void(const Progress&)>& show) {
  std::deque<Job> jobs = StartJobs(contract, options, backend);
  SearchReport all;
  for (const SearchReport& report : Supervise(jobs, options, show)) {
    all.Merge(report);
    if (all.shortfall.empty()) all.shortfall = report.shortfall;
    all.seconds = std::max(all.seconds, report.seconds);
    for (const Failure& failure : report.failures) KeepSmaller(all.failures, failure);
  }
  return all;
}

void SaveBugs(const Contract& contract, const CheckOptions& options, const Backend& backend,
              const std::vector<Failure>& failures, Result& result) {
  BugStore bug_store(
      contract, BlankWitness(contract, backend.device(), backend.capability(), backend.flags()),
      options.corpus, options.spared,
      [](std::string_view /*label*/, const std::string& /*line*/) {});
  const FolderLock lock = bug_store.Lock();
  NoteBugs(contract, backend, failures, bug_store);
  for (BugStore::Entry& entry : bug_store.entries()) {
    // A new witness is on disk before its diagnosis starts, so an interrupt does not lose it.
    const bool is_new = !entry.saved;
    if (is_new) bug_store.Write(entry);
    Explain(entry.shown, contract, backend);
    if (is_new) bug_store.Write(entry);
    if (!entry.saved) entry.shown.witness.clear();
    (Rejects(entry.shown.failure, options) ? result.findings : result.warnings)
        .push_back(entry.shown);
  }
  result.reason = bug_store.trouble();
}

// What a search amounts to.
bool Rejects(const Failure& failure, const CheckOptions& options) {
  return options.strict || !IsWarning(failure.finding);
}

void GiveVerdict(const Contract& contract, const CheckOptions& options, const SearchReport& report,
                 Result& result) {
  // A reference that takes no input at all is at fault itself.
  const bool refuses_all = report.refusal && report.tally.judged == 0 && report.doubt.empty();
  const std::optional<Mark>& error = !report.error && refuses_all ? report.refusal : report.error;
  if (!result.findings.empty()) {
    result.verdict = Verdict::kReject;
  } else if (error) {
    result.verdict = Verdict::kError;
    result.reason = error->label;
    result.where = error->where;
  } else if (std::string doubt = Doubt(contract, options, report); !doubt.empty()) {
    result.reason = std::move(doubt);
  } else {
    result.verdict = Verdict::kAccept;
  }
}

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

  if (!report.failures.empty()) SaveBugs(contract, options, *backend, report.failures, result);

  GiveVerdict(contract, options, report, result);
  return result;
}

}  // namespace kwitness::inline driver
