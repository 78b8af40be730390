// The Python process that imports torch and Triton once and forks runners
// (python/kwitness/server.py).
#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "engine/check/runner_client/device.h"
#include "engine/os/subprocess.h"

namespace kwitness::inline runner_client {

// The folder in which `import kwitness` finds this command's own package.
std::filesystem::path PythonPackageRoot();

// Starts a Python that calls main(socket, *arguments) in kwitness.`module`.
// An empty `python` means $KWITNESS_PYTHON, the one beside the command, or python3 on the PATH.
Subprocess StartPython(const std::filesystem::path& python, const std::string& module,
                       const std::vector<std::string>& arguments = {},
                       DeviceKind device = DeviceKind::kCpu, int socket_type = SOCK_STREAM);

class ForkServer {
 public:
  // `python` is as for StartPython.
  explicit ForkServer(std::filesystem::path python);

  // Starts the device's process if it is not running, and waits until it is ready. Throws
  // UserError.
  void Start(DeviceKind device = DeviceKind::kCpu);

  // Asks for a runner. Processes forked from the one that called Start may do this too.
  void Fork(DeviceKind device, const std::string& setup, std::span<const int> descriptors) const;

  const std::filesystem::path& python() const { return python_; }

 private:
  std::filesystem::path python_;
  std::array<Subprocess, 2> processes_;  // By device: each hooks torch in its own way.
};

}  // namespace kwitness::inline runner_client
