#include "engine/check/runner_client/cuda/cuda_backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include "engine/check/runner_client/cuda/shim.h"
#include "engine/check/runner_client/cuda/torch_headers.h"
#include "engine/contract/syntax/parse.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/os/files.h"
#include "engine/protocol/cuda_call.h"

namespace kwitness::inline runner_client {
namespace {

constexpr std::string_view kRunner = "kwitness-cuda-runner";
constexpr size_t kMostSharedVariants = 256;

auto FilesOf(const Contract& contract) {
  std::vector<std::string> sources;
  sources.reserve(contract.sources.size());
  for (const LinkedSource& source : contract.sources) sources.push_back(source.file);
  return std::tuple(contract.launcher.file, contract.reference ? contract.reference->file : "",
                    sources);
}

// The contracts of its file that can share its shim, in order and with itself. Empty if it is not
// as its file has it, or if they are too many.
std::vector<ShimEntry> Companions(const Contract& contract) {
  std::vector<ShimEntry> entries;
  size_t variants = 0;
  bool has_itself = false;
  for (const Contract& other : ReadContracts(contract.where.file)) {
    if (FilesOf(other) != FilesOf(contract)) continue;
    variants += entries.emplace_back(other).variants.size();
    has_itself |= other.where == contract.where && other.text == contract.text;
  }
  if (!has_itself || variants > kMostSharedVariants) entries.clear();
  return entries;
}

struct ShimCompiler {
  CompiledShim Compile(const std::string& shim) const {
    try {
      return CompileShim(shim, device, capability, flags, optimizer, contract);
    } catch (const ToolError& error) {
      if (!LacksTorchHeader(error.output)) throw;
    }
    std::vector<std::string> files = LinkedSources(contract);
    files.push_back(SourcePath(contract.launcher.file));
    return CompileShim(shim, device, capability,
                       WithTorchHeaders(flags, files, python, contract.where), optimizer, contract);
  }

  // Empty if the contract has to be compiled alone, as it must to be told of its own errors only.
  std::optional<CompiledShim> CompileShared(size_t& first_variant) const {
    // On a real GPU, the precision that is allowed follows from all the code that was compiled.
    if (device != DeviceKind::kCpu) return std::nullopt;
    static std::set<std::string> failed;
    std::string shim;
    try {
      const std::vector<ShimEntry> entries = Companions(contract);
      if (entries.size() < 2) return std::nullopt;
      shim = WriteShim(entries, device);
      if (failed.contains(shim)) return std::nullopt;
      CompiledShim compiled = Compile(shim);
      for (const ShimEntry& entry : entries) {
        if (entry.contract.where < contract.where) first_variant += entry.variants.size();
      }
      return compiled;
    } catch (const UserError&) {
      failed.insert(shim);
      return std::nullopt;
    }
  }

  const Contract& contract;
  DeviceKind device;
  int capability;
  const NvccFlags& flags;
  const std::filesystem::path& python;
  Optimizer optimizer;
};

}  // namespace

CudaBackend::CudaBackend(const Contract& contract, DeviceKind device, int capability,
                         const NvccFlags& flags, const std::filesystem::path& python,
                         Optimizer optimizer)
    : Backend(device, capability, flags), contract_(contract) {
  const std::filesystem::path source = SourcePath(contract.launcher.file);
  if (!std::filesystem::is_regular_file(source)) {
    throw UserError("there is no file " + DisplayPath(source), contract.launcher.where);
  }
  if (access(OwnFile(kRunner).c_str(), X_OK) != 0) {
    throw UserError("kwitness is not installed whole: this file is missing", {OwnFile(kRunner)});
  }
  const ShimEntry entry(contract);
  const Call& call = entry.call;
  variants_ = entry.variants;
  const ShimCompiler compiler = {contract, device, capability, flags, python, optimizer};
  std::optional<CompiledShim> shared = compiler.CompileShared(first_variant_);
  CompiledShim compiled =
      shared ? *std::move(shared) : compiler.Compile(WriteShim({&entry, 1}, device));
  cache_hold_ = std::move(compiled.hold);
  runner_arguments_ = {compiled.folder, NameOf(device), std::to_string(capability),
                       AbsolutePath(call.where.file), std::to_string(call.where.line)};
  std::ranges::copy(compiled.library_folders, std::back_inserter(runner_arguments_));
  if (flags.unoptimized && optimizer == Optimizer::kOn) {
    unoptimized_ =
        std::make_unique<CudaBackend>(contract, device, capability, flags, python, Optimizer::kOff);
  }
}

Subprocess CudaBackend::Spawn(std::span<const int, 3> descriptors) const {
  std::vector<std::string> words = {OwnFile(kRunner)};
  for (const int descriptor : descriptors) words.push_back(std::to_string(descriptor));
  std::ranges::copy(runner_arguments_, std::back_inserter(words));
  return Subprocess([&](const Descriptor& /*socket*/) {
    fmt::print(stderr, "{}\n", ExecAwayFromTerminal(words, descriptors));
    _exit(1);
  });
}

Bytes CudaBackend::Encode(const Request& request) const {
  const Input& input = request.input;
  const auto variant =
      std::ranges::find_if(variants_, [&](const Variant& other) { return other.Fits(input); });
  if (variant == variants_.end()) throw Unsupported("the call was not compiled for this input");

  CudaCall call = {.variant =
                       static_cast<uint32_t>(first_variant_ + (variant - variants_.begin()))};
  for (const Output& output : contract_.outputs) {
    call.outputs.push_back({output.name, ResolveType(output.type, input.types),
                            ResolveShape(output.type, input.dims), OffsetOf(output, input)});
  }
  for (const Dim& dim : contract_.dims) call.dims.push_back(input.dims.at(dim.name));

  ByteWriter writer;
  writer.Put(request);
  writer.Put(call);
  return writer.Take();
}

}  // namespace kwitness::inline runner_client
