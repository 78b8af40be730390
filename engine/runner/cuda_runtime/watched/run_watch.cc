#include "engine/runner/cuda_runtime/watched/run_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <set>
#include <utility>

#include "engine/core/findings/values.h"
#include "engine/core/hash.h"
#include "engine/machine/ptx/ops/device_printf.h"
#include "engine/machine/ptx/syntax/lexer.h"
#include "engine/runner/cuda_runtime/calls.h"
#include "engine/runner/cuda_runtime/watched/launch_details.h"
#include "engine/runner/gpu_code/elf_file.h"
#include "engine/runner/gpu_code/kept_sources.h"
#include "engine/runner/gpu_code/kernel_names.h"

namespace kwitness::cuda {
namespace {

constexpr size_t kMostPrintedBytes = size_t{1} << 20;

// For "float const*" and the like. A witness shows any other buffer as bytes.
DType ElementTypeOf(const std::string& pointer) {
  constexpr std::pair<std::string_view, DType> kTypes[] = {
      {"float", DType::kF32},         {"double", DType::kF64},
      {"__half", DType::kF16},        {"__nv_bfloat16", DType::kBF16},
      {"int", DType::kI32},           {"unsigned int", DType::kU32},
      {"long", DType::kI64},          {"long long", DType::kI64},
      {"unsigned long", DType::kU64}, {"unsigned long long", DType::kU64},
      {"short", DType::kI16},         {"unsigned short", DType::kU16},
      {"float2", DType::kF32},        {"float4", DType::kF32}};
  if (std::ranges::count(pointer, '*') != 1) return DType::kU8;
  const std::string element = pointer.substr(
      0, std::min({pointer.find(" const"), pointer.find(" volatile"), pointer.find('*')}));
  const auto* found =
      std::ranges::find(kTypes, element, &std::pair<std::string_view, DType>::first);
  return found == std::end(kTypes) ? DType::kU8 : found->second;
}

Value NumberIn(const Bytes& bytes, const ptx::Declaration& declared, const std::string& type) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const bool is_float = IsFloat(declared.type.element) || type == "float" || type == "double";
  if (is_float && bytes.size() == sizeof(float)) return double{ReadAt<float>(text)};
  if (is_float && bytes.size() == sizeof(double)) return ReadAt<double>(text);
  const int spare_bits = type.starts_with("unsigned") ? 0 : 64 - 8 * bytes.size();
  return ReadAt<int64_t>(text) << spare_bits >> spare_bits;
}

// Builds a launch's description, in which each storage is one buffer.
class LaunchDescriber {
 public:
  explicit LaunchDescriber(Memory& memory) : memory_(memory) {}

  void AddVariable(const ptx::Declaration& variable, std::span<std::byte> bytes) {
    std::string name = ptx::SourceName(variable);
    while (name.starts_with("arg") || details.variables.contains(name)) name.insert(0, "_");
    details.variables[name] = variable.name;
    const DType type = variable.type.element;
    BufferOf(reinterpret_cast<Address>(bytes.data()), name, SizeOf(type) > 1 ? type : DType::kU8);
  }

  void AddParameter(Bytes bytes, const ptx::Declaration& declared, const std::string& type) {
    const std::string name = fmt::format("arg{}", details.parameters.size());
    LaunchDetails::Parameter& parameter = details.parameters.emplace_back();
    for (size_t at = 0; at + sizeof(Address) <= bytes.size(); at += sizeof(Address)) {
      Address address = 0;
      std::memcpy(&address, &bytes[at], sizeof address);
      const Place place = memory_.Locate(address);
      if (place.allocation == nullptr || IsFloat(declared.type.element)) continue;
      const std::string own = at == 0 ? name : fmt::format("{}_{}", name, at);
      parameter.pointers.push_back({at, BufferOf(address, own, ElementTypeOf(type)), place.offset});
      std::memset(&bytes[at], 0, sizeof address);
    }
    if (parameter.pointers.empty() && declared.size == declared.type.size()) {
      parameter.scalar = name;
      watched.scalars.push_back({name, NumberIn(bytes, declared, type)});
    }
    parameter.bytes = std::move(bytes);
  }

  WatchedLaunch watched;
  LaunchDetails details;

 private:
  std::string BufferOf(Address address, const std::string& name, DType type) {
    const Allocation* allocation = memory_.Locate(address).allocation;
    const auto [known, is_new] = names_.try_emplace(allocation, name);
    if (!is_new) return known->second;
    watched.buffers.push_back({name, address, type});
    if (allocation != nullptr && allocation->storage.freed_at) details.freed.push_back(name);
    return name;
  }

