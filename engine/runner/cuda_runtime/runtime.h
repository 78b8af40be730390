// The stand-in CUDA runtime: the functions of libcudart, carried out on a Device. Both runners
// link it and export those functions, and each tells it about the calling code through a Host.
//
// Every call is carried out at once, and its stream only decides what it races with. A call that
// CUDA would refuse ends the case with a finding, so the user's code never sees an error.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "engine/core/findings/launches.h"
#include "engine/runner/cuda_runtime/abi.h"
#include "engine/runner/cuda_runtime/graph.h"
#include "engine/runner/cuda_runtime/heap.h"
#include "engine/runner/cuda_runtime/host_watch.h"
#include "engine/runner/cuda_runtime/launch_limits.h"
#include "engine/runner/cuda_runtime/stream_races.h"
#include "engine/runner/device/device.h"

namespace kwitness::cuda {

// What keeping one more stream in order adds to a call, in steps.
inline constexpr uint64_t kWorkPerStream = 100;

// What differs between the runners that the runtime lives in.
class Host {
 public:
  virtual ~Host() = default;

  // The innermost of the user's lines that is running.
  virtual const SourceLocation& Caller() = 0;
  // The module for what nvcc's code gave to __cudaRegisterFatBinary. Throws Unsupported.
  virtual ptx::Module& ModuleOf(const void* fat_binary) = 0;
  // The case has ended in a CUDA call, whose caller must not go on as if it had succeeded.
  virtual void LeaveUsersCode() = 0;

  // Whether tensors reach the user's code as host addresses, rather than as made-up ones.
  virtual bool passes_host_addresses() const = 0;
  // Whether it handles the page faults that a HostWatch causes.
  virtual bool handles_page_faults() const = 0;
};

// The work that has been queued since the user's code was entered. All earlier work is done.
struct Streams {
  explicit Streams(Machine& machine) : Streams(machine, own_order, own_races) {}
  // Goes on from work that others have queued, such as torch.
  Streams(Machine& machine, StreamOrder& order, StreamRaces& races)
      : own_races(machine, own_order), order(order), races(races), watch(machine, order, races) {}
  Streams(const Streams&) = delete;

  bool is_shared() const { return &order != &own_order; }

  StreamOrder own_order;
  StreamRaces own_races;
  StreamOrder& order;
  StreamRaces& races;
  HostWatch watch;
  Captures captures;
};

// A process has at most one, and only the thread that made it may call CUDA.
struct Runtime {
  // What is known of how the user's code was compiled.
  struct Build {
    int toolkit = 13000;                 // As CUDART_VERSION.
    bool has_per_thread_stream = false;  // Stream 0 is not the legacy one.
    std::map<std::string, KernelResources> kernels;
  };

  struct Executable {
    Handle source = 0;  // The graph whose nodes name its own.
    Graph graph;
  };

  Runtime(Device& device, Host& host, int capability);
  Runtime(const Runtime&) = delete;

  // Call these before and after each call of the user's compiled code.
  void BeginUsersCode();
  void EndUsersCode();

  int32_t ReadSmCount();
  // The stream that the user's handle stands for. Throws if it may not be used.
  Handle StreamFor(Handle stream);

  Device& device;
  Host& host;
  const GpuModel& gpu = device.gpu();
  Build build;
  Heap heap;
  Handles handles;
  std::map<Handle, Graph> graphs;
  std::map<Handle, Executable> executables;
  std::optional<Streams> streams;  // Without them, CUDA calls are refused as unsupported.
};

// Carries out one CUDA call of the user's. If that ends the case, it leaves the user's code.
Error Serve(const std::function<void(Runtime&)>& call);

// The finding for a call that CUDA would refuse, at the user's line.
Fault Refusal(Runtime& runtime, findings::BadCall why);

bool OnRunnerThread();

}  // namespace kwitness::cuda
