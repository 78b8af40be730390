// The runtime's streams and events. Work is done as it is queued, so there is nothing to wait for.
#include "engine/runner/cuda/runtime.h"

// Defines a call that has nothing to do, in both of its spellings.
#define KWITNESS_DONE_ALREADY(name)                 \
  KWITNESS_EXPORT Error name() { return kSuccess; } \
  KWITNESS_ALIAS(name, _ptsz)

namespace kwitness::cuda {
namespace {

template <typename T>
Error Give(T* result, T value) {
  if (result != nullptr) *result = value;
  return kSuccess;
}

Error NewHandle(Handle* handle) {
  // The first few stand for the default streams.
  static Handle last = 16;
  return Give(handle, ++last);
}

}  // namespace

KWITNESS_EXPORT Error cudaStreamCreate(Handle* stream) { return NewHandle(stream); }
KWITNESS_EXPORT Error cudaStreamCreateWithFlags(Handle* stream) { return NewHandle(stream); }
KWITNESS_EXPORT Error cudaStreamCreateWithPriority(Handle* stream) { return NewHandle(stream); }
KWITNESS_EXPORT Error cudaEventCreate(Handle* event) { return NewHandle(event); }
KWITNESS_EXPORT Error cudaEventCreateWithFlags(Handle* event) { return NewHandle(event); }

KWITNESS_DONE_ALREADY(cudaDeviceSynchronize);
KWITNESS_DONE_ALREADY(cudaThreadSynchronize);
KWITNESS_DONE_ALREADY(cudaStreamDestroy);
KWITNESS_DONE_ALREADY(cudaStreamQuery);
KWITNESS_DONE_ALREADY(cudaStreamSetAttribute);
KWITNESS_DONE_ALREADY(cudaStreamSynchronize);
KWITNESS_DONE_ALREADY(cudaStreamWaitEvent);
KWITNESS_DONE_ALREADY(cudaEventDestroy);
KWITNESS_DONE_ALREADY(cudaEventQuery);
KWITNESS_DONE_ALREADY(cudaEventRecord);
KWITNESS_DONE_ALREADY(cudaEventRecordWithFlags);
KWITNESS_DONE_ALREADY(cudaEventSynchronize);
KWITNESS_DONE_ALREADY(cudaProfilerStart);
KWITNESS_DONE_ALREADY(cudaProfilerStop);

// A fixed time keeps a run repeatable.
KWITNESS_EXPORT Error cudaEventElapsedTime(float* milliseconds) { return Give(milliseconds, 1.0F); }
KWITNESS_EXPORT Error cudaEventElapsedTime_v2(float* milliseconds) {
  return Give(milliseconds, 1.0F);
}

KWITNESS_EXPORT Error cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  Give(least, 0);
  return Give(greatest, -5);
}

KWITNESS_EXPORT Error cudaStreamGetFlags(Handle /*stream*/, int* flags) { return Give(flags, 0); }
KWITNESS_ALIAS(cudaStreamGetFlags, _ptsz);

KWITNESS_EXPORT Error cudaStreamGetDevice(Handle /*stream*/, int* device) {
  return Give(device, 0);
}
KWITNESS_ALIAS(cudaStreamGetDevice, _ptsz);

KWITNESS_EXPORT Error cudaStreamIsCapturing(Handle /*stream*/, int* status) {
  return Give(status, 0);
}
KWITNESS_ALIAS(cudaStreamIsCapturing, _ptsz);

KWITNESS_EXPORT Error cudaLaunchHostFunc(Handle /*stream*/, void (*function)(void*), void* data) {
  function(data);
  return kSuccess;
}
KWITNESS_ALIAS(cudaLaunchHostFunc, _ptsz);

KWITNESS_EXPORT Error cudaStreamAddCallback(Handle stream, void (*function)(Handle, Error, void*),
                                            void* data) {
  function(stream, kSuccess, data);
  return kSuccess;
}
KWITNESS_ALIAS(cudaStreamAddCallback, _ptsz);

}  // namespace kwitness::cuda
