#include "engine/runner/cuda_runtime/modules.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "engine/core/append.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/os/subprocess.h"
#include "engine/runner/cuda_runtime/loader/loaded_files.h"
#include "engine/runner/gpu_code/kept_sources.h"
#include "engine/runner/gpu_code/ptx_rewriting.h"

namespace kwitness::cuda {
namespace {

// The compiler's own variables, such as `$str`, never change.
bool HasState(const ptx::Outline& outline) {
  return std::ranges::any_of(outline.variables, [](const auto& variable) {
    return !variable.first.starts_with('$') &&
           variable.second.form != ptx::Declaration::Form::kShared;
  });
}

std::string PathWithToolkit() {
  const auto variable = [](const char* name) {
    return std::string(std::getenv(name) == nullptr ? "" : std::getenv(name));
  };
  return fmt::format("{}:{}/bin:/usr/local/cuda/bin", variable("PATH"), variable("CUDA_HOME"));
}

// What `ptxas -v` says of the kernel. Empty if there is no ptxas, or it does not take the code.
std::string PtxasReport(const GpuCode& code, const std::string& kernel, int capability) {
  const bool is_own = code.ptx.find(fmt::format("sm_{}a", capability)) != std::string::npos;
  const std::filesystem::path ptx = KeepText(code.ptx, "ptx", "measured.ptx");
  std::vector<std::string> words = {
      "ptxas", fmt::format("-arch=sm_{}{}", capability, is_own ? "a" : ""), "-v", "-e", kernel};
  // The others decide nothing here, and are the program's to choose.
  std::istringstream options(code.ptxas_options);
  for (std::string word; options >> word;) {
    if (word.starts_with("-maxrregcount=")) words.push_back(word);
  }
  std::string key;
  for (const std::string& word : words) key += word + " ";
  const std::filesystem::path kept = ptx.parent_path() / fmt::format("{:016x}", Hash(key));
  try {
    if (std::filesystem::exists(kept)) return ReadTextFile(kept, size_t{1} << 24);
    words.insert(words.end(), {ptx, "-o", "/dev/null"});
    const CommandResult result =
        RunCommand(words, ".", {{"PATH", PathWithToolkit()}, {"LD_PRELOAD", ""}});
    if (!result.succeeded) return "";
    WriteTextFile(kept, result.output);
    return result.output;
  } catch (const std::exception&) {
    return "";
  }
}

}  // namespace

LoadedCode& Modules::OfFatBinary(const void* wrapper) {
  if (LoadedCode* known = Find(wrapper)) return *known;
  const std::filesystem::path file = FileAt(wrapper).path;
  GpuCode code = CodeInWrapper(wrapper, device_.gpu().capability, DisplayPath(file));
  return *(by_handle_[wrapper] = &Load(std::move(code), file));
}

const void* Modules::Add(GpuCode code, const std::filesystem::path& file) {
  LoadedCode& loaded = Load(std::move(code), file);
  const void* handle = &handles_.emplace_back();
  by_handle_[handle] = &loaded;
  return handle;
}

LoadedCode* Modules::Find(const void* handle) {
  const auto found = by_handle_.find(handle);
  return found == by_handle_.end() ? nullptr : found->second;
}

// A launcher may load the same code in each call, which need not be decoded again.
LoadedCode& Modules::Load(GpuCode code, const std::filesystem::path& file) {
  for (LoadedCode& known : loaded_) {
    const bool is_same = known.code.ptx == code.ptx && known.file == file &&
                         known.code.ptxas_options == code.ptxas_options;
    if (is_same && !HasState(known.outline)) return known;
  }
  const std::string with_lines = WithOwnLines(code.ptx, file);
  std::vector<std::string> folders = LibraryFoldersOf(with_lines);
  Append(folders, library_folders);
  ptx::Module& module = device_.LoadPtx(with_lines, folders);
  // Nobody wants to hear which lines of PTX, or of a package's own kernels, no test has reached.
  if (device_.machine().settings().launch_work) {
    std::vector<std::string> unlisted = folders;
    for (const auto& [number, named] : ptx::ParseOutline(with_lines, {}).files) {
      if (IsKept(named.path) || named.path == file) unlisted.push_back(named.path);
    }
    Append(unlisted_, unlisted);
    device_.machine().coverage().SetLibraryFolders(unlisted_);
  }
  LoadedCode& loaded = loaded_.emplace_back(LoadedCode{std::move(code), file, {}, &module});
  loaded.outline = ptx::ParseOutline(loaded.code.ptx, folders);
  return loaded;
}

const KernelResources& Modules::Measure(LoadedCode& loaded, const std::string& kernel) const {
  const auto [entry, is_new] = loaded.measured.try_emplace(kernel);
  if (is_new) {
    // Compiling is no fault of the launcher's, however long it takes.
    const Phase before = device_.status().phase.exchange(Phase::kBuilding);
    entry->second =
        ParsePtxasReport(PtxasReport(loaded.code, kernel, device_.gpu().capability))[kernel];
    device_.status().phase = before;
    entry->second.shared_bytes = loaded.module->Traits(kernel).static_shared_bytes;
  }
  return entry->second;
}

}  // namespace kwitness::cuda
