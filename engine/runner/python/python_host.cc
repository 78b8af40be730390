#include "engine/runner/python/python_host.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <exception>

#include "engine/core/append.h"
#include "engine/core/text_file.h"
#include "engine/runner/cuda_runtime/fat_binary.h"
#include "engine/runner/cuda_runtime/last_error.h"
#include "engine/runner/cuda_runtime/loader/adoption.h"
#include "engine/runner/python/extension_faults.h"

namespace kwitness::inline python_host {
namespace {

constexpr size_t kLargestReport = size_t{1} << 30;

// Unwinds an extension. It is no std::exception, so that few handlers take it.
struct CaseEnded {};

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

PythonHost::PythonHost(Device& device, RunnerChannel* line, int capability)
    : line_(line), runtime_(device, *this, capability) {
  cuda::ReportCoverageOf(*this);
  if (RunLog* log = line == nullptr ? RunLog::Of(device) : nullptr)
    runtime_.watch.emplace(runtime_, *log);
}

bool PythonHost::CanRun(const void* function) {
  if (cuda::IsAdopted(function)) return true;
  if (cuda::RegisteredFatBinaries().empty()) return false;
  const link_map* library = LibraryAt(function);
  const auto is_in_library = [&](const void* binary) { return LibraryAt(binary) == library; };
  return library != nullptr && std::ranges::any_of(cuda::RegisteredFatBinaries(), is_in_library) &&
         !MayReachRealCuda(*library);
}

void PythonHost::AddExtension(const std::filesystem::path& library,
                              const std::vector<std::string>& library_folders) {
  if (extensions_.empty()) CatchExtensionFaults(*this);
  const std::filesystem::path folder = library.parent_path();
  extensions_.emplace_back(library, folder / "lines", device().machine().coverage());
  Append(runtime_.modules.library_folders, library_folders);
  // Two extensions may have kernels of one name, and neither may be held to the other's needs.
  const std::string report = ReadTextFile(folder / "resources", kLargestReport);
  for (const auto& [name, needs] : cuda::ParsePtxasReport(report)) {
    const auto [known, is_new] = runtime_.build.kernels.try_emplace(name, needs);
    if (is_new) continue;
    known->second.registers = std::min(known->second.registers, needs.registers);
    known->second.shared_bytes = std::min(known->second.shared_bytes, needs.shared_bytes);
  }
}

void PythonHost::BeginCall(SourceLocation where, TorchStreams* streams) {
  NoteTorchsWait();
  calls_.push_back({std::move(where), streams != nullptr});
  if (calls_.size() > 1) return;
  if (streams == nullptr) return runtime_.BeginUsersCode();
  runtime_.streams.emplace(device().machine(), streams->order(), streams->races());
}

void PythonHost::EndCall() {
  calls_.pop_back();
  if (!calls_.empty()) return;
  runtime_.EndUsersCode();
  runtime_.streams.reset();
}

void PythonHost::BeginCase() {
  runtime_.device.run().Attempt([this] { runtime_.heap.ResumePoison(); });
}

void PythonHost::EndCase() {
  if (is_stray()) stray_->EndCase();
  if (runtime_.watch) runtime_.watch->FlushPrinted();
  // Python may have dealt with a refused call, so it is no finding. The next case must not see it.
  cuda::TakeUnhandledError(cuda::kSuccess);
  runtime_.heap.NoteWrites();
  if (runtime_.heap.HasLeaked()) runtime_.device.status().spent = true;
}

ptx::Module& PythonHost::ModuleOf(const void* fat_binary) {
  return *runtime_.modules.OfFatBinary(fat_binary).module;
}

void PythonHost::PrepareCall() {
  if (is_stray()) stray_->PrepareCall();
}

cuda::Error PythonHost::error_after_stop() const {
  return is_stray() ? cuda::kLaunchFailure : cuda::kSuccess;
}

std::vector<std::filesystem::path> PythonHost::SourceFiles() {
  return stray_ ? stray_->SourceFiles() : Host::SourceFiles();
}

void PythonHost::NoteTorchsWait() {
  if (is_stray()) stray_->Settle();
  if (runtime_.watch) runtime_.watch->FlushPrinted();
}

const SourceLocation* PythonHost::ExtensionLine() {
  if (calls_.empty() || !calls_.back().is_extension || !cuda::OnRunnerThread()) return nullptr;
  return cuda::InnermostLine([this](uintptr_t address) -> const SourceLocation* {
    for (cuda::HostLines& lines : extensions_) {
      if (const SourceLocation* where = lines.LineAt(address)) return where;
    }
    return nullptr;
  });
}

const SourceLocation& PythonHost::Caller() {
  static const SourceLocation kNowhere;
  if (is_stray()) return stray_->Caller();
  if (const SourceLocation* where = ExtensionLine()) return *where;
  return calls_.empty() ? kNowhere : calls_.back().where;
}

Machine* PythonHost::LaunchersMachine() {
  const bool in_launcher = cuda::OnRunnerThread() && device().status().phase == Phase::kLauncher;
  return in_launcher ? &device().machine() : nullptr;
}

Site* PythonHost::SiteAt(const void* return_address) {
  for (cuda::HostLines& lines : extensions_) {
    if (Site* site = lines.SiteAt(return_address)) return site;
  }
  return nullptr;
}

void PythonHost::LeaveUsersCode() {
  if (is_stray()) return;
  // An exception cannot pass through ctypes, and after an error code the library might exit or
  // crash, which would hide the real cause.
  if (calls_.empty() || !calls_.back().is_extension) return AnswerAndExit();
  // A destructor that runs during unwinding must be allowed to finish.
  if (std::uncaught_exceptions() == 0) throw CaseEnded();
}

void PythonHost::Abandon(Stop stop) {
  if (line_ == nullptr || !cuda::OnRunnerThread()) return;
  device().run().End(std::move(stop));
  AnswerAndExit();
}

// The engine then starts another runner.
void PythonHost::AnswerAndExit() {
  if (line_ == nullptr) return;
  Reply reply = device().run().Finish();
  device().status().phase = Phase::kOurs;
  device().status().spent = true;
  line_->Exchange(std::move(reply));
  _exit(0);
}

}  // namespace kwitness::inline python_host
