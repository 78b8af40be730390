#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <variant>

#include "engine/check/driver/batch.h"
#include "engine/cli/target_checker.h"
#include "engine/cli/terminal.h"
#include "engine/cli/verdict_command.h"
#include "engine/core/errors.h"

namespace kwitness::inline cli {
namespace {

// Each may hold a runner's worth of memory.
constexpr int kMostTargetsAtOnce = 8;
// Runners have limits of their own. These end the check of a solution that they do not.
constexpr double kLeastSecondsForSolution = 1200;
constexpr double kTimesTheSearch = 20;

class CheckCommand : public VerdictCommand {
 public:
  void Declare(Options& options) override {
    DeclareTargets(options);
    options.Flag("--changed", "Check only what has changed since its last check", changed_);
    options.Value("--against", "PROBLEM", "Check solutions against this task, or folder of tasks",
                  [this](Word word) { against_ = ReadPath(word); });
    options.Flag("--fresh", "Check again the solutions that have a result from an earlier run",
                 fresh_);
    DeclareSearchOptions(options, "Search time per target (10, unless --cases is given)");
    DeclareShared(options, "sm_90");
  }

  void Validate() override {
    if (changed_ && fresh_) throw UserError("--changed and --fresh ask for opposite things");
    if (!search_.seconds && !search_.cases) search_.seconds = kDefaultSeconds;
    ShareRunOptions();
    SuggestReplay(search_.corpus);
  }

 private:
  void Judge(const std::vector<Listing>& listings, ForkServer& server,
             const ResultSink& add) override {
    const std::vector<Target> targets = ResolveWithSolutions(operands_, against_);
    std::deque<Result> expected;
    for (const Target& target : targets) {
      const auto* error = std::get_if<Result>(&target);
      expected.push_back(error != nullptr ? *error : Unanswered(target));
    }
    Expect(std::move(expected));

    const auto is_folder = [](Word word) { return std::filesystem::is_directory(word); };
    const bool has_folder = !against_.empty() && std::ranges::any_of(operands_, is_folder);
    // With solutions, --jobs is how many run at once. With contracts, it is the searches on each.
    const bool are_solutions =
        std::ranges::none_of(targets, IsContract) && (has_folder || targets.size() > 1);
    const bool fills_cores = !are_jobs_given_ && search_.device == DeviceKind::kCpu;
    const int at_once = fills_cores     ? JobsForCores(kMostTargetsAtOnce)
                        : are_solutions ? search_.jobs
                                        : 1;
    CheckOptions each = search_;
    if (are_solutions) each.jobs = 1;

    const TargetChecker checker(each, run_, listings, server,
                                {.known_file = known_file(),
                                 .is_seed_given = is_seed_given_,
                                 .keeps_solutions = has_folder || changed_,
                                 .resumes_contracts = changed_,
                                 .resumes_solutions = !fresh_});
    if (are_solutions || (at_once > 1 && targets.size() > 1)) {
      const double most_seconds =
          std::max(kLeastSecondsForSolution, kTimesTheSearch * search_.seconds.value_or(0));
      return CheckAtOnce(targets, checker, at_once, are_solutions ? most_seconds : HUGE_VAL, add);
    }
    for (const Target& target : targets) {
      std::optional<Result> earlier = checker.Earlier(target);
      add(earlier ? *std::move(earlier) : checker.Check(target, /*shows_progress=*/true));
    }
  }

  void CheckAtOnce(const std::vector<Target>& targets, const TargetChecker& checker, int jobs,
                   double most_seconds_each, const ResultSink& add) {
    std::optional<ProgressLine> line;
    size_t added = 0;
    const auto prepare = [&](size_t number) {
      std::optional<Result> earlier = checker.Earlier(targets[number]);
      if (!earlier) checker.StartServerFor(targets[number]);
      return earlier;
    };
    const auto show = [&](size_t /*first*/, size_t done) {
      if (!line) line.emplace();
      line->Show("checking", fmt::format("{} of {} done", done, targets.size()));
    };
    const Batch batch = {
        .size = targets.size(),
        .jobs = jobs,
        .most_seconds_each = most_seconds_each,
        .prepare = prepare,
        .work = [&](size_t number) { return checker.Check(targets[number], false); },
        .unanswered = [&](size_t number) { return Unanswered(targets[number]); },
        .show = show,
        .foresee = [&](size_t number, const Result& result) { Foresee(number - added, result); }};
    RunBatch(batch, [&](Result result) {
      line.reset();
      ++added;
      add(std::move(result));
    });
  }

  static Result Unanswered(const Target& target) {
    Result result = Unfinished(NameOfTarget(target));
    if (const auto* solution = std::get_if<SolutionFile>(&target)) {
      result.task = TaskSummary{.problem = solution->problem};
    }
    return result;
  }

  std::filesystem::path against_;
  bool changed_ = false;
  bool fresh_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace kwitness::inline cli
