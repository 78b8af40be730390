// One compiled Triton kernel. It runs as TTIR, or under Platform::ptx as the PTX that it has.
#pragma once

#include <string>

#include "engine/core/gpu_model.h"
#include "engine/machine/ptx/module.h"
#include "engine/machine/ttir/kernel.h"

namespace kwitness::inline device {

class CaseRun;

class TritonKernel {
 public:
  struct Ptx {
    ptx::Module* module = nullptr;
    std::string entry;
    ptx::LaunchShape shape;        // All but the grid and the residency.
    int32_t other_capability = 0;  // As in Builds.
  };

  // As ttir::Kernel.
  TritonKernel(Machine& machine, std::string_view ttir, std::string_view library_folder)
      : machine_(machine), ttir_(machine, ttir, library_folder) {}

  // A cooperative launch fails unless all of its programs are resident at once.
  void LimitResidency(int64_t programs, bool cooperative);
  // Throws Unsupported, and keeps nothing, if the interpreter lacks one of its instructions.
  void AddPtx(Ptx ptx);

  // As ttir::Kernel::Launch. `where` is the launcher's line.
  void Launch(CaseRun& run, const Grid& grid, std::span<const Number> arguments,
              const SourceLocation& where);

 private:
  void LaunchPtx(const Grid& grid, std::span<const Number> arguments);

  Machine& machine_;
  ttir::Kernel ttir_;
  Ptx ptx_;
  int64_t resident_ = INT64_MAX;
  bool cooperative_ = false;
};

}  // namespace kwitness::inline device
