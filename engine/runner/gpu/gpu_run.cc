#include "engine/runner/gpu/gpu_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/core/errors.h"
#include "engine/core/findings/launches.h"
#include "engine/gpu/sanitized.h"

namespace kwitness::inline gpu_run {
namespace {

Kind KindOf(int code) {
  switch (code) {
    case gpu::kIllegalAddress:
    case gpu::kInvalidAddressSpace:
      return Kind::kOutOfBounds;
    case gpu::kMisalignedAddress:
      return Kind::kMisaligned;
    case gpu::kAssertion:
      return Kind::kException;
    case gpu::kLaunchTimeout:
      return Kind::kHang;
    default:
      return Kind::kCrash;
  }
}

// The driver's codes from kStackError to kLaunchFailed are all caused by kernels.
bool IsKernelsFault(int code) {
  return code == gpu::kIllegalAddress || code == gpu::kLaunchTimeout || code == gpu::kAssertion ||
         (code >= gpu::kStackError && code <= gpu::kLaunchFailed);
}

}  // namespace

ObservedPrecision PrecisionInPtx(std::string_view ptx) {
  const auto has = [&](std::string_view text) { return ptx.find(text) != std::string_view::npos; };
  ObservedPrecision observed = {.ran_dot = has("mma."), .ran_tf32 = has(".tf32")};
  observed.ran_narrow_dot = observed.ran_dot && !has("8.s8") && !has("8.u8");
  if (has("satfinite.e4m3x2")) observed.made_fp8 = DType::kF8E4M3;
  if (has("satfinite.e5m2x2")) observed.made_fp8 = DType::kF8E5M2;
  observed.ran_narrow_function =
      has(".approx.f16") || has(".approx.bf16") || has(".approx.ftz.bf16");
  observed.ran_short_sums = has("wgmma.") && (has("k32.f32.e") || has("k32.f16.e"));
  // Only 16-bit atomic adds have this modifier.
  if (has(".add.noftz.")) observed.narrow_adds = kUncountedNarrowAdds;
  return observed;
}

GpuRun::GpuRun(Channel::Status& status, CaseRun& run) : status_(status), run_(&run) {
  using Layout = gpu::GuardedMemory::Layout;
  try {
    gpu::Attach();
    memory_.emplace(gpu::IsSanitized() ? Layout::kApart : Layout::kGuarded);
  } catch (const gpu::DriverError& error) {
    throw Unsupported(fmt::format("the GPU does not start: {}", error.what()));
  }
  BeginCase(run);
}

void GpuRun::BeginCase(CaseRun& run) {
  run_ = &run;
  run.LeaveMemoryUnchecked();
  launch_sites_.clear();
  Attempt([&] { memory_->BeginCase(run.request().fill); });
  if (memory_->HasLeaked()) status_.spent = true;
}

bool GpuRun::Attempt(const std::function<void()>& step) {
  return run_->Attempt([&] {
    try {
      step();
    } catch (const gpu::DriverError& error) {
      run_->End(Blame(error));
    }
  });
}

void GpuRun::Place(size_t argument, gpu::DeviceAddress block) {
  if (block != 0) memory_->Name(block, run_->request().input.At(argument).name);
  run_->Place(argument, memory_->Mirror(block));
}

void GpuRun::BeginLaunch(const Grid& grid, const SourceLocation& where) {
  run_->BeginLaunch(grid, where, kSlowLaunchWork);
  if (std::ranges::count(launch_sites_, where) == 0) launch_sites_.push_back(where);
}

bool GpuRun::Settle() {
  // A kernel that never ends is the launcher's hang.
  const Phase before = status_.phase.exchange(Phase::kLauncher);
  try {
    gpu::Synchronize();
  } catch (const gpu::DriverError& error) {
    Stop blame = Blame(error);
    std::optional<Stop>& stop = run_->reply().stop;
    if (!stop || stop->cause == Stop::Cause::kFinding) stop = std::move(blame);
  }
  status_.phase = before;
  return Attempt([&] {
    memory_->Download();
    if (auto stray = memory_->FindStrayWrite()) throw Fault(AtLaunch(*std::move(stray)));
  });
}

Stop GpuRun::Blame(const gpu::DriverError& error) {
  if (error.code == gpu::kOutOfMemory) {
    return {Stop::Cause::kTooCostly, {.message = "the GPU is out of memory"}};
  }
  // The context is lost for good.
  status_.spent = true;
  if (!IsKernelsFault(error.code)) {
    return {Stop::Cause::kUnsupported, {.message = fmt::format("the GPU fails: {}", error.what())}};
  }
  return {.finding = AtLaunch(findings::KernelFailsOnGpu(KindOf(error.code), error.what()))};
}

// Kernels run asynchronously, so a fault can be placed only if all launches came from one line.
Finding GpuRun::AtLaunch(Finding finding) const {
  if (launch_sites_.size() == 1) finding.marks = {{launch_sites_[0], "in this launch"}};
  return finding;
}

}  // namespace kwitness::inline gpu_run
