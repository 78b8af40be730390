#include "engine/cli/commands.h"

#include <algorithm>
#include <cstdio>

#include "engine/cli/arguments.h"
#include "engine/cli/printer.h"
#include "engine/cli/progress_line.h"
#include "engine/cli/targets.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/witness/store.h"

namespace kwitness {
namespace {

Result CheckContract(const Contract& contract, const CheckCommand& command, ForkServer& server) {
  const std::string name = TargetName(contract.where.file, contract.launcher.name);
  ProgressLine line;
  Result result;
  CatchInto(result, [&] {
    RequireRunner(command.device);
    result = Check(contract, command.options, server,
                   [&](const Progress& progress) { line.Show(ProgressText(progress), name); });
  });
  result.target = name;
  return result;
}

void RunCheck(const CheckCommand& command, ForkServer& server, Printer& printer) {
  for (const Task& task : ResolveTargets(command.targets)) {
    const auto* contract = std::get_if<Contract>(&task);
    printer.Add(contract != nullptr ? CheckContract(*contract, command, server)
                                    : std::get<Result>(task));
  }
}

Result ReplayFile(const std::filesystem::path& file, const ReplayOptions& options,
                  ForkServer& server) {
  ProgressLine line;
  line.Show("replaying", DisplayPath(file));
  return Replay(file, options, server);
}

void RunReplay(const ReplayCommand& command, ForkServer& server, Printer& printer) {
  for (const std::string& path : command.paths) {
    std::vector<std::filesystem::path> files;
    Result failed = {.target = path};
    CatchInto(failed, [&] { files = FindWitnesses(path); });
    if (files.empty()) printer.Add(std::move(failed));
    for (const std::filesystem::path& file : files)
      printer.Add(ReplayFile(file, command.options, server));
  }
}

// A script that asked for JSON gets it even when the rest of its command line is wrong.
int ReportBadUsage(const UserError& error, const std::vector<std::string>& words) {
  const Arguments arguments = {.json = std::ranges::count(words, "--json") > 0};
  Printer printer(arguments);
  printer.Add({.verdict = Verdict::kError, .reason = error.what()});
  return printer.Finish();
}

}  // namespace

int RunCommandLine(const std::vector<std::string>& words) {
  Arguments arguments;
  try {
    arguments = ParseArguments(words);
  } catch (const UserError& error) {
    return ReportBadUsage(error, words);
  }
  if (const auto* print = std::get_if<PrintCommand>(&arguments.command)) {
    std::fputs(print->text.c_str(), stdout);
    return 0;
  }
  ForkServer server(arguments.python);
  Printer printer(arguments);
  if (const auto* check = std::get_if<CheckCommand>(&arguments.command)) {
    RunCheck(*check, server, printer);
  } else {
    RunReplay(std::get<ReplayCommand>(arguments.command), server, printer);
  }
  return printer.Finish();
}

}  // namespace kwitness
