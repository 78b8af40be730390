#include "engine/cli/targets.h"
#include "engine/cli/terminal.h"
#include "engine/cli/verdict_command.h"

namespace kwitness::inline cli {
namespace {

class CheckCommand : public VerdictCommand {
 public:
  void Declare(Options& options) override {
    DeclareTargets(options);
    DeclareSearchOptions(options, "Search time per target (10, unless --cases is given)");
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
    const std::vector<Task> tasks = ResolveTargets(operands_);
    std::deque<Result> expected;
    for (const Task& task : tasks) {
      const auto* contract = std::get_if<Contract>(&task);
      expected.push_back(contract != nullptr ? Unfinished(TargetName(*contract))
                                             : std::get<Result>(task));
    }
    Expect(std::move(expected));
    for (const Task& task : tasks) {
      const auto* contract = std::get_if<Contract>(&task);
      add(contract != nullptr ? CheckContract(*contract, listings, server)
                              : std::get<Result>(task));
    }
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
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace kwitness::inline cli
