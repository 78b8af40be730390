#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>

#include "engine/cli/command.h"
#include "engine/cli/printer.h"
#include "engine/core/errors.h"
#include "engine/tools/run/program.h"
#include "engine/tools/run/run.h"

namespace kwitness::inline cli {
namespace {

// For the pytest plugin, which is already running. It is given its variables as a line of JSON, and
// closes stdin when its tests are done.
constexpr std::string_view kAttach = "--attach";
// For a watched process. See RunSettings::confirm_command.
constexpr std::string_view kConfirm = "--confirm";

int WaitForAttached(const Environment& variables) {
  std::cout << nlohmann::json(variables) << std::endl;  // NOLINT(performance-avoid-endl)
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  return 0;
}

class RunProgramCommand : public Command {
 public:
  void Declare(Options& options) override {
    options.Positionals("PROGRAM", "script.py, -m MODULE or an executable, and its arguments",
                        operands_, Options::Need::kOptional);
    options.Value("--arch", "sm_NN", "The GPU that the program sees (sm_90)",
                  [this](Word word) { watch_.capability = ReadArch(word).capability; });
    options.Value("--time", "SECONDS", "A launch that would take longer is only sampled (5)",
                  [this](Word word) { watch_.launch_seconds = ReadSeconds(word); });
    options.Value("--corpus", "DIR", "Where witnesses are saved (witnesses)",
                  [this](Word word) { watch_.corpus = ReadPath(word); });
    options.Value("--known", "FILE", "A list of witnesses whose bugs do not fail the run",
                  [this](Word word) { known_ = ReadPath(word); });
    options.Flag("--strict", "Reject on warnings too", watch_.strict);
    DeclarePython(options);
    DeclareJson(options);
    options.Value("--junit", "FILE", "Also write a JUnit XML report", [this](Word word) {
      print_.junit = ReadPath(word);
      RequireReplaceable(print_.junit, ".xml", "<?xml");
    });
  }

  // The program begins at the first word that is no option of ours, and no option's value.
  void TakeForeignWords(std::vector<std::string>& words) override {
    constexpr std::array kWithValue = {"--arch",  "--time",   "--corpus",
                                       "--known", "--python", "--junit"};
    size_t first = 1;
    while (first < words.size() && words[first].starts_with('-') && words[first] != "-m" &&
           words[first] != "--" && words[first] != kAttach && words[first] != kConfirm) {
      first += 1 + std::ranges::count(kWithValue, words[first]);
    }
    if (first >= words.size()) return;
    program_.assign(words.begin() + first + (words[first] == "--" ? 1 : 0), words.end());
    words.resize(first);
  }

  void Validate() override {
    if (program_.empty()) throw UserError("give a program: script.py, -m pytest or ./program");
    const bool is_module = program_[0] == "-m" && program_.size() > 1;
    watch_.program = program_[0] == kAttach ? "pytest" : program_[is_module ? 1 : 0];
    print_.json = json_;
    print_.counted = "results";
    const std::string corpus = watch_.corpus;
    std::vector<std::string>& next = print_.next_command;
    next = {"kwitness", "replay", corpus.starts_with('-') ? "./" + corpus : corpus};
    if (watch_.strict) next.emplace_back("--strict");
    if (!python_.empty()) next.insert(next.end(), {"--python", python_});
  }

  int Run() override {
    ForkServer server(python_);
    if (program_[0] == kConfirm && program_.size() == 2)
      return run::Confirms(program_[1], server) ? 0 : 1;
    std::vector<std::string>& confirm = watch_.confirm_command;
    confirm = {std::filesystem::read_symlink("/proc/self/exe"), "run", "--python", server.python()};
    confirm.emplace_back(kConfirm);
    Printer printer(print_);
    const run::Program start = [&](const Environment& variables) {
      return run::RunToEnd(run::CommandFor(program_, server.python()), variables, json_);
    };
    const std::optional<Result> error = ErrorOf(watch_.program, [&] {
      if (!known_.empty()) watch_.listings = ReadListings(known_);
      run::Watch(program_[0] == kAttach ? WaitForAttached : start, watch_, server,
                 [&](Result result) { printer.Add(std::move(result)); });
    });
    if (error) printer.Add(*error);
    return printer.Finish();
  }

 private:
  std::vector<std::string> program_;
  std::filesystem::path known_;
  run::Options watch_ = {.corpus = kDefaultCorpus};
  PrintOptions print_;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunProgramCommand>(); }

}  // namespace kwitness::inline cli
