// The driver API's calls about devices and contexts.
#include "engine/runner/cuda_runtime/driver/contexts.h"

#include <atomic>
#include <cstdio>
#include <utility>

#include "engine/runner/cuda_runtime/calls.h"
#include "engine/runner/cuda_runtime/device_facts.h"

namespace kwitness::cuda {
namespace {

constexpr Handle kPrimaryContext = Handle{1} << 20;

std::atomic<bool> is_initialized;
std::atomic<Handle> last_context = kPrimaryContext;
std::atomic<int> primary_users;

// It has no destructor, so it outlives the program's static objects.
struct ContextStack {
  std::array<Handle, 256> handles;
  size_t depth;
  bool in_driver_call;
  bool has_had_primary;
};
thread_local ContextStack this_threads;

Error Push(Handle context) {
  if (context == 0) return kInvalidValue;
  if (this_threads.depth == this_threads.handles.size()) return kNotSupported;
  this_threads.handles[this_threads.depth++] = context;
  return kSuccess;
}

void UsePrimaryContext() {
  is_initialized = true;
  if (!std::exchange(this_threads.has_had_primary, true)) ++primary_users;
  if (this_threads.depth == 0) Push(kPrimaryContext);
}

Error OnDevice(int device, const std::function<Error()>& call) {
  return AsDriverCall(Needs::kInit, [&] { return device == 0 ? call() : kInvalidDevice; });
}

Error CreateContext(Handle* context, int device) {
  return OnDevice(device, [&] { return Push(*context = last_context += 16); });
}

}  // namespace

Error AsDriverCall(Needs needs, const std::function<Error()>& call) {
  const Runtime* runtime = TheRuntime();
  if (runtime != nullptr && runtime->host.has_caller() &&
      (needs == Needs::kContext || !this_threads.has_had_primary)) {
    UsePrimaryContext();
  }
  if (needs != Needs::kNothing && !is_initialized) return kNotInitialized;
  if (needs == Needs::kContext && this_threads.depth == 0) return kInvalidContext;
  struct Restore {
    ~Restore() { this_threads.in_driver_call = before; }
    bool before;
  } const restore = {std::exchange(this_threads.in_driver_call, true)};
  return call();
}

Error ServeDriver(Needs needs, const std::function<Error(Runtime&)>& call) {
  return AsDriverCall(needs, [&] {
    Error result = kSuccess;
    const Error error = Serve([&](Runtime& runtime) { result = call(runtime); });
    return error != kSuccess ? error : result;
  });
}

void NoteUseOfRuntime() {
  if (!this_threads.in_driver_call) UsePrimaryContext();
}

Handle CurrentContext() {
  return this_threads.depth == 0 ? 0 : this_threads.handles[this_threads.depth - 1];
}

KWITNESS_EXPORT Error cuInit(unsigned flags) {
  if (flags != 0) return kInvalidValue;
  is_initialized = true;
  return kSuccess;
}

KWITNESS_EXPORT Error cuDeviceGet(int* device, int ordinal) {
  return OnDevice(ordinal, [&] { return Give(device, 0); });
}

KWITNESS_EXPORT Error cuDeviceGetName(char* name, int size, int device) {
  return OnDevice(device, [&] {
    std::snprintf(name, std::max(size, 0), "%s", kDeviceName);
    return kSuccess;
  });
}

KWITNESS_EXPORT Error cuDeviceGetUuid(char* uuid, int device) {
  return OnDevice(device, [&] {
    kDeviceUuid.copy(uuid, kDeviceUuid.size());
    return kSuccess;
  });
}
KWITNESS_ALIAS(cuDeviceGetUuid, _v2);

KWITNESS_EXPORT Error cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return OnDevice(device, [&] { return Give(bytes, kDeviceBytes); });
}

KWITNESS_EXPORT Error cuDeviceGetAttribute(int* value, int attribute, int device) {
  return OnDevice(device, [&] {
    return attribute < 1 ? kInvalidValue : cudaDeviceGetAttribute(value, attribute, device);
  });
}

KWITNESS_EXPORT Error cuDeviceComputeCapability(int* major, int* minor, int device) {
  constexpr int kMajor = 75;
  cuDeviceGetAttribute(major, kMajor, device);
  return cuDeviceGetAttribute(minor, kMajor + 1, device);
}

KWITNESS_EXPORT Error cuDevicePrimaryCtxRetain(Handle* context, int device) {
  return OnDevice(device, [&] {
    ++primary_users;
    return Give(context, kPrimaryContext);
  });
}

KWITNESS_EXPORT Error cuDevicePrimaryCtxRelease(int device) {
  return OnDevice(device, [] {
    if (primary_users == 0) return kInvalidContext;
    --primary_users;
    return kSuccess;
  });
}
KWITNESS_ALIAS(cuDevicePrimaryCtxRelease, _v2);

