// The driver API's calls that take just what one of the runtime's does, and do the same.
#include "engine/runner/cuda_runtime/driver/contexts.h"

#define KWITNESS_TWIN(name, twin, needs)                                                  \
  void TwinOf##name() asm(#twin);                                                         \
  KWITNESS_EXPORT Error name(KWITNESS_ANY_PARAMETERS) {                                   \
    return AsDriverCall(Needs::needs, [&] {                                               \
      return PassOn(reinterpret_cast<void*>(TwinOf##name), "", {KWITNESS_ANY_ARGUMENTS}); \
    });                                                                                   \
  }                                                                                       \
  static_assert(true)

// One that takes a stream has a second form, for a default stream for each thread.
#define KWITNESS_STREAM_TWIN(name, twin) \
  KWITNESS_TWIN(name, twin, kInit);      \
  KWITNESS_ALIAS(name, _ptsz)

namespace kwitness::cuda {

KWITNESS_TWIN(cuDriverGetVersion, cudaDriverGetVersion, kNothing);
KWITNESS_TWIN(cuDeviceGetCount, cudaGetDeviceCount, kInit);
KWITNESS_TWIN(cuDeviceGetPCIBusId, cudaDeviceGetPCIBusId, kInit);
KWITNESS_TWIN(cuDeviceGetByPCIBusId, cudaDeviceGetByPCIBusId, kInit);
KWITNESS_TWIN(cuDeviceCanAccessPeer, cudaDeviceCanAccessPeer, kInit);
KWITNESS_TWIN(cuCtxSetLimit, cudaDeviceSetLimit, kContext);
KWITNESS_TWIN(cuCtxGetLimit, cudaDeviceGetLimit, kContext);
KWITNESS_TWIN(cuCtxSetFlags, cudaSetDeviceFlags, kContext);
KWITNESS_TWIN(cuCtxSetCacheConfig, cudaDeviceSetCacheConfig, kContext);
KWITNESS_TWIN(cuCtxGetCacheConfig, cudaDeviceGetCacheConfig, kContext);
KWITNESS_TWIN(cuCtxSetSharedMemConfig, cudaDeviceSetSharedMemConfig, kContext);
KWITNESS_TWIN(cuCtxGetStreamPriorityRange, cudaDeviceGetStreamPriorityRange, kContext);
KWITNESS_TWIN(cuCtxResetPersistingL2Cache, cudaCtxResetPersistingL2Cache, kContext);
KWITNESS_TWIN(cuProfilerStart, cudaProfilerStart, kInit);
KWITNESS_TWIN(cuProfilerStop, cudaProfilerStop, kInit);

KWITNESS_TWIN(cuMemGetInfo_v2, cudaMemGetInfo, kContext);
KWITNESS_TWIN(cuMemAllocPitch_v2, cudaMallocPitch, kContext);
KWITNESS_TWIN(cuMemAllocManaged, cudaMallocManaged, kContext);
KWITNESS_TWIN(cuMemAllocHost_v2, cudaMallocHost, kContext);
KWITNESS_TWIN(cuMemHostAlloc, cudaHostAlloc, kContext);
KWITNESS_TWIN(cuMemHostRegister_v2, cudaHostRegister, kContext);
KWITNESS_TWIN(cuMemHostGetDevicePointer_v2, cudaHostGetDevicePointer, kContext);
KWITNESS_TWIN(cuMemAdvise, cudaMemAdvise, kInit);
KWITNESS_TWIN(cuMemAdvise_v2, cudaMemAdvise, kInit);
KWITNESS_TWIN(cuDeviceGetDefaultMemPool, cudaDeviceGetDefaultMemPool, kInit);
KWITNESS_TWIN(cuDeviceGetMemPool, cudaDeviceGetMemPool, kInit);
KWITNESS_TWIN(cuDeviceSetMemPool, cudaDeviceSetMemPool, kInit);
KWITNESS_TWIN(cuMemPoolCreate, cudaMemPoolCreate, kInit);
KWITNESS_TWIN(cuMemPoolDestroy, cudaMemPoolDestroy, kInit);
KWITNESS_TWIN(cuMemPoolTrimTo, cudaMemPoolTrimTo, kInit);
KWITNESS_TWIN(cuMemPoolSetAttribute, cudaMemPoolSetAttribute, kInit);
KWITNESS_TWIN(cuMemPoolGetAttribute, cudaMemPoolGetAttribute, kInit);
KWITNESS_STREAM_TWIN(cuMemAllocAsync, cudaMallocAsync);
KWITNESS_STREAM_TWIN(cuMemAllocFromPoolAsync, cudaMallocFromPoolAsync);
KWITNESS_STREAM_TWIN(cuMemFreeAsync, cudaFreeAsync);
KWITNESS_STREAM_TWIN(cuMemPrefetchAsync, cudaMemPrefetchAsync);
KWITNESS_STREAM_TWIN(cuMemPrefetchAsync_v2, cudaMemPrefetchAsync);

KWITNESS_TWIN(cuStreamCreate, cudaStreamCreateWithFlags, kContext);
KWITNESS_TWIN(cuStreamCreateWithPriority, cudaStreamCreateWithPriority, kContext);
KWITNESS_TWIN(cuStreamDestroy_v2, cudaStreamDestroy, kInit);
KWITNESS_STREAM_TWIN(cuStreamSynchronize, cudaStreamSynchronize);
KWITNESS_STREAM_TWIN(cuStreamQuery, cudaStreamQuery);
KWITNESS_STREAM_TWIN(cuStreamWaitEvent, cudaStreamWaitEvent);
KWITNESS_STREAM_TWIN(cuStreamGetFlags, cudaStreamGetFlags);
KWITNESS_STREAM_TWIN(cuStreamGetPriority, cudaStreamGetPriority);
KWITNESS_STREAM_TWIN(cuStreamGetId, cudaStreamGetId);
KWITNESS_STREAM_TWIN(cuStreamGetDevice, cudaStreamGetDevice);
KWITNESS_STREAM_TWIN(cuStreamSetAttribute, cudaStreamSetAttribute);
KWITNESS_STREAM_TWIN(cuStreamAddCallback, cudaStreamAddCallback);
KWITNESS_STREAM_TWIN(cuStreamAttachMemAsync, cudaStreamAttachMemAsync);
KWITNESS_STREAM_TWIN(cuLaunchHostFunc, cudaLaunchHostFunc);

KWITNESS_TWIN(cuEventCreate, cudaEventCreate, kContext);
KWITNESS_TWIN(cuEventDestroy_v2, cudaEventDestroy, kInit);
KWITNESS_TWIN(cuEventSynchronize, cudaEventSynchronize, kInit);
KWITNESS_TWIN(cuEventQuery, cudaEventQuery, kInit);
KWITNESS_TWIN(cuEventElapsedTime, cudaEventElapsedTime, kInit);
KWITNESS_TWIN(cuEventElapsedTime_v2, cudaEventElapsedTime, kInit);
KWITNESS_STREAM_TWIN(cuEventRecord, cudaEventRecord);
KWITNESS_STREAM_TWIN(cuEventRecordWithFlags, cudaEventRecordWithFlags);

KWITNESS_STREAM_TWIN(cuStreamBeginCapture_v2, cudaStreamBeginCapture);
KWITNESS_STREAM_TWIN(cuStreamEndCapture, cudaStreamEndCapture);
KWITNESS_STREAM_TWIN(cuStreamIsCapturing, cudaStreamIsCapturing);
KWITNESS_STREAM_TWIN(cuStreamGetCaptureInfo_v2, cudaStreamGetCaptureInfo);
KWITNESS_STREAM_TWIN(cuStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo);
KWITNESS_STREAM_TWIN(cuGraphLaunch, cudaGraphLaunch);
KWITNESS_STREAM_TWIN(cuGraphUpload, cudaGraphUpload);
KWITNESS_TWIN(cuThreadExchangeStreamCaptureMode, cudaThreadExchangeStreamCaptureMode, kInit);
KWITNESS_TWIN(cuGraphCreate, cudaGraphCreate, kInit);
KWITNESS_TWIN(cuGraphClone, cudaGraphClone, kInit);
KWITNESS_TWIN(cuGraphDestroy, cudaGraphDestroy, kInit);
KWITNESS_TWIN(cuGraphGetNodes, cudaGraphGetNodes, kInit);
KWITNESS_TWIN(cuGraphNodeGetType, cudaGraphNodeGetType, kInit);
KWITNESS_TWIN(cuGraphAddKernelNode_v2, cudaGraphAddKernelNode, kInit);
KWITNESS_TWIN(cuGraphAddMemsetNode, cudaGraphAddMemsetNode, kInit);
KWITNESS_TWIN(cuGraphAddHostNode, cudaGraphAddHostNode, kInit);
KWITNESS_TWIN(cuGraphAddEmptyNode, cudaGraphAddEmptyNode, kInit);
KWITNESS_TWIN(cuGraphAddChildGraphNode, cudaGraphAddChildGraphNode, kInit);
KWITNESS_TWIN(cuGraphKernelNodeGetParams_v2, cudaGraphKernelNodeGetParams, kInit);
KWITNESS_TWIN(cuGraphKernelNodeSetParams_v2, cudaGraphKernelNodeSetParams, kInit);
KWITNESS_TWIN(cuGraphInstantiateWithFlags, cudaGraphInstantiate, kInit);
KWITNESS_TWIN(cuGraphExecKernelNodeSetParams_v2, cudaGraphExecKernelNodeSetParams, kInit);
KWITNESS_TWIN(cuGraphExecUpdate_v2, cudaGraphExecUpdate, kInit);
KWITNESS_TWIN(cuGraphExecDestroy, cudaGraphExecDestroy, kInit);

KWITNESS_TWIN(cuFuncSetAttribute, cudaFuncSetAttribute, kInit);
KWITNESS_TWIN(cuFuncSetCacheConfig, cudaFuncSetCacheConfig, kInit);
KWITNESS_TWIN(cuFuncSetSharedMemConfig, cudaFuncSetSharedMemConfig, kInit);
KWITNESS_TWIN(cuKernelSetCacheConfig, cudaFuncSetCacheConfig, kInit);
KWITNESS_TWIN(cuFuncGetName, cudaFuncGetName, kInit);
KWITNESS_TWIN(cuKernelGetName, cudaFuncGetName, kInit);
KWITNESS_TWIN(cuOccupancyMaxActiveBlocksPerMultiprocessor,
              cudaOccupancyMaxActiveBlocksPerMultiprocessor, kInit);
KWITNESS_ALIAS(cuOccupancyMaxActiveBlocksPerMultiprocessor, WithFlags);

}  // namespace kwitness::cuda
