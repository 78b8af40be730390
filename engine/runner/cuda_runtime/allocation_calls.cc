// The runtime's calls that allocate, free and describe memory.
#include <cstring>

#include "engine/runner/cuda_runtime/calls.h"

namespace kwitness::cuda {
namespace {

Address AllocateNow(Runtime& runtime, size_t size, Space space) {
  if (runtime.device.machine().settings().huge)
    return runtime.heap.AllocateHuge(space, size, runtime.host.Caller());
  const Address pointer = runtime.heap.Allocate(space, size, runtime.host.Caller());
  runtime.device.Spend(size / 8);
  // The size may depend on the SM count, and the launcher may keep this memory for later cases.
  // So an allocation after a read of the count is reported as another read.
  uint32_t& reads = runtime.device.run().reply().sm_count_reads;
  if (reads > 0) ++reads;
  return pointer;
}

Error Allocate(Address* pointer, size_t size, Space space) {
  return Serve([&](Runtime& runtime) {
    runtime.streams->captures.RequireRelaxed();
    // CUDA may wait for the device here. For device memory it does not.
    if (space != Space::kDevice) runtime.streams->order.HostWaitsForAll();
    *pointer = AllocateNow(runtime, size, space);
  });
}

// Allocating or freeing in the order of a stream, as far as races go.
Operation PoolOperation(const Actor& call, Address pointer, BufferUse use) {
  return {use == BufferUse::kFree ? Operation::Type::kFree : Operation::Type::kAllocate,
          [=](Runtime& runtime, Handle stream) {
            runtime.streams->races.UseWhole(
                stream, call, runtime.device.memory().Locate(pointer).allocation, use);
          }};
}

struct PointerAttributes {
  enum Type : int { kUnregistered, kHost, kDevice, kManaged };

