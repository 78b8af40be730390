#include "engine/check/runner_client/cuda/cuda_backend.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/check/runner_client/cuda/call_text.h"
#include "engine/check/runner_client/cuda/shim.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/os/files.h"
#include "engine/protocol/cuda_call.h"

namespace kwitness::inline runner_client {
namespace {

constexpr std::string_view kRunner = "kwitness-cuda-runner";

}  // namespace

CudaBackend::CudaBackend(const Contract& contract, DeviceKind device, int capability,
                         const NvccFlags& flags, Optimizer optimizer)
    : Backend(device, capability, flags), contract_(contract) {
  const std::filesystem::path source = SourcePath(contract.launcher.file);
  if (!std::filesystem::is_regular_file(source)) {
    throw UserError("there is no file " + DisplayPath(source), contract.launcher.where);
  }
  if (access(OwnFile(kRunner).c_str(), X_OK) != 0) {
    throw UserError("kwitness is not installed whole: this file is missing", {OwnFile(kRunner)});
  }
  const Call call = CallOf(contract);
  variants_ = VariantsOf(contract, call);
  CompiledShim compiled = CompileShim(WriteShim(contract, call, variants_, device), device,
                                      capability, flags, optimizer, contract.where);
  cache_hold_ = std::move(compiled.hold);
  runner_arguments_ = {compiled.folder, NameOf(device), std::to_string(capability),
                       AbsolutePath(call.where.file), std::to_string(call.where.line)};
  std::ranges::copy(compiled.library_folders, std::back_inserter(runner_arguments_));
  if (flags.unoptimized && optimizer == Optimizer::kOn) {
    unoptimized_ =
        std::make_unique<CudaBackend>(contract, device, capability, flags, Optimizer::kOff);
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

  CudaCall call = {.variant = static_cast<uint32_t>(variant - variants_.begin())};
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
