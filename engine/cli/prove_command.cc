#include <fmt/core.h>

#include <cstdio>

#include "engine/cli/targets.h"
#include "engine/cli/terminal.h"
#include "engine/cli/verdict_command.h"
#include "engine/tools/prove/prove.h"

namespace kwitness::inline cli {
namespace {

class ProveCommand : public VerdictCommand {
 public:
  void Declare(Options& options) override {
    DeclareTargets(options);
    search_.corpus = kDefaultCorpus;
    options.Value("--time", "SECONDS", "The most processor time per target (60)",
                  [&](Word word) { search_.seconds = ReadSeconds(word); });
    options.Value("--corpus", "DIR", "Where witnesses are saved (witnesses)",
                  [&](Word word) { search_.corpus = ReadPath(word); });
    options.Value("--arch", "sm_NN", "The GPU to compile for (sm_90)", [&](Word word) {
      const Arch arch = ReadArch(word);
      run_.capability = arch.capability;
      run_.nvcc.arch_suffix = arch.suffix;
    });
    DeclareNvccOptions(options);
    DeclarePython(options);
    options.Flag("--strict", "Reject on warnings too", run_.strict);
    options.Flag("--accesses", "Print each launch's memory accesses to stderr", shows_accesses_);
    DeclareJson(options);
    options.Value("--junit", "FILE", "Also write a JUnit XML report", [this](Word word) {
      print_.junit = ReadPath(word);
      RequireReplaceable(print_.junit, ".xml", "<?xml");
    });
  }

  void Validate() override {
    ShareRunOptions();
    SuggestReplay(search_.corpus);
  }

 private:
  void Judge(const std::vector<Listing>& /*listings*/, ForkServer& server,
             const ResultSink& add) override {
    if (const auto missing = ErrorOf("", [&] { prove::RequireSolver(server); }))
      return add(*missing);
    const std::vector<Task> tasks = ResolveTargets(operands_);
    std::deque<Result> expected;
    for (const Task& task : tasks) {
      const auto* contract = std::get_if<Contract>(&task);
      expected.push_back(contract != nullptr ? Unfinished(TargetName(*contract))
                                             : std::get<Result>(task));
      if (contract != nullptr) expected.back().proof.emplace();
    }
    Expect(std::move(expected));
    for (const Task& task : tasks) {
      const auto* contract = std::get_if<Contract>(&task);
      add(contract != nullptr ? ProveContract(*contract, server) : std::get<Result>(task));
    }
  }

  Result ProveContract(const Contract& contract, ForkServer& server) const {
    ProgressLine line;
    prove::ProveOptions options = {search_};
    if (shows_accesses_) {
      options.show_launch = [](const std::string& text) { std::fputs(text.c_str(), stderr); };
    } else {
      options.show_progress = [&](const Proof& proof) {
        line.Show(fmt::format("proving, path {}", proof.paths), TargetName(contract));
      };
    }
    return prove::Prove(contract, options, server);
  }

  bool shows_accesses_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeProveCommand() { return std::make_unique<ProveCommand>(); }

}  // namespace kwitness::inline cli
