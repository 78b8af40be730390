// One cudaMemcpy or cudaMemset, checked as a kernel's accesses are.
#pragma once

#include "engine/runner/cuda/runtime.h"

namespace kwitness::cuda {

// As cudaMemcpyKind.
enum class Direction : int { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kDefault };

class HostTransfer {
 public:
  // `function` names the call in messages.
  HostTransfer(Runtime& runtime, const char* function);

  // Both throw Fault.
  void Copy(Address to, Address from, size_t size, Direction direction);
  void Set(Address to, int value, size_t size);

 private:
  // A place with no allocation is plain host memory.
  Place Check(Address address, size_t size, bool writes, bool must_be_device);
  [[noreturn]] void Fail(Kind kind, const std::string& message, const Place& place = {});

  Runtime& runtime_;
  const char* function_;
  Site& site_;
};

}  // namespace kwitness::cuda
