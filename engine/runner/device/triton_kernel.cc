#include "engine/runner/device/triton_kernel.h"

#include "engine/core/errors.h"
#include "engine/core/findings/launches.h"
#include "engine/core/float_format.h"
#include "engine/runner/device/case_run.h"

namespace kwitness::inline device {

void TritonKernel::LimitResidency(int64_t programs, bool cooperative) {
  resident_ = programs;
  cooperative_ = cooperative;
}

void TritonKernel::AddPtx(Ptx ptx) {
  const ptx::KernelTraits& traits = ptx.module->Traits(ptx.entry);
  // With nothing to fall back on, such an instruction matters only if it is reached.
  if (!traits.unmodelled.empty() && !ptx.module->IsOnlyCode()) throw Unsupported(traits.unmodelled);
  ptx_ = std::move(ptx);
}

void TritonKernel::Launch(CaseRun& run, const Grid& grid, std::span<const Number> arguments,
                          const SourceLocation& where) {
  if (cooperative_ && grid[0] * grid[1] * grid[2] > resident_) {
    throw Fault(findings::AtLaunch(findings::CooperativeGridTooLarge(grid, resident_), where));
  }
  if (ptx_.module == nullptr || !(run.request().input.platform.ptx || ptx_.module->IsOnlyCode())) {
    return ttir_.Launch(grid, arguments, resident_);
  }
  Builds& builds = run.reply().builds;
  ++builds.ptx_launches;
  if (ptx_.other_capability != 0) builds.other_capability = ptx_.other_capability;
  LaunchPtx(grid, arguments);
}

void TritonKernel::LaunchPtx(const Grid& grid, std::span<const Number> arguments) {
  const std::vector<ttir::ParameterType> parameters = ttir_.Signature();
  std::vector<uint64_t> bits(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto& [name, type, is_pointer] = parameters[i];
    const Number& given = arguments[i];
    bits[i] = IsFloat(type) ? EncodeFloat(type, AsDouble(given)) : std::get<int64_t>(given);
    if (is_pointer) bits[i] = ttir::PassPointer(machine_.memory(), bits[i], name);
  }
  ptx::LaunchShape shape = ptx_.shape;
  shape.grid = grid;
  shape.resident_blocks = resident_;
  ptx_.module->LaunchTriton(ptx_.entry, shape, bits);
}

}  // namespace kwitness::inline device
