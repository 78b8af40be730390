#include "engine/runner/cuda_host/gpu_call.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/core/errors.h"
#include "engine/core/findings/launches.h"
#include "engine/runner/cuda_host/call.h"
#include "engine/runner/cuda_host/reference.h"
#include "engine/runner/gpu/gpu_run.h"

namespace kwitness::cuda {
namespace {

// Nothing counts a kernel's work on a real GPU, so a case is charged for the bytes that it moves.
constexpr uint64_t kWorkPerByte = 4;

// A function of the shim's that also describes its error.
using ErrorCall = Error(const char** text);

struct RealGpu {
  RealGpu(CudaHost& host, std::string_view ptx)
      : run(host.device.status(), host.device.run()), observed(PrecisionInPtx(ptx)) {}

  GpuRun run;
  ObservedPrecision observed;
};

std::optional<RealGpu>& TheGpu() {
  static std::optional<RealGpu> gpu;
  return gpu;
}

GpuRun& TheGpuRun() { return TheGpu().value().run; }

class GpuArguments {
 public:
  GpuArguments(CudaHost& host, GpuRun& gpu) : host_(host), gpu_(gpu) {}
  GpuArguments(const GpuArguments&) = delete;
  ~GpuArguments() {
    for (const gpu::DeviceAddress block : blocks_) gpu_.memory().Free(block);
  }

  void Place(const CudaCall& call) {
    const std::vector<Argument>& arguments = host_.device.run().request().input.arguments;
    for (size_t position = 0; position < arguments.size(); ++position) {
      const TensorArgument* tensor = arguments[position].tensor();
      if (tensor == nullptr) {
        slots_.push_back(ScalarSlot(arguments[position]));
      } else {
        gpu_.Place(position, Add(tensor->placement.storage_size * SizeOf(tensor->values.type)));
        slots_.back() += tensor->placement.offset * SizeOf(tensor->values.type);
      }
    }
    for (const CudaOutput& output : call.outputs) {
      const size_t before = output.offset * SizeOf(output.type);
      const gpu::DeviceAddress block = Add(before + OutputBytes(output));
      slots_.back() += before;
      gpu_.memory().Name(block, output.name);
      outputs_.push_back({gpu_.memory().Mirror(block) + before, SizeOf(output.type), output.shape,
                          RowMajorStrides(output.shape)});
    }
    slots_.insert(slots_.end(), call.dims.begin(), call.dims.end());
    gpu_.memory().Upload();
  }

  const std::vector<MemoryView>& outputs() const { return outputs_; }
  const std::vector<Slot>& slots() const { return slots_; }

 private:
  gpu::DeviceAddress Add(size_t size) {
    host_.device.Spend(kWorkPerByte * size);
    return slots_.emplace_back(blocks_.emplace_back(gpu_.memory().Allocate(size)));
  }

  CudaHost& host_;
  GpuRun& gpu_;
  std::vector<gpu::DeviceAddress> blocks_;
  std::vector<MemoryView> outputs_;
  std::vector<Slot> slots_;
};

// An error that the launcher never asked about, such as that of a launch with too many threads.
void RefuseUnhandledError(CudaHost& host) {
  static auto* const take = reinterpret_cast<ErrorCall*>(host.code.Symbol("kwitness_last_error"));
  const char* text = nullptr;
  const Error error = take(&text);
  if (error == gpu::kOutOfMemory) {
    host.device.run().End({Stop::Cause::kTooCostly, {.message = "the GPU is out of memory"}});
  } else if (error != kSuccess) {
    host.device.run().End({.finding = findings::CallFailsOnGpu(text)});
  }
}

}  // namespace

void StartGpu(CudaHost& host, std::string_view ptx) { TheGpu().emplace(host, ptx); }

void RequireWorkingRuntime(CudaHost& host) {
  const char* text = nullptr;
  if (reinterpret_cast<ErrorCall*>(host.code.Symbol("kwitness_start"))(&text) != kSuccess) {
    throw Unsupported(fmt::format("nvcc's CUDA runtime does not start: {}", text));
  }
}

Reply RunCaseOnGpu(CudaHost& host, Request request, const CudaCall& call) {
  CaseRun& run = host.device.BeginCase(std::move(request));
  GpuRun& gpu = TheGpuRun();
  gpu.BeginCase(run);
  GpuArguments arguments(host, gpu);
  gpu.Attempt([&] { arguments.Place(call); });

  const Error returned = CallLauncher(host, call, arguments.slots());
  // A call that was cut short may have left anything behind in the device's variables.
  if (run.reply().stop && run.reply().launches > 0) host.device.status().spent = true;
  RefuseUnhandledError(host);
  RefuseReturnedError(run, returned);
  // cuBLAS may use tensor cores, and may add up a split product in 16 bits.
  gpu.Note(TheGpu()->observed);
  if (host.code.calls_libraries()) {
    gpu.Note(ObservedPrecision::OfTensorCores());
    gpu.Note({.narrow_adds = kUncountedNarrowAdds});
  }
  // Launches by libraries and by cudaLaunchKernel are not counted, so assume that there was one.
  run.reply().launches = std::max<int64_t>(run.reply().launches, 1);
  if (gpu.Settle()) run.Attempt([&] { CollectResults(run, call, arguments.outputs()); });
  TraceReference(host, call, arguments.slots());
  return run.Finish();
}

KWITNESS_EXPORT gpu::DeviceAddress kwitness_gpu_allocate(size_t size) {
  gpu::DeviceAddress block = 0;
  ServeShim([&](Runtime& /*runtime*/) {
    if (size == 0) return;
    TheGpuRun().Attempt([&] {
      block = TheGpuRun().memory().Allocate(size);
      TheGpuRun().memory().Upload();
    });
  });
  return block;
}

KWITNESS_EXPORT bool kwitness_gpu_free(gpu::DeviceAddress block) {
  return TheGpuRun().memory().Free(block);
}

KWITNESS_EXPORT void kwitness_gpu_launch(uint32_t x, uint32_t y, uint32_t z) {
  ServeShim([&](Runtime& runtime) {
    // The runtime itself refuses a grid that is too long on its first axis.
    TheGpuRun().BeginLaunch({std::min<int64_t>(x, INT32_MAX), y, z}, runtime.host.Caller());
  });
}

KWITNESS_EXPORT int kwitness_gpu_sm_count(int real_count) {
  return std::min(TheHost().runtime.ReadSmCount(), real_count);
}

}  // namespace kwitness::cuda
