#include "engine/check/runner_client/backend.h"

#include "engine/check/runner_client/cache_pruning.h"
#include "engine/check/runner_client/cuda/cuda_backend.h"
#include "engine/check/runner_client/cuda/launch_backend.h"
#include "engine/check/runner_client/cuda/toolkit.h"
#include "engine/check/runner_client/python_backend.h"

namespace kwitness::inline runner_client {

std::unique_ptr<Backend> MakeBackend(const Contract& contract, DeviceKind device, int capability,
                                     const NvccFlags& flags, ForkServer& server) {
  if (contract.launch && contract.launch->is_ptx) {
    return std::make_unique<LaunchBackend>(contract, device, capability);
  }
  if (device == DeviceKind::kCuda) capability = RequireGpu().capability;
  if (contract.host == HostLanguage::kCuda) {
    return std::make_unique<CudaBackend>(contract, device, capability, flags, server.python());
  }
  // Without either, Python finds a home of its own, whose cache is left alone.
  if (!(Variable("HOME") + Variable("XDG_CACHE_HOME")).empty()) {
    for (const char* cache : {"triton", "extensions"})
      PruneTritonCache(CacheFolder(cache), kMostCacheBytes);
  }
  server.Start(device);
  if (contract.task) server.Start(DeviceKind::kCpu);  // For its reference.
  return std::make_unique<PythonBackend>(contract, device, capability, server);
}

}  // namespace kwitness::inline runner_client
