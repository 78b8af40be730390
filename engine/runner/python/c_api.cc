#include "engine/runner/python/c_api.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <sstream>

#include "engine/core/errors.h"
#include "engine/core/findings/control.h"
#include "engine/core/heap.h"
#include "engine/machine/arithmetic/wraps.h"
#include "engine/machine/memory/wide_memory.h"
#include "engine/os/socket.h"
#include "engine/runner/cuda_runtime/calls.h"
#include "engine/runner/cuda_runtime/loader/adoption.h"
#include "engine/runner/cuda_runtime/loader/redirection.h"
#include "engine/runner/device/device.h"
#include "engine/runner/device/host_poison.h"
#include "engine/runner/device/run_log.h"
#include "engine/runner/device/runner_channel.h"
#include "engine/runner/device/unbacked.h"
#include "engine/runner/device/unwritten_bytes.h"
#include "engine/runner/gpu/gpu_run.h"
#include "engine/runner/python/call_json.h"
#include "engine/runner/python/python_host.h"
#include "engine/runner/python/torch_streams.h"
#include "engine/runner/python/watch_json.h"

using namespace kwitness;

namespace {

struct Runner {
  Device device;
  std::optional<RunnerChannel> line;
  std::optional<PythonHost> host;
  std::optional<TorchStreams> streams;
  std::optional<Reply> finished;
  std::optional<GpuRun> gpu;
  std::vector<ObservedPrecision> gpu_kernels;
  std::map<void*, UnwrittenBytes> kept_storages;
  std::map<size_t, RunLog::Suspect> suspects;
  bool holds_uploads = false;
  std::string text;
};

Runner& TheRunner() {
  static Runner runner;
  return runner;
}

Device& TheDevice() { return TheRunner().device; }

CaseRun& Run() { return TheDevice().run(); }

RunLog& Log() { return *RunLog::Of(TheDevice()); }

GpuRun& Gpu() { return TheRunner().gpu.value(); }

TorchStreams& Streams() {
  std::optional<TorchStreams>& streams = TheRunner().streams;
  return streams ? *streams : streams.emplace(TheDevice().machine());
}

void Begin(Request request) {
  std::optional<PythonHost>& host = TheRunner().host;
  // With an engine, a case ends before its reply is sent.
  if (host && !TheRunner().line) host->EndCase();
  TheRunner().streams.reset();
  TheRunner().finished.reset();
  TheDevice().BeginCase(std::move(request));
  if (host) host->BeginCase();
  if (TheRunner().gpu) Gpu().BeginCase(Run());
}

cuda::StreamOrder& OrderForWait() {
  if (TheRunner().host) TheRunner().host->NoteTorchsWait();
  return Streams().order();
}

const char* Keep(std::string text) { return (TheRunner().text = std::move(text)).c_str(); }

// `layout` has the shape and then the strides.
MemoryView ViewOf(DType type, const void* first, size_t rank, const int64_t* layout) {
  return {static_cast<const std::byte*>(first), SizeOf(type), Shape(layout, layout + rank),
          Shape(layout + rank, layout + 2 * rank)};
}

DType TypeNamed(const char* name) {
  if (const std::optional<DType> type = DTypeNamed(name)) return *type;
  throw Unsupported(fmt::format("the launcher returns a tensor of {}", name));
}

}  // namespace

int kw_attach(int doorbell, int memory, int capability) {
  KeepFreedMemory();
  RunnerChannel& line = TheRunner().line.emplace(doorbell, memory);
  line.status().runner_pid = getpid();
  TheDevice().ReportTo(line.status());
  TheRunner().host.emplace(TheDevice(), &line, capability);
  Begin({.input = {.platform = {.sm_count = line.status().first_sm_count}}, .fill = kLoadingFill});
  return Run().request().input.platform.sm_count;
}

void kw_set_last_words(int socket) {
  static int last_words = -1;
  last_words = socket;
  static const std::terminate_handler kUsual = std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const std::bad_alloc&) {
      WriteAll(Descriptor(last_words), "\nout of memory\n");
      _exit(1);
    } catch (...) {
      kUsual();
    }
    kUsual();
  });
}

int kw_reattach(int doorbell, int memory) {
  RunnerChannel& line = TheRunner().line.value();
  line.MoveTo(Descriptor(doorbell), Descriptor(memory));
  line.status().runner_pid = getpid();
  return line.status().first_sm_count;
}

