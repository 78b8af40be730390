// In place of ATen/cuda/CUDAEvent.h.
#pragma once

#include <kwitness/context.h>
#include <kwitness/guards.h>

namespace c10::cuda {

class CUDAEvent {
 public:
  CUDAEvent() = default;
  CUDAEvent(unsigned /*flags*/) {}
  CUDAEvent(CUDAEvent&& other) noexcept : event_(std::exchange(other.event_, nullptr)) {}

  cudaEvent_t event() const { return event_; }
  operator cudaEvent_t() const { return event_; }
  bool isCreated() const { return event_ != nullptr; }

  void record(CUDAStream stream = getCurrentCUDAStream()) {
    if (!isCreated()) cudaEventCreate(&event_);
    cudaEventRecord(event_, stream);
  }
  void block(CUDAStream stream) const {
    if (isCreated()) cudaStreamWaitEvent(stream, event_, 0);
  }
  void synchronize() const {
    if (isCreated()) cudaEventSynchronize(event_);
  }
  bool query() const { return !isCreated() || cudaEventQuery(event_) == cudaSuccess; }

 private:
  cudaEvent_t event_ = nullptr;
};

}  // namespace c10::cuda
