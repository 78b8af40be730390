#include "engine/runner/cuda_host/call.h"

#include <algorithm>
#include <bit>

#include "engine/core/errors.h"
#include "engine/core/findings/host_code.h"
#include "engine/runner/cuda_host/reference.h"
#include "engine/runner/cuda_runtime/last_error.h"
#include "engine/runner/device/unbacked.h"

namespace kwitness::cuda {
namespace {

using Entry = Error(uint32_t variant, const Slot* slots);

constexpr double kLargestOutput = 256 << 20;

// The `stream` of a `call` line, and the tensors of the current call.
struct Caller {
  Handle stream = 0;
  bool uses_stream = false;
  std::vector<Allocation*> inputs;
  std::vector<Allocation*> results;
};

Caller the_caller;

double BytesOf(const CudaOutput& output) {
  double bytes = SizeOf(output.type);
  for (const int64_t extent : output.shape) bytes *= static_cast<double>(extent);
  return bytes;
}

// Fills the next `count` windows of addresses with tensors that are gone.
void RetireAddresses(CudaHost& host, size_t count) {
  static std::vector<std::byte> bases;
  bases.resize(count);
  for (std::byte& base : bases) {
    host.device.memory().Add(
        {.base = &base, .name = "a tensor of an earlier call", .freed_at = host.Caller()});
  }
}

// The memory and the slots of one call.
class DeviceArguments {
 public:
  explicit DeviceArguments(CudaHost& host) : host_(host) {}

  void Place(const CudaCall& call) {
    RetireEarlierBuffers(call);
    const std::vector<Argument>& arguments = host_.device.run().request().input.arguments;
    // A graph keeps the pointers that it was made with, and a caller's tensors move. So while there
    // are graphs, calls take turns between two sets of addresses.
    static bool moved = false;
    const bool has_graphs = !host_.runtime.graphs.empty() || !host_.runtime.executables.empty();
    const size_t most_tensors = arguments.size() + call.outputs.size();
    if (host_.device.run().request().run_launcher) moved = has_graphs && !moved;
    if (moved) RetireAddresses(host_, most_tensors);
    for (size_t position = 0; position < arguments.size(); ++position) {
      slots_.push_back(SlotOf(arguments[position], position));
    }
    for (const CudaOutput& output : call.outputs) slots_.push_back(AddOutput(output));
    if (has_graphs && !moved) RetireAddresses(host_, 2 * most_tensors);
    slots_.insert(slots_.end(), call.dims.begin(), call.dims.end());
  }

  const std::vector<MemoryView>& outputs() const { return outputs_; }
  const std::vector<Slot>& slots() const { return slots_; }

 private:
  // Each call's buffers get the same made-up addresses, unless these are taken. After an earlier
  // call they are, by storages of no size, so that a pointer which was kept from then dangles.
  void RetireEarlierBuffers(const CudaCall& call) {
    const Input& input = host_.device.run().request().input;
    if (input.earlier_calls.empty()) return;
    const auto retire = [this](const std::string& name) {
      host_.device.memory().Add({.base = Allocate(0), .name = "an earlier call's " + name});
    };
    for (const Argument& argument : input.earlier_calls.front().arguments) {
      if (argument.tensor() != nullptr) retire(argument.name);
    }
    for (const CudaOutput& output : call.outputs) retire(output.name);
  }

  Slot SlotOf(const Argument& argument, size_t position) {
    const TensorArgument* tensor = argument.tensor();
    if (tensor == nullptr) return ScalarSlot(argument);
    const size_t size = tensor->placement.storage_size * SizeOf(tensor->values.type);
    if (tensor->unbacked()) return AddUnbacked(argument.name, size, PatternOf(*tensor));
    std::byte* base = Allocate(size);
    host_.device.run().Place(position, base);
    the_caller.inputs.push_back(AllocationAt(base));
    if (!AllocationAt(base)->storage.read_only) the_caller.results.push_back(AllocationAt(base));
    return host_.device.memory().FromHost(reinterpret_cast<uintptr_t>(base)) +
           tensor->placement.offset * SizeOf(tensor->values.type);
  }

  Slot AddOutput(const CudaOutput& output) {
    const double bytes = BytesOf(output);
    const bool huge = host_.device.machine().settings().huge;
    if (huge && bytes > kMostHeldBytes)
      return AddUnbacked(output.name, static_cast<size_t>(bytes), 0);
    const size_t before = output.offset * SizeOf(output.type);
    const size_t size = before + OutputBytes(output);
    std::byte* base = Allocate(size);
    std::fill_n(base, size, host_.device.memory().fill());
    outputs_.push_back(
        {base + before, SizeOf(output.type), output.shape, RowMajorStrides(output.shape)});
    Storage storage = {.base = base, .size = size, .name = output.name, .fresh = !huge};
    if (before > 0) storage.elements = outputs_.back();
    host_.device.memory().Add(std::move(storage));
    the_caller.results.push_back(AllocationAt(base));
    return host_.device.memory().FromHost(reinterpret_cast<uintptr_t>(base)) + before;
  }