  Memory& memory_;
  std::map<const Allocation*, std::string> names_;
};

// The variables that the kernel or any function names, but for the compiler's own constants.
std::vector<std::string_view> VariablesOf(const ptx::Outline& outline, std::string_view kernel) {
  using enum ptx::Declaration::Form;
  std::set<std::string_view> names;
  for (const auto& [name, function] : outline.functions) {
    if (!function.body || (function.is_kernel && name != kernel)) continue;
    for (ptx::Lexer in(*function.body); !in.AtEnd();) {
      const auto found = outline.variables.find(in.Next());
      if (found == outline.variables.end()) continue;
      const auto& [symbol, variable] = *found;
      const bool is_users = !symbol.starts_with('$') && !symbol.starts_with("__");
      if (is_users && (variable.form == kGlobal || variable.form == kConstant))
        names.insert(symbol);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace

RunWatch::RunWatch(Runtime& runtime, RunLog& log) : runtime_(runtime), log_(log) {
  ptx::KeepPrintedIn(printed_);
}

const RunWatch::Kernel& RunWatch::KernelOf(const LoadedCode& loaded, const std::string& symbol) {
  const auto [entry, is_new] = kernels_.try_emplace({&loaded, symbol});
  Kernel& kernel = entry->second;
  if (!is_new) return kernel;
  kernel = {{loaded.file, PlainName(symbol)},
            Hash(loaded.code.ptx),
            ParameterTypes(symbol),
            VariablesOf(loaded.outline, symbol)};
  if (!loaded.file.empty()) return kernel;
  for (const auto& [number, file] : loaded.outline.files) {
    const MappedFile text(file.path);
    if (file.is_library || IsKept(file.path) || text.bytes().empty()) continue;
    if (kernel.name.file.empty()) kernel.name.file = file.path;
    kernel.sources[file.path] = Hash(text.bytes());
  }
  if (kernel.name.file.empty()) kernel.name.file = "generated";
  return kernel;
}

void RunWatch::BeginLaunch(const KernelLaunch& launch) {
  const RegisteredKernel& registered = KernelAt(runtime_, launch.stub);
  const LoadedCode& loaded = *runtime_.modules.Find(registered.module);
  const Kernel& kernel = KernelOf(loaded, registered.name);
  Memory& memory = runtime_.device.memory();

  LaunchDescriber describer(memory);
  describer.details = {.symbol = registered.name,
                       .code_hash = kernel.code_hash,
                       .block = launch.shape.block,
                       .shared_bytes = launch.shape.dynamic_shared_bytes,
                       .cooperative = launch.shape.cooperative,
                       .cluster = launch.cluster,
                       .settings = registered.settings,
                       .sources = kernel.sources};
  for (const std::string_view name : kernel.variables) {
    describer.AddVariable(loaded.outline.variables.at(name), loaded.module->Variable(name));
  }
  const auto& declared = loaded.outline.functions.at(registered.name).parameters;
  for (size_t i = 0; i < declared.size(); ++i) {
    const bool has_types = kernel.types.size() == declared.size();
    describer.AddParameter(launch.arguments[i], declared[i], has_types ? kernel.types[i] : "");
  }
  WatchedLaunch& watched = describer.watched;
  watched.kernel = kernel.name;
  watched.launch = {.is_ptx = true,
                    .kernel = kernel.name.entry,
                    .grid = launch.shape.grid,
                    .where = launch.where,
                    .details = ToJson(describer.details)};
  for (const LaunchBuffer& buffer : watched.buffers) {
    types_[memory.Locate(buffer.address).allocation] = buffer.type;
  }
  // A kernel may reach any of them through a pointer in another.
  for (const Heap::HostBuffer& buffer : runtime_.heap.host_buffers()) {
    NoteHostWrites(*const_cast<Allocation*>(buffer.allocation));
  }
  if (loaded.file.empty()) log_.NoteGenerated(kernel.name, {loaded.code.ptx, ".ptx"});
  log_.BeginLaunch(std::move(watched));
  in_launch_ = true;
  // Programs have loops of a fixed million trips, to take time or to repeat their work.
  constexpr int64_t kLeastSize = 1 << 16;
  Machine& machine = runtime_.device.machine();
  machine.SetSize(std::max(machine.settings().size, kLeastSize));
}

void RunWatch::EndLaunch() {
  if (!std::exchange(in_launch_, false)) return;
  log_.EndLaunch();
  if (printed_.size() > kMostPrintedBytes || runtime_.device.run().reply().stop) FlushPrinted();
}

// The host writes such memory unseen, and may write the fill itself. No second run with another
// fill can tell, so once the host has written any of it, all of it counts as data. A fill of all
// ones is what memset(p, -1, n) leaves.
void RunWatch::NoteHostWrites(Allocation& allocation) {
  auto& [storage, shadow] = allocation;
  const std::byte fill = runtime_.device.memory().fill();
  bool has_fill = false;
  for (size_t at = 0; at < storage.size && storage.fresh; ++at) {
    const size_t cell = at >> shadow.shift;
    if (shadow.writer.At(cell) != 0 || shadow.updater.At(cell) != 0) continue;
    has_fill = true;
    storage.fresh = storage.base[at] == fill && fill != std::byte{0xFF};
  }
  storage.fresh &= has_fill;
}

void RunWatch::BeforeCopy(const Place& source, size_t size, bool leaves_device) {
  Allocation& allocation = *source.allocation;
  if (runtime_.heap.SpaceOf(reinterpret_cast<Address>(allocation.storage.base)) != Space::kDevice) {
    NoteHostWrites(allocation);
  }
  if (!leaves_device || BlamePoison(source, size, /*warns=*/false)) return;
  // The program may never look at what a kernel has left out. Among bytes, that is mostly padding.
  if (allocation.shadow.last_write == 0 || TypeOf(&allocation) == DType::kU8) return;
  if (auto suspect = log_.FindSuspect(TypeOf(&allocation), ViewOf(source, size))) {
    log_.Blame(*std::move(suspect), runtime_.host.Caller(), Doubt::kMayBeIgnored);
  }
}

// What nobody has copied can do no harm, but was hardly meant.
void RunWatch::BeforeFree(Address pointer) {
  const Place place = runtime_.device.memory().Locate(pointer);
  if (place.allocation != nullptr && place.offset == 0) {
    BlamePoison(place, place.allocation->storage.size, /*warns=*/true);
  }
}

void RunWatch::AfterCall() {
  if (!runtime_.streams->order.HostHasWaitedForAll()) return;
  FlushPrinted();
  const AccessId now = runtime_.device.memory().next_access();
  if (std::exchange(checked_until_, now) == now) return;
  for (const Heap::HostBuffer& buffer : runtime_.heap.host_buffers()) {
    BlamePoison({const_cast<Allocation*>(buffer.allocation)}, buffer.allocation->storage.size,
                /*warns=*/false);
  }
}

void RunWatch::AtExit() {
  FlushPrinted();
  for (const Allocation* allocation : runtime_.device.memory().LiveAllocations()) {
    BlamePoison({const_cast<Allocation*>(allocation)}, allocation->storage.size, /*warns=*/true);
  }
}

void RunWatch::FlushPrinted() {
  if (printed_.empty()) return;
  std::fwrite(printed_.data(), 1, printed_.size(), stdout);
  std::fflush(stdout);
  printed_.clear();
}

// Unwritten global memory that a kernel has only moved, as it moves a struct's padding, still holds
// the fill, and is left out.
bool RunWatch::BlamePoison(const Place& place, size_t size, bool warns) {
  const auto& [storage, shadow] = *place.allocation;
  if (shadow.tainted_bytes.cells() == nullptr) return false;
  Memory& memory = runtime_.device.memory();
  const DType type = TypeOf(place.allocation);
  for (int64_t at = place.offset; std::cmp_less(at, place.offset + size); ++at) {
    const TaintCode code = shadow.taint.At(at >> shadow.shift);
    if (!IsPoison(code) || shadow.tainted_bytes.At(at) != storage.base[at]) continue;
    const findings::Origin origin = memory.origins()[code].Facts();
    if (origin.source == findings::Source::kUnwrittenGlobal && storage.base[at] == memory.fill()) {
      continue;
    }
    const int64_t element = at / SizeOf(type);
    auto suspect =
        log_.FindSuspect(type, ViewOf({place.allocation, element * SizeOf(type)}, SizeOf(type)));
    if (!suspect) continue;
    // It has counted from the start of that one element.
    Finding& finding = suspect->finding;
    finding.index = {element};
    finding.message = findings::TaintedResult(finding.kind, finding.tensor, {element}, origin,
                                              /*is_triton=*/false)
                          .message;
    log_.Blame(*std::move(suspect), warns ? SourceLocation() : runtime_.host.Caller(),
               warns ? Doubt::kMayBeIgnored : Doubt::kNone);
    return true;
  }
  return false;
}

// The whole elements among those bytes.
MemoryView RunWatch::ViewOf(const Place& place, size_t size) const {
  const int width = SizeOf(TypeOf(place.allocation));
  const int64_t first = (place.offset + width - 1) / width;
  const int64_t count = std::max<int64_t>((place.offset + size) / width - first, 0);
  return {place.allocation->storage.base + first * width, width, {count}, {1}};
}

DType RunWatch::TypeOf(const Allocation* allocation) const {
  const auto found = types_.find(allocation);
  const bool fits = found != types_.end() && allocation->storage.size % SizeOf(found->second) == 0;
  return fits ? found->second : DType::kU8;
}

}  // namespace kwitness::cuda
