#include "engine/runner/program/program_host.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "engine/core/errors.h"
#include "engine/os/subprocess.h"
#include "engine/runner/cuda_runtime/host_lines.h"
#include "engine/runner/cuda_runtime/loader/adoption.h"
#include "engine/runner/cuda_runtime/loader/loaded_files.h"
#include "engine/runner/gpu_code/elf_file.h"
#include "engine/runner/gpu_code/ptx_rewriting.h"

namespace kwitness::cuda {
namespace {

// Unlike all ones, no program fills its managed memory with this. As a float it is nearly zero, as
// fresh memory on a GPU mostly is.
constexpr std::byte kProgramFill{0xA7};

// It is never destroyed, as the program's own static objects may call CUDA to the last.
ProgramHost* the_program = nullptr;

struct sigaction earlier_action = {};

void OnFault(int number, siginfo_t* info, void* context) {
  if (the_program->HandlesFaultAt(info->si_addr)) return;
  if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    return earlier_action.sa_sigaction(number, info, context);
  }
  // A device pointer is not even a possible address, which faults apart from an unmapped one.
  if (info->si_code == SI_KERNEL) {
    dprintf(STDERR_FILENO, "kwitness: look for host code that uses a device pointer\n");
  }
  sigaction(number, &earlier_action, nullptr);
  raise(number);
}

void CatchFaults() {
  struct sigaction action = {};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_action);
}

bool IsUsersFile(const std::string& file) {
  return file.starts_with('/') && !file.starts_with("/usr/include/") &&
         !file.ends_with(".cudafe1.stub.c") && LibraryFolderOf(file).empty();
}

// addr2line gives the place, and then those that have inlined it.
std::optional<SourceLocation> LookUpLine(uintptr_t address) {
  const LoadedFile file = FileAt(reinterpret_cast<const void*>(address));
  if (file == FileAt(static_cast<const void*>(&the_program))) return std::nullopt;
  if (ElfFile(MappedFile(file.path).bytes()).Section(".debug_line").empty()) return std::nullopt;
  std::istringstream places(
      RunCommand({"addr2line", "-i", "-e", file.path, fmt::format("{:#x}", address - file.base)},
                 ".", {{"LD_PRELOAD", ""}})
          .output);
  for (std::string place; std::getline(places, place);) {
    const size_t colon = place.rfind(':');
    if (colon == std::string::npos) continue;
    SourceLocation where = {std::filesystem::path(place.substr(0, colon)).lexically_normal(),
                            std::atoi(&place[colon + 1])};
    if (where.line > 0 && IsUsersFile(where.file)) return where;
  }
  return std::nullopt;
}

// It runs after the program's own destructors, and before any of this library's.
[[gnu::destructor]] void EndProgram() {
  if (the_program != nullptr) the_program->AtExit();
}

}  // namespace

ProgramHost::ProgramHost(const std::filesystem::path& run_folder)
    : folder_(run_folder),
      log_(device_, run_folder),
      runtime_(device_, *this, log_.settings().capability),
      program_{LoadedFiles().at(0).path} {
  runtime_.watch.emplace(runtime_, log_);
}

void ProgramHost::PrepareCall() {
  if (process_ == 0) {
    process_ = getpid();
    CatchFaults();
  } else if (!log_.IsCrowded() || log_.settings().trace || !runtime_.streams->captures.empty()) {
    return;
  }
  // Work that is still queued is forgotten, and with it any race that it would have had.
  if (runtime_.streams) {
    runtime_.EndUsersCode();
    if (device_.run().reply().stop) return;
  }
  runtime_.heap.NoteWrites();
  Request request = log_.NextCase("");
  request.fill = kProgramFill;
  request.trace = log_.settings().trace;
  device_.BeginCase(std::move(request)).Attempt([this] { runtime_.heap.ResumePoison(); });
  runtime_.BeginUsersCode();
}

// What a kernel would have computed is not known, so nothing after it can be judged.
void ProgramHost::LeaveUsersCode() {
  runtime_.watch->FlushPrinted();
  WriteLastRecords();
  std::fflush(stdout);
  _exit(EXIT_FAILURE);
}

void ProgramHost::AtExit() {
  if (process_ != getpid()) return;
  const auto lock = LockCalls();
  runtime_.EndUsersCode();
  device_.run().Attempt([this] { runtime_.watch->AtExit(); });
  WriteLastRecords();
  // Another thread may still be calling, and would find this library half gone.
  static_cast<void>(LockCalls().release());
}

void ProgramHost::WriteLastRecords() {
  log_.NoteStop();
  log_.Flush();
  if (log_.settings().trace)
    AppendRunRecord(folder_, {.execution = device_.run().Finish().execution});
}

bool ProgramHost::HandlesFaultAt(const void* address) {
  const auto lock = LockCalls();
  // Another thread's call may have opened the page meanwhile.
  const auto is_in = [&](const Heap::HostBuffer& buffer) {
    const Storage& storage = buffer.allocation->storage;
    return buffer.owns_pages && static_cast<size_t>(static_cast<const std::byte*>(address) -
                                                    storage.base) < storage.size;
  };
  return runtime_.streams->watch.OpenAt(static_cast<const std::byte*>(address), Caller()) ||
         std::ranges::any_of(runtime_.heap.host_buffers(), is_in);
}

const SourceLocation& ProgramHost::Caller() {
  const SourceLocation* found = InnermostLine([this](uintptr_t address) -> const SourceLocation* {
    const auto [entry, is_new] = lines_.try_emplace(address);
    if (is_new) entry->second = LookUpLine(address);
    return entry->second ? &*entry->second : nullptr;
  });
  return found == nullptr ? program_ : *found;
}

ptx::Module& ProgramHost::ModuleOf(const void* fat_binary) {
  return *runtime_.modules.OfFatBinary(fat_binary).module;
}

// A file that is not there still has those beside it searched.
std::vector<std::filesystem::path> ProgramHost::SourceFiles() {
  return {Caller().file, std::filesystem::current_path() / "*"};
}

KWITNESS_EXPORT void kwitness_watch_program() {
  static const bool is_watched = [] {
    try {
      the_program = new ProgramHost(std::getenv(kRunVariable));
    } catch (const UserError&) {
      // It has outlived the run, and finds no GPU.
    }
    return the_program != nullptr;
  }();
  if (is_watched) AdoptLoadedFiles();
}

}  // namespace kwitness::cuda
