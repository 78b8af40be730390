#include "engine/target/device.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <sstream>

#include "engine/core/errors.h"
#include "engine/protocol/pipe.h"

namespace kwitness {
namespace {

// With no GPU, the capability is 0 and the name says why.
gpu::Description AskInChild() {
  auto [ours, theirs] = SocketPair(SOCK_STREAM);
  const pid_t pid = Checked(fork(), "fork");
  if (pid == 0) {
    gpu::Description answer;
    try {
      answer = gpu::Describe();
    } catch (const gpu::DriverError& error) {
      answer.name = error.what();
    }
    WriteAll(theirs, fmt::format("{} {}", answer.capability, answer.name));
    _exit(0);
  }
  theirs = {};
  std::istringstream text(ReadToEnd(ours, -1));
  waitpid(pid, nullptr, 0);
  gpu::Description answer = {.name = "the driver crashes"};
  if (text >> answer.capability) std::getline(text.ignore(), answer.name);
  return answer;
}

}  // namespace

const gpu::Description& RequireGpu() {
  static const gpu::Description gpu = AskInChild();
  if (gpu.capability == 0) {
    throw Unsupported(fmt::format("this needs an NVIDIA GPU, and there is none: {}", gpu.name));
  }
  return gpu;
}

}  // namespace kwitness
