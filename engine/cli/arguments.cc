#include "engine/cli/arguments.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <random>

#include "engine/core/errors.h"
#include "engine/witness/arch.h"

namespace kwitness {
namespace {

constexpr const char* kVersion = "kwitness " KWITNESS_VERSION;
constexpr const char* kDefaultCorpus = "witnesses";
constexpr double kDefaultSeconds = 10;
constexpr double kMostSeconds = 1e8;
constexpr int kMostJobs = 1024;

constexpr const char* kExitStatuses =
    "Exit status: 0 accept, 1 reject, 2 bad usage or a file that does not load, 3 unknown.";

using Text = const std::string&;

// CLI11's own conversions would read 010 as 8 and -1 as a large seed.
template <typename T>
T ReadNumber(Text text, T min, T max, std::string_view wanted) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && end == text.data() + text.size() && value >= min && value <= max) {
    return value;
  }
  throw UserError(fmt::format("should be {} from {} to {}", wanted, min, max));
}

// Whether it is the first of two choices.
bool ReadChoice(Text text, std::string_view first, std::string_view second) {
  if (text != first && text != second)
    throw UserError(fmt::format("should be {} or {}", first, second));
  return text == first;
}

int ReadArch(Text text) {
  const std::optional<int> capability = CapabilityNamed(text);
  if (!capability) throw UserError("should be an architecture such as sm_80 or sm_90");
  return *capability;
}

std::filesystem::path ReadPath(Text text) {
  if (text.empty()) throw UserError("should be a path");
  return text;
}

// `read` says what the value should be by throwing UserError. The last of several values wins.
CLI::Option* AddOption(CLI::App& command, Text name, Text value, Text help,
                       const std::function<void(Text)>& read) {
  const auto read_named = [name, read](Text text) {
    try {
      read(text);
    } catch (const UserError& error) {
      throw UserError(fmt::format("{} {}, not '{}'", name, error.what(), text));
    }
  };
  return command.add_option_function<std::string>(name, read_named, help)
      ->type_name(value)
      ->take_last();
}

