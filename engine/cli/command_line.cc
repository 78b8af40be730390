#include "engine/cli/command_line.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "engine/cli/printer.h"
#include "engine/core/errors.h"

namespace kwitness::inline cli {
namespace {

struct CommandRow {
  std::string name;
  std::string help;
  std::unique_ptr<Command> command;
};

std::vector<CommandRow> AllCommands() {
  std::vector<CommandRow> rows;
  const auto add = [&](const char* name, std::unique_ptr<Command> command, const char* help) {
    rows.push_back({name, help, std::move(command)});
  };
  add("run", MakeRunCommand(), "Check every launch of a script, a test suite or a program");
  add("check", MakeCheckCommand(), "Search for a failing input, shrink it and save it");
  add("replay", MakeReplayCommand(), "Run saved witnesses against today's source");
  add("prove", MakeProveCommand(), "Prove bounds and freedom from races for every input");
  add("fuzz", MakeFuzzCommand(), "Run a long campaign that goes on after findings, and resumes");
  add("report", MakeReportCommand(),
      "Write witnesses up as a page, as Markdown or as a reproducer");
  add("bench", MakeBenchCommand(), "Check a kernel, then time it on the GPU beside PyTorch");
  add("diff", MakeDiffCommand(), "Trace two runs and show where they first diverge");
  add("diagnose", MakeDiagnoseCommand(), "Say where and why a witness fails");
  add("init", MakeInitCommand(), "Draft a contract, or scaffold a new operator");
  add("conform", MakeConformCommand(), "Compare the interpreters with a real GPU");
  add("corpus", MakeCorpusCommand(), "List, verify, merge or export a corpus");
  return rows;
}

std::string NamesOf(const std::vector<CommandRow>& rows) {
  std::string names;
  for (const CommandRow& row : rows) names += (names.empty() ? "" : ", ") + row.name;
  return names;
}

// --help or --version.
class PrintCommand : public Command {
 public:
  explicit PrintCommand(std::string text) : text_(std::move(text)) {}

  void Declare(Options& /*options*/) override {}
  int Run() override {
    std::fputs(text_.c_str(), stdout);
    return 0;
  }

 private:
  std::string text_;
};

// A script that asked for JSON gets it even when the rest of its command line is wrong.
int ReportBadUsage(const UserError& error, const std::vector<std::string>& words) {
  Printer printer({.json = std::ranges::count(words, "--json") > 0});
  printer.Add({.verdict = Verdict::kError, .reason = error.what()});
  return printer.Finish();
}

// Otherwise the next file to be opened would take a closed stream's number, and get its output.
// Writing to a closed stdout still fails, since the report is then lost.
void FillClosedStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

std::unique_ptr<Command> ParseCommandLine(std::vector<std::string> words) {
  std::vector<CommandRow> rows = AllCommands();
  if (!words.empty() && !words[0].starts_with('-')) {
    const auto named = std::ranges::find(rows, words[0], &CommandRow::name);
    if (named == rows.end()) {
      throw UserError(fmt::format("'{}' is not a command; there are {}", words[0], NamesOf(rows)));
    }
    named->command->TakeForeignWords(words);
  }
  CommandRow* chosen = nullptr;
  const std::optional<std::string> text = ParseOptions(words, [&](Options& program) {
    for (CommandRow& row : rows) {
      Options own = program.Subcommand(row.name, row.help, [&] { chosen = &row; });
      row.command->Declare(own);
    }
  });
  if (text) return std::make_unique<PrintCommand>(*text);
  if (chosen == nullptr) throw UserError("give a command: " + NamesOf(rows) + "; see --help");
  chosen->command->Validate();
  return std::move(chosen->command);
}

int RunCommandLine(const std::vector<std::string>& words) {
  FillClosedStreams();
  if (words.size() == 1 && words[0] == "serve") return Serve();
  std::unique_ptr<Command> command;
  try {
    command = ParseCommandLine(words);
  } catch (const UserError& error) {
    return ReportBadUsage(error, words);
  }
  return command->Run();
}

}  // namespace kwitness::inline cli