KWITNESS_EXPORT Error cuDevicePrimaryCtxReset(int device) {
  return OnDevice(device, cudaDeviceSynchronize);
}
KWITNESS_ALIAS(cuDevicePrimaryCtxReset, _v2);

KWITNESS_EXPORT Error cuDevicePrimaryCtxSetFlags(int device) {
  return OnDevice(device, [] { return kSuccess; });
}
KWITNESS_ALIAS(cuDevicePrimaryCtxSetFlags, _v2);

KWITNESS_EXPORT Error cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
  return OnDevice(device, [&] {
    Give(flags, 0);
    return Give(is_active, primary_users > 0 ? 1 : 0);
  });
}

KWITNESS_EXPORT Error cuCtxCreate_v2(Handle* context, unsigned /*flags*/, int device) {
  return CreateContext(context, device);
}
KWITNESS_EXPORT Error cuCtxCreate_v3(Handle* context, void* /*affinities*/, int /*count*/,
                                     unsigned /*flags*/, int device) {
  return CreateContext(context, device);
}
KWITNESS_EXPORT Error cuCtxCreate_v4(Handle* context, void* /*options*/, unsigned /*flags*/,
                                     int device) {
  return CreateContext(context, device);
}

// What it has allocated stays valid here.
KWITNESS_EXPORT Error cuCtxDestroy_v2(Handle context) {
  return AsDriverCall(Needs::kInit, [&] {
    if (context == 0) return kInvalidValue;
    if (context == CurrentContext()) --this_threads.depth;
    return ServeRelease([](Runtime& runtime) { runtime.streams->order.HostWaitsForAll(); });
  });
}

KWITNESS_EXPORT Error cuCtxPushCurrent_v2(Handle context) {
  return AsDriverCall(Needs::kInit, [&] { return Push(context); });
}

KWITNESS_EXPORT Error cuCtxPopCurrent_v2(Handle* context) {
  return AsDriverCall(Needs::kInit, [&] {
    if (this_threads.depth == 0) return kInvalidContext;
    return Give(context, this_threads.handles[--this_threads.depth]);
  });
}

KWITNESS_EXPORT Error cuCtxSetCurrent(Handle context) {
  return AsDriverCall(Needs::kInit, [&] {
    if (this_threads.depth > 0) --this_threads.depth;
    return context == 0 ? kSuccess : Push(context);
  });
}

KWITNESS_EXPORT Error cuCtxGetCurrent(Handle* context) {
  return AsDriverCall(Needs::kInit, [&] { return Give(context, CurrentContext()); });
}

KWITNESS_EXPORT Error cuCtxGetDevice(int* device) {
  return AsDriverCall(Needs::kContext, [&] { return Give(device, 0); });
}
KWITNESS_EXPORT Error cuCtxGetDevice_v2(int* device, Handle context) {
  return context == 0 ? cuCtxGetDevice(device) : Give(device, 0);
}

KWITNESS_EXPORT Error cuCtxSynchronize() {
  return AsDriverCall(Needs::kContext, cudaDeviceSynchronize);
}
KWITNESS_EXPORT Error cuCtxSynchronize_v2(Handle context) {
  return AsDriverCall(context == 0 ? Needs::kContext : Needs::kInit, cudaDeviceSynchronize);
}

KWITNESS_EXPORT Error cuCtxGetFlags(unsigned* flags) {
  return AsDriverCall(Needs::kContext, [&] { return Give(flags, 0); });
}

KWITNESS_EXPORT Error cuCtxGetApiVersion(Handle context, unsigned* version) {
  return AsDriverCall(context == 0 ? Needs::kContext : Needs::kInit,
                      [&] { return Give(version, 3020); });
}

KWITNESS_EXPORT Error cuCtxGetId(Handle context, Handle* id) {
  return AsDriverCall(context == 0 ? Needs::kContext : Needs::kInit,
                      [&] { return Give(id, context == 0 ? CurrentContext() : context); });
}

KWITNESS_EXPORT Error cuStreamGetCtx(Handle stream, Handle* context) {
  return AsDriverCall(NeedsOfStream(stream), [&] {
    return Give(context, CurrentContext() == 0 ? kPrimaryContext : CurrentContext());
  });
}
KWITNESS_ALIAS(cuStreamGetCtx, _ptsz);
KWITNESS_EXPORT Error cuStreamGetCtx_v2(Handle stream, Handle* context, Handle* green_context) {
  Give(green_context, 0);
  return cuStreamGetCtx(stream, context);
}
KWITNESS_ALIAS(cuStreamGetCtx_v2, _ptsz);

KWITNESS_EXPORT Error cuStreamGetGreenCtx(Handle /*stream*/, Handle* green_context) {
  return Give(green_context, 0);
}

}  // namespace kwitness::cuda
