// The runtime's calls that copy and fill memory, __device__ and __constant__ variables included.
#include <fmt/core.h>

#include "engine/core/errors.h"
#include "engine/runner/cuda/host_transfer.h"

// Names the asynchronous form, whose last argument is a stream, and the per-thread forms of both.
#define KWITNESS_STREAM_FORMS(name) \
  KWITNESS_ALIAS(name, _ptds);      \
  KWITNESS_ALIAS(name, Async);      \
  KWITNESS_ALIAS(name, Async_ptsz)

namespace kwitness::cuda {
namespace {

std::map<const void*, std::string> variables;  // PTX names, by the host's stand-ins for them.

std::span<std::byte> VariableAt(Runtime& runtime, const void* symbol) {
  const auto found = variables.find(symbol);
  if (found == variables.end()) {
    throw Refusal(runtime, "CUDA is given a symbol that is no __device__ or __constant__ variable");
  }
  const std::span<std::byte> bytes = runtime.module->Variable(found->second);
  if (bytes.empty()) throw Unsupported("the PTX has no variable " + found->second);
  return bytes;
}

Address AddressOf(Runtime& runtime, const void* symbol) {
  return runtime.memory().FromHost(reinterpret_cast<uintptr_t>(VariableAt(runtime, symbol).data()));
}

void RequirePitch(Runtime& runtime, const char* function, size_t pitch, size_t width) {
  if (width <= pitch) return;
  throw Refusal(runtime, fmt::format("{} is given rows of {} bytes and a pitch of {}", function,
                                     width, pitch));
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names.

KWITNESS_EXPORT void __cudaRegisterVar(void* /*binary*/, const void* symbol, const char* /*unused*/,
                                       const char* name) {
  variables[symbol] = name;
}

// Host code reaches a __managed__ variable through a pointer.
KWITNESS_EXPORT void __cudaRegisterManagedVar(void* /*binary*/, void** pointer,
                                              const char* /*unused*/, const char* name) {
  Serve([&](Runtime& runtime) {
    *pointer = runtime.module->Variable(name).data();
    variables[*pointer] = name;
  });
}

// NOLINTEND(bugprone-reserved-identifier)

KWITNESS_EXPORT Error cudaGetSymbolAddress(Address* pointer, const void* symbol) {
  return Serve([&](Runtime& runtime) { *pointer = AddressOf(runtime, symbol); });
}

KWITNESS_EXPORT Error cudaGetSymbolSize(size_t* size, const void* symbol) {
  return Serve([&](Runtime& runtime) { *size = VariableAt(runtime, symbol).size(); });
}

KWITNESS_EXPORT Error cudaMemcpy(Address to, Address from, size_t size, Direction direction) {
  return Serve([&](Runtime& runtime) {
    HostTransfer(runtime, "cudaMemcpy").Copy(to, from, size, direction);
  });
}
KWITNESS_STREAM_FORMS(cudaMemcpy);

KWITNESS_EXPORT Error cudaMemcpy2D(Address to, size_t to_pitch, Address from, size_t from_pitch,
                                   size_t width, size_t height, Direction direction) {
  return Serve([&](Runtime& runtime) {
    if (width == 0 || height == 0) return;
    if (height > 1) RequirePitch(runtime, "cudaMemcpy2D", std::min(to_pitch, from_pitch), width);
    HostTransfer transfer(runtime, "cudaMemcpy2D");
    for (size_t row = 0; row < height; ++row) {
      transfer.Copy(to + row * to_pitch, from + row * from_pitch, width, direction);
    }
  });
}
KWITNESS_STREAM_FORMS(cudaMemcpy2D);

KWITNESS_EXPORT Error cudaMemcpyToSymbol(const void* symbol, Address from, size_t size,
                                         size_t offset, Direction direction) {
  return Serve([&](Runtime& runtime) {
    HostTransfer(runtime, "cudaMemcpyToSymbol")
        .Copy(AddressOf(runtime, symbol) + offset, from, size, direction);
  });
}
KWITNESS_STREAM_FORMS(cudaMemcpyToSymbol);

KWITNESS_EXPORT Error cudaMemcpyFromSymbol(Address to, const void* symbol, size_t size,
                                           size_t offset, Direction direction) {
  return Serve([&](Runtime& runtime) {
    HostTransfer(runtime, "cudaMemcpyFromSymbol")
        .Copy(to, AddressOf(runtime, symbol) + offset, size, direction);
  });
}
KWITNESS_STREAM_FORMS(cudaMemcpyFromSymbol);

KWITNESS_EXPORT Error cudaMemset(Address to, int value, size_t size) {
  return Serve([&](Runtime& runtime) { HostTransfer(runtime, "cudaMemset").Set(to, value, size); });
}
KWITNESS_STREAM_FORMS(cudaMemset);

KWITNESS_EXPORT Error cudaMemset2D(Address to, size_t pitch, int value, size_t width,
                                   size_t height) {
  return Serve([&](Runtime& runtime) {
    if (width == 0 || height == 0) return;
    if (height > 1) RequirePitch(runtime, "cudaMemset2D", pitch, width);
    HostTransfer transfer(runtime, "cudaMemset2D");
    for (size_t row = 0; row < height; ++row) transfer.Set(to + row * pitch, value, width);
  });
}
KWITNESS_STREAM_FORMS(cudaMemset2D);

}  // namespace kwitness::cuda
