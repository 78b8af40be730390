// In place of c10/cuda/CUDAGuard.h.
#pragma once

#include <kwitness/streams.h>

namespace c10::cuda {

class OptionalCUDAGuard {
 public:
  explicit OptionalCUDAGuard() = default;
  explicit OptionalCUDAGuard(std::optional<Device> device) {
    if (device) set_device(*device);
  }
  explicit OptionalCUDAGuard(std::optional<DeviceIndex> index) {
    if (index) set_index(*index);
  }

  void set_device(Device device) {
    TORCH_CHECK(device.is_cuda(),
                "CUDAGuardImpl initialized with non-CUDA DeviceType: ", device.type());
    guard_.reset_device(device);
  }
  void reset_device(Device device) { set_device(device); }
  void set_index(DeviceIndex index) { set_device(Device(kCUDA, index)); }

 private:
  OptionalDeviceGuard guard_;
};

struct CUDAGuard : OptionalCUDAGuard {
  explicit CUDAGuard(Device device) { set_device(device); }
  explicit CUDAGuard(DeviceIndex index) { set_index(index); }
};

class CUDAStreamGuard {
 public:
  explicit CUDAStreamGuard(CUDAStream stream) { reset_stream(stream); }
  CUDAStreamGuard(const CUDAStreamGuard&) = delete;
  ~CUDAStreamGuard() { setCurrentCUDAStream(before_); }

  void reset_stream(CUDAStream stream) { setCurrentCUDAStream(stream); }
  CUDAStream original_stream() const { return before_; }
  CUDAStream current_stream() const { return getCurrentCUDAStream(); }

 private:
  CUDAStream before_ = getCurrentCUDAStream();
};

}  // namespace c10::cuda
