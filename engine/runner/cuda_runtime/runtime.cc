#include "engine/runner/cuda_runtime/runtime.h"

#include <atomic>

namespace kwitness::cuda {
namespace {

// What a call of the runtime costs, mostly in finding its line.
constexpr uint64_t kCallWork = 1500;

Runtime* the_runtime = nullptr;
thread_local bool is_runner_thread = false;
std::atomic<bool> called_by_another_thread;

void StopWatching(Runtime& runtime) {
  if (auto race = runtime.streams->watch.Disarm()) {
    runtime.device.run().End({.finding = *std::move(race)});
  }
}

}  // namespace

Runtime::Runtime(Device& device, Host& host, int capability)
    : device(device), host(host), heap(device.memory()) {
  device.StandFor(capability);
  the_runtime = this;
  is_runner_thread = true;
}

void Runtime::BeginUsersCode() { streams.emplace(device.machine()); }

void Runtime::EndUsersCode() {
  if (streams) StopWatching(*this);
  if (streams && !streams->captures.empty()) {
    device.run().End(
        {Stop::Cause::kUnsupported, {.message = "it returns in the middle of a stream capture"}});
  }
  if (called_by_another_thread.exchange(false)) {
    device.run().reply().stop = {Stop::Cause::kUnsupported,
                                 {.message = "the launcher calls CUDA from a thread of its own"}};
  }
}

int32_t Runtime::ReadSmCount() {
  ++device.run().reply().sm_count_reads;
  return device.machine().settings().sm_count;
}

Handle Runtime::StreamFor(Handle stream) {
  constexpr Handle kLegacyByName = 1;  // cudaStreamLegacy
  if (stream == 0 && build.has_per_thread_stream) return kPerThreadStream;
  // Python may pass on one of torch's streams. Unless they are shared, it is the default one.
  const bool is_torchs =
      host.passes_host_addresses() && stream > kPerThreadStream && !handles.WasMade(stream);
  if (is_torchs && streams->is_shared()) return stream;
  if (stream == kLegacyByName || is_torchs) stream = kLegacyStream;
  if (stream > kPerThreadStream && !handles.IsLive(stream))
    throw Refusal(*this, findings::BadCall::kNoSuchStream);
  streams->captures.RequireUsable(stream);
  return stream;
}

Error Serve(const std::function<void(Runtime&)>& call) {
  if (!is_runner_thread) {
    called_by_another_thread = true;
    return kSuccess;
  }
  Runtime& runtime = *the_runtime;
  Machine& machine = runtime.device.machine();
  CaseRun& run = runtime.device.run();
  machine.Spend(kCallWork);
  if (runtime.streams) {
    StopWatching(runtime);
  } else {
    run.End({Stop::Cause::kUnsupported,
             {.message = "it calls CUDA by a route that kwitness does not model"}});
  }
  const bool goes_on = run.Attempt([&] {
    try {
      call(runtime);
    } catch (const Captures::Broken& broken) {
      throw Refusal(runtime, broken.rule);
    }
    machine.Spend(runtime.streams->order.streams_in_use() * kWorkPerStream);
    if (!run.reply().stop)
      runtime.streams->watch.Arm(runtime.heap, runtime.host.handles_page_faults());
  });
  if (!goes_on) runtime.host.LeaveUsersCode();
  return kSuccess;
}

Fault Refusal(Runtime& runtime, findings::BadCall why) {
  return Fault(findings::RefusedCall(runtime.host.Caller(), why));
}

bool OnRunnerThread() { return is_runner_thread; }

}  // namespace kwitness::cuda
