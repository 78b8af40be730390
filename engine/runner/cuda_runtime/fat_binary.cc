#include "engine/runner/cuda_runtime/fat_binary.h"

#include "engine/runner/cuda_runtime/calls.h"

namespace kwitness::cuda {
namespace {

std::vector<const void*> fat_binaries;

}  // namespace

const std::vector<const void*>& RegisteredFatBinaries() { return fat_binaries; }

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names.

// The result is the handle under which the binary's kernels and variables are then registered.
KWITNESS_EXPORT const void* __cudaRegisterFatBinary(const void* binary) {
  const auto lock = LockCalls();
  // A library that has been closed may have left another at this address.
  if (Runtime* runtime = TheRuntime()) runtime->modules.Remove(binary);
  return fat_binaries.emplace_back(binary);
}
KWITNESS_EXPORT void __cudaRegisterFatBinaryEnd() {}
KWITNESS_EXPORT void __cudaUnregisterFatBinary(const void* binary) {
  const auto lock = LockCalls();
  std::erase(fat_binaries, binary);
}
KWITNESS_EXPORT char __cudaInitModule() { return 1; }

// NOLINTEND(bugprone-reserved-identifier)

}  // namespace kwitness::cuda