const char* kw_describe_gpu(int capability) { return Keep(DescribeGpu(GpuModelOf(capability))); }

void kw_set_phase(int phase) { TheDevice().status().phase = static_cast<Phase>(phase); }

void kw_set_loaded(const char* json) { ParseLoaded(json, Run().reply()); }

const char* kw_exchange() {
  TheRunner().host.value().EndCase();
  for (auto& [base, kept] : TheRunner().kept_storages) kept.NoteWrites(TheDevice().memory());
  const std::span<const std::byte> message = TheRunner().line.value().Exchange(Run().Finish());
  if (message.empty()) return nullptr;
  Begin(FromBytes<Request>(message));
  return Keep(DescribeCall(Run().request()));
}

void kw_restart_case() {
  Reply first = Run().Finish();
  Begin(Request(Run().request()));
  Run().reply().feedback = std::move(first.feedback);
  Run().reply().builds = std::move(first.builds);
  Run().reply().sm_count_reads = first.sm_count_reads;
}

void kw_begin_case(int fill, uint32_t schedule_seed, int sm_count, int64_t size, bool ptx) {
  Begin({.input = {.dims = {{"size", size}},
                   .platform = {.sm_count = sm_count, .schedule_seed = schedule_seed, .ptx = ptx}},
         .fill = static_cast<std::byte>(fill)});
}

void kw_finish_case() { TheRunner().finished = Run().Finish(); }

const char* kw_describe_reply() {
  return Keep(DescribeReply(TheRunner().finished ? *TheRunner().finished : Run().reply()));
}

const char* kw_watch(const char* test, int pass) {
  try {
    if (RunLog::Of(TheDevice()) == nullptr) return nullptr;
  } catch (const UserError&) {
    return nullptr;
  }
  for (auto& [base, kept] : TheRunner().kept_storages) kept.NoteWrites(TheDevice().memory());
  TheRunner().suspects.clear();
  Begin(Log().NextCase(test, static_cast<Pass>(pass)));
  return Keep(DescribeRun(Log().settings()));
}

bool kw_is_crowded() { return Log().IsCrowded(); }

void kw_begin_watched_launch(const char* json) { BeginWatchedLaunch(Log(), json); }

bool kw_end_watched_launch() {
  Log().EndLaunch();
  return !Run().reply().stop;
}

bool kw_was_just_written(const void* address) {
  return Log().WasJustWritten(reinterpret_cast<uintptr_t>(address));
}

bool kw_read_contents(const char* dtype, const void* first, size_t rank, const int64_t* layout,
                      void* contents) {
  const MemoryView view = ViewOf(TypeNamed(dtype), first, rank, layout);
  if (!TheDevice().memory().FindTaint(view)) return false;
  if (contents != nullptr)
    ReadContents(TheDevice().memory(), view, static_cast<Content*>(contents));
  return true;
}

void kw_clear_taints(const char* dtype, const void* first, size_t rank, const int64_t* layout,
                     const bool* chosen) {
  const MemoryView view = ViewOf(TypeNamed(dtype), first, rank, layout);
  Run().Attempt([&] { ClearTaints(TheDevice().memory(), view, chosen); });
}

void kw_poison_elements(const char* dtype, const void* first, size_t rank, const int64_t* layout,
                        const bool* chosen, const char* file, int line) {
  const MemoryView view = ViewOf(TypeNamed(dtype), first, rank, layout);
  const Site& site = Log().SiteAt({file, line});
  Run().Attempt([&] { PoisonElements(TheDevice().memory(), view, chosen, site); });
}

void kw_forget_poison(void* base) {
  kw_drop_poison(base);
  Allocation* known = TheDevice().memory().Locate(reinterpret_cast<uintptr_t>(base)).allocation;
  if (known != nullptr && known->storage.base == base) known->storage.fresh = false;
}

const char* kw_find_suspect(size_t number, const char* dtype, const void* first, size_t rank,
                            const int64_t* layout) {
  const std::optional<DType> type = DTypeNamed(dtype);
  auto suspect = type ? Log().FindSuspect(*type, ViewOf(*type, first, rank, layout)) : std::nullopt;
  if (!suspect) return nullptr;
  const Kind kind = suspect->finding.kind;
  TheRunner().suspects[number] = *std::move(suspect);
  return Keep(std::string(NameOf(kind)));
}

bool kw_blame(size_t number, const char* file, int line, int doubt) {
  return Run().Attempt([&] {
    Log().Blame(TheRunner().suspects.at(number), {file, line}, static_cast<Doubt>(doubt));
  });
}

