// The stand-in inside a compiled program that `kwitness run` watches.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "engine/runner/cuda_runtime/runtime.h"
#include "engine/runner/device/run_log.h"

namespace kwitness::cuda {

class ProgramHost final : public Host {
 public:
  // Throws UserError if the run is over.
  explicit ProgramHost(const std::filesystem::path& run_folder);

  // For the handler of SIGSEGV. Whether the access can be tried again.
  bool HandlesFaultAt(const void* address);
  void AtExit();

  const SourceLocation& Caller() override;
  ptx::Module& ModuleOf(const void* fat_binary) override;
  void LeaveUsersCode() override;
  bool passes_host_addresses() const override { return false; }
  bool handles_page_faults() const override { return true; }
  void PrepareCall() override;
  bool has_caller() const override { return false; }
  bool takes_threads() const override { return true; }
  std::vector<std::filesystem::path> SourceFiles() override;

 private:
  void WriteLastRecords();

  std::filesystem::path folder_;
  Device device_;
  RunLog log_;
  Runtime runtime_;
  SourceLocation program_;  // Stands for any place, where there is no debugging information.
  pid_t process_ = 0;       // The one that has begun to use CUDA.
  std::map<uintptr_t, std::optional<SourceLocation>> lines_;
};

}  // namespace kwitness::cuda
