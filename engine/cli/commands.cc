#include "engine/cli/commands.h"

#include <algorithm>
#include <cstdio>

#include "engine/campaign/known.h"
#include "engine/cli/printer.h"
#include "engine/cli/progress_line.h"
#include "engine/cli/serve.h"
#include "engine/cli/targets.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/explain/printable.h"
#include "engine/explain/tally_text.h"
#include "engine/witness/store.h"

namespace kwitness {
namespace {

using Listings = std::vector<Listing>;

Result ReplayFile(const std::filesystem::path& file, const ReplayOptions& options,
                  ForkServer& server) {
  ProgressLine line;
  line.Show("replaying", DisplayPath(file));
  return Replay(file, options, server);
}

Result CheckContract(const Contract& contract, const CheckCommand& command,
                     const Listings& listings, ForkServer& server) {
  const std::string name = TargetName(contract.where.file, contract.launcher.name);
  const auto replay = [&](const std::filesystem::path& file) {
    return ReplayFile(file, command.replay, server);
  };
  const auto check = [&](const CheckOptions& options) {
    ProgressLine line;
    return Check(contract, options, server,
                 [&](const Progress& progress) { line.Show(ProgressText(progress), name); });
  };
  Result result;
  CatchInto(result, [&] {
    RequireRunner(command.device);
    result = CheckForNewBugs(contract, listings, command.options, replay, check);
  });
  result.target = name;
  return result;
}

void RunCheck(const CheckCommand& command, const Listings& listings, ForkServer& server,
              const ResultSink& add) {
  for (const Task& task : ResolveTargets(command.targets)) {
    const auto* contract = std::get_if<Contract>(&task);
    add(contract != nullptr ? CheckContract(*contract, command, listings, server)
                            : std::get<Result>(task));
  }
}

void RunReplay(const ReplayCommand& command, const Listings& listings, ForkServer& server,
               const ResultSink& add) {
  for (const std::string& path : command.paths) {
    std::vector<std::filesystem::path> files;
    Result failed = {.target = path};
    CatchInto(failed, [&] { files = FindWitnesses(path); });
    if (files.empty()) add(std::move(failed));
    for (const std::filesystem::path& file : files) {
      Result result = ReplayFile(file, command.options, server);
      ApplyListings(listings, result);
      add(std::move(result));
    }
  }
}

// A draft is shown whole: it is there to be read and corrected.
void PrintNewFiles(const std::vector<NewFile>& files) {
  const std::string first = DisplayPath(files[0].path);
  if (first.ends_with(".kw")) std::puts(PrintableLines(files[0].text, "").c_str());
  std::string rows;
  for (const NewFile& file : files) rows += Row("wrote", DisplayPath(file.path));
  rows += Row("next", "kwitness check " + ShellWord(first.starts_with('-') ? "./" + first : first));
  std::fputs(rows.c_str(), stdout);
}

int RunInit(const InitOptions& options, const Arguments& arguments) {
  Result result = {.verdict = Verdict::kAccept};
  CatchInto(result, [&] { PrintNewFiles(Init(options, arguments.python)); });
  if (result.verdict != Verdict::kAccept) Printer(arguments).Add(result);
  return static_cast<int>(result.verdict);
}

// A script that asked for JSON gets it even when the rest of its command line is wrong.
int ReportBadUsage(const UserError& error, const std::vector<std::string>& words) {
  const Arguments arguments = {.json = std::ranges::count(words, "--json") > 0};
  Printer printer(arguments);
  printer.Add({.verdict = Verdict::kError, .reason = error.what()});
  return printer.Finish();
}

}  // namespace

void RunTargets(const Arguments& arguments, ForkServer& server, const ResultSink& add) {
  Listings listings;
  Result reading = {.target = arguments.known, .verdict = Verdict::kAccept};
  if (!arguments.known.empty())
    CatchInto(reading, [&] { listings = ReadListings(arguments.known); });
  if (reading.verdict != Verdict::kAccept) {
    add(std::move(reading));
  } else if (const auto* check = std::get_if<CheckCommand>(&arguments.command)) {
    RunCheck(*check, listings, server, add);
  } else if (const auto* replay = std::get_if<ReplayCommand>(&arguments.command)) {
    RunReplay(*replay, listings, server, add);
  }
}

int RunCommandLine(const std::vector<std::string>& words) {
  if (words.size() == 1 && words[0] == "serve") return Serve();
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
  if (const auto* init = std::get_if<InitOptions>(&arguments.command))
    return RunInit(*init, arguments);
  ForkServer server(arguments.python);
  Printer printer(arguments);
  RunTargets(arguments, server, [&](Result result) { printer.Add(std::move(result)); });
  return printer.Finish();
}

}  // namespace kwitness
