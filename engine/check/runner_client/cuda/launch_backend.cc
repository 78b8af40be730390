#include "engine/check/runner_client/cuda/launch_backend.h"

#include <fmt/core.h>

#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/os/files.h"

namespace kwitness::inline runner_client {

LaunchBackend::LaunchBackend(const Contract& contract, DeviceKind device, int capability)
    : Backend(device, capability, {}), file_(AbsolutePath(contract.launcher.file)) {
  if (device == DeviceKind::kCuda) {
    throw Unsupported(
        "a single launch of PTX runs only on the interpreter; leave out --device cuda");
  }
}

Subprocess LaunchBackend::Spawn(std::span<const int, 3> descriptors) const {
  std::vector<std::string> words = {OwnFile("kwitness-cuda-runner")};
  for (const int descriptor : descriptors) words.push_back(std::to_string(descriptor));
  words.insert(words.end(), {"--launch", file_, std::to_string(capability())});
  return Subprocess([&](const Descriptor& /*socket*/) {
    fmt::print(stderr, "{}\n", ExecAwayFromTerminal(words, descriptors));
    _exit(1);
  });
}

}  // namespace kwitness::inline runner_client
