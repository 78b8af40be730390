// The driver API's contexts. All of them share the one device, its memory and its streams, so they
// decide only which calls CUDA refuses.
#pragma once

#include <functional>

#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {

// Most of CUresult agrees with cudaError_t.
inline constexpr Error kNotInitialized = 3;
inline constexpr Error kInvalidDevice = 101;
inline constexpr Error kInvalidImage = 200;
inline constexpr Error kInvalidContext = 201;
inline constexpr Error kNoSuchFile = 301;
inline constexpr Error kBadHandle = 400;
inline constexpr Error kNotFound = 500;

enum class Needs : uint8_t { kNothing, kInit, kContext };

// The default streams are the current context's. Any other has its own.
constexpr Needs NeedsOfStream(Handle stream) {
  return stream <= kPerThreadStream ? Needs::kContext : Needs::kInit;
}

// Carries out a call of the driver API, or gives its error if the thread lacks what it needs.
Error AsDriverCall(Needs needs, const std::function<Error()>& call);
// The same, for one that is carried out as Serve does. `call` gives its result.
Error ServeDriver(Needs needs, const std::function<Error(Runtime&)>& call);

// A call of the runtime makes the primary context current, unless it serves the driver API.
void NoteUseOfRuntime();

// 0 if the thread has none.
Handle CurrentContext();

}  // namespace kwitness::cuda
