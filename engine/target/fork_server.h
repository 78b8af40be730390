// The Python process that imports torch and Triton once and forks runners
// (python/kwitness/server.py).
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "engine/protocol/descriptor.h"

namespace kwitness {

// Turns a forked child into a Python that calls main(descriptor, *arguments) in kwitness.`module`.
// An empty `python` means $KWITNESS_PYTHON, the one beside the command, or python3 on the PATH.
[[noreturn]] void ExecPython(std::filesystem::path python, const std::string& module,
                             const Descriptor& control,
                             const std::vector<std::string>& arguments = {});

class ForkServer {
 public:
  // `python` is as for ExecPython.
  explicit ForkServer(std::filesystem::path python);
  ForkServer(const ForkServer&) = delete;
  ~ForkServer();

  // Starts it if it is not running, and waits until it is ready. Throws UserError.
  void Start();

  // Asks for a runner. Processes forked from the one that called Start may do this too.
  void Fork(const std::string& setup, std::span<const int, 3> descriptors) const;

 private:
  void Stop();

  std::filesystem::path python_;
  pid_t pid_ = 0;
  Descriptor control_;
};

}  // namespace kwitness