const char* kw_note_stop() {
  Log().NoteStop();
  Log().AdoptStopOfChild();
  Log().Flush();
  const std::optional<Stop>& stop = Run().reply().stop;
  return stop ? Keep(DescribeStop(*stop, Log().is_listed())) : nullptr;
}

bool kw_place_argument(size_t argument, void* storage) {
  return Run().Attempt([&] { Run().Place(argument, static_cast<std::byte*>(storage)); });
}

void kw_copy_argument(size_t argument, void* dense) {
  const Tensor& values = Run().request().input.At(argument).tensor()->values;
  std::ranges::copy(values.bytes, static_cast<std::byte*>(dense));
}

void kw_poison(void* base, size_t size) {
  std::fill_n(static_cast<std::byte*>(base), size,
              TheDevice().has_case() ? Run().request().fill : std::byte{});
}

bool kw_add_storage(void* base, size_t size, bool fresh) {
  return Run().Attempt([&] {
    TheDevice().memory().Add({.base = static_cast<std::byte*>(base), .size = size, .fresh = fresh});
    const auto kept = TheRunner().kept_storages.find(base);
    if (kept != TheRunner().kept_storages.end()) kept->second.Resume(TheDevice().memory());
  });
}

void kw_keep_poison(void* base, size_t size, bool holds_integers) {
  TheRunner().kept_storages.try_emplace(base, std::span(static_cast<std::byte*>(base), size),
                                        Run().request().fill, holds_integers);
}

void kw_drop_poison(void* base) { TheRunner().kept_storages.erase(base); }

void* kw_reserve_addresses(size_t size) {
  void* base = nullptr;
  Run().Attempt([&] { base = ReserveAddresses(size); });
  return base;
}

bool kw_add_unbacked_storage(void* base, size_t size, uint64_t pattern) {
  return Run().Attempt([&] {
    TheDevice().memory().Add(
        {.base = static_cast<std::byte*>(base), .size = size, .unbacked = pattern});
  });
}

void* kw_load_kernel(const char* ttir, const char* library_folder) {
  TritonKernel* kernel = nullptr;
  TheDevice().Interpret([&] { kernel = &TheDevice().LoadTtir(ttir, library_folder); });
  return kernel;
}

void kw_set_needs(void* kernel, int warps, int registers, int shared_bytes, bool cooperative) {
  const BlockNeeds needs = {32 * int64_t{warps}, registers, shared_bytes};
  const int64_t resident = std::max<int64_t>(ResidentBlocks(TheDevice().gpu(), needs), 1);
  static_cast<TritonKernel*>(kernel)->LimitResidency(resident, cooperative);
}

const char* kw_load_ptx(void* kernel, const char* ptx, const char* entry,
                        const char* library_folder, int warps, int shared_bytes,
                        int other_capability) {
  const ptx::LaunchShape shape = {.block = {32 * int64_t{warps}, 1, 1},
                                  .dynamic_shared_bytes = shared_bytes,
                                  .from_triton = true};
  try {
    static_cast<TritonKernel*>(kernel)->AddPtx(
        {&TheDevice().LoadPtx(ptx, {library_folder}), entry, shape, other_capability});
    return "";
  } catch (const std::exception& error) {
    return Keep(error.what());
  }
}

void kw_allow_overlap() { TheDevice().machine().overlap().AllowNext(); }

bool kw_launch(void* kernel, int64_t x, int64_t y, int64_t z, const char* formats,
               const void* arguments, const char* file, int line) {
  return TheDevice().Interpret([&] {
    const Grid grid = {x, y, z};
    const SourceLocation where = {file, line};
    if (!Run().BeginLaunch(grid, where, kSlowLaunchWork)) return;
    const std::string_view kinds = formats;
    ByteReader reader({static_cast<const std::byte*>(arguments), 8 * kinds.size()});
    std::vector<Number> numbers;
    numbers.reserve(kinds.size());
    for (const char kind : kinds) {
      numbers.push_back(kind == 'd' ? Number(reader.Next<double>()) : reader.Next<int64_t>());
    }
    static_cast<TritonKernel*>(kernel)->Launch(Run(), grid, numbers, where);
  });
}

bool kw_can_run_library(const void* function) {
  return TheRunner().host && PythonHost::CanRun(function);
}

bool kw_begin_library_call(const char* file, int line) {
  return Run().Attempt([&] { TheRunner().host.value().BeginCall({file, line}); });
}

