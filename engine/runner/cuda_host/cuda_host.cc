#include "engine/runner/cuda_host/cuda_host.h"

#include <exception>

#include "engine/runner/cuda_host/reference.h"
#include "engine/runner/cuda_runtime/fat_binary.h"

namespace kwitness::cuda {
namespace {

// Unwinds the launcher. It is no std::exception, so that few handlers take it.
struct CaseEnded {};

CudaHost* the_host = nullptr;

}  // namespace

CudaHost::CudaHost(Channel::Status& status, int capability, const std::filesystem::path& folder,
                   const SourceLocation& call)
    : runtime(device, *this, capability), code(folder, call, device.machine().coverage()) {
  device.ReportTo(status);
  the_host = this;
  ReportCoverageOf(*this);
}

void CudaHost::Enter(Phase phase, const std::function<void()>& users_code) {
  if (device.run().reply().stop) return;
  runtime.BeginUsersCode();
  device.status().phase = phase;
  if (sigsetjmp(way_out, 0) == 0) {
    try {
      users_code();
    } catch (const CaseEnded&) {
      // The reply says why.
    }
  }
  runtime.EndUsersCode();
  device.status().phase = Phase::kOurs;
}

void CudaHost::Abandon(Stop stop) {
  // Another thread cannot jump to Enter, so it ends the process, and the engine reports that.
  if (!OnRunnerThread() || device.status().phase == Phase::kOurs) std::abort();
  device.run().End(std::move(stop));
  device.status().spent = true;
  siglongjmp(way_out, 1);
}

ptx::Module& CudaHost::ModuleOf(const void* fat_binary) {
  // The shim is linked first, and so registers first. Others are those of `sources`.
  if (fat_binary == RegisteredFatBinaries().front()) return *module;
  return *runtime.modules.OfFatBinary(fat_binary).module;
}

void CudaHost::LeaveUsersCode() {
  // A destructor that runs during unwinding must be allowed to finish.
  if (std::uncaught_exceptions() == 0) throw CaseEnded();
}

Machine* CudaHost::LaunchersMachine() {
  const bool in_launcher = OnRunnerThread() && device.status().phase == Phase::kLauncher;
  return in_launcher ? &device.machine() : nullptr;
}

void CudaHost::NoteOtherBlock() { CountReferenceBlock(); }

CudaHost& TheHost() { return *the_host; }

}  // namespace kwitness::cuda
