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
  if (!traits.unmodelled.empty()) throw Unsupported(traits.unmodelled);
  if (traits.parameter_sizes.size() < ttir_.Signature().size()) {
    throw Unsupported("its PTX takes other parameters than its TTIR");
  }
  ptx_ = std::move(ptx);
}

void TritonKernel::Launch(CaseRun& run, const Grid& grid, std::span<const Number> arguments,
                          const SourceLocation& where) {
  if (cooperative_ && grid[0] * grid[1] * grid[2] > resident_) {
    throw Fault(findings::AtLaunch(findings::CooperativeGridTooLarge(grid, resident_), where));
  }
  if (!run.request().input.platform.ptx || ptx_.module == nullptr) {
    return ttir_.Launch(grid, arguments, resident_);
  }
  Builds& builds = run.reply().builds;
  ++builds.ptx_launches;
  if (ptx_.other_capability != 0) builds.other_capability = ptx_.other_capability;
  LaunchPtx(grid, arguments);
}

void TritonKernel::LaunchPtx(const Grid& grid, std::span<const Number> arguments) {
  const std::vector<ttir::ParameterType> parameters = ttir_.Signature();
  // Triton adds pointers to scratch memory, which no code that runs here uses. They stay null.
  std::vector<uint64_t> bits(ptx_.module->Traits(ptx_.entry).parameter_sizes.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto& [name, type, is_pointer] = parameters[i];
    const Number& given = arguments[i];
    bits[i] = IsFloat(type) ? EncodeFloat(type, AsDouble(given)) : std::get<int64_t>(given);
    if (is_pointer) bits[i] = ttir::PassPointer(machine_.memory(), bits[i], name);
  }
  std::vector<const void*> pointers;
  pointers.reserve(bits.size());
  for (const uint64_t& value : bits) pointers.push_back(&value);

  ptx::LaunchShape shape = ptx_.shape;
  shape.grid = grid;
  shape.resident_blocks = resident_;
  ptx_.module->Launch(ptx_.entry, shape, pointers.data());
}

}  // namespace kwitness::inline device