bool kw_end_library_call() {
  TheRunner().host.value().EndCall();
  return !Run().reply().stop;
}

bool kw_add_extension(const char* library, const char* library_folders, int capability) {
  if (!TheDevice().has_case()) Begin({});
  std::optional<PythonHost>& host = TheRunner().host;
  if (!host) host.emplace(TheDevice(), nullptr, capability);
  std::vector<std::string> folders;
  std::istringstream lines(library_folders);
  for (std::string line; std::getline(lines, line);) folders.push_back(line);
  return Run().Attempt([&] { host->AddExtension(library, folders); });
}

bool kw_begin_extension_call(const char* file, int line) {
  return Run().Attempt([&] { TheRunner().host.value().BeginCall({file, line}, &Streams()); });
}

const char* kw_thrown_at() {
  const SourceLocation where = std::exchange(TheRunner().host.value().thrown_at, {});
  return Keep(fmt::format("{} {}", where.line, where.file));
}

uint64_t kw_device_address(const void* host) {
  return TheDevice().memory().FromHost(reinterpret_cast<uintptr_t>(host));
}

bool kw_locate_storage(uint64_t address, int64_t* place) {
  const Place found = TheDevice().memory().Locate(address);
  if (!found.Holds(0) || found.allocation->storage.freed_at) return false;
  place[0] = reinterpret_cast<int64_t>(found.allocation->storage.base);
  place[1] = static_cast<int64_t>(found.allocation->storage.size);
  place[2] = found.offset;
  return true;
}

void kw_record_event(uint64_t event, uint64_t stream) { OrderForWait().RecordEvent(event, stream); }

void kw_wait_for_event(uint64_t stream, uint64_t event) {
  OrderForWait().WaitForEvent(stream, event);
}

void kw_host_waits_for_event(uint64_t event) { OrderForWait().HostWaitsForEvent(event); }

void kw_host_waits_for_all() { OrderForWait().HostWaitsForAll(); }

bool kw_begin_work(int worker, uint64_t stream, const char* name, const char* file, int line) {
  return TheDevice().Interpret([&] {
    Streams().Begin(static_cast<Worker>(worker), stream, {file, line}, name);
  });
}

void kw_note_access(const void* first, int element_size, size_t rank, const int64_t* layout,
                    const bool* chosen, int use) {
  TheDevice().Interpret([&] {
    Streams().Note({static_cast<const std::byte*>(first), element_size,
                    Shape(layout, layout + rank), Shape(layout + rank, layout + 2 * rank)},
                   chosen, static_cast<findings::BufferUse>(use));
  });
}

bool kw_end_work() {
  if (TheDevice().Interpret([] { Streams().End(); })) return true;
  if (RunLog* log = TheRunner().line ? nullptr : RunLog::Of(TheDevice())) {
    NoteStreamRace(*log, Streams());
  }
  return false;
}

void kw_start_driver(int capability, void* answerer) {
  if (!TheDevice().has_case()) Begin({});
  std::optional<PythonHost>& host = TheRunner().host;
  if (!host) host.emplace(TheDevice(), nullptr, capability);
  host->AcceptStrayCalls(reinterpret_cast<StrayCalls::Answerer>(answerer));
  cuda::SpareLoadedFiles();
  cuda::AdoptLoadedFiles();
}

void kw_stop_answering() { TheRunner().host.value().AcceptStrayCalls(nullptr); }

void kw_adopt_loaded_files() { cuda::AdoptLoadedFiles(); }

void kw_redirect(void* function, const char* name) {
  cuda::Redirect(reinterpret_cast<uintptr_t>(function), cuda::OwnFunctionOrRefusal(name));
}

uint64_t kw_pool_allocate(void* /*unused*/, size_t size, int /*device*/) {
  return cuda::AllocateForPool(size);
}

void kw_pool_free(void* /*unused*/, uint64_t pointer, int /*device*/) {
  cuda::FreeForPool(pointer);
}

bool kw_gpu_start() {
  Runner& runner = TheRunner();
  return Run().Attempt([&] { runner.gpu.emplace(runner.line.value().status(), Run()); });
}

// torch does not check for null, but it turns this exception into a MemoryError.
uint64_t kw_gpu_allocate(size_t size, int /*device*/, void* /*stream*/) {
  uint64_t block = 0;
  try {
    block = Gpu().memory().Allocate(size);
  } catch (const std::exception&) {
    throw std::bad_alloc();
  }
  if (!TheRunner().holds_uploads) Gpu().Attempt([&] { Gpu().memory().Upload(); });
  return block;
}

