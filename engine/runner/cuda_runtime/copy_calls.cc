// The runtime's calls that copy and fill memory, __device__ and __constant__ variables included.

#include "engine/core/errors.h"
#include "engine/runner/cuda_runtime/calls.h"

// Gives a call and its asynchronous form the names that they have with per-thread default streams.
#define KWITNESS_PER_THREAD_FORMS(name) \
  KWITNESS_ALIAS(name, _ptds);          \
  KWITNESS_ALIAS(name##Async, _ptsz)

namespace kwitness::cuda {
namespace {

struct RegisteredVariable {
  const void* fat_binary = nullptr;
  std::string name;  // In the PTX.
};

// By the address of the host variable that nvcc declares for each.
std::map<const void*, RegisteredVariable> variables;

std::span<std::byte> VariableAt(Runtime& runtime, const void* symbol) {
  const auto found = variables.find(symbol);
  if (found == variables.end()) {
    throw Refusal(runtime, findings::BadCall::kNotAVariable);
  }
  const auto& [fat_binary, name] = found->second;
  const std::span<std::byte> bytes = runtime.ModuleOf(fat_binary).Variable(name);
  if (bytes.empty()) throw Unsupported("the PTX has no variable " + name);
  return bytes;
}

Address AddressOf(Runtime& runtime, const void* symbol) {
  return runtime.device.memory().FromHost(
      reinterpret_cast<uintptr_t>(VariableAt(runtime, symbol).data()));
}

// `make` gives the operation for the transfer.
Error ServeTransfer(Transfer transfer, Handle stream, auto make) {
  return Serve([&](Runtime& runtime) {
    transfer.is_synchronous = stream == kSynchronous;
    if (transfer.is_synchronous)
      runtime.streams->captures.RequireUncapturedStream(runtime.StreamFor(stream = 0));
    if (transfer.width != 0 && transfer.height != 0)
      Submit(runtime, stream, make(runtime, transfer));
  });
}

}  // namespace

Error ServeCopy(const Transfer& transfer, Rows from, Direction direction, Handle stream) {
  return ServeTransfer(transfer, stream, [&](Runtime& runtime, const Transfer& whole) {
    return CopyOf(runtime, whole, from, direction);
  });
}

Error ServeFill(const Transfer& transfer, uint32_t value, Handle stream, size_t value_size) {
  return ServeTransfer(transfer, stream, [&](Runtime& runtime, const Transfer& whole) {
    return FillOf(runtime, whole, value, value_size);
  });
}

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names.

KWITNESS_EXPORT void __cudaRegisterVar(const void* fat_binary, const void* symbol,
                                       const char* /*unused*/, const char* name) {
  const auto lock = LockCalls();
  variables[symbol] = {fat_binary, name};
}

// Host code reaches a __managed__ variable through a pointer.
KWITNESS_EXPORT void __cudaRegisterManagedVar(const void* fat_binary, void** pointer,
                                              const char* /*unused*/, const char* name) {
  Serve([&](Runtime& runtime) {
    *pointer = runtime.ModuleOf(fat_binary).Variable(name).data();
    variables[*pointer] = {fat_binary, name};
    runtime.heap.AddManagedVariable(reinterpret_cast<Address>(*pointer));
  });
}

// NOLINTEND(bugprone-reserved-identifier)

KWITNESS_EXPORT Error cudaGetSymbolAddress(Address* pointer, const void* symbol) {
  return Serve([&](Runtime& runtime) { *pointer = AddressOf(runtime, symbol); });
}

KWITNESS_EXPORT Error cudaGetSymbolSize(size_t* size, const void* symbol) {
  return Serve([&](Runtime& runtime) { *size = VariableAt(runtime, symbol).size(); });
}

KWITNESS_EXPORT Error cudaMemcpyAsync(Address to, Address from, size_t size, Direction direction,
                                      Handle stream) {
  return ServeCopy({"cudaMemcpy", {to}, size}, {from}, direction, stream);
}
KWITNESS_EXPORT Error cudaMemcpy(Address to, Address from, size_t size, Direction direction) {
  return cudaMemcpyAsync(to, from, size, direction, kSynchronous);
}
KWITNESS_PER_THREAD_FORMS(cudaMemcpy);

KWITNESS_EXPORT Error cudaMemcpyPeerAsync(Address to, int /*device*/, Address from, int /*device*/,
                                          size_t size, Handle stream) {
  return ServeCopy({"cudaMemcpyPeer", {to}, size}, {from}, Direction::kDeviceToDevice, stream);
}
KWITNESS_EXPORT Error cudaMemcpyPeer(Address to, int /*device*/, Address from, int /*device*/,
                                     size_t size) {
  return cudaMemcpyPeerAsync(to, 0, from, 0, size, kSynchronous);
}

KWITNESS_EXPORT Error cudaMemcpy2DAsync(Address to, size_t to_pitch, Address from,
                                        size_t from_pitch, size_t width, size_t height,
                                        Direction direction, Handle stream) {
  return ServeCopy({"cudaMemcpy2D", {to, to_pitch}, width, height}, {from, from_pitch}, direction,
                   stream);
}
KWITNESS_EXPORT Error cudaMemcpy2D(Address to, size_t to_pitch, Address from, size_t from_pitch,
                                   size_t width, size_t height, Direction direction) {
  return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, direction, kSynchronous);
}
KWITNESS_PER_THREAD_FORMS(cudaMemcpy2D);

KWITNESS_EXPORT Error cudaMemcpyToSymbolAsync(const void* symbol, Address from, size_t size,
                                              size_t offset, Direction direction, Handle stream) {
  Address to = 0;
  cudaGetSymbolAddress(&to, symbol);
  return ServeCopy({"cudaMemcpyToSymbol", {to + offset}, size}, {from}, direction, stream);
}
KWITNESS_EXPORT Error cudaMemcpyToSymbol(const void* symbol, Address from, size_t size,
                                         size_t offset, Direction direction) {
  return cudaMemcpyToSymbolAsync(symbol, from, size, offset, direction, kSynchronous);
}
KWITNESS_PER_THREAD_FORMS(cudaMemcpyToSymbol);

KWITNESS_EXPORT Error cudaMemcpyFromSymbolAsync(Address to, const void* symbol, size_t size,
                                                size_t offset, Direction direction, Handle stream) {
  Address from = 0;
  cudaGetSymbolAddress(&from, symbol);
  return ServeCopy({"cudaMemcpyFromSymbol", {to}, size}, {from + offset}, direction, stream);
}
KWITNESS_EXPORT Error cudaMemcpyFromSymbol(Address to, const void* symbol, size_t size,
                                           size_t offset, Direction direction) {
  return cudaMemcpyFromSymbolAsync(to, symbol, size, offset, direction, kSynchronous);
}
KWITNESS_PER_THREAD_FORMS(cudaMemcpyFromSymbol);

KWITNESS_EXPORT Error cudaMemsetAsync(Address to, int value, size_t size, Handle stream) {
  return ServeFill({"cudaMemset", {to}, size}, value, stream);
}
KWITNESS_EXPORT Error cudaMemset(Address to, int value, size_t size) {
  return cudaMemsetAsync(to, value, size, kSynchronous);
}
KWITNESS_PER_THREAD_FORMS(cudaMemset);

KWITNESS_EXPORT Error cudaMemset2DAsync(Address to, size_t pitch, int value, size_t width,
                                        size_t height, Handle stream) {
  return ServeFill({"cudaMemset2D", {to, pitch}, width, height}, value, stream);
}
KWITNESS_EXPORT Error cudaMemset2D(Address to, size_t pitch, int value, size_t width,
                                   size_t height) {
  return cudaMemset2DAsync(to, pitch, value, width, height, kSynchronous);
}
KWITNESS_PER_THREAD_FORMS(cudaMemset2D);

}  // namespace kwitness::cuda
