// One piece of work for the device. A stream carries it out at once, and a graph keeps it.
#pragma once

#include <functional>
#include <vector>

#include "engine/core/bytes.h"
#include "engine/machine/ptx/module.h"
#include "engine/runner/cuda_runtime/abi.h"

namespace kwitness::cuda {

struct Runtime;

struct KernelLaunch {
  const void* stub = nullptr;
  ptx::LaunchShape shape;
  SourceLocation where;
  bool may_overlap = false;  // A programmatic dependent launch.
  std::vector<Bytes> arguments;
  std::vector<void*> pointers;  // To the arguments, once cudaGraphKernelNodeGetParams has asked.
  Grid cluster{};               // As in the request.
};

struct Operation {
  // As cudaGraphNodeType.
  enum class Type : int {
    kKernel,
    kCopy,
    kFill,
    kHostFunction,
    kGraph,
    kEmpty,
    kWaitForEvent,
    kRecordEvent,
    kAllocate = 10,
    kFree,
  };

  Type type = Type::kEmpty;
  std::function<void(Runtime&, Handle stream)> step;  // For all but a kernel.
  KernelLaunch launch;

  // Throws Fault, Unsupported or TooCostly, or else ends the case by itself.
  void Run(Runtime& runtime, Handle stream) const;
};

// These place the operation at the user's line. They throw Fault for what CUDA refuses at once.

struct LaunchRequest {
  const void* stub = nullptr;
  Dim3 grid;
  Dim3 block;
  void** arguments = nullptr;
  size_t shared_bytes = 0;
  bool cooperative = false;
  bool may_overlap = false;
  Grid cluster{};
};

Operation LaunchOf(Runtime& runtime, const LaunchRequest& request);

// As cudaMemcpyKind.
enum class Direction : int { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kDefault };

struct Rows {
  Address first = 0;
  size_t pitch = 0;
};

// A copy or a fill of `height` rows of `width` bytes.
struct Transfer {
  const char* function = nullptr;  // Names it in messages.
  Rows to;
  size_t width = 0;
  size_t height = 1;
  bool is_synchronous = false;
};

Operation CopyOf(Runtime& runtime, const Transfer& transfer, Rows from, Direction direction);
// Repeats the low `value_size` bytes of `value`.
Operation FillOf(Runtime& runtime, const Transfer& transfer, uint32_t value, size_t value_size = 1);

Operation CallOf(void (*function)(void*), void* data);

// Runs the operation on the user's stream, or adds it to the graph that the stream is capturing.
void Submit(Runtime& runtime, Handle stream, Operation operation);

}  // namespace kwitness::cuda
