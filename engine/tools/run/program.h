// Starts the program that `run` watches, so that each of its processes finds the stand-in GPU.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/os/subprocess.h"
#include "engine/protocol/run_folder.h"

namespace kwitness::run {

// A temporary folder as in protocol/run_folder.h, which goes with this object.
class RunFolder {
 public:
  explicit RunFolder(const RunSettings& settings);
  RunFolder(const RunFolder&) = delete;
  ~RunFolder();

  // What a process needs on top of this one's variables in order to be watched.
  Environment Variables() const;
  std::vector<RunRecord> Records() const { return ReadRunRecords(path_); }

 private:
  std::filesystem::path path_;
};

// The command line for `script.py ARGS`, `-m MODULE ARGS` or `./program ARGS`. Throws UserError.
std::vector<std::string> CommandFor(std::vector<std::string> words,
                                    const std::filesystem::path& python);

// Gives its status as Subprocess::Wait does. Ctrl-C and SIGTERM end only the program, so that what
// it has done can still be reported. Throws UserError if it cannot be started.
int RunToEnd(const std::vector<std::string>& command, const Environment& variables,
             bool prints_to_stderr);

}  // namespace kwitness::run
