#include <algorithm>
#include <cstdint>
#include <optional>

#include "engine/cli/command.h"
#include "engine/cli/printer.h"
#include "engine/contract/source_files.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/report/json_text.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"
#include "engine/report/reports.h"
#include "engine/tools/init/init.h"
#include "engine/witness/json_layout.h"

namespace kwitness::inline cli {
namespace {

// A draft is shown whole: it is there to be read and corrected.
Written Describe(const std::vector<NewFile>& files) {
  const std::string first = DisplayPath(files[0].path);
  Written written;
  if (SyntaxOf(first) == Syntax::kSidecar) written.text = PrintableLines(files[0].text, "") + "\n";
  for (const NewFile& file : files) {
    written.files.push_back(file.path);
    written.text += Row("wrote", DisplayPath(file.path));
  }
  written.text +=
      Row("next", "kwitness check " + ShellWord(first.starts_with('-') ? "./" + first : first));
  return written;
}

class InitCommand : public Command {
 public:
  void Declare(Options& options) override {
    options.Positionals("LAUNCHER",
                        "FILE:ENTRY or MODULE:ENTRY; then, after --, arguments for --observe",
                        operands_, Options::Need::kOptional);
    options.Value("--observe", "TESTS",
                  "Draft from the calls in these tests or this script; with no LAUNCHER, for "
                  "every launcher that they reach",
                  [this](Word word) { init_.observed = {ReadPath(word)}; });
    options.Value("--time", "SECONDS", "With no LAUNCHER: for the whole run (600)",
                  [this](Word word) { Limits().seconds = ReadSeconds(word); });
    options.Value("--cases", "N", "With no LAUNCHER: the cases with which each draft is tried",
                  [this](Word word) { Limits().cases = ReadCount(word, INT32_MAX); });
    options.Value("--jobs", "N", "With no LAUNCHER: tests or drafts to run at once",
                  [this](Word word) { Limits().jobs = ReadCount(word, kMostJobs); });
    options.List("--reference", "EXPR",
                 "What it should compute, as in 'torch.abs(x)', or a function's name",
                 [this](Word word) { init_.references.push_back(word); });
    options.Value("--op", "NAME", "Scaffold an elementwise operator in NAME.py",
                  [this](Word word) { init_.op = word; });
    options.Value("--body", "EXPR", "For --op: one element in Triton, as in 'tl.abs(x)'",
                  [this](Word word) { init_.body = word; });
    options.Value("-o", "DIR", "Where the new files go (.; contracts with no LAUNCHER)",
                  [this](Word word) { folder_ = ReadPath(word); });
    options.Value("--arch", "sm_NN", "The GPU that your code sees (sm_90)",
                  [this](Word word) { init_.capability = ReadArch(word).capability; });
    DeclarePython(options);
    DeclareJson(options);
  }

  void TakeForeignWords(std::vector<std::string>& words) override {
    const auto dashes = std::ranges::find(words, "--");
    if (dashes == words.end()) return;
    for_script_.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }

  void Validate() override {
    const bool is_suite = operands_.empty() && init_.op.empty() && !init_.observed.empty();
    init_.folder = folder_.value_or(is_suite ? "contracts" : ".");
    if (is_suite) {
      if (!init_.references.empty() || !init_.body.empty())
        throw UserError("--reference and --body need a launcher or --op");
      init_.observed.insert(init_.observed.end(), for_script_.begin(), for_script_.end());
      Limits();
      return;
    }
    if (operands_.empty() == init_.op.empty())
      throw UserError("give either FILE:ENTRY, --observe TESTS or --op NAME");
    if (suite_) throw UserError("--time, --cases and --jobs go with --observe and no launcher");
    if (operands_.empty()) {
      if (init_.references.size() != 1 || init_.body.empty() || !init_.observed.empty()) {
        throw UserError("--op takes one --reference and a --body, and no --observe");
      }
      return;
    }
    if (!init_.body.empty()) throw UserError("--body goes with --op");
    if (operands_.size() > 1 || (!for_script_.empty() && init_.observed.empty())) {
      throw UserError("init takes one launcher; arguments for --observe's script go after --");
    }
    init_.target = operands_[0];
    init_.observed.insert(init_.observed.end(), for_script_.begin(), for_script_.end());
  }

  int Run() override {
    if (suite_) return RunOnSuite(*suite_);
    Written written;
    const auto error = ErrorOf("", [&] { written = Describe(Init(init_, python_)); });
    return PrintWritten(std::move(written), error, json_);
  }

 private:
  SuiteLimits& Limits() { return suite_ ? *suite_ : suite_.emplace(); }

  int RunOnSuite(const SuiteLimits& limits) {
    SuiteDrafts drafts;
    const auto error = ErrorOf("", [&] { drafts = InitFromSuite(init_, limits, python_); });
    if (error) return PrintWritten({}, error, json_);
    std::string text = PrintableLines(drafts.summary, "");
    if (json_) {
      Json report = Json::parse(JsonReport({}, drafts.files));
      report["drafts"] = Json::parse(drafts.json);
      text = LayOut(report);
    }
    return PrintWritten({.text = text}, std::nullopt, /*json=*/false);
  }

  InitOptions init_;
  std::optional<std::filesystem::path> folder_;
  std::optional<SuiteLimits> suite_;
  std::vector<std::string> for_script_;
};

}  // namespace

std::unique_ptr<Command> MakeInitCommand() { return std::make_unique<InitCommand>(); }

}  // namespace kwitness::inline cli
