#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "engine/check/campaign/merge.h"
#include "engine/cli/command.h"
#include "engine/cli/printer.h"
#include "engine/cli/terminal.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/report/paragraphs.h"
#include "engine/report/reports.h"
#include "engine/tools/corpus/corpus.h"
#include "engine/tools/prove/prove.h"

namespace kwitness::inline cli {
namespace {

// A count and a fixed seed, so that a corpus gets the same answer on a slow machine and a fast one.
constexpr int64_t kDefaultCases = 1000;
constexpr uint64_t kDefaultSeed = 1;

std::string FormatOf(const std::filesystem::path& file) {
  return Lowercase(file.extension().native());
}

auto Showing(const CorpusEntry& entry, const auto& work) {
  ProgressLine line;
  line.Show("verifying", entry.name);
  return work();
}

class CorpusCommand : public Command {
 public:
  void Declare(Options& options) override {
    DeclareAction(options, "list", "Show a corpus's kernels and witnesses", &CorpusCommand::List);
    Options verify = DeclareAction(options, "verify", "Hold each kernel or witness to its label",
                                   &CorpusCommand::Verify);
    DeclareVerifying(verify);
    DeclareMerge(options);
    Options exporting = DeclareAction(options, "export", "Verify, measure, and write a table",
                                      &CorpusCommand::Export);
    const auto read_output = [this](Word word) {
      output_ = ReadPath(word);
      if (FormatOf(output_) != ".jsonl" && FormatOf(output_) != ".csv") {
        throw UserError("should end in .jsonl or .csv");
      }
      RequireReplaceable(output_, FormatOf(output_));
    };
    exporting.Value("-o", "FILE", "A .jsonl or .csv file", read_output, Options::Need::kRequired);
    exporting.Flag("--prove", "Add what `prove` says of each kernel", proves_);
    DeclareVerifying(exporting);
  }

  void Validate() override {
    if (merges_) return;
    if (action_ == nullptr) throw UserError("give a command after corpus; see corpus --help");
    if (!search_.seconds && !search_.cases) search_.cases = kDefaultCases;
    const std::optional<int> capability = run_.capability;
    ShareRunOptions();
    run_.capability = capability;
  }

  int Run() override {
    if (merges_) return Merge();
    const std::optional<Result> error = ErrorOf(folder_, [&] {
      Corpus corpus = ReadCorpus(folder_);
      entries_ = std::move(corpus.entries);
      (this->*action_)();
      for (Result& damaged : corpus.damaged) AddError(std::move(damaged));
    });
    if (error) AddError(*error);
    if (json_) std::fputs(CorpusJson(results_, entries_).c_str(), stdout);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      AddError({.verdict = Verdict::kError, .reason = "cannot write the report to stdout"});
    }
    return results_.empty() ? 0 : static_cast<int>(OverallVerdict(results_));
  }

 private:
  using Action = void (CorpusCommand::*)();

  Options DeclareAction(Options& options, Word name, Word help, Action action) {
    Options own = options.Subcommand(name, help, [this, action] { action_ = action; });
    own.Positional("DIR", "A folder of witnesses, or of kernels with a labels.json", folder_);
    DeclareJson(own);
    return own;
  }

  void DeclareVerifying(Options& options) {
    DeclareSearchOptions(options, "Search time per kernel, in place of 1000 cases", kDefaultSeed);
    DeclareRunOptions(options, "each witness's own, or sm_90");
    DeclarePython(options);
    options.Flag("--strict", "A warning counts as a failure", run_.strict);
  }

  void DeclareMerge(Options& corpus) {
    Options options = corpus.Subcommand("merge", "Join the witnesses and search state of campaigns",
                                        [this] { merges_ = true; });
    options.Positionals("DIR", "The --corpus folders of shards or campaigns", operands_,
                        Options::Need::kRequired);
    options.Value(
        "-o", "DIR", "The joined corpus; the witnesses that it already holds stay",
        [this](Word word) { output_ = ReadPath(word); }, Options::Need::kRequired);
    options.Value("--device", "cpu|cuda", "Where rival witnesses are replayed (cpu)",
                  [this](Word word) { run_.device = ReadDevice(word); });
    DeclarePython(options);
    DeclareJson(options);
  }

  int Merge() {
    ForkServer server(python_);
    const Merged merged =
        MergeCorpora({operands_.begin(), operands_.end()}, output_, run_.device, server);
    Printer printer({.json = json_});
    for (const Result& error : merged.errors) printer.Add(error);
    for (const std::string& remark : merged.remarks)
      std::fputs(Row("note", remark).c_str(), stderr);
    if (json_) {
      printer.Finish();
    } else if (merged.is_written) {
      std::string rows = Row(
          "merged", fmt::format("{}: {} {}, and the search state of {}", DisplayPath(output_),
                                merged.witnesses, merged.witnesses == 1 ? "witness" : "witnesses",
                                Counted(merged.search_states, "target")));
      if (merged.dropped > 0) {
        rows += Row("dropped", fmt::format("{} of bugs that have a witness there", merged.dropped));
      }
      std::fputs(rows.c_str(), stdout);
    }
    return merged.errors.empty() ? 0 : static_cast<int>(Verdict::kError);
  }

  void List() { Print(ListTable(entries_)); }

  void Verify() {
    ForkServer server(python_);
    const Verifier verifier(search_, run_, server);
    for (const CorpusEntry& entry : entries_) {
      Add(entry, Showing(entry, [&] { return verifier.Verify(entry); }));
    }
    Print(fmt::format("\n{} of {} hold\n",
                      std::ranges::count(results_, Verdict::kAccept, &Result::verdict),
                      entries_.size()));
  }

  void Export() {
    ForkServer server(python_);
    if (proves_) prove::RequireSolver(server);
    std::vector<ExportRow> rows;
    for (const CorpusEntry& entry : entries_) {
      rows.push_back(Showing(entry, [&] { return MeasureRow(entry, search_, run_, server); }));
      if (proves_)
        rows.back().proof = Showing(entry, [&] { return ProofOf(entry, search_, server); });
      Add(entry, rows.back().verification);
    }
    if (rows.empty()) return;
    WriteTextFile(output_, FormatOf(output_) == ".csv" ? Csv(rows) : JsonLines(rows));
    Print("\n" + Row("wrote", DisplayPath(output_) + ", " + Counted(std::ssize(rows), "row")));
  }

  void Add(const CorpusEntry& entry, const Verification& verification) {
    Print(VerificationText(entry, verification, PaletteFor(stdout)));
    results_.push_back(ResultOf(entry, verification));
  }

  void AddError(Result result) {
    PrintError(result);
    results_.push_back(std::move(result));
  }

  void Print(const std::string& text) const {
    if (json_) return;
    std::fputs(text.c_str(), stdout);
    std::fflush(stdout);
  }

  bool merges_ = false;
  bool proves_ = false;
  Action action_ = nullptr;
  std::string folder_;
  std::filesystem::path output_;

  std::vector<CorpusEntry> entries_;
  std::vector<Result> results_;
};

}  // namespace

std::unique_ptr<Command> MakeCorpusCommand() { return std::make_unique<CorpusCommand>(); }

}  // namespace kwitness::inline cli
