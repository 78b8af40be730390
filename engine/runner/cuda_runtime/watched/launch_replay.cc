#include "engine/runner/cuda_runtime/watched/launch_replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/paths.h"
#include "engine/machine/memory/host_writes.h"
#include "engine/runner/cuda_runtime/calls.h"
#include "engine/runner/gpu_code/elf_file.h"
#include "engine/runner/gpu_code/kernel_names.h"

namespace kwitness::cuda {
namespace {

// Such a witness holds the PTX of its day, which says nothing of today's source.
void RequireSameSources(const LaunchDetails& details) {
  for (const auto& [file, hash] : details.sources) {
    const MappedFile text(file);
    if (text.bytes().empty() || Hash(text.bytes()) == hash) continue;
    throw Unsupported(fmt::format(
        "{} has changed, and only the program can compile its kernel again; use `kwitness run`",
        DisplayPath(file)));
  }
}

Bytes BytesOfScalar(const Input& input, const LaunchDetails::Parameter& parameter) {
  const auto argument = std::ranges::find(input.arguments, parameter.scalar, &Argument::name);
  if (argument == input.arguments.end()) throw UserError("it has no argument " + parameter.scalar);
  Bytes bytes = parameter.bytes;
  const auto put = [&](auto value) {
    std::memcpy(bytes.data(), &value, std::min(bytes.size(), sizeof value));
  };
  if (const auto* integer = std::get_if<int64_t>(&argument->value)) put(*integer);
  if (const auto* real = std::get_if<double>(&argument->value)) {
    bytes.size() == sizeof(float) ? put(static_cast<float>(*real)) : put(*real);
  }
  return bytes;
}

void RequireWithin(std::span<std::byte> bytes, int64_t begin, int64_t end) {
  if (begin < 0 || end < begin || end > std::ssize(bytes)) {
    throw UserError("its launch names bytes that its buffer does not have");
  }
}

}  // namespace

Reply LaunchReplay::Run(Request request) {
  CaseRun& run = runtime_.device.BeginCase(std::move(request));
  buffers_.clear();
  placed_.clear();
  runtime_.BeginUsersCode();
  run.Attempt([&] {
    try {
      const SavedLaunch& launch = run.request().input.launch.value();
      const LaunchDetails details = ParseLaunchDetails(launch.details);
      const void* kernel = KernelFor(details);
      PlaceBuffers(details, runtime_.ModuleOf(KernelAt(runtime_, kernel).module));
      Launch(details, kernel);
      if (run.reply().stop) return;
      if (const std::optional<BufferView>& view = launch.result) {
        const int width = SizeOf(view->type);
        int64_t last = view->offset;
        for (size_t axis = 0; axis < view->shape.size(); ++axis) {
          RequireWithin(placed_.at(view->buffer), 0, view->strides.at(axis));
          last += (view->shape[axis] - 1) * view->strides[axis];
        }
        RequireWithin(placed_.at(view->buffer), view->offset * width, (last + 1) * width);
        run.AddReturned(view->type, {BaseOf(view->buffer) + view->offset * width, width,
                                     view->shape, view->strides});
      }
      run.CollectArguments();
    } catch (const UserError& error) {
      run.End({Stop::Cause::kUserError, {.message = error.what()}});
    }
  });
  return run.Finish();
}

// A rebuild may change a symbol that depends on the file, as that of an unnamed namespace does.
const void* LaunchReplay::KernelFor(const LaunchDetails& details) {
  if (const auto known = kernels_.find(details.symbol); known != kernels_.end())
    return known->second;
  RequireSameSources(details);
  const MappedFile file(file_);
  const std::vector<GpuCode> all =
      AllCodeIn(file.bytes(), runtime_.gpu.capability, DisplayPath(file_));
  const GpuCode* best = nullptr;
  std::string best_symbol;
  int best_score = 0;
  for (const GpuCode& code : all) {
    for (const auto& [symbol, function] : ptx::ParseOutline(code.ptx, {}).functions) {
      if (!function.is_kernel || !function.body || PlainName(symbol) != PlainName(details.symbol))
        continue;
      const int score = symbol != details.symbol ? Signature(symbol) == Signature(details.symbol)
                        : Hash(code.ptx) != details.code_hash ? 2
                                                              : 3;
      if (score <= best_score) continue;
      best = &code;
      best_symbol = symbol;
      best_score = score;
    }
  }
  if (best == nullptr) {
    throw UserError(
        fmt::format("{} has no kernel {}", DisplayPath(file_), Signature(details.symbol)));
  }
  return kernels_[details.symbol] = HandleOfKernel(runtime_.modules.Add(*best, file_), best_symbol);
}

void LaunchReplay::PlaceBuffers(const LaunchDetails& details, ptx::Module& module) {
  const Input& input = runtime_.device.run().request().input;
  const SavedLaunch& launch = *input.launch;
  for (const Argument& argument : input.arguments) {
    const TensorArgument* tensor = argument.tensor();
    if (tensor == nullptr) continue;
    const auto uniform = launch.uniform.find(argument.name);
    const size_t size = uniform == launch.uniform.end()
                            ? tensor->values.bytes.size()
                            : static_cast<size_t>(uniform->second) * SizeOf(tensor->values.type);
    const auto variable = details.variables.find(argument.name);
    std::span<std::byte> bytes;
    if (variable != details.variables.end()) bytes = module.Variable(variable->second);
    const bool is_variable = !bytes.empty();
    if (!is_variable) bytes = {buffers_.emplace_back(NewBuffer(size)).get(), size};
    placed_[argument.name] = bytes;
    if (!is_variable) {
      Storage storage = {.base = bytes.data(), .size = size, .name = argument.name};
      if (std::ranges::count(details.freed, argument.name) > 0) storage.freed_at = launch.where;
      runtime_.device.memory().Add(std::move(storage));
    }
    PlaceBuffer(argument, bytes.first(std::min(size, bytes.size())), is_variable);
  }
  for (const HeldPointer& pointer : launch.pointers) {
    const Address address = AddressIn(pointer.target, pointer.target_offset);
    std::byte* base = BaseOf(pointer.buffer);
    RequireWithin(placed_.at(pointer.buffer), pointer.offset, pointer.offset + sizeof address);
    std::memcpy(base + pointer.offset, &address, sizeof address);
  }
}

void LaunchReplay::PlaceBuffer(const Argument& argument, std::span<std::byte> bytes,
                               bool is_variable) {
  const Bytes& values = argument.tensor()->values.bytes;
  for (size_t at = 0; at < bytes.size() && !values.empty(); at += values.size()) {
    std::memcpy(&bytes[at], values.data(), std::min(values.size(), bytes.size() - at));
  }
  const SavedLaunch& launch = *runtime_.device.run().request().input.launch;
  const auto unwritten = launch.unwritten.find(argument.name);
  if (unwritten == launch.unwritten.end() || is_variable) return;

  static const Site kEarlierWork;
  Memory& memory = runtime_.device.memory();
  Allocation* allocation = memory.Locate(AddressIn(argument.name, 0)).allocation;
  allocation->storage.fresh = true;
  int64_t written_from = 0;
  const auto note_written_until = [&](int64_t end) {
    if (end > written_from) {
      NoteHostWrite(memory, {allocation, written_from}, end - written_from, kEarlierWork);
    }
  };
  for (const auto& [begin, end] : unwritten->second) {
    RequireWithin(bytes, begin, end);
    std::fill(bytes.begin() + begin, bytes.begin() + end, memory.fill());
    note_written_until(begin);
    written_from = end;
  }
  note_written_until(std::ssize(bytes));
}

void LaunchReplay::Launch(const LaunchDetails& details, const void* kernel) {
  const Input& input = runtime_.device.run().request().input;
  std::vector<Bytes> arguments;
  std::vector<size_t> sizes;
  for (const LaunchDetails::Parameter& parameter : details.parameters) {
    Bytes& bytes = arguments.emplace_back(
        parameter.scalar.empty() ? parameter.bytes : BytesOfScalar(input, parameter));
    sizes.push_back(bytes.size());
    for (const auto& [at, buffer, offset] : parameter.pointers) {
      const Address address = AddressIn(buffer, offset);
      std::memcpy(&bytes[at], &address, sizeof address);
    }
  }
  RegisteredKernel& registered = KernelAt(runtime_, kernel);
  if (sizes != runtime_.ModuleOf(registered.module).Traits(registered.name).parameter_sizes) {
    throw UserError(fmt::format("{} has other parameters today", input.launch->kernel));
  }
  registered.settings = details.settings;
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (Bytes& argument : arguments) pointers.push_back(argument.data());
  runtime_.ThisThread().popped_at = input.launch->where;
  const Operation operation =
      LaunchOf(runtime_, {.stub = kernel,
                          .grid = Dim3::Of(input.launch->grid),
                          .block = Dim3::Of(details.block),
                          .arguments = pointers.data(),
                          .shared_bytes = static_cast<size_t>(details.shared_bytes),
                          .cooperative = details.cooperative,
                          .cluster = details.cluster});
  operation.Run(runtime_, kLegacyStream);
}

std::byte* LaunchReplay::BaseOf(const std::string& buffer) const {
  const auto found = placed_.find(buffer);
  if (found == placed_.end()) throw UserError("its launch has no buffer " + buffer);
  return found->second.data();
}

Address LaunchReplay::AddressIn(const std::string& buffer, int64_t offset) const {
  return runtime_.device.memory().FromHost(reinterpret_cast<uintptr_t>(BaseOf(buffer))) + offset;
}

}  // namespace kwitness::cuda
