// The stand-in GPU of one runner, with everything that has been loaded onto it.
//
// Triton kernels and PTX modules run on the same machine, so they see the same tensors, and what
// checked memory learns in one launch holds in the next, whatever its language.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "engine/core/gpu_model.h"
#include "engine/machine/ptx/module.h"
#include "engine/protocol/channel.h"
#include "engine/runner/device/case_run.h"
#include "engine/runner/device/triton_kernel.h"

namespace kwitness::inline device {

class Device {
 public:
  // The status tells the engine whom to blame for a crash, and whether to replace the runner.
  void ReportTo(Channel::Status& status) { status_ = &status; }
  Channel::Status& status() { return *status_; }

  void StandFor(int capability) { gpu_ = GpuModelOf(capability); }
  const GpuModel& gpu() const { return gpu_; }

  Machine& machine() { return machine_; }
  Memory& memory() { return machine_.memory(); }

  // Replaces the current case.
  CaseRun& BeginCase(Request request);
  bool has_case() const { return run_.has_value(); }
  CaseRun& run() { return run_.value(); }

  // What these load lasts as long as the device. They throw Unsupported or TooCostly.
  TritonKernel& LoadTtir(std::string_view text, std::string_view library_folder);
  ptx::Module& LoadPtx(std::string text, const std::vector<std::string>& library_folders);

  // Whether a kernel of this case has written a __device__ variable of any module.
  bool WroteVariables() const;

  // Like CaseRun::Attempt, for a step of ours in the middle of the launcher. A crash in it is not
  // blamed on the user.
  bool Interpret(const std::function<void()>& step);

  // Charges the case for work on the host. Throws TooCostly past its limit.
  void Spend(uint64_t work);

 private:
  Channel::Status unread_status_{};  // Tests run kernels with no engine.
  Channel::Status* status_ = &unread_status_;
  GpuModel gpu_ = GpuModelOf(90);
  Machine machine_;
  std::deque<TritonKernel> kernels_;
  std::deque<ptx::Module> modules_;
  std::optional<CaseRun> run_;
};

}  // namespace kwitness::inline device
