#include "engine/check/task/check_solution.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/check/bugs/task_contract.h"
#include "engine/check/task/own_shape.h"
#include "engine/check/task/specialization.h"
#include "engine/core/errors.h"
#include "engine/os/clock.h"

namespace kwitness::inline task {
namespace {

// Each round learns of more divisibility that the solution relies on.
constexpr int kMostRounds = 16;
// If even the least fair shape is larger, a few seeded calls take the place of a search.
constexpr double kMostElementsToSearch = 1 << 17;
// A timed search runs hundreds of cases however long they take, so one of slow cases is counted.
constexpr uint64_t kWorkOfSlowCase = 10'000'000;
constexpr double kSlowCasesPerSecond = 10;
constexpr int64_t kLeastSlowCases = 40;
constexpr int64_t kSeedsWithoutSearch = 3;
constexpr double kElementsOfSecondCall = 1 << 13;
constexpr uint64_t kWorkForManyCalls = 500'000'000;
constexpr int64_t kCasesOnOtherShapes = 60;
constexpr uint64_t kWorkOnOtherShapes = 300'000'000;  // If each case took as much as the least.
// A search takes its time from here, since the calls around it take about as long again.
constexpr double kShareOfSearch = 0.5;

class SolutionCheck {
 public:
  SolutionCheck(const SolutionFile& solution, const CheckOptions& options, ForkServer& server,
                const std::function<void(const Progress&)>& show, Result& result)
      : solution_(solution),
        options_(options),
        server_(server),
        show_(show),
        result_(result),
        described_(DescribeTask(solution, options, server)),
        task_(described_),
        runs_(solution, task_, options, server) {}

  void Run() {
    int rounds = 1;
    while (!RunRound()) {
      if (++rounds <= kMostRounds) continue;
      doubt_ = "it relies on the task's sizes in more ways than could be worked out";
      break;
    }
    if (result_.findings.empty() && doubt_.empty() && !report_.error) SearchOtherShapes();
    Conclude();
  }

 private:
  // False if the fair shapes have been narrowed, and all must be done again.
  bool RunRound() {
    report_ = {};
    doubt_.clear();
    searched_.reset();
    const bool is_heavy = task_.Elements(task_.Least()) > kMostElementsToSearch;
    std::optional<Sighting> failed = FirstCalls(is_heavy);
    if (failed && Narrow(*failed)) return false;
    // A search gives a smaller witness, with its values in it.
    if (!is_heavy) {
      if (!SearchFairShapes(failed.has_value())) return false;
      if (!result_.findings.empty() || report_.error) return true;
    }
    if (!failed) {
      failed = LaterCalls();
      if (failed && Narrow(*failed)) return false;
    }
    if (failed) Reject(*std::move(failed));
    return true;
  }

  bool Narrow(const Sighting& failed) {
    std::optional<std::vector<TaskDim>> dims = NarrowedDims(task_, runs_, failed);
    if (!dims) return false;
    task_.dims = *std::move(dims);
    return true;
  }

  // Most solutions that fail at all fail here, long before a search has shrunk anything.
  std::optional<Sighting> FirstCalls(bool is_heavy) {
    SeededCall call = {.sizes = task_.Least(), .seed = static_cast<int64_t>(options_.seed % 128)};
    first_ = is_heavy ? runs_.Sampled(call) : runs_.Whole(call, /*check_resources=*/true);
    if (first_.failure) return first_;
    if (first_.passed) runs_.Observe(call);
    if (is_heavy && !first_.passed) {
      doubt_ = fmt::format("its least shape, {}, cannot be judged: {}", task_.Text(call.sizes),
                           first_.reason);
    }
    if (!is_heavy) call.sizes = task_.Within(kElementsOfSecondCall, task_.Own());
    for (int64_t more = is_heavy ? kSeedsWithoutSearch - 1 : 1; more > 0 && first_.passed; --more) {
      ++call.seed;
      call.platform.tuner_choice = more;
      if (Sighting seen = runs_.Sampled(call); seen.failure) return seen;
    }
    return std::nullopt;
  }

  // False if it has narrowed the shapes. `is_wrong` says that some failure is known to stand.
  bool SearchFairShapes(bool is_wrong) {
    searched_ = FairContract(solution_, task_);
    const std::unique_ptr<Backend> backend = BackendOf(*searched_);
    CheckOptions options = options_;
    if (options.seconds) *options.seconds *= kShareOfSearch;
    if (options.seconds && !options.cases && first_.work > kWorkOfSlowCase) {
      const auto cases = static_cast<int64_t>(kSlowCasesPerSecond * *options.seconds);
      options.cases = std::max(kLeastSlowCases, cases);
      options.seconds.reset();
    }
    report_ = Search(*searched_, options, *backend, show_);
    for (Failure& failure : report_.failures) {
      if (!Rejects(failure, options_)) continue;
      if (!is_wrong && !IsWarning(failure.finding)) {
        // If other values pass in this shape, the shape is not to blame.
        const Sighting again = runs_.Sampled(SeededCall::Like(task_, failure.input));
        if (again.failure && Narrow(again)) return false;
      }
      failure.on_task_inputs = FailsOnTaskInputs(task_, runs_, failure);
    }
    Save(*searched_, *backend, report_.failures);
    return true;
  }

