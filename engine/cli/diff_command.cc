#include <algorithm>

#include "engine/cli/command.h"
#include "engine/cli/printer.h"
#include "engine/cli/terminal.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/report/paragraphs.h"
#include "engine/tools/diff/program_trace.h"
#include "engine/tools/diff/take_runs.h"
#include "engine/tools/diff/views.h"

namespace kwitness::inline cli {
namespace {

constexpr int kShownHistory = 8;
constexpr int kMostHistory = 1000;
constexpr int kHighestZstdLevel = 19;

class DiffCommand : public Command {
 public:
  void Declare(Options& options) override {
    options.Positionals("A [B]",
                        "A: a witness, a saved trace or a CUDA program. B: another, another "
                        "version of the source, or "
                        "a JSON file of arguments (A's nearest passing input)",
                        operands_, Options::Need::kOptional);
    options.List("--set", "NAME=VALUE", "Change an argument, a dim or a type of B's input",
                 [this](Word word) { request_.settings.push_back(ParseSetting(word)); });
    options.Value("--save", "DIR", "Save the traces there, as a.kwtrace and b.kwtrace",
                  [this](Word word) {
                    request_.save_folder = ReadPath(word);
                    for (const int side : kSides) {
                      const std::filesystem::path file = SavedTracePath(request_, side);
                      RequireReplaceable(file, file.extension().native());
                    }
                  });
    options.Value("--sample", "N", "Trace every Nth program or block, and the last (1)",
                  [this](Word word) { request_.trace.sample = ReadCount(word, INT32_MAX); });
    options.Value("--history", "N", "Steps of values to show (8) and to save (all)",
                  [this](Word word) { request_.history = ReadCount(word, kMostHistory); });
    options.Value("--zstd", "LEVEL", "How hard saved traces are compressed, up to 19 (3)",
                  [this](Word word) { request_.zstd_level = ReadCount(word, kHighestZstdLevel); });
    options.Flag("--tui", "Browse the sites, warps and lanes that differ", tui_);
    DeclareJson(options);
    DeclareRunOptions(options, "each witness's own");
    DeclarePython(options);
  }

  // What follows both operands and `--` is for the programs.
  void TakeForeignWords(std::vector<std::string>& words) override {
    const auto dashes = std::ranges::find(words, "--");
    if (dashes == words.end() || std::none_of(words.begin() + 1, dashes, IsElfFile)) return;
    request_.arguments.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }

  void Validate() override {
    if (operands_.empty() || operands_.size() > 2)
      throw UserError("diff takes A, or A and B; see diff --help");
    if (run_.device != DeviceKind::kCpu)
      throw UserError("a real GPU cannot be traced; leave out --device");
    if (tui_ && json_) throw UserError("give either --tui or --json");
    if (tui_) RequireTerminal();
    request_.run = run_;
    request_.a = ReadPath(operands_[0]);
    if (operands_.size() == 2) request_.b = ReadPath(operands_[1]);
  }

  int Run() override {
    int status = 0;
    std::optional<Result> failure = ErrorOf(DisplayPath(request_.a), [&] { status = Compare(); });
    if (!failure) return status;
    Printer printer({.json = json_});
    printer.Add(*std::move(failure));
    return printer.Finish();
  }

 private:
  int Compare() {
    const auto take_runs = [this] {
      ForkServer server(python_);
      ProgressLine line;
      line.Show("tracing", DisplayPath(request_.a));
      return TakeRuns(request_, server);
    };
    const TraceDiff diff(take_runs(), request_.history.value_or(kShownHistory));
    const Palette palette = PaletteFor(stdout);
    if (tui_ && !diff.divergences.empty()) {
      Browse(diff, palette.colour);
    } else {
      std::string text = json_ ? DiffJson(diff) : DiffReport(diff, palette);
      for (const int side : kSides) {
        if (json_ || request_.save_folder.empty()) break;
        text += (side == 0 ? "\n" : "") + Row("saved", DisplayPath(SavedTracePath(request_, side)));
      }
      if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
        throw UserError("cannot write the report to stdout");
      }
    }
    return static_cast<int>(diff.answer());
  }

  DiffRequest request_;
  bool tui_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeDiffCommand() { return std::make_unique<DiffCommand>(); }

}  // namespace kwitness::inline cli
