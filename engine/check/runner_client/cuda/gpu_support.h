// What a shim adds when it is linked with the real CUDA runtime. The linker sends the calls in
// kWrappedCalls here, so that the runner can guard allocations, count launches and choose the SM
// count.
#pragma once

#include <string_view>

namespace kwitness::inline runner_client {

inline constexpr const char* kWrappedCalls =
    "--wrap=cudaMalloc,--wrap=cudaFree,--wrap=cudaMallocAsync,--wrap=cudaFreeAsync,"
    "--wrap=__cudaPushCallConfiguration,--wrap=cudaDeviceGetAttribute,"
    "--wrap=cudaGetDeviceProperties,--wrap=cudaGetDeviceProperties_v2";

inline constexpr std::string_view kGpuSupport = R"cuda(
#define KWITNESS_JOIN(prefix, name) prefix##name
// One more step, since the toolkit may define the name as another.
#define KWITNESS_CALL(prefix, name) KWITNESS_JOIN(prefix, name)

extern "C" {
void* kwitness_gpu_allocate(size_t size);
bool kwitness_gpu_free(void* block);
void kwitness_gpu_launch(unsigned x, unsigned y, unsigned z);
int kwitness_gpu_sm_count(int real_count);

cudaError_t __real_cudaFree(void*);
cudaError_t __real_cudaMallocAsync(void**, size_t, cudaStream_t);
cudaError_t __real_cudaFreeAsync(void*, cudaStream_t);
unsigned __real___cudaPushCallConfiguration(dim3, dim3, size_t, CUstream_st*);
cudaError_t __real_cudaDeviceGetAttribute(int*, cudaDeviceAttr, int);
cudaError_t KWITNESS_CALL(__real_, cudaGetDeviceProperties)(cudaDeviceProp*, int);

cudaError_t __wrap_cudaMallocAsync(void** block, size_t size, cudaStream_t stream) {
  cudaStreamCaptureStatus capturing = cudaStreamCaptureStatusNone;
  cudaStreamIsCapturing(stream, &capturing);
  if (capturing != cudaStreamCaptureStatusNone) return __real_cudaMallocAsync(block, size, stream);
  *block = kwitness_gpu_allocate(size);
  return cudaSuccess;
}

cudaError_t __wrap_cudaMalloc(void** block, size_t size) {
  *block = kwitness_gpu_allocate(size);
  return cudaSuccess;
}

cudaError_t __wrap_cudaFree(void* block) {
  return kwitness_gpu_free(block) ? cudaDeviceSynchronize() : __real_cudaFree(block);
}

cudaError_t __wrap_cudaFreeAsync(void* block, cudaStream_t stream) {
  return kwitness_gpu_free(block) ? cudaSuccess : __real_cudaFreeAsync(block, stream);
}

unsigned __wrap___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, CUstream_st* stream) {
  kwitness_gpu_launch(grid.x, grid.y, grid.z);
  return __real___cudaPushCallConfiguration(grid, block, shared, stream);
}

cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaError_t error = __real_cudaDeviceGetAttribute(value, attribute, device);
  if (!error && attribute == cudaDevAttrMultiProcessorCount) *value = kwitness_gpu_sm_count(*value);
  return error;
}

cudaError_t KWITNESS_CALL(__wrap_, cudaGetDeviceProperties)(cudaDeviceProp* properties, int device) {
  const cudaError_t error = KWITNESS_CALL(__real_, cudaGetDeviceProperties)(properties, device);
  if (!error) properties->multiProcessorCount = kwitness_gpu_sm_count(properties->multiProcessorCount);
  return error;
}

__attribute__((visibility("default"))) int kwitness_last_error(const char** text) {
  const cudaError_t error = cudaGetLastError();
  *text = cudaGetErrorString(error);
  return error;
}

__attribute__((visibility("default"))) int kwitness_start(const char** text) {
  __real_cudaFree(nullptr);
  return kwitness_last_error(text);
}
}
)cuda";

}  // namespace kwitness::inline runner_client
