// The driver API's calls that give out its functions and the names of its errors.
#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/runner/cuda_runtime/driver/contexts.h"
#include "engine/runner/cuda_runtime/loader/loaded_files.h"
#include "engine/runner/cuda_runtime/loader/redirection.h"

namespace kwitness::cuda {
namespace {

struct ErrorText {
  Error error;
  const char* name;
  const char* text;
};

// Those that the stand-in gives, and those that programs make up for themselves.
constexpr ErrorText kErrorTexts[] = {
    {kSuccess, "CUDA_SUCCESS", "no error"},
    {kInvalidValue, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {kNotInitialized, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {100, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {kInvalidDevice, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {kInvalidImage, "CUDA_ERROR_INVALID_IMAGE", "device kernel image is invalid"},
    {kInvalidContext, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {kNoSuchFile, "CUDA_ERROR_FILE_NOT_FOUND", "file not found"},
    {kBadHandle, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"},
    {kNotFound, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {600, "CUDA_ERROR_NOT_READY", "device not ready"},
    {kLaunchFailure, "CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure"},
    {kNotSupported, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported"},
    {910, "CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE", "the graph update was not performed"},
    {999, "CUDA_ERROR_UNKNOWN", "unknown error"}};

Error GiveErrorText(Error error, const char** text, const char* ErrorText::*member) {
  const auto* found = std::ranges::find(kErrorTexts, error, &ErrorText::error);
  *text = found == std::end(kErrorTexts) ? nullptr : found->*member;
  return *text == nullptr ? kInvalidValue : kSuccess;
}

// The release from which a name stands for a form with other parameters, as in cudaTypedefs.h.
// Any other name stands for its latest form.
constexpr std::pair<std::string_view, int> kFirstRelease[] = {
    {"cuCtxCreate_v3", 11040},      {"cuCtxCreate_v4", 12050},    {"cuCtxGetDevice_v2", 13000},
    {"cuCtxSynchronize_v2", 13000}, {"cuStreamGetCtx_v2", 12050}, {"cuGetProcAddress_v2", 12000}};

void* FunctionOfRelease(const std::string& name, int release, bool per_thread) {
  for (const char* version : {"_v4", "_v3", "_v2", ""}) {
    const std::string form = name + version;
    const auto is_newer = [&](const auto& row) {
      return row.first == form && row.second > release;
    };
    if (std::ranges::any_of(kFirstRelease, is_newer)) continue;
    for (const char* suffix : {"_ptsz", "_ptds", ""}) {
      void* function = per_thread || *suffix == '\0' ? OwnFunction(form + suffix) : nullptr;
      if (function != nullptr) return function;
    }
  }
  return OwnFunctionOrRefusal(name);
}

}  // namespace

KWITNESS_EXPORT Error cuGetErrorName(Error error, const char** name) {
  return GiveErrorText(error, name, &ErrorText::name);
}
KWITNESS_EXPORT Error cuGetErrorString(Error error, const char** text) {
  return GiveErrorText(error, text, &ErrorText::text);
}

// Libraries ask for every function as they start, so one that is lacking is named only if called.
KWITNESS_EXPORT Error cuGetProcAddress_v2(const char* name, void** function, int release,
                                          uint64_t flags, int* status) {
  constexpr uint64_t kPerThreadStreams = 2;
  const bool is_cudas = std::string_view(name).starts_with("cu");
  *function =
      is_cudas ? FunctionOfRelease(name, release, (flags & kPerThreadStreams) != 0) : nullptr;
  return Give(status, *function == nullptr ? 1 : 0);
}
KWITNESS_EXPORT Error cuGetProcAddress(const char* name, void** function, int release,
                                       uint64_t flags) {
  cuGetProcAddress_v2(name, function, release, flags, nullptr);
  return *function == nullptr ? kNotFound : kSuccess;
}

KWITNESS_EXPORT Error cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                                       int release, uint64_t flags, int* status) {
  NoteUseOfRuntime();
  return cuGetProcAddress_v2(name, function, release, flags, status);
}
KWITNESS_ALIAS(cudaGetDriverEntryPointByVersion, _ptsz);

KWITNESS_EXPORT Error cudaGetDriverEntryPoint(const char* name, void** function, uint64_t flags,
                                              int* status) {
  return cudaGetDriverEntryPointByVersion(name, function, 12000, flags, status);
}
KWITNESS_ALIAS(cudaGetDriverEntryPoint, _ptsz);

// NVIDIA's own code starts by asking for tables of functions that are not documented. So this is
// where a copy of its runtime shows that the stand-in has not replaced.
KWITNESS_EXPORT Error cuGetExportTable(const void** table) {
  *table = nullptr;
  const std::filesystem::path caller = FileAt(__builtin_return_address(0)).path;
  const std::string name = caller.filename();
  const auto is_named = [&](auto... prefixes) { return (name.starts_with(prefixes) || ...); };
  // The compilers only look for the driver's cache.
  if (is_named("libnvrtc", "libnvJitLink", "libnvvm")) return kNotSupported;
  const bool is_nvidias = is_named("libcublas", "libcudart", "libcudnn", "libcufft", "libcupti",
                                   "libcurand", "libcusolver", "libcusparse", "libcutensor",
                                   "libnccl", "libnpp", "libnvjpeg", "libnvshmem");
  Serve([&](Runtime& /*runtime*/) {
    throw Unsupported(
        is_nvidias ? fmt::format("it calls into {}, which kwitness cannot run", name)
                   : fmt::format("{} has the CUDA runtime linked in and no symbol table, so "
                                 "kwitness cannot replace that; do not strip it, or build it with "
                                 "-cudart shared",
                                 DisplayPath(caller)));
  });
  return kNotSupported;
}

}  // namespace kwitness::cuda
