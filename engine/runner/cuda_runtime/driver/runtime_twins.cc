// The driver API's calls that take just what one of the runtime's does, and do the same.
#include "engine/runner/cuda_runtime/driver/contexts.h"

#define KWITNESS_TWIN(name, twin, needs)                                                  \
  void TwinOf##name() asm(#twin);                                                         \
  KWITNESS_EXPORT Error name(KWITNESS_ANY_PARAMETERS) {                                   \
    return AsDriverCall(needs, [&] {                                                      \
      return PassOn(reinterpret_cast<void*>(TwinOf##name), "", {KWITNESS_ANY_ARGUMENTS}); \
    });                                                                                   \
  }                                                                                       \
  static_assert(true)

// One that takes a stream has a second form, for a default stream for each thread.
#define KWITNESS_STREAM_TWIN(name, twin)   \
  KWITNESS_TWIN(name, twin, Needs::kInit); \
  KWITNESS_ALIAS(name, _ptsz)

// The same, for one whose first parameter is the stream.
#define KWITNESS_TWIN_ON_STREAM(name, twin)    \
  KWITNESS_TWIN(name, twin, NeedsOfStream(a)); \
  KWITNESS_ALIAS(name, _ptsz)

namespace kwitness::cuda {

KWITNESS_TWIN(cuDriverGetVersion, cudaDriverGetVersion, Needs::kNothing);
KWITNESS_TWIN(cuDeviceGetCount, cudaGetDeviceCount, Needs::kInit);
KWITNESS_TWIN(cuDeviceGetPCIBusId, cudaDeviceGetPCIBusId, Needs::kInit);
KWITNESS_TWIN(cuDeviceGetByPCIBusId, cudaDeviceGetByPCIBusId, Needs::kInit);
KWITNESS_TWIN(cuDeviceCanAccessPeer, cudaDeviceCanAccessPeer, Needs::kInit);
KWITNESS_TWIN(cuCtxSetLimit, cudaDeviceSetLimit, Needs::kContext);
KWITNESS_TWIN(cuCtxGetLimit, cudaDeviceGetLimit, Needs::kContext);
KWITNESS_TWIN(cuCtxSetFlags, cudaSetDeviceFlags, Needs::kContext);
KWITNESS_TWIN(cuCtxSetCacheConfig, cudaDeviceSetCacheConfig, Needs::kContext);
KWITNESS_TWIN(cuCtxGetCacheConfig, cudaDeviceGetCacheConfig, Needs::kContext);
KWITNESS_TWIN(cuCtxSetSharedMemConfig, cudaDeviceSetSharedMemConfig, Needs::kContext);
KWITNESS_TWIN(cuCtxGetStreamPriorityRange, cudaDeviceGetStreamPriorityRange, Needs::kContext);
KWITNESS_TWIN(cuCtxResetPersistingL2Cache, cudaCtxResetPersistingL2Cache, Needs::kContext);
KWITNESS_TWIN(cuProfilerStart, cudaProfilerStart, Needs::kInit);
KWITNESS_TWIN(cuProfilerStop, cudaProfilerStop, Needs::kInit);

KWITNESS_TWIN(cuMemGetInfo_v2, cudaMemGetInfo, Needs::kContext);
KWITNESS_TWIN(cuMemAllocPitch_v2, cudaMallocPitch, Needs::kContext);
KWITNESS_TWIN(cuMemAllocManaged, cudaMallocManaged, Needs::kContext);
KWITNESS_TWIN(cuMemAllocHost_v2, cudaMallocHost, Needs::kContext);
KWITNESS_TWIN(cuMemHostAlloc, cudaHostAlloc, Needs::kContext);
KWITNESS_TWIN(cuMemHostRegister_v2, cudaHostRegister, Needs::kContext);
KWITNESS_TWIN(cuMemHostGetDevicePointer_v2, cudaHostGetDevicePointer, Needs::kContext);
KWITNESS_TWIN(cuMemAdvise, cudaMemAdvise, Needs::kInit);
KWITNESS_TWIN(cuMemAdvise_v2, cudaMemAdvise, Needs::kInit);
KWITNESS_TWIN(cuDeviceGetDefaultMemPool, cudaDeviceGetDefaultMemPool, Needs::kInit);
KWITNESS_TWIN(cuDeviceGetMemPool, cudaDeviceGetMemPool, Needs::kInit);
KWITNESS_TWIN(cuDeviceSetMemPool, cudaDeviceSetMemPool, Needs::kInit);
KWITNESS_TWIN(cuMemPoolCreate, cudaMemPoolCreate, Needs::kInit);
KWITNESS_TWIN(cuMemPoolDestroy, cudaMemPoolDestroy, Needs::kInit);
KWITNESS_TWIN(cuMemPoolTrimTo, cudaMemPoolTrimTo, Needs::kInit);
KWITNESS_TWIN(cuMemPoolSetAttribute, cudaMemPoolSetAttribute, Needs::kInit);
KWITNESS_TWIN(cuMemPoolGetAttribute, cudaMemPoolGetAttribute, Needs::kInit);
KWITNESS_STREAM_TWIN(cuMemAllocAsync, cudaMallocAsync);
KWITNESS_STREAM_TWIN(cuMemAllocFromPoolAsync, cudaMallocFromPoolAsync);
KWITNESS_STREAM_TWIN(cuMemFreeAsync, cudaFreeAsync);
KWITNESS_STREAM_TWIN(cuMemPrefetchAsync, cudaMemPrefetchAsync);
KWITNESS_STREAM_TWIN(cuMemPrefetchAsync_v2, cudaMemPrefetchAsync);

KWITNESS_TWIN(cuStreamCreate, cudaStreamCreateWithFlags, Needs::kContext);
KWITNESS_TWIN(cuStreamCreateWithPriority, cudaStreamCreateWithPriority, Needs::kContext);
KWITNESS_TWIN(cuStreamDestroy_v2, cudaStreamDestroy, Needs::kInit);
KWITNESS_TWIN_ON_STREAM(cuStreamSynchronize, cudaStreamSynchronize);
KWITNESS_TWIN_ON_STREAM(cuStreamQuery, cudaStreamQuery);
KWITNESS_TWIN_ON_STREAM(cuStreamWaitEvent, cudaStreamWaitEvent);
KWITNESS_TWIN_ON_STREAM(cuStreamGetFlags, cudaStreamGetFlags);
KWITNESS_TWIN_ON_STREAM(cuStreamGetPriority, cudaStreamGetPriority);
KWITNESS_TWIN_ON_STREAM(cuStreamGetId, cudaStreamGetId);
KWITNESS_TWIN_ON_STREAM(cuStreamGetDevice, cudaStreamGetDevice);
KWITNESS_TWIN_ON_STREAM(cuStreamSetAttribute, cudaStreamSetAttribute);
KWITNESS_TWIN_ON_STREAM(cuStreamAddCallback, cudaStreamAddCallback);
KWITNESS_TWIN_ON_STREAM(cuStreamAttachMemAsync, cudaStreamAttachMemAsync);
KWITNESS_TWIN_ON_STREAM(cuLaunchHostFunc, cudaLaunchHostFunc);

KWITNESS_TWIN(cuEventCreate, cudaEventCreate, Needs::kContext);
KWITNESS_TWIN(cuEventDestroy_v2, cudaEventDestroy, Needs::kInit);
KWITNESS_TWIN(cuEventSynchronize, cudaEventSynchronize, Needs::kInit);
KWITNESS_TWIN(cuEventQuery, cudaEventQuery, Needs::kInit);
KWITNESS_TWIN(cuEventElapsedTime, cudaEventElapsedTime, Needs::kInit);
KWITNESS_TWIN(cuEventElapsedTime_v2, cudaEventElapsedTime, Needs::kInit);
KWITNESS_STREAM_TWIN(cuEventRecord, cudaEventRecord);
KWITNESS_STREAM_TWIN(cuEventRecordWithFlags, cudaEventRecordWithFlags);

KWITNESS_TWIN_ON_STREAM(cuStreamBeginCapture_v2, cudaStreamBeginCapture);
KWITNESS_TWIN_ON_STREAM(cuStreamEndCapture, cudaStreamEndCapture);
KWITNESS_TWIN_ON_STREAM(cuStreamIsCapturing, cudaStreamIsCapturing);
KWITNESS_TWIN_ON_STREAM(cuStreamGetCaptureInfo_v2, cudaStreamGetCaptureInfo);
KWITNESS_TWIN_ON_STREAM(cuStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo);
KWITNESS_STREAM_TWIN(cuGraphLaunch, cudaGraphLaunch);
KWITNESS_STREAM_TWIN(cuGraphUpload, cudaGraphUpload);
KWITNESS_TWIN(cuThreadExchangeStreamCaptureMode, cudaThreadExchangeStreamCaptureMode, Needs::kInit);
KWITNESS_TWIN(cuGraphCreate, cudaGraphCreate, Needs::kInit);
KWITNESS_TWIN(cuGraphClone, cudaGraphClone, Needs::kInit);
KWITNESS_TWIN(cuGraphDestroy, cudaGraphDestroy, Needs::kInit);
KWITNESS_TWIN(cuGraphGetNodes, cudaGraphGetNodes, Needs::kInit);
KWITNESS_TWIN(cuGraphNodeGetType, cudaGraphNodeGetType, Needs::kInit);
KWITNESS_TWIN(cuGraphAddKernelNode_v2, cudaGraphAddKernelNode, Needs::kInit);
KWITNESS_TWIN(cuGraphAddMemsetNode, cudaGraphAddMemsetNode, Needs::kInit);
KWITNESS_TWIN(cuGraphAddHostNode, cudaGraphAddHostNode, Needs::kInit);
KWITNESS_TWIN(cuGraphAddEmptyNode, cudaGraphAddEmptyNode, Needs::kInit);
KWITNESS_TWIN(cuGraphAddChildGraphNode, cudaGraphAddChildGraphNode, Needs::kInit);
KWITNESS_TWIN(cuGraphKernelNodeGetParams_v2, cudaGraphKernelNodeGetParams, Needs::kInit);
KWITNESS_TWIN(cuGraphKernelNodeSetParams_v2, cudaGraphKernelNodeSetParams, Needs::kInit);
KWITNESS_TWIN(cuGraphInstantiateWithFlags, cudaGraphInstantiate, Needs::kInit);
KWITNESS_TWIN(cuGraphExecKernelNodeSetParams_v2, cudaGraphExecKernelNodeSetParams, Needs::kInit);
KWITNESS_TWIN(cuGraphExecUpdate_v2, cudaGraphExecUpdate, Needs::kInit);
KWITNESS_TWIN(cuGraphExecDestroy, cudaGraphExecDestroy, Needs::kInit);

KWITNESS_TWIN(cuFuncSetAttribute, cudaFuncSetAttribute, Needs::kInit);
KWITNESS_TWIN(cuFuncSetCacheConfig, cudaFuncSetCacheConfig, Needs::kInit);
KWITNESS_TWIN(cuFuncSetSharedMemConfig, cudaFuncSetSharedMemConfig, Needs::kInit);
KWITNESS_TWIN(cuKernelSetCacheConfig, cudaFuncSetCacheConfig, Needs::kInit);
KWITNESS_TWIN(cuFuncGetName, cudaFuncGetName, Needs::kInit);
KWITNESS_TWIN(cuKernelGetName, cudaFuncGetName, Needs::kInit);
KWITNESS_TWIN(cuOccupancyMaxActiveBlocksPerMultiprocessor,
              cudaOccupancyMaxActiveBlocksPerMultiprocessor, Needs::kInit);
KWITNESS_ALIAS(cuOccupancyMaxActiveBlocksPerMultiprocessor, WithFlags);

}  // namespace kwitness::cuda
