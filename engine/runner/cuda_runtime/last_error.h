// A refused call that a launcher may recover from, as by falling back to another kernel.
#pragma once

#include <optional>

#include "engine/core/finding.h"
#include "engine/runner/cuda_runtime/abi.h"

namespace kwitness::cuda {

// Gives the error back for the call to return. cudaGetLastError then reports it.
Error SetLastError(Error error, std::optional<Finding> refusal = std::nullopt);

// Call it as the launcher ends. Gives the refusal, unless the launcher cleared it and succeeded.
std::optional<Finding> TakeUnhandledError(Error returned);

}  // namespace kwitness::cuda
