#include "engine/runner/cuda_runtime/loader/adoption.h"

#include <dlfcn.h>

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "engine/protocol/driver_library.h"
#include "engine/runner/cuda_runtime/loader/compilers.h"
#include "engine/runner/cuda_runtime/loader/loaded_files.h"
#include "engine/runner/cuda_runtime/loader/redirection.h"
#include "engine/runner/cuda_runtime/runtime.h"
#include "engine/runner/gpu_code/elf_file.h"

namespace kwitness::cuda {
namespace {

using Functions = std::vector<ElfFile::Function>;

struct Api {
  std::string_view prefix;
  // A file that defines one of these has a copy of the whole API.
  std::array<std::string_view, 3> signs;
  bool may_be_spared = true;
};

constexpr Api kRuntimeApi = {"cuda", {"cudaMalloc", "cudaGetLastError", "__cudaRegisterFatBinary"}};
constexpr Api kApis[] = {
    kRuntimeApi, {"cu", {"cuInit", "cuLaunchKernel"}, false}, {"cublas", {"cublasCreate_v2"}}};

// The loader runs one thread's constructors at a time, so these need no lock.
std::set<LoadedFile> spared_files;
std::set<LoadedFile> seen_files;
std::set<LoadedFile> adopted_files;
uint64_t closed_files = 0;
std::map<std::string, void*, std::less<>> compiler_functions;

// The compiler's own symbols, such as cudaMalloc.cold, have a dot.
bool IsOf(const Api& api, std::string_view name) {
  if (name.starts_with("__")) name.remove_prefix(2);
  return name.starts_with(api.prefix) && name.size() > api.prefix.size() &&
         std::isupper(name[api.prefix.size()]) != 0 && name.find('.') == std::string_view::npos;
}

bool IsOwnDriver(const LoadedFile& file) { return file.path.filename() == kDriverLibrary; }

// Compilers pad a short function up to the next multiple of 16.
bool HasRoomForJump(const ElfFile::Function& function) {
  return function.size >= kJumpBytes || function.address % 16 == 0;
}

// The user's own functions may be named like CUDA's. The linker keeps CUDA's together, so those
// that the stand-in lacks lie among those that it has.
bool ReplaceApi(const LoadedFile& file, Functions functions, const Api& api) {
  std::erase_if(functions, [&](const ElfFile::Function& one) { return !IsOf(api, one.name); });
  const bool has_api = std::ranges::any_of(functions, [&](const ElfFile::Function& one) {
    return std::ranges::count(api.signs, one.name) > 0 && OwnFunction(std::string(one.name));
  });
  if (!has_api) return false;

  std::ranges::sort(functions, {}, &ElfFile::Function::address);
  const auto is_modelled = [](const ElfFile::Function& one) {
    return OwnFunction(std::string(one.name)) != nullptr;
  };
  auto first = functions.begin();
  auto end = functions.end();
  if (!file.path.filename().native().starts_with("libcu") && !IsOwnDriver(file)) {
    first = std::ranges::find_if(functions, is_modelled);
    end = std::find_if(functions.rbegin(), functions.rend(), is_modelled).base();
  }
  // Of two names for one function, the one that is modelled wins.
  std::stable_partition(first, end, std::not_fn(is_modelled));
  for (const ElfFile::Function& function : std::span(first, end)) {
    if (function.name == "cudaGetDeviceProperties_v2" && TheRuntime() != nullptr) {
      TheRuntime()->build.toolkit = 12000;
    }
    if (!HasRoomForJump(function)) continue;
    Redirect(file.base + function.address, OwnFunctionOrRefusal(std::string(function.name)));
  }
  return true;
}

// The stand-in calls a compiler's own functions, so their code must stay. Their entries among the
// file's symbols are changed, which all later lookups go by.
void WrapCompiler(const LoadedFile& file, const Functions& functions) {
  CompilerFunctions own;
  for (const ElfFile::Function& function : functions) {
    if (function.exported_at != 0) own[std::string(function.name)] = file.base + function.address;
  }
  const std::map<std::string, void*> wrappers = WrappersFor(own);
  for (const ElfFile::Function& function : functions) {
    const auto wrapper = wrappers.find(std::string(function.name));
    if (function.exported_at == 0 || wrapper == wrappers.end()) continue;
    OverwriteWord(file.base + function.exported_at + offsetof(Elf64_Sym, st_value),
                  reinterpret_cast<uintptr_t>(wrapper->second) - file.base);
    compiler_functions.insert(*wrapper);
  }
}

void ReplaceDefinitions(const LoadedFile& file, const ElfFile& elf) {
  const std::string name = file.path.filename();
  if (name.starts_with("libnvrtc.") || name.starts_with("libnvrtc-") ||
      name.starts_with("libnvJitLink")) {
    return WrapCompiler(file, elf.Functions({"nvrtc", "nvJitLink", "__nvJitLink"}));
  }
  const Functions functions = elf.Functions({"cu", "__cuda"});
  for (const Api& api : kApis) {
    if (api.may_be_spared && spared_files.contains(file)) continue;
    if (ReplaceApi(file, functions, api)) adopted_files.insert(file);
  }
}

// The loader may have bound these already, to a compiler's own functions or to torch's runtime.
void ReplaceImports(const LoadedFile& file, const ElfFile& elf) {
  for (const auto& [name, slot] : elf.Imports({"cuda", "__cuda", "nvrtc", "nvJit", "__nvJit"})) {
    const std::string function(name);
    void* target = compiler_functions.contains(name) ? compiler_functions[function] : nullptr;
    if (IsOf(kRuntimeApi, name) && !spared_files.empty()) {
      const void* bound = dlsym(RTLD_DEFAULT, function.c_str());
      if (bound == nullptr) dlerror();
      if (spared_files.contains(FileAt(bound))) target = OwnFunctionOrRefusal(function);
      if (target != nullptr) adopted_files.insert(file);
    }
    if (target != nullptr) OverwriteWord(file.base + slot, reinterpret_cast<uintptr_t>(target));
  }
}

}  // namespace

void SpareLoadedFiles() {
  const std::vector<LoadedFile> files = LoadedFiles();
  spared_files = {files.begin(), files.end()};
}

void AdoptLoadedFiles() {
  // A library that was closed may be back at the same address, as it is on disk.
  if (const uint64_t count = ClosedFileCount(); std::exchange(closed_files, count) != count) {
    std::erase_if(seen_files, [](const LoadedFile& file) { return adopted_files.contains(file); });
  }
  seen_files.insert(FileAt(&seen_files));
  std::vector<LoadedFile> files = LoadedFiles();
  std::erase_if(files, [](const LoadedFile& file) { return !seen_files.insert(file).second; });
  for (const LoadedFile& file : files) {
    // Reading the symbols of torch's libraries would take a good part of a second.
    const std::string name = file.path.filename();
    const bool may_matter = name.starts_with("libcuda.") || name.starts_with("libnv") ||
                            IsOwnDriver(file) || !spared_files.contains(file);
    if (may_matter) ReplaceDefinitions(file, ElfFile(MappedFile(file.path).bytes()));
  }
  for (const LoadedFile& file : files) {
    if (!spared_files.contains(file)) ReplaceImports(file, ElfFile(MappedFile(file.path).bytes()));
  }
}

bool IsAdopted(const void* address) { return adopted_files.contains(FileAt(address)); }

}  // namespace kwitness::cuda