  // As many calls as a benchmark makes, and then the task's own shape.
  std::optional<Sighting> LaterCalls() {
    if (first_.passed && !first_.input.sampled && !task_.has_state) {
      const auto affordable = static_cast<int64_t>(kWorkForManyCalls / (first_.work + 1));
      SeededCall call = first_.call;
      call.calls = std::clamp(affordable, kMostUsualCalls + 1, kMostCalls);
      if (Sighting seen = runs_.Whole(call); seen.failure) return seen;
    }
    OwnShapeReport own = CheckOwnShape(task_, runs_, report_.tally);
    result_.task->own_shape = std::move(own.extent);
    if (doubt_.empty()) doubt_ = std::move(own.doubt);
    return std::move(own.failed);
  }

  void Reject(Sighting failed) {
    const std::string claim = failed.failure.value().message;
    const std::string sizes = task_.Text(failed.call.sizes);
    std::optional<Failure> failure = runs_.Confirm(std::move(failed));
    if (!failure) {
      doubt_ = fmt::format("a call failed with {} ({}), and a fresh runner could not confirm that",
                           sizes, claim);
      return;
    }
    failure->on_task_inputs = FailsOnTaskInputs(task_, runs_, *failure);
    Save(runs_.contract(), runs_.backend(), {*std::move(failure)});
  }

  void SearchOtherShapes() {
    if (described_.dims.empty() || described_.Elements(described_.Least()) > kMostElementsToSearch)
      return;
    const Contract contract = OtherShapesContract(solution_, described_);
    const std::unique_ptr<Backend> backend = BackendOf(contract);
    CheckOptions options = options_;
    options.seconds.reset();
    const auto affordable = static_cast<int64_t>(kWorkOnOtherShapes / (first_.work + 1));
    options.cases = std::min(std::clamp(affordable, kCasesOnOtherShapes / 5, kCasesOnOtherShapes),
                             options.cases.value_or(INT64_MAX));
    options.jobs = 1;
    options.strict = true;  // One such warning says it all.
    // The search of the fair shapes has reported the other warnings.
    options.is_known = [&](const Input& input, const Finding& finding) {
      return (IsWarning(finding) && finding.kind != Kind::kShapeSpecific) ||
             (options_.is_known && options_.is_known(input, finding));
    };
    std::vector<Failure> failures = Search(contract, options, *backend, show_).failures;
    for (Failure& failure : failures) failure.on_task_inputs = false;
    Save(contract, *backend, failures);
  }

  std::unique_ptr<Backend> BackendOf(const Contract& contract) const {
    return MakeBackend(contract, DeviceKind::kCpu, options_.capability, {}, server_);
  }

  void Save(const Contract& contract, const Backend& backend,
            const std::vector<Failure>& failures) {
    if (failures.empty()) return;
    SaveBugs(contract, options_, backend, failures, result_);
    // A stored witness may stand in for a new one.
    for (SavedFailure& saved : result_.findings) {
      if (saved.failure.on_task_inputs) continue;
      saved.failure.on_task_inputs = FailsOnTaskInputs(task_, runs_, saved.failure);
    }
  }

  void Conclude() {
    TaskSummary& summary = *result_.task;
    summary.torch_ops = runs_.torch_ops();
    summary.own_weights = task_.own_weights;
    summary.shapes = FairShapeLines(task_);
    if (!doubt_.empty() && report_.doubt.empty()) report_.doubt = doubt_;
    if (searched_) {
      GiveVerdict(*searched_, options_, report_, result_);
    } else if (!result_.findings.empty()) {
      result_.verdict = Verdict::kReject;
    } else if (!doubt_.empty()) {
      result_.reason = doubt_;
    } else {
      result_.verdict = Verdict::kAccept;
    }
    result_.tally = report_.tally;
    result_.tally.Merge(runs_.tally());
  }

  const SolutionFile& solution_;
  const CheckOptions& options_;
  ForkServer& server_;
  const std::function<void(const Progress&)>& show_;
  Result& result_;
  const TaskDescription described_;
  TaskDescription task_;  // With its dims narrowed.
  SeededRuns runs_;

  // Of the current round.
  Sighting first_;
  std::optional<Contract> searched_;
  SearchReport report_;
  std::string doubt_;
};

}  // namespace

Result CheckSolution(const SolutionFile& solution, const CheckOptions& options, ForkServer& server,
                     const std::function<void(const Progress&)>& show) {
  Result result = {.target = TargetName(solution.file, kSolutionClass),
                   .seed = options.seed,
                   .task = TaskSummary{.problem = solution.problem}};
  const auto start = std::chrono::steady_clock::now();
  CatchInto(result, [&] {
    if (options.device != DeviceKind::kCpu) {
      throw UserError("a task is checked with --device cpu; its witnesses replay on a GPU too");
    }
    show({});
    SolutionCheck(solution, options, server, show, result).Run();
  });
  result.seconds = SecondsSince(start);
  return result;
}

}  // namespace kwitness::inline task