void kw_gpu_free(uint64_t block, size_t /*size*/, int /*device*/, void* /*stream*/) {
  Gpu().memory().Free(block);
}

void kw_gpu_hold_uploads() { TheRunner().holds_uploads = true; }

bool kw_gpu_upload_arguments() {
  TheRunner().holds_uploads = false;
  return Gpu().Attempt([] { Gpu().memory().Upload(); });
}

bool kw_gpu_place_argument(size_t argument, uint64_t block) {
  return Gpu().Attempt([&] { Gpu().Place(argument, block); });
}

size_t kw_gpu_add_kernel(const char* ptx, bool multiplies_matrices, bool adds_16_bit_atomics) {
  std::vector<ObservedPrecision>& kernels = TheRunner().gpu_kernels;
  kernels.emplace_back(PrecisionInPtx(ptx))
      .Merge({.ran_dot = multiplies_matrices,
              .narrow_adds = adds_16_bit_atomics ? kUncountedNarrowAdds : 0});
  return kernels.size() - 1;
}

void kw_gpu_note_tf32() { Gpu().Note({.ran_tf32 = true}); }

bool kw_gpu_begin_launch(size_t kernel, int64_t x, int64_t y, int64_t z, const char* file,
                         int line) {
  Gpu().Note(TheRunner().gpu_kernels.at(kernel));
  return Gpu().Attempt([&] { Gpu().BeginLaunch({x, y, z}, {file, line}); });
}

bool kw_gpu_settle() { return Gpu().Settle(); }

void* kw_gpu_mirror(uint64_t address) {
  void* mirror = nullptr;
  Gpu().Attempt([&] { mirror = Gpu().memory().Mirror(address); });
  return mirror;
}

void kw_add_feedback(const uint32_t* features, size_t feature_count, const int64_t* comparisons,
                     size_t comparison_count) {
  Feedback& feedback = Run().reply().feedback;
  feedback.features.insert(feedback.features.end(), features, features + feature_count);
  for (const int64_t* row = comparisons; row < comparisons + 4 * comparison_count; row += 4) {
    feedback.comparisons.push_back(
        {static_cast<uint32_t>(row[0]), static_cast<Comparison::Op>(row[1]), row[2], row[3]});
  }
}

void kw_add_float_comparison(uint32_t site, int op, double left, double right) {
  Run().reply().feedback.comparisons.push_back(
      {site, static_cast<Comparison::Op>(op), left, right});
}

void kw_add_line(const char* file, int line, bool ran) {
  Run().reply().feedback.reach.push_back(
      {{file, line}, Reach::kRan, static_cast<uint8_t>(ran ? Reach::kRan : 0)});
}

void kw_add_tuning(const char* kernel, const char* winner, uint32_t configs, bool narrowed) {
  Tuning& tuning = Run().reply().tuning;
  tuning.winners.try_emplace(kernel, winner);
  tuning.most_configs = std::max(tuning.most_configs, configs);
  tuning.narrowed |= narrowed;
}

void kw_add_variant(int64_t variant, int64_t specialization) {
  if (!TheDevice().has_case()) return;
  const auto add = [](std::vector<uint64_t>& hashes, uint64_t hash) {
    if (std::ranges::find(hashes, hash) == hashes.end()) hashes.push_back(hash);
  };
  add(Run().reply().builds.variants, variant);
  add(Run().reply().builds.specializations, specialization);
}

void kw_add_build(uint64_t work, const char* skip) {
  Builds& builds = Run().reply().builds;
  builds.work += work;
  if (builds.skip.empty()) builds.skip = skip;
}

void kw_warn_of_stale_kernel(const char* parameter, int multiple, bool is_pointer, const char* file,
                             int line) {
  TheDevice().machine().Warn(findings::StaleKernel({file, line}, parameter, multiple, is_pointer));
}

int kw_sm_count_reads() { return static_cast<int>(Run().reply().sm_count_reads); }

void kw_add_sm_count_read() {
  if (TheDevice().has_case()) ++Run().reply().sm_count_reads;
}

bool kw_add_returned(const char* dtype, const void* first, size_t rank, const int64_t* layout) {
  return Run().Attempt([&] {
    if (dtype == nullptr) return Run().AddReturnedNone();
    Run().AddReturned(TypeNamed(dtype), ViewOf(TypeNamed(dtype), first, rank, layout));
  });
}

