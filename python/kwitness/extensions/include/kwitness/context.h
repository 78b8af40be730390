// In place of ATen/cuda/CUDAContext.h and Exceptions.h.
#pragma once

#include <cuda_runtime.h>
#include <kwitness/streams.h>

#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)

namespace at::cuda {

inline bool is_available() { return true; }
inline int64_t getNumGPUs() { return 1; }
inline int warp_size() { return 32; }

// It asks each time, since the SM count changes from case to case.
inline cudaDeviceProp* getDeviceProperties(DeviceIndex) {
  static cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  return &properties;
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }

}  // namespace at::cuda

#if KWITNESS_USES_CUBLAS || (KWITNESS_LEVEL >= 2 && __has_include(<cublas_v2.h>))
#include <cublas_v2.h>

#define TORCH_CUDABLAS_CHECK(call)                                                              \
  do {                                                                                          \
    const int kwitness_status = call;                                                           \
    TORCH_CHECK(kwitness_status == 0, "CUDA error: cuBLAS gives the status ", kwitness_status); \
  } while (0)

namespace at::cuda {

inline cublasHandle_t getCurrentCUDABlasHandle() {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) cublasCreate(&handle);
  cublasSetStream(handle, cudaStream_t(kwitness::CurrentStream()));
  return handle;
}

}  // namespace at::cuda
#endif
