// A contract's code, made ready for runners to load. Python and CUDA each have a subclass.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/check/runner_client/fork_server.h"
#include "engine/contract/contract.h"
#include "engine/protocol/messages.h"

namespace kwitness::inline runner_client {

// Processes that are forked from the one that made it may use it too.
class Backend {
 public:
  Backend(DeviceKind device, int capability, NvccFlags flags)
      : device_(device), capability_(capability), flags_(std::move(flags)) {}
  Backend(const Backend&) = delete;
  virtual ~Backend() = default;

  // Starts a runner with the channel's doorbell and memory, and a socket for its crash report. The
  // result holds no child if another process, such as the fork server, is the runner's parent.
  virtual Subprocess Spawn(std::span<const int, 3> descriptors) const = 0;

  // The message that asks such a runner for a case. Throws Unsupported or TooCostly.
  virtual Bytes Encode(const Request& request) const = 0;

  // The fixed overhead of one case, in the steps of Feedback::work.
  virtual uint64_t case_work() const = 0;

  // The same code without optimisation, if the flags ask for it.
  virtual const Backend* unoptimized() const { return nullptr; }

  // For a task: the runners that record the reference, and never load the solution.
  virtual const Backend* reference() const { return nullptr; }

  DeviceKind device() const { return device_; }
  int capability() const { return capability_; }  // 90 for sm_90.
  const NvccFlags& flags() const { return flags_; }

 private:
  DeviceKind device_;
  int capability_;
  NvccFlags flags_;
};

// Starts the server for a Python contract, and compiles a CUDA one. A real GPU brings its own
// capability. The contract and the server
// must outlive the result. Throws UserError or Unsupported.
std::unique_ptr<Backend> MakeBackend(const Contract& contract, DeviceKind device, int capability,
                                     const NvccFlags& flags, ForkServer& server);

}  // namespace kwitness::inline runner_client
