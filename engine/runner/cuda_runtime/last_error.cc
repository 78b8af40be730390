#include "engine/runner/cuda_runtime/last_error.h"

#include <utility>

#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {
namespace {

thread_local Error last_error = kSuccess;
std::optional<Finding> last_refusal;

}  // namespace

Error SetLastError(Error error, std::optional<Finding> refusal) {
  const auto lock = LockCalls();
  last_refusal = std::move(refusal);
  return last_error = error;
}

std::optional<Finding> TakeUnhandledError(Error returned) {
  const bool handled = std::exchange(last_error, kSuccess) == kSuccess && returned == kSuccess;
  if (handled) last_refusal.reset();
  return std::exchange(last_refusal, std::nullopt);
}

KWITNESS_EXPORT Error cudaGetLastError() { return std::exchange(last_error, kSuccess); }
KWITNESS_EXPORT Error cudaPeekAtLastError() { return last_error; }

}  // namespace kwitness::cuda
