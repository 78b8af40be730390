// One of the program's commands. Each has a file of its own, and a row in command_line.cc.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/check/bugs/replay.h"
#include "engine/check/driver/check.h"
#include "engine/cli/options.h"

namespace kwitness::inline cli {

inline constexpr const char* kDefaultCorpus = "witnesses";
inline constexpr double kDefaultSeconds = 10;
inline constexpr int kMostJobs = 1024;

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  virtual ~Command() = default;

  virtual void Declare(Options& options) = 0;
  // May remove, from the end of its command line, words that are meant for another program.
  virtual void TakeForeignWords(std::vector<std::string>& /*words*/) {}
  // Called once the options are read. Throws UserError if they do not go together.
  virtual void Validate() {}
  // Returns the exit status.
  virtual int Run() = 0;

  const std::vector<std::string>& operands() const { return operands_; }
  const std::filesystem::path& python() const { return python_; }
  const ReplayOptions& run_options() const { return run_; }
  const CheckOptions& search_options() const { return search_; }

 protected:
  // The options that several commands have, with one meaning and one help text.
  void DeclareTargets(Options& options);
  void DeclarePython(Options& options);
  void DeclareJson(Options& options);
  // -I and -D.
  void DeclareNvccOptions(Options& options);
  // How kernels are built and run: --device, --arch, -I, -D and --unoptimized.
  void DeclareRunOptions(Options& options, Word default_arch);
  // --time, --cases, --seed, --jobs, --search and --corpus. Sets the default corpus, and the seed:
  // a random one, unless the command has its own.
  void DeclareSearchOptions(Options& options, Word time_help, std::optional<uint64_t> seed = {});

  // Makes a search and the replays beside it run kernels in the same way.
  void ShareRunOptions();

  std::vector<std::string> operands_;  // The words that are no options, such as targets.
  std::filesystem::path python_;
  bool json_ = false;
  ReplayOptions run_;
  CheckOptions search_;
  bool is_seed_given_ = false;
  bool are_jobs_given_ = false;
};

std::unique_ptr<Command> MakeBenchCommand();
std::unique_ptr<Command> MakeCheckCommand();
std::unique_ptr<Command> MakeConformCommand();
std::unique_ptr<Command> MakeCorpusCommand();
std::unique_ptr<Command> MakeDiagnoseCommand();
std::unique_ptr<Command> MakeDiffCommand();
std::unique_ptr<Command> MakeFuzzCommand();
std::unique_ptr<Command> MakeInitCommand();
std::unique_ptr<Command> MakeProveCommand();
std::unique_ptr<Command> MakeReplayCommand();
std::unique_ptr<Command> MakeReportCommand();
std::unique_ptr<Command> MakeRunCommand();

}  // namespace kwitness::inline cli
