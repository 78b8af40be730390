#include "engine/runner/cuda_runtime/runtime.h"

#include <fmt/core.h>

#include <atomic>
#include <tuple>
#include <utility>

#include "engine/core/errors.h"
#include "engine/runner/cuda_runtime/driver/contexts.h"

namespace kwitness::cuda {
namespace {

// What a call of the runtime costs, mostly in finding its line.
constexpr uint64_t kCallWork = 1500;

Runtime* the_runtime = nullptr;
thread_local bool is_runner_thread = false;
std::atomic<bool> called_by_another_thread;
thread_local bool in_per_thread_form = false;
std::recursive_mutex call_lock;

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
  if (stream == kPerThreadStream ||
      (stream == 0 && build.has_per_thread_stream.value_or(in_per_thread_form))) {
    Handle& own = ThisThread().own_stream;
    if (own == 0) own = is_runner_thread ? kPerThreadStream : handles.New(/*blocking=*/true);
    return own;
  }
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

ptx::Module& Runtime::ModuleOf(const void* handle) {
  const LoadedCode* loaded = modules.Find(handle);
  return loaded != nullptr ? *loaded->module : host.ModuleOf(handle);
}

Error PassOn(void* function, std::string_view suffix, const AnyArguments& arguments) {
  struct Restore {
    ~Restore() { in_per_thread_form = before; }
    bool before = in_per_thread_form;
  } const restore;
  in_per_thread_form |= suffix.ends_with("_ptsz") || suffix.ends_with("_ptds");
  return std::apply(reinterpret_cast<Error (*)(KWITNESS_ANY_PARAMETERS)>(function), arguments);
}

Error Serve(const std::function<void(Runtime&)>& call) {
  if (the_runtime == nullptr || !the_runtime->is_unused) return ServeShim(call);
  return ServeShim([](Runtime& /*runtime*/) {
    throw Unsupported("it calls the driver API, which --device cuda does not take");
  });
}

Error ServeShim(const std::function<void(Runtime&)>& call) {
  if (the_runtime == nullptr) return kNotSupported;
  Runtime& runtime = *the_runtime;
  if (!is_runner_thread && !runtime.host.takes_threads()) {
    called_by_another_thread = true;
    return runtime.host.error_after_stop();
  }
  const auto lock = LockCalls();
  runtime.host.PrepareCall();
  NoteUseOfRuntime();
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
    if (runtime.watch) runtime.watch->AfterCall();
    if (!run.reply().stop)
      runtime.streams->watch.Arm(runtime.heap, runtime.host.handles_page_faults());
  });
  if (goes_on) return kSuccess;
  if (runtime.watch) runtime.watch->log().NoteStop();
  runtime.host.LeaveUsersCode();
  return runtime.host.error_after_stop();
}

Error ServeRelease(const std::function<void(Runtime&)>& call) {
  Serve(call);
  return kSuccess;
}

Error Lacks(const char* function) {
  Serve([&](Runtime& runtime) {
    Finding gap = {.message = fmt::format("it calls {}, which kwitness does not model", function)};
    if (const SourceLocation& where = runtime.host.Caller(); where.line > 0) gap.marks = {{where}};
    runtime.device.run().End({Stop::Cause::kUnsupported, std::move(gap)});
  });
  return kNotSupported;
}

Runtime* TheRuntime() { return the_runtime; }

std::unique_lock<std::recursive_mutex> LockCalls() { return std::unique_lock(call_lock); }

Fault Refusal(Runtime& runtime, findings::BadCall why) {
  return Fault(findings::RefusedCall(runtime.host.Caller(), why));
}

bool OnRunnerThread() { return is_runner_thread; }

}  // namespace kwitness::cuda
