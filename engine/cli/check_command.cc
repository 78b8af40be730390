#include <fmt/core.h>

#include <algorithm>

#include "engine/check/bugs/task_contract.h"
#include "engine/check/task/check_batch.h"
#include "engine/check/task/check_solution.h"
#include "engine/cli/targets.h"
#include "engine/cli/terminal.h"
#include "engine/cli/verdict_command.h"

namespace kwitness::inline cli {
namespace {

class CheckCommand : public VerdictCommand {
 public:
  void Declare(Options& options) override {
    DeclareTargets(options);
    options.Value("--against", "PROBLEM", "Check solutions against this task, or folder of tasks",
                  [this](Word word) { against_ = ReadPath(word); });
    options.Flag("--fresh", "Check again the solutions that have a result from an earlier run",
                 fresh_);
    DeclareSearchOptions(options, "Search time per target (10, unless --cases is given)");
    drawn_seed_ = search_.seed;
    DeclareShared(options, "sm_90");
  }

  void Validate() override {
    if (!search_.seconds && !search_.cases) search_.seconds = kDefaultSeconds;
    ShareRunOptions();
    SuggestReplay(search_.corpus);
  }

 private:
  void Judge(const std::vector<Listing>& listings, ForkServer& server,
             const ResultSink& add) override {
    const std::vector<Target> targets = ResolveWithSolutions(operands_, against_);
    std::deque<Result> expected;
    std::vector<SolutionFile> solutions;
    for (const Target& target : targets) {
      if (const auto* contract = std::get_if<Contract>(&target)) {
        expected.push_back(Unfinished(TargetName(*contract)));
      } else if (const auto* solution = std::get_if<SolutionFile>(&target)) {
        expected.push_back(Unfinished(TargetName(solution->file, kSolutionClass)));
        solutions.push_back(*solution);
      } else {
        expected.push_back(std::get<Result>(target));
      }
    }
    Expect(std::move(expected));

    size_t next = 0;
    // Gives the results that come before the next solution's, and moves past that.
    const auto reach_solution = [&] {
      for (; next < targets.size() && !std::holds_alternative<SolutionFile>(targets[next]);
           ++next) {
        const auto* contract = std::get_if<Contract>(&targets[next]);
        add(contract != nullptr ? CheckContract(*contract, listings, server)
                                : std::get<Result>(targets[next]));
      }
      ++next;
    };
    reach_solution();
    CheckSolutions(solutions, listings, server, [&](Result result) {
      add(std::move(result));
      reach_solution();
    });
  }

  void CheckSolutions(const std::vector<SolutionFile>& solutions,
                      const std::vector<Listing>& listings, ForkServer& server,
                      const ResultSink& add) const {
    const auto is_folder = [](const std::string& word) {
      return std::filesystem::is_directory(word);
    };
    const bool has_folder = !against_.empty() && std::ranges::any_of(operands_, is_folder);
    const bool is_alone = solutions.size() == 1 && !has_folder;
    const auto check = [&](const SolutionFile& solution, const CheckOptions& given) {
      const Contract target = TaskContract(solution.file, {solution.problem}, "");
      const auto replay = [&](const std::filesystem::path& file) {
        return Replay(file, run_, server);
      };
      return CheckForNewBugs(target, listings, given, replay, [&](const CheckOptions& options) {
        ProgressLine line;
        return CheckSolution(solution, options, server, [&](const Progress& progress) {
          if (is_alone) line.Show(ProgressText(progress), TargetName(target));
        });
      });
    };
    if (is_alone) return add(check(solutions[0], search_));
    std::optional<ProgressLine> line;
    const auto show = [&](size_t done) {
      if (!line) line.emplace();
      line->Show("checking", fmt::format("{} of {} solutions done", done, solutions.size()));
    };
    CheckBatch(solutions,
               {.check = search_,
                .resumes = has_folder && listings.empty(),
                .starts_afresh = fresh_,
                .is_seeded = search_.seed != drawn_seed_},
               server, check, show, [&](Result result) {
                 line.reset();
                 add(std::move(result));
               });
  }

  Result CheckContract(const Contract& contract, const std::vector<Listing>& listings,
                       ForkServer& server) const {
    const std::string name = TargetName(contract);
    const auto replay = [&](const std::filesystem::path& file) { return ReplayFile(file, server); };
    const auto check = [&](const CheckOptions& options) {
      ProgressLine line;
      return Check(contract, options, server,
                   [&](const Progress& progress) { line.Show(ProgressText(progress), name); });
    };
    Result result;
    CatchInto(result,
              [&] { result = CheckForNewBugs(contract, listings, search_, replay, check); });
    result.target = name;
    return result;
  }

  std::filesystem::path against_;
  bool fresh_ = false;
  uint64_t drawn_seed_ = 0;  // The seed, unless --seed replaces it.
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace kwitness::inline cli