  Slot AddUnbacked(const std::string& name, size_t size, uint64_t pattern) {
    std::byte* base = ReserveAddresses(size);
    host_.device.memory().Add({.base = base, .size = size, .name = name, .unbacked = pattern});
    return host_.device.memory().FromHost(reinterpret_cast<uintptr_t>(base));
  }

  Allocation* AllocationAt(const std::byte* base) {
    return host_.device.memory().Locate(reinterpret_cast<Address>(base)).allocation;
  }

  std::byte* Allocate(size_t size) {
    // Each byte costs work, since it is copied several times between here and the engine. A huge
    // case is not charged, to leave its small budget for its kernels.
    if (!host_.device.machine().settings().huge) host_.device.Spend(size);
    return buffers_.emplace_back(NewBuffer(size)).get();
  }

  CudaHost& host_;
  std::vector<Buffer> buffers_;
  std::vector<MemoryView> outputs_;
  std::vector<Slot> slots_;
};

}  // namespace

Slot ScalarSlot(const Argument& argument) {
  if (const auto* real = std::get_if<double>(&argument.value)) return std::bit_cast<Slot>(*real);
  if (const auto* integer = std::get_if<int64_t>(&argument.value)) return *integer;
  const auto* truth = std::get_if<bool>(&argument.value);
  return truth != nullptr && *truth ? 1 : 0;
}

size_t OutputBytes(const CudaOutput& output) {
  const double bytes = BytesOf(output);
  if (bytes > kLargestOutput) throw TooCostly("an output takes more than 256 MiB");
  return static_cast<size_t>(bytes);
}

Error CallLauncher(CudaHost& host, const CudaCall& call, const std::vector<Slot>& slots) {
  static auto* const entry = reinterpret_cast<Entry*>(host.code.Symbol("kwitness_call"));
  Error error = kSuccess;
  host.Enter(Phase::kLauncher, [&] { error = entry(call.variant, slots.data()); });
  return error;
}

void RefuseReturnedError(CaseRun& run, Error error) {
  if (error == kSuccess) return;
  run.End({.finding = findings::ReturnsError(ErrorName(error))});
}

void CollectResults(CaseRun& run, const CudaCall& call, const std::vector<MemoryView>& outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) run.AddReturned(call.outputs[i].type, outputs[i]);
  run.CollectArguments();
}

Reply RunCase(CudaHost& host, Request request, const CudaCall& call) {
  host.runtime.heap.NoteWrites();
  CaseRun& run = host.device.BeginCase(std::move(request));
  the_caller = {the_caller.stream};
  DeviceArguments arguments(host);
  run.Attempt([&] {
    host.runtime.heap.ResumePoison();
    arguments.Place(call);
  });

  const Error error =
      run.request().run_launcher ? CallLauncher(host, call, arguments.slots()) : kSuccess;
  // A call that was cut short may leave a lock taken or a counter half way, which would be blamed
  // on the next case.
  if (run.reply().stop && (host.device.WroteVariables() || host.runtime.heap.AnyWritten())) {
    host.device.status().spent = true;
  }
  if (auto refusal = TakeUnhandledError(error)) run.End({.finding = *std::move(refusal)});
  RefuseReturnedError(run, error);
  if (the_caller.uses_stream) {
    run.Attempt([&] {
      host.runtime.streams->races.CallerUses(the_caller.stream, the_caller.results,
                                             BufferUse::kRead);
    });
  }
  if (!run.request().input.huge)
    run.Attempt([&] { CollectResults(run, call, arguments.outputs()); });
  TraceReference(host, call, arguments.slots());
  if (host.runtime.heap.HasLeaked()) host.device.status().spent = true;
  return run.Finish();
}

// The shim calls this just before a launcher that takes `stream`.
KWITNESS_EXPORT Handle kwitness_callers_stream() {
  Serve([](Runtime& runtime) {
    if (!runtime.handles.IsLive(the_caller.stream)) the_caller.stream = runtime.handles.New();
    the_caller.uses_stream = true;
    runtime.streams->races.CallerUses(the_caller.stream, the_caller.inputs, BufferUse::kWrite);
  });
  return the_caller.stream;
}

// The shim calls this as it loads, before any of the file's own constructors.
KWITNESS_EXPORT void kwitness_compiled_with(int toolkit, bool has_per_thread_stream) {
  Runtime::Build& build = TheHost().runtime.build;
  build.toolkit = toolkit;
  build.has_per_thread_stream = has_per_thread_stream;
}

}  // namespace kwitness::cuda
