#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "engine/check/task/check_solution.h"
#include "engine/cli/command.h"
#include "engine/cli/printer.h"
#include "engine/cli/targets.h"
#include "engine/cli/terminal.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/report/paragraphs.h"
#include "engine/report/reports.h"
#include "engine/tools/bench/bench.h"
#include "engine/tools/bench/plan.h"
#include "engine/tools/bench/task_timer.h"

namespace kwitness::inline cli {
namespace {

class BenchCommand : public Command {
 public:
  void Declare(Options& options) override {
    DeclareTargets(options);
    options.Value("--against", "PROBLEM", "Time solutions beside the Model of this task or these",
                  [this](Word word) { against_ = ReadPath(word); });
    options.List("--dims", "M=4096,N=1024", "Dims, types and scalars to time (three sizes)",
                 [this](Word word) {
                   for (Settings& size : ParseSettings(word)) sizes_.push_back(std::move(size));
                 });
    options.Value("--plot", "FILE.svg", "Also draw the results", [this](Word word) {
      plot_ = ReadPath(word);
      if (Lowercase(plot_.extension().native()) != ".svg") throw UserError("should end in .svg");
      RequireReplaceable(plot_, ".svg");
    });
    DeclareSearchOptions(options, "Check time per target (10, unless --cases is given)");
    DeclareRunOptions(options, "sm_90");
    DeclarePython(options);
    options.Flag("--strict", "Do not time a kernel that has warnings", run_.strict);
    DeclareJson(options);
  }

  void Validate() override {
    if (sizes_.size() > kMostBenchSizes) {
      throw UserError(fmt::format("--dims should give at most {} sizes", kMostBenchSizes));
    }
    if (!search_.seconds && !search_.cases) search_.seconds = kDefaultSeconds;
    ShareRunOptions();
  }

  int Run() override {
    ForkServer server(python_);
    for (const Target& target : ResolveWithSolutions(operands_, against_)) {
      Benchmark benchmark;
      const auto check = [&](const auto& held) { return CheckAndTime(held, server, benchmark); };
      Result result = std::visit(check, target);
      const auto timed = [](const SizeTimes& size) { return size.kernel.runs > 0; };
      if (std::ranges::none_of(benchmark.sizes, timed)) benchmark = {};
      Add(std::move(result), std::move(benchmark));
    }
    if (!plot_.empty()) WritePlot();
    if (json_) std::fputs(BenchJson(results_, benchmarks_).c_str(), stdout);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      Add({.verdict = Verdict::kError, .reason = "cannot write the report to stdout"});
    }
    return static_cast<int>(OverallVerdict(results_));
  }

 private:
  Result CheckAndTime(const Contract& contract, ForkServer& server, Benchmark& benchmark) const {
    const std::string name = TargetName(contract);
    Result result;
    CatchInto(result, [&] {
      const Rules rules(contract);
      // First, so that a slip in --dims does not wait for the check.
      const BenchPlan plan = PlanBench(rules, sizes_);
      ProgressLine line;
      result = Check(contract, search_, server,
                     [&](const Progress& progress) { line.Show(ProgressText(progress), name); });
      if (result.verdict != Verdict::kAccept) return;
      line.Show("timing", name);
      Bench(rules, plan, run_.nvcc, python_, benchmark);
    });
    result.target = name;
    return result;
  }

  Result CheckAndTime(const SolutionFile& solution, ForkServer& server,
                      Benchmark& benchmark) const {
    ProgressLine line;
    const std::string name = DisplayPath(solution.file);
    Result result = CheckSolution(solution, search_, server, [&](const Progress& progress) {
      line.Show(ProgressText(progress), name);
    });
    if (result.verdict != Verdict::kAccept) return result;
    line.Show("timing", name);
    CatchInto(result, [&] {
      BenchSolution(solution, DescribeTask(solution, search_, server), sizes_, python_, benchmark);
    });
    return result;
  }

  static Result CheckAndTime(const Result& error, ForkServer& /*server*/,
                             Benchmark& /*benchmark*/) {
    return error;
  }

  void Add(Result result, Benchmark benchmark = {}) {
    if (result.verdict == Verdict::kError) {
      PrintError(result);
    } else if (!json_) {
      std::string report =
          (results_.empty() ? "" : "\n") + TerminalReport(result, {PaletteFor(stdout)});
      if (!benchmark.sizes.empty()) report += BenchTable(benchmark);
      std::fputs(report.c_str(), stdout);
      std::fflush(stdout);
    }
    results_.push_back(std::move(result));
    benchmarks_.push_back(std::move(benchmark));
  }

  void WritePlot() {
    if (std::ranges::all_of(benchmarks_, [](const Benchmark& b) { return b.sizes.empty(); }))
      return;
    const auto write = [&] { WriteTextFile(plot_, BenchPlot(results_, benchmarks_)); };
    if (const std::optional<Result> error = ErrorOf(plot_, write)) return Add(*error);
    if (!json_) std::fputs(("\n" + Row("plot", DisplayPath(plot_))).c_str(), stdout);
  }

  std::vector<Settings> sizes_;
  std::filesystem::path plot_;
  std::filesystem::path against_;

  std::vector<Result> results_;
  std::vector<Benchmark> benchmarks_;  // One for each result.
};

}  // namespace

std::unique_ptr<Command> MakeBenchCommand() { return std::make_unique<BenchCommand>(); }

}  // namespace kwitness::inline cli