// Every value is read, in order.
void AddList(CLI::App& command, Text name, Text value, Text help,
             const std::function<void(Text)>& read) {
  AddOption(command, name, value, help, read)->trigger_on_parse();
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", kVersion);
    app_.require_subcommand(0, 1);
    app_.footer(kExitStatuses);
    AddCheck(*app_.add_subcommand("check", "Search for a failing input, shrink it and save it"));
    AddReplay(*app_.add_subcommand("replay", "Run saved witnesses against today's source"));
    AddInit(*app_.add_subcommand("init", "Draft a contract, or scaffold a new operator"));
  }

  Arguments Parse(std::vector<std::string> words) {
    if (!words.empty() && !words[0].starts_with('-') && words[0] != "check" &&
        words[0] != "replay" && words[0] != "init") {
      throw UserError(
          fmt::format("'{}' is not a command; there are check, replay and init", words[0]));
    }
    if (const auto dashes = std::ranges::find(words, "--");
        dashes != words.end() && words[0] == "init") {
      for_script_.assign(dashes + 1, words.end());
      words.erase(dashes, words.end());
    }
    try {
      app_.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    } catch (const CLI::CallForVersion&) {
      return {PrintCommand{std::string(kVersion) + "\n"}};
    } catch (const CLI::CallForHelp&) {
      return {PrintCommand{app_.help()}};
    } catch (const CLI::ParseError& error) {
      throw UserError(fmt::format("{}; see --help", error.what()));
    }
    if (app_.get_subcommands().empty())
      throw UserError("give a command, check, replay or init; see --help");
    if (app_.got_subcommand("check")) {
      arguments_.command = FinishCheck();
    } else if (app_.got_subcommand("init")) {
      arguments_.command = FinishInit();
    } else {
      if (paths_.empty()) paths_ = {kDefaultCorpus};
      arguments_.command = ReplayCommand{paths_, shared_};
    }
    return arguments_;
  }

 private:
  void AddCheck(CLI::App& command) {
    command.add_option("TARGET", paths_, "A .py, .cu or .kw file, FILE:ENTRY, or a folder")
        ->type_name("")
        ->required();
    AddOption(command, "--time", "SECONDS", "Search time per target (10, unless --cases is given)",
              [this](Text t) { check_.seconds = ReadNumber(t, 0.001, kMostSeconds, "seconds"); });
    AddOption(command, "--cases", "N", "Stop after this many cases per target", [this](Text t) {
      check_.cases = ReadNumber<int64_t>(t, 1, int64_t{1} << 60, "a count");
    });
    AddOption(
        command, "--seed", "N", "With --cases and one job, repeats a run exactly (random)",
        [this](Text t) { check_.seed = ReadNumber<uint64_t>(t, 0, UINT64_MAX, "an integer"); });
    AddOption(command, "--jobs", "N", "Searches to run at once (1)",
              [this](Text t) { check_.jobs = ReadNumber(t, 1, kMostJobs, "a count"); });
    AddOption(command, "--search", "guided|random", "Whether coverage guides the search (guided)",
              [this](Text t) { check_.guided = ReadChoice(t, "guided", "random"); });
    AddOption(command, "--corpus", "DIR", "Where witnesses are saved (witnesses)",
              [this](Text t) { check_.corpus = ReadPath(t); });
    AddShared(command, "sm_90");
  }

  void AddReplay(CLI::App& command) {
    command.add_option("PATH", paths_, "Witness files, or folders of them (witnesses)")
        ->type_name("");
    AddShared(command, "each witness's own");
  }

  void AddInit(CLI::App& command) {
    command
        .add_option("LAUNCHER", paths_,
                    "FILE:ENTRY or MODULE:ENTRY; then, after --, arguments for --observe")
        ->type_name("");
    AddOption(command, "--observe", "SCRIPT",
              "Take shapes and types from the calls in this script or test",
              [this](Text t) { init_.observed = {ReadPath(t)}; });
    command
        .add_option("--reference", init_.references,
                    "What it should compute, as in 'torch.abs(x)', or a function's name")
        ->type_name("EXPR")
        ->allow_extra_args(false);
    AddOption(command, "--op", "NAME", "Scaffold an elementwise operator in NAME.py",
              [this](Text t) { init_.op = t; });
    AddOption(command, "--body", "EXPR", "For --op: one element in Triton, as in 'tl.abs(x)'",
              [this](Text t) { init_.body = t; });
    AddOption(command, "-o", "DIR", "Where the new files go (.)",
              [this](Text t) { init_.folder = ReadPath(t); });
    AddOption(command, "--arch", "sm_NN", "The GPU that your code sees (sm_90)",
              [this](Text t) { init_.capability = ReadArch(t); });
    AddOption(command, "--python", "PATH", "The Python that has torch, Triton and your packages",
              [this](Text t) { arguments_.python = ReadPath(t); });
  }

  InitOptions FinishInit() {
    if (paths_.empty() == init_.op.empty()) throw UserError("give either FILE:ENTRY or --op NAME");
    if (paths_.empty()) {
      if (init_.references.size() != 1 || init_.body.empty() || !init_.observed.empty()) {
        throw UserError("--op takes one --reference and a --body, and no --observe");
      }
      return init_;
    }
    if (!init_.body.empty()) throw UserError("--body goes with --op");
    if (paths_.size() > 1 || (!for_script_.empty() && init_.observed.empty())) {
      throw UserError("init takes one launcher; arguments for --observe's script go after --");
    }
    init_.target = paths_[0];
    init_.observed.insert(init_.observed.end(), for_script_.begin(), for_script_.end());
    return init_;
  }

  void AddShared(CLI::App& command, Text default_arch) {
    AddOption(command, "--device", "cpu|cuda", "Where kernels run (cpu)", [this](Text t) {
      shared_.device = ReadChoice(t, "cpu", "cuda") ? Device::kCpu : Device::kCuda;
    });
    AddOption(command, "--arch", "sm_NN", "The GPU to compile for (" + default_arch + ")",
              [this](Text t) { shared_.capability = ReadArch(t); });
    AddOption(command, "--python", "PATH", "The Python that has torch, Triton and your packages",
              [this](Text t) { arguments_.python = ReadPath(t); });
    command.add_flag("--strict", shared_.strict, "Reject on warnings too");
    AddOption(command, "--known", "FILE", "A list of witnesses whose bugs do not fail the run",
              [this](Text t) { arguments_.known = ReadPath(t); });
    command.add_flag("--json", arguments_.json, "Print one JSON object instead of reports");
    AddOption(command, "--junit", "FILE", "Also write a JUnit XML report",
              [this](Text t) { arguments_.junit = ReadPath(t); });
    AddList(command, "-I", "DIR", "A folder of headers, for CUDA targets",
            [this](Text t) { shared_.nvcc.include_folders.push_back(ReadPath(t)); });
    AddList(command, "-D", "NAME[=VALUE]", "A macro, for CUDA targets", [this](Text t) {
      if (!IsDefinition(t)) throw UserError("should be NAME or NAME=VALUE");
      shared_.nvcc.definitions.push_back(t);
    });
    command.add_flag("--unoptimized", shared_.nvcc.unoptimized,
                     "For CUDA targets, also warn of faults that the optimiser hides");
  }

  CheckCommand FinishCheck() {
    if (!check_.seconds && !check_.cases) check_.seconds = kDefaultSeconds;
    check_.strict = shared_.strict;
    check_.nvcc = shared_.nvcc;
    check_.capability = shared_.capability.value_or(check_.capability);
    shared_.capability = check_.capability;
    return {paths_, check_, shared_.device, shared_};
  }

  CLI::App app_{"Finds the smallest input on which a GPU kernel is wrong.", "kwitness"};
  Arguments arguments_;
  std::vector<std::string> paths_;
  CheckOptions check_ = {.seed = std::random_device{}(), .corpus = kDefaultCorpus};
  InitOptions init_;
  std::vector<std::string> for_script_;
  ReplayOptions shared_;  // Every option of `replay` is one of `check` too.
};

}  // namespace

Arguments ParseArguments(const std::vector<std::string>& words) { return Parser().Parse(words); }

}  // namespace kwitness
