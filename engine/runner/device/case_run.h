// One case on the runner's side, from its Request to its Reply.
#pragma once

#include <functional>
#include <map>

#include "engine/machine/machine.h"
#include "engine/machine/trace/recorder.h"
#include "engine/protocol/messages.h"
#include "engine/runner/device/argument_storage.h"

namespace kwitness::inline device {

// What one launch costs in Python, or on a real GPU, in steps.
inline constexpr uint64_t kSlowLaunchWork = 30'000;

class CaseRun {
 public:
  CaseRun(Machine& machine, Request request);
  CaseRun(const CaseRun&) = delete;

  const Request& request() const { return request_; }
  Reply& reply() { return reply_; }

  // Runs `step` unless the case has ended, and ends the case if it throws. True if it goes on.
  // The first cause sticks, so user code that swallows exceptions cannot hide one.
  bool Attempt(const std::function<void()>& step);
  void End(Stop stop);

  // For kernels that run on a real GPU, where shadow memory sees nothing.
  void LeaveMemoryUnchecked() { checks_memory_ = false; }

  // While it is set, BeginLaunch lets no kernel run. That shows what a result owes to them.
  void SkipLaunches(bool skips) { skips_launches_ = skips; }

  // Lays a tensor argument out in `base`, which holds its whole storage.
  void Place(size_t argument, std::byte* base);

  // Counts a launch and holds it to CUDA's limits. False if the grid is empty.
  // `work` is what the launch costs on the host.
  bool BeginLaunch(const Grid& grid, const SourceLocation& where, uint64_t work);

  // After CollectArguments, these add gradients.
  void AddReturned(DType type, const MemoryView& view);
  void AddReturnedNone();

  // After the launcher: collects the `inout` tensors and checks that nothing else has changed.
  void CollectArguments();
  // Checks only that no input has changed, for after the backward pass.
  void RefuseChanges();
  // Checks that a result of this call or an earlier one still holds what it was returned with.
  void RefuseChangedResult(const std::string& culprit, const std::string& name,
                           const Tensor& before, const MemoryView& view);

  Reply Finish();

 private:
  Tensor Collect(DType type, const MemoryView& view);
  void Inspect(DType type, const MemoryView& view);
  std::vector<std::optional<Tensor>>& NextResults();

  Machine& machine_;
  Request request_;
  Reply reply_;
  std::optional<Recorder> recorder_;
  std::map<size_t, ArgumentStorage> storages_;
  bool forward_done_ = false;
  bool checks_memory_ = true;
  bool skips_launches_ = false;
};

// A case's elements plus the magnitudes of its dims and integer scalars. It scales the limits past
// which a loop or a run of launches is a hang.
int64_t SizeOf(const Input& input);

}  // namespace kwitness::inline device
