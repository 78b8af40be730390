// Lets a Python launcher call a compiled library that is linked to the stand-in CUDA runtime.
#pragma once

#include <map>

#include "engine/runner/cuda_runtime/runtime.h"
#include "engine/runner/device/runner_channel.h"

namespace kwitness::inline python_host {

class PythonHost final : public cuda::Host {
 public:
  PythonHost(Device& device, RunnerChannel& line, int capability)
      : line_(line), runtime_(device, *this, capability) {}

  // Whether the library that holds this function has registered kernels with the stand-in, and has
  // no other way to a GPU.
  static bool CanRun(const void* function);

  // Call these around each call of such a library. `where` is the Python line that makes it.
  void BeginCall(SourceLocation where);
  void EndCall();

  void BeginCase();
  void EndCase();

  const SourceLocation& Caller() override { return caller_; }
  ptx::Module& ModuleOf(const void* fat_binary) override;
  void LeaveUsersCode() override;
  bool passes_host_addresses() const override { return true; }
  bool handles_page_faults() const override { return false; }

 private:
  RunnerChannel& line_;
  cuda::Runtime runtime_;
  SourceLocation caller_;
  std::map<const void*, ptx::Module*> modules_;  // By fat binary.
};

}  // namespace kwitness::inline python_host
