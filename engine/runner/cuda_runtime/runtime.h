// The stand-in CUDA runtime: the functions of libcudart, and in driver/ those of libcuda, carried
// out on a Device. Each process that has it tells it about the calling code through a Host.
//
// Every call is carried out at once, and its stream only decides what it races with. A call that
// CUDA would refuse ends the case with a finding, so the user's code never sees an error.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>

#include "engine/core/findings/launches.h"
#include "engine/runner/cuda_runtime/abi.h"
#include "engine/runner/cuda_runtime/graph.h"
#include "engine/runner/cuda_runtime/heap.h"
#include "engine/runner/cuda_runtime/host_watch.h"
#include "engine/runner/cuda_runtime/launch_limits.h"
#include "engine/runner/cuda_runtime/modules.h"
#include "engine/runner/cuda_runtime/stream_races.h"
#include "engine/runner/cuda_runtime/watched/run_watch.h"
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

  // Comes before each CUDA call, and may begin a case or the user's code.
  virtual void PrepareCall() {}
  // What a call returns once the case has ended, if LeaveUsersCode comes back.
  virtual Error error_after_stop() const { return kSuccess; }
  // Whether any thread may call CUDA. They then take turns.
  virtual bool takes_threads() const { return false; }
  // Whether the user's code has a caller, who on a GPU would have made the primary context current.
  virtual bool has_caller() const { return true; }
  // The user's files, where source that is compiled from a string may stand.
  virtual std::vector<std::filesystem::path> SourceFiles() { return {Caller().file}; }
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

// What CUDA keeps for each thread of the host.
struct HostThread {
  // What <<<...>>> holds.
  struct Configuration {
    Dim3 grid;
    Dim3 block;
    size_t shared_bytes;
    Handle stream;
    SourceLocation where;
  };

  std::vector<Configuration> pushed;  // A stack, since computing arguments may launch too.
  std::optional<SourceLocation> popped_at;
  Handle own_stream = 0;  // Its default stream, once it has used that.
};

// A process has at most one. Unless the host takes threads, only the one that made it may call
// CUDA.
struct Runtime {
  // What is known of how the user's code was compiled.
  struct Build {
    int toolkit = 13000;                        // As CUDART_VERSION.
    std::optional<bool> has_per_thread_stream;  // Stream 0 is not the legacy one.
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
  HostThread& ThisThread() { return threads[std::this_thread::get_id()]; }
  // By its handle, as in Modules. Throws Unsupported.
  ptx::Module& ModuleOf(const void* handle);

  Device& device;
  Host& host;
  const GpuModel& gpu = device.gpu();
  Build build;
  Heap heap;
  Handles handles;
  Modules modules{device};
  std::map<std::thread::id, HostThread> threads;
  std::optional<RunWatch> watch;  // Under `kwitness run`.
  bool is_unused = false;         // A real GPU runs the kernels.
  std::map<Handle, Graph> graphs;
  std::map<Handle, Executable> executables;
  std::optional<Streams> streams;  // Without them, CUDA calls are refused as unsupported.
};

// Carries out one CUDA call of the user's. If that ends the case, it leaves the user's code.
Error Serve(const std::function<void(Runtime&)>& call);
// The same, for a call from the shim to the runner itself, which it makes on a real GPU too.
Error ServeShim(const std::function<void(Runtime&)>& call);

// The same, for a call that gives something back. That never fails for the user, whose destructors
// make it after the case has ended too.
Error ServeRelease(const std::function<void(Runtime&)>& call);

// Ends the case as unsupported, for a function that the stand-in does not have.
Error Lacks(const char* function);

// Null until a host has made it.
Runtime* TheRuntime();

// Serve holds this while it carries out a call.
[[nodiscard]] std::unique_lock<std::recursive_mutex> LockCalls();

// The finding for a call that CUDA would refuse, at the user's line.
Fault Refusal(Runtime& runtime, findings::BadCall why);

bool OnRunnerThread();

}  // namespace kwitness::cuda
