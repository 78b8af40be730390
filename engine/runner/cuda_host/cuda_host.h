// The state of the CUDA runner: a device, the stand-in runtime, and the user's compiled file.
#pragma once

#include <csetjmp>

#include "engine/runner/cuda_host/host_code.h"
#include "engine/runner/cuda_runtime/host_coverage.h"
#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {

struct CudaHost final : Host, CoveredCode {
  CudaHost(Channel::Status& status, int capability, const std::filesystem::path& folder,
           const SourceLocation& call);

  // Runs the user's code until it returns or the case ends.
  void Enter(Phase phase, const std::function<void()>& users_code);
  // Ends the case from a place that cannot be unwound. The runner then has to be replaced.
  [[noreturn]] void Abandon(Stop stop);

  const SourceLocation& Caller() override { return code.Caller(); }
  ptx::Module& ModuleOf(const void* fat_binary) override;
  void LeaveUsersCode() override;
  bool passes_host_addresses() const override { return false; }
  bool handles_page_faults() const override { return true; }

  Machine* LaunchersMachine() override;
  Site* SiteAt(const void* return_address) override { return code.SiteAt(return_address); }
  void NoteOtherBlock() override;

  Device device;
  Runtime runtime;
  HostCode code;
  ptx::Module* module = nullptr;  // The shim's, from the PTX that nvcc left beside it.
  sigjmp_buf way_out{};
};

CudaHost& TheHost();

}  // namespace kwitness::cuda
