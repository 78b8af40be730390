#include "engine/runner/cuda_host/host_code.h"

#include <dlfcn.h>

#include <fstream>

#include "engine/core/errors.h"
#include "engine/protocol/cuda_call.h"
#include "engine/runner/cuda_runtime/loader/adoption.h"
#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {
namespace {

void* Open(const std::filesystem::path& file, int scope) {
  void* library = dlopen(file.c_str(), RTLD_NOW | scope);
  if (library != nullptr) return library;
  const std::string cause = dlerror();
  throw UserError("it does not load: " + (cause.starts_with(file.native())
                                              ? cause.substr(file.native().size() + 2)
                                              : cause));
}

}  // namespace

HostCode::HostCode(std::filesystem::path folder, SourceLocation fallback, Coverage& coverage)
    : folder_(std::move(folder)),
      fallback_(std::move(fallback)),
      lines_(folder_ / kCudaLibraryFile, folder_ / kCudaLinesFile, coverage) {}

void HostCode::Load() {
  // A library that is not installed is skipped. Stubs take its place, and report any call.
  std::ifstream libraries(folder_ / kCudaLibrariesFile);
  for (std::string file; std::getline(libraries, file);)
    calls_libraries_ |= dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL) != nullptr;
  if (calls_libraries_ && !TheRuntime()->is_unused) AdoptLoadedFiles();
  Open(folder_ / kCudaStubsFile, RTLD_GLOBAL);
  library_ = Open(folder_ / kCudaLibraryFile, RTLD_LOCAL);
}

void* HostCode::Symbol(const char* name) const { return dlsym(library_, name); }

const SourceLocation& HostCode::Caller() {
  const SourceLocation* found =
      InnermostLine([this](uintptr_t address) { return lines_.LineAt(address); });
  return found == nullptr ? fallback_ : *found;
}

}  // namespace kwitness::cuda
