#include "engine/runner/python/python_host.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "engine/runner/cuda_runtime/fat_binary.h"
#include "engine/runner/cuda_runtime/last_error.h"

namespace kwitness::inline python_host {
namespace {

// Any other dependency might be cuBLAS or the like, which would do nothing here and not say so.
constexpr std::string_view kHarmlessLibraries[] = {"libkwitness_runner.so",
                                                   "libc.so",
                                                   "libm.so",
                                                   "libstdc++.so",
                                                   "libgcc_s.so",
                                                   "libdl.so",
                                                   "librt.so",
                                                   "libpthread.so",
                                                   "ld-linux"};

const link_map* LibraryAt(const void* address) {
  Dl_info symbol;
  void* library = nullptr;
  dladdr1(address, &symbol, &library, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(library);
}

bool IsHarmlessLibrary(std::string_view file) {
  file.remove_prefix(file.rfind('/') + 1);
  return std::ranges::any_of(kHarmlessLibraries,
                             [&](std::string_view known) { return file.starts_with(known); });
}

// A function that the stand-in lacks is taken from NVIDIA's own libraries, if torch has loaded
// them.
bool BindsToRealCuda(const char* symbol) {
  const std::string_view name = symbol;
  const bool is_nvidias = name.starts_with("cu") || name.starts_with("__cu") ||
                          name.starts_with("nv") || name.starts_with("nccl");
  return is_nvidias && dlsym(RTLD_DEFAULT, symbol) != nullptr &&
         LibraryAt(dlvsym(RTLD_DEFAULT, symbol, "KWITNESS")) != LibraryAt(kHarmlessLibraries);
}

// It reads the library's dynamic section, whose string table names all that the library imports.
bool MayReachRealCuda(const link_map& library) {
  const char* names = nullptr;
  size_t size = 0;
  std::vector<size_t> needed;
  for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) names = reinterpret_cast<const char*>(entry->d_un.d_ptr);
    if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    if (entry->d_tag == DT_NEEDED) needed.push_back(entry->d_un.d_val);
  }
  for (size_t at = 0; at < size; at += std::strlen(names + at) + 1) {
    if (BindsToRealCuda(names + at)) return true;
  }
  return !std::ranges::all_of(needed, [&](size_t at) { return IsHarmlessLibrary(names + at); });
}

}  // namespace

bool PythonHost::CanRun(const void* function) {
  if (cuda::RegisteredFatBinaries().empty()) return false;
  const link_map* library = LibraryAt(function);
  const auto is_in_library = [&](const void* binary) { return LibraryAt(binary) == library; };
  return library != nullptr && std::ranges::any_of(cuda::RegisteredFatBinaries(), is_in_library) &&
         !MayReachRealCuda(*library);
}

void PythonHost::BeginCall(SourceLocation where) {
  caller_ = std::move(where);
  runtime_.BeginUsersCode();
}

void PythonHost::EndCall() {
  runtime_.EndUsersCode();
  runtime_.streams.reset();
}

void PythonHost::BeginCase() {
  runtime_.device.run().Attempt([this] { runtime_.heap.ResumePoison(); });
}

void PythonHost::EndCase() {
  // Python may have dealt with a refused call, so it is no finding. The next case must not see it.
  cuda::TakeUnhandledError(cuda::kSuccess);
  runtime_.heap.NoteWrites();
  if (runtime_.heap.HasLeaked()) runtime_.device.status().spent = true;
}

ptx::Module& PythonHost::ModuleOf(const void* fat_binary) {
  ptx::Module*& module = modules_[fat_binary];
  if (module == nullptr) {
    module = &runtime_.device.LoadPtx(cuda::PtxIn(fat_binary, runtime_.gpu.capability),
                                      {"/usr/include/", "/usr/lib/", "/usr/local/cuda"});
  }
  return *module;
}

// An exception cannot pass through ctypes, and after an error code the library might exit or crash,
// which would hide the real cause. So the runner answers from here, and the engine starts another.
void PythonHost::LeaveUsersCode() {
  Device& device = runtime_.device;
  device.status().phase = Phase::kOurs;
  device.status().spent = true;
  line_.Exchange(device.run().Finish());
  _exit(0);
}

}  // namespace kwitness::inline python_host
