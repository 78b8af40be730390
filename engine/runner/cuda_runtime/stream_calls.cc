// The runtime's streams and events. Work is done as it is queued, so a wait only orders it.
#include "engine/runner/cuda_runtime/last_error.h"
#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {
namespace {

constexpr unsigned kNonBlockingFlag = 1;
constexpr unsigned kExternalFlag = 1;  // In a capture, the event becomes a node of the graph.

Error Create(Handle* handle, bool blocking) {
  return Serve([&](Runtime& runtime) { *handle = runtime.handles.New(blocking); });
}

// Destroying a null handle is only an error. Using one that is destroyed may crash.
Error Destroy(Handle handle, findings::BadCall if_dead) {
  constexpr Error kInvalidHandle = 400;
  Error error = kSuccess;
  Serve([&](Runtime& runtime) {
    if (runtime.handles.IsLive(handle)) return runtime.handles.Destroy(handle);
    if (handle > kPerThreadStream) throw Refusal(runtime, if_dead);
    error = SetLastError(kInvalidHandle, Refusal(runtime, if_dead).finding);
  });
  return error;
}

void RequireEvent(Runtime& runtime, Handle event) {
  if (!runtime.handles.IsLive(event)) throw Refusal(runtime, findings::BadCall::kNoSuchEvent);
}

}  // namespace

// A callback can tell the rest of the host code that the stream has got this far.
Operation CallOf(void (*function)(void*), void* data) {
  return {Operation::Type::kHostFunction, [=](Runtime& runtime, Handle stream) {
            runtime.streams->order.HostWaitsForStream(stream);
            function(data);
          }};
}

KWITNESS_EXPORT Error cudaStreamCreateWithFlags(Handle* stream, unsigned flags) {
  return Create(stream, (flags & kNonBlockingFlag) == 0);
}
KWITNESS_EXPORT Error cudaStreamCreate(Handle* stream) {
  return cudaStreamCreateWithFlags(stream, 0);
}
KWITNESS_EXPORT Error cudaStreamCreateWithPriority(Handle* stream, unsigned flags) {
  return cudaStreamCreateWithFlags(stream, flags);
}

KWITNESS_EXPORT Error cudaEventCreate(Handle* event) { return Create(event, false); }
KWITNESS_ALIAS(cudaEventCreate, WithFlags);

KWITNESS_EXPORT Error cudaEventRecordWithFlags(Handle event, Handle stream, unsigned flags) {
  return Serve([&](Runtime& runtime) {
    RequireEvent(runtime, event);
    const bool is_external = (flags & kExternalFlag) != 0;
    if (!is_external && runtime.streams->captures.RecordEvent(event, runtime.StreamFor(stream)))
      return;
    Submit(runtime, stream, {Operation::Type::kRecordEvent, [=](Runtime& now, Handle on) {
                               now.streams->order.RecordEvent(event, on);
                             }});
  });
}
KWITNESS_ALIAS(cudaEventRecordWithFlags, _ptsz);

KWITNESS_EXPORT Error cudaEventRecord(Handle event, Handle stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}
KWITNESS_ALIAS(cudaEventRecord, _ptsz);

KWITNESS_EXPORT Error cudaStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
  return Serve([&](Runtime& runtime) {
    RequireEvent(runtime, event);
    const bool is_external = (flags & kExternalFlag) != 0;
    if (!is_external && runtime.streams->captures.WaitForEvent(runtime.StreamFor(stream), event))
      return;
    Submit(runtime, stream, {Operation::Type::kWaitForEvent, [=](Runtime& now, Handle on) {
                               now.streams->order.WaitForEvent(on, event);
                             }});
  });
}
KWITNESS_ALIAS(cudaStreamWaitEvent, _ptsz);

KWITNESS_EXPORT Error cudaDeviceSynchronize() {
  return Serve([](Runtime& runtime) {
    if (!runtime.streams->captures.empty())
      throw Refusal(runtime, findings::BadCall::kCannotBeCaptured);
    runtime.streams->order.HostWaitsForAll();
  });
}
KWITNESS_EXPORT Error cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