bool kw_narrows(const char* file, int line) {
  const SourceLocation where = {file, line};
  Rounder rounder(Run().request().arithmetic);
  rounder.MoveTo(where);
  const bool narrows = rounder.Narrows();
  TheDevice().machine().NoteRoundings(rounder);
  return narrows;
}

bool kw_read_wide(const char* dtype, const void* first, size_t rank, const int64_t* layout,
                  void* floats) {
  return Run().Attempt([&] {
    const DType type = TypeNamed(dtype);
    const Tensor wide = GatherWide(TheDevice().machine(), type, ViewOf(type, first, rank, layout),
                                   /*is_result=*/false);
    std::ranges::copy(wide.bytes, static_cast<std::byte*>(floats));
  });
}

bool kw_write_wide(const char* dtype, void* first, size_t rank, const int64_t* layout,
                   const float* floats) {
  return Run().Attempt([&] {
    const DType type = TypeNamed(dtype);
    ScatterWide(TheDevice().machine(), type, ViewOf(type, first, rank, layout), floats);
  });
}

void kw_mark_exact(const void* base, size_t size) {
  MarkExact(PlaceOfHost(TheDevice().memory(), static_cast<const std::byte*>(base)), size);
}

void kw_require_exact(const void* base, size_t size) {
  Machine& machine = TheDevice().machine();
  RequireExact(machine, PlaceOfHost(machine.memory(), static_cast<const std::byte*>(base)), size);
}

uint32_t kw_next_access() { return TheDevice().memory().next_access(); }

bool kw_is_written_since(const void* base, uint32_t access) {
  const Place place = PlaceOfHost(TheDevice().memory(), static_cast<const std::byte*>(base));
  if (place.allocation == nullptr) return false;
  const Shadow& shadow = place.allocation->shadow;
  const auto is_later = [&](AccessId id) { return id >= access; };
  const auto has_later = [&](const Plane<AccessId>& plane) {
    return plane.cells() != nullptr &&
           std::ranges::any_of(std::span(plane.cells(), shadow.cell_count), is_later);
  };
  return is_later(shadow.last_write) || has_later(shadow.writer) || has_later(shadow.updater);
}

void kw_skip_launches(bool skips) { Run().SkipLaunches(skips); }

int64_t kw_launches() { return Run().reply().launches; }

uint64_t kw_kernel_work() { return TheDevice().machine().work(); }

void kw_follow_extents(bool runs_all) {
  Machine& machine = TheDevice().machine();
  machine.wraps().extents = std::make_unique<Extents>(machine, runs_all);
}

const char* kw_extents() { return Keep(DescribeExtents(*TheDevice().machine().wraps().extents)); }

void kw_set_task_facts(const char* json) { Run().reply().task_facts = json; }

bool kw_collect_arguments() {
  return Run().Attempt([] { Run().CollectArguments(); });
}

bool kw_refuse_changes() {
  return Run().Attempt([] { Run().RefuseChanges(); });
}

void kw_copy_result(const char* dtype, const void* first, size_t rank, const int64_t* layout,
                    void* copy) {
  Run().Attempt([&] {
    const MemoryView view = ViewOf(TypeNamed(dtype), first, rank, layout);
    std::ranges::copy(Gather(TypeNamed(dtype), view.shape, view.strides, view.first).bytes,
                      static_cast<std::byte*>(copy));
  });
}

bool kw_refuse_changed_result(const char* dtype, const void* first, size_t rank,
                              const int64_t* layout, const void* copy, const char* name,
                              const char* culprit) {
  return Run().Attempt([&] {
    const MemoryView view = ViewOf(TypeNamed(dtype), first, rank, layout);
    Tensor before = Tensor::Zeros(TypeNamed(dtype), view.shape);
    std::copy_n(static_cast<const std::byte*>(copy), before.bytes.size(), before.bytes.begin());
    Run().RefuseChangedResult(culprit, name, before, view);
  });
}

void kw_add_differentiable(uint32_t result) { Run().reply().differentiable.push_back(result); }

void kw_set_recording(const void* bytes, size_t size) {
  const auto* first = static_cast<const std::byte*>(bytes);
  Run().reply().recording.assign(first, first + size);
}

void kw_set_transcript(const char* text) { Run().reply().transcript = text; }

void kw_end_case(const char* stop_json) { Run().End(ParseStop(stop_json)); }
