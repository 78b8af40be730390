// The Python process that imports torch and Triton once and forks runners
// (python/kwitness/server.py).
#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "engine/protocol/descriptor.h"
#include "engine/target/device.h"

namespace kwitness {

// Turns a forked child into a Python that calls main(descriptor, *arguments) in kwitness.`module`.
// An empty `python` means $KWITNESS_PYTHON, the one beside the command, or python3 on the PATH.
[[noreturn]] void ExecPython(std::filesystem::path python, const std::string& module,
                             const Descriptor& control,
                             const std::vector<std::string>& arguments = {},
                             Device device = Device::kCpu);

class ForkServer {
 public:
  // `python` is as for ExecPython.
  explicit ForkServer(std::filesystem::path python);
  ForkServer(const ForkServer&) = delete;
  ~ForkServer();

  // Starts the device's process if it is not running, and waits until it is ready. Throws
  // UserError.
  void Start(Device device = Device::kCpu);

  // Asks for a runner. Processes forked from the one that called Start may do this too.
  void Fork(Device device, const std::string& setup, std::span<const int, 3> descriptors) const;

  const std::filesystem::path& python() const { return python_; }

 private:
  struct Process {
    pid_t pid = 0;
    Descriptor control;

    void Stop();
  };

  std::filesystem::path python_;
  std::array<Process, 2> processes_;  // By device: each hooks torch in its own way.
};

}  // namespace kwitness
