// In place of c10/cuda/CUDAStream.h, CUDAFunctions.h and CUDAException.h.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <kwitness/tensor.h>

#define C10_CUDA_CHECK(call)                                         \
  do {                                                               \
    const cudaError_t kwitness_error = call;                         \
    TORCH_CHECK(kwitness_error == cudaSuccess,                       \
                "CUDA error: ", cudaGetErrorString(kwitness_error)); \
  } while (0)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define C10_CUDA_CHECK_WARN(call) C10_CUDA_IGNORE_ERROR(call)
#define C10_CUDA_IGNORE_ERROR(call) \
  KWITNESS_STATEMENT(if ((call) != cudaSuccess) cudaGetLastError())

namespace kwitness {

// A raw launcher has no Python beside it, and starts on the default stream.
#ifdef KWITNESS_WITHOUT_PYTHON
inline int64_t current_stream = 0;
inline int64_t CurrentStream() { return current_stream; }
inline void SetStream(int64_t stream) { current_stream = stream; }
inline int64_t NewStream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return int64_t(stream);
}
inline int CurrentGpu() { return 0; }
#else
inline int64_t CurrentStream() { return From<int64_t>(Ask("current_stream")); }
inline void SetStream(int64_t stream) { CallPython("set_stream", Object::Tuple({To(stream)})); }
inline int64_t NewStream() { return From<int64_t>(Ask("new_stream")); }
inline int CurrentGpu() { return From<int>(Ask("switch_gpu", {To(-1)})); }
#endif

}  // namespace kwitness

namespace c10::cuda {

inline DeviceIndex current_device() { return kwitness::CurrentGpu(); }
inline DeviceIndex device_count() { return 1; }
inline void device_synchronize() { cudaDeviceSynchronize(); }

class CUDAStream {
 public:
  explicit CUDAStream(int64_t handle) : handle_(handle) {}

  cudaStream_t stream() const { return cudaStream_t(handle_); }
  operator cudaStream_t() const { return stream(); }
  int64_t id() const { return handle_; }
  CUDAStream unwrap() const { return *this; }
  DeviceIndex device_index() const { return current_device(); }
  Device device() const { return Device(kCUDA, device_index()); }
  void synchronize() const { cudaStreamSynchronize(stream()); }
  bool query() const { return cudaStreamQuery(stream()) == cudaSuccess; }
  bool operator==(const CUDAStream& other) const { return handle_ == other.handle_; }
  bool operator!=(const CUDAStream& other) const { return handle_ != other.handle_; }

 private:
  int64_t handle_;
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex = -1) {
  return CUDAStream(kwitness::CurrentStream());
}
inline CUDAStream getDefaultCUDAStream(DeviceIndex = -1) { return CUDAStream(0); }
inline CUDAStream getStreamFromPool(int /*priority*/ = 0, DeviceIndex = -1) {
  return CUDAStream(kwitness::NewStream());
}
inline CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex) {
  return CUDAStream(int64_t(stream));
}
inline void setCurrentCUDAStream(CUDAStream stream) { kwitness::SetStream(stream.id()); }

}  // namespace c10::cuda
