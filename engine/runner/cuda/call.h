#pragma once

#include "engine/protocol/cuda_call.h"
#include "engine/runner/cuda/runtime.h"

namespace kwitness::cuda {

// Lays the case's tensors out on the device, calls the shim, and collects what it left.
Reply RunCase(Runtime& runtime, Request request, const CudaCall& call);

}  // namespace kwitness::cuda