  Type type;
  int device;
  Address device_pointer;
  Address host_pointer;
};

}  // namespace

Error ServeFree(Address pointer, Space space, const char* function) {
  return ServeRelease([&](Runtime& runtime) {
    runtime.streams->captures.RequireRelaxed();
    const Actor call = {function, runtime.host.Caller()};
    // cudaFree waits for the device, but not if the memory is from a pool.
    if (runtime.heap.IsPooled(pointer)) {
      PoolOperation(call, pointer, BufferUse::kFree).Run(runtime, kHostStream);
      runtime.streams->order.HostWaitsForStream(kHostStream);
    } else {
      runtime.streams->order.HostWaitsForAll();
    }
    if (runtime.watch) runtime.watch->BeforeFree(pointer);
    runtime.heap.Free(pointer, space, function, call.where);
  });
}

Address AllocateForPool(size_t size) {
  Address pointer = 0;
  Serve([&](Runtime& runtime) { pointer = AllocateNow(runtime, size, Space::kDevice); });
  return pointer;
}

// A pool keeps what it is given back, so a graph may go on using that.
void FreeForPool(Address pointer) {
  Runtime& runtime = *TheRuntime();
  const bool has_graphs = !runtime.graphs.empty() || !runtime.executables.empty() ||
                          (runtime.streams && !runtime.streams->captures.empty());
  if (!OnRunnerThread() || has_graphs) return;
  // The case may have ended, and the memory must still go.
  try {
    runtime.heap.Free(pointer, Space::kDevice, "the pool", runtime.host.Caller());
  } catch (const Fault& fault) {
    runtime.device.run().End({.finding = fault.finding});
  }
}

KWITNESS_EXPORT Error cudaMalloc(Address* pointer, size_t size) {
  return Allocate(pointer, size, Space::kDevice);
}

KWITNESS_EXPORT Error cudaMallocAsync(Address* pointer, size_t size, Handle stream) {
  return Serve([&](Runtime& runtime) {
    Captures::Capture* capture = runtime.streams->captures.Of(runtime.StreamFor(stream));
    if (capture == nullptr) runtime.streams->captures.RequireRelaxed();
    const Actor call = {"cudaMallocAsync", runtime.host.Caller()};
    *pointer = AllocateNow(runtime, size, Space::kDevice);
    if (*pointer == 0) return;
    runtime.heap.MarkPooled(*pointer);
    Submit(runtime, stream, PoolOperation(call, *pointer, BufferUse::kAllocate));
    if (capture == nullptr) return;
    capture->unfreed.insert(*pointer);
    capture->graph.allocations.push_back(runtime.heap.Share(*pointer, call.where));
  });
}
KWITNESS_ALIAS(cudaMallocAsync, _ptsz);

KWITNESS_EXPORT Error cudaMallocFromPoolAsync(Address* pointer, size_t size, Handle /*pool*/,
                                              Handle stream) {
  return cudaMallocAsync(pointer, size, stream);
}
KWITNESS_ALIAS(cudaMallocFromPoolAsync, _ptsz);

KWITNESS_EXPORT Error cudaMallocPitch(Address* pointer, size_t* pitch, size_t width,
                                      size_t height) {
  constexpr size_t kRowAlignment = 512;
  *pitch = (width + kRowAlignment - 1) / kRowAlignment * kRowAlignment;
  return cudaMalloc(pointer, *pitch * height);
}

// A cudaPitchedPtr is a pointer and three sizes. A cudaExtent is three sizes.
KWITNESS_EXPORT Error cudaMalloc3D(std::array<size_t, 4>* pitched, std::array<size_t, 3> extent) {
  const auto [width, height, depth] = extent;
  *pitched = {0, 0, width, height};
  return cudaMallocPitch(&(*pitched)[0], &(*pitched)[1], width, height * depth);
}

KWITNESS_EXPORT Error cudaMallocManaged(Address* pointer, size_t size) {
  return Allocate(pointer, size, Space::kManaged);
}

KWITNESS_EXPORT Error cudaMallocHost(Address* pointer, size_t size) {
  return Allocate(pointer, size, Space::kPinned);
}

KWITNESS_EXPORT Error cudaHostAlloc(Address* pointer, size_t size) {
  return cudaMallocHost(pointer, size);
}

KWITNESS_EXPORT Error cudaHostRegister(Address pointer, size_t size) {
  return Serve([&](Runtime& runtime) {
    runtime.streams->captures.RequireRelaxed();
    runtime.heap.Register(pointer, size, runtime.host.Caller());
  });
}

KWITNESS_EXPORT Error cudaFree(Address pointer) {
  return ServeFree(pointer, Space::kDevice, "cudaFree");
}

KWITNESS_EXPORT Error cudaFreeAsync(Address pointer, Handle stream) {
  return Serve([&](Runtime& runtime) {
    if (pointer == 0) return;
    Captures::Capture* capture = runtime.streams->captures.Of(runtime.StreamFor(stream));
    if (capture == nullptr) {
      runtime.streams->captures.RequireRelaxed();
    } else if (capture->unfreed.erase(pointer) == 0) {
      throw Refusal(runtime, findings::BadCall::kFreeOfUncaptured);
    }
    const Actor call = {"cudaFreeAsync", runtime.host.Caller()};
    Submit(runtime, stream, PoolOperation(call, pointer, BufferUse::kFree));
    if (capture == nullptr) runtime.heap.Free(pointer, Space::kDevice, "cudaFreeAsync", call.where);
  });
}
KWITNESS_ALIAS(cudaFreeAsync, _ptsz);

KWITNESS_EXPORT Error cudaFreeHost(Address pointer) {
  return ServeFree(pointer, Space::kPinned, "cudaFreeHost");
}

KWITNESS_EXPORT Error cudaHostUnregister(Address pointer) {
  return ServeFree(pointer, Space::kRegistered, "cudaHostUnregister");
}

KWITNESS_EXPORT Error cudaHostGetDevicePointer(Address* device, Address host) {
  return Serve([&](Runtime& runtime) {
    if (runtime.heap.SpaceOf(host) == Space::kDevice) {
      throw Refusal(runtime, findings::BadCall::kNotPinned);
    }
    *device = host;
  });
}

KWITNESS_EXPORT Error cudaPointerGetAttributes(PointerAttributes* attributes, Address pointer) {
  return Serve([&](Runtime& runtime) {
    const Space space = runtime.heap.SpaceOf(pointer);
    if (!runtime.device.memory().Locate(pointer).Holds(0)) {
      *attributes = {PointerAttributes::kUnregistered, -2, 0, pointer};
    } else if (space == Space::kDevice) {
      *attributes = {PointerAttributes::kDevice, 0, pointer, 0};
    } else {
      *attributes = {space == Space::kManaged || space == Space::kManagedVariable
                         ? PointerAttributes::kManaged
                         : PointerAttributes::kHost,
                     0, pointer, pointer};
    }
  });
}

KWITNESS_EXPORT Error cudaMemGetInfo(size_t* available, size_t* total) {
  *available = *total = kDeviceBytes;
  return kSuccess;
}

KWITNESS_EXPORT Error cudaDeviceGetDefaultMemPool(Handle* pool) {
  *pool = 1;
  return kSuccess;
}

KWITNESS_EXPORT Error cudaDeviceGetMemPool(Handle* pool) {
  return cudaDeviceGetDefaultMemPool(pool);
}
KWITNESS_EXPORT Error cudaMemPoolCreate(Handle* pool) { return cudaDeviceGetDefaultMemPool(pool); }

// These only tune where memory lies.
KWITNESS_EXPORT Error cudaMemPoolGetAttribute(Handle /*pool*/, int attribute, void* value) {
  constexpr int kFirstOf64Bits = 4;
  std::memset(value, 0, attribute < kFirstOf64Bits ? sizeof(int) : sizeof(uint64_t));
  return kSuccess;
}
KWITNESS_EXPORT Error cudaDeviceSetMemPool() { return kSuccess; }
KWITNESS_EXPORT Error cudaMemPoolDestroy() { return kSuccess; }
KWITNESS_EXPORT Error cudaMemPoolTrimTo() { return kSuccess; }
KWITNESS_EXPORT Error cudaMemPoolSetAttribute() { return kSuccess; }
KWITNESS_EXPORT Error cudaMemAdvise() { return kSuccess; }
KWITNESS_EXPORT Error cudaMemAdvise_v2() { return kSuccess; }
KWITNESS_EXPORT Error cudaMemPrefetchAsync() { return kSuccess; }
KWITNESS_ALIAS(cudaMemPrefetchAsync, _ptsz);
KWITNESS_EXPORT Error cudaMemPrefetchAsync_v2() { return kSuccess; }
KWITNESS_ALIAS(cudaMemPrefetchAsync_v2, _ptsz);
KWITNESS_EXPORT Error cudaStreamAttachMemAsync() { return kSuccess; }
KWITNESS_ALIAS(cudaStreamAttachMemAsync, _ptsz);

}  // namespace kwitness::cuda