KWITNESS_EXPORT Error cudaStreamSynchronize(Handle stream) {
  return Serve([&](Runtime& runtime) {
    stream = runtime.StreamFor(stream);
    runtime.streams->captures.RequireUncapturedStream(stream);
    runtime.streams->captures.RequireRelaxed();
    runtime.streams->order.HostWaitsForStream(stream);
  });
}
KWITNESS_ALIAS(cudaStreamSynchronize, _ptsz);

KWITNESS_EXPORT Error cudaEventSynchronize(Handle event) {
  return Serve([&](Runtime& runtime) {
    RequireEvent(runtime, event);
    runtime.streams->captures.RequireUncapturedEvent(event);
    runtime.streams->captures.RequireRelaxed();
    runtime.streams->order.HostWaitsForEvent(event);
  });
}

// A query always finds the work done, which tells the host as much as a wait does.
KWITNESS_EXPORT Error cudaEventQuery(Handle event) { return cudaEventSynchronize(event); }
KWITNESS_EXPORT Error cudaStreamQuery(Handle stream) { return cudaStreamSynchronize(stream); }
KWITNESS_ALIAS(cudaStreamQuery, _ptsz);

KWITNESS_EXPORT Error cudaStreamDestroy(Handle stream) {
  return Destroy(stream, findings::BadCall::kNoSuchStream);
}
KWITNESS_EXPORT Error cudaEventDestroy(Handle event) {
  return Destroy(event, findings::BadCall::kNoSuchEvent);
}
KWITNESS_EXPORT Error cudaProfilerStart() { return kSuccess; }
KWITNESS_EXPORT Error cudaProfilerStop() { return kSuccess; }
KWITNESS_EXPORT Error cudaStreamSetAttribute() { return kSuccess; }
KWITNESS_ALIAS(cudaStreamSetAttribute, _ptsz);

// A fixed time keeps a run repeatable.
KWITNESS_EXPORT Error cudaEventElapsedTime(float* milliseconds) { return Give(milliseconds, 1.0F); }
KWITNESS_EXPORT Error cudaEventElapsedTime_v2(float* milliseconds) {
  return Give(milliseconds, 1.0F);
}

KWITNESS_EXPORT Error cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  Give(least, 0);
  return Give(greatest, -5);
}

KWITNESS_EXPORT Error cudaStreamGetFlags(Handle stream, unsigned* flags) {
  return Give(flags, IsBlocking(stream) || stream < Handles::kFirst ? 0 : kNonBlockingFlag);
}
KWITNESS_ALIAS(cudaStreamGetFlags, _ptsz);

KWITNESS_EXPORT Error cudaStreamGetDevice(Handle /*stream*/, int* device) {
  return Give(device, 0);
}
KWITNESS_ALIAS(cudaStreamGetDevice, _ptsz);

KWITNESS_EXPORT Error cudaStreamGetPriority(Handle /*stream*/, int* priority) {
  return Give(priority, 0);
}
KWITNESS_ALIAS(cudaStreamGetPriority, _ptsz);

KWITNESS_EXPORT Error cudaStreamGetId(Handle stream, Handle* id) { return Give(id, stream); }
KWITNESS_ALIAS(cudaStreamGetId, _ptsz);

KWITNESS_EXPORT Error cudaLaunchHostFunc(Handle stream, void (*function)(void*), void* data) {
  bool is_captured = false;
  Serve([&](Runtime& runtime) {
    is_captured = runtime.streams->captures.Of(runtime.StreamFor(stream)) != nullptr;
    if (is_captured) return Submit(runtime, stream, CallOf(function, data));
    runtime.streams->order.HostWaitsForStream(runtime.StreamFor(stream));
  });
  // Outside Serve, so that the host's watch sees what it does.
  if (!is_captured) function(data);
  return kSuccess;
}
KWITNESS_ALIAS(cudaLaunchHostFunc, _ptsz);

KWITNESS_EXPORT Error cudaStreamAddCallback(Handle stream, void (*function)(Handle, Error, void*),
                                            void* data) {
  Serve([&](Runtime& runtime) {
    runtime.streams->captures.RequireUncapturedStream(runtime.StreamFor(stream));
    runtime.streams->order.HostWaitsForStream(runtime.StreamFor(stream));
  });
  function(stream, kSuccess, data);
  return kSuccess;
}
KWITNESS_ALIAS(cudaStreamAddCallback, _ptsz);

}  // namespace kwitness::cuda
