#include "engine/runner/device/device.h"

#include <algorithm>

#include "engine/core/errors.h"

namespace kwitness::inline device {

CaseRun& Device::BeginCase(Request request) {
  int32_t& sm_count = request.input.platform.sm_count;
  sm_count = std::min(sm_count, gpu_.sm_count);
  return run_.emplace(machine_, std::move(request));
}

TritonKernel& Device::LoadTtir(std::string_view text, std::string_view library_folder) {
  return kernels_.emplace_back(machine_, text, library_folder);
}

ptx::Module& Device::LoadPtx(std::string text, const std::vector<std::string>& library_folders) {
  return modules_.emplace_back(machine_, std::move(text), library_folders);
}

bool Device::WroteVariables() const {
  return std::ranges::any_of(modules_, &ptx::Module::WroteVariables);
}

bool Device::Interpret(const std::function<void()>& step) {
  const Phase before = status_->phase.exchange(Phase::kInterpreter);
  const bool goes_on = run().Attempt(step);
  status_->phase = before;
  return goes_on;
}

void Device::Spend(uint64_t work) {
  machine_.Spend(work);
  if (machine_.work() > machine_.settings().work_limit) throw TooCostly("it takes too long");
}

}  // namespace kwitness::inline device
