#include "engine/runner/cuda_runtime/loader/redirection.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>

#include "engine/runner/cuda_runtime/loader/loaded_files.h"
#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {
namespace {

#ifdef __x86_64__
constexpr bool kKnowsMachineCode = true;
#else
constexpr bool kKnowsMachineCode = false;
#endif

std::string BytesOfPointer(const void* pointer) {
  return {reinterpret_cast<const char*>(&pointer), sizeof pointer};
}

// movabs $target, %r11; jmp *%r11. No argument is passed in that register.
std::string JumpTo(const void* target) {
  return "\x49\xBB" + BytesOfPointer(target) + "\x41\xFF\xE3";
}

// Another thread may be running in the same page.
bool Protect(uintptr_t address, size_t size, int access) {
  const uintptr_t first = address - address % getpagesize();
  return mprotect(reinterpret_cast<void*>(first), address + size - first, access | PROT_READ) == 0;
}

void WriteCode(uintptr_t address, const std::string& code) {
  if (!kKnowsMachineCode || !Protect(address, code.size(), PROT_WRITE | PROT_EXEC)) return;
  code.copy(reinterpret_cast<char*>(address), code.size());
  Protect(address, code.size(), PROT_EXEC);
}

class Refusals {
 public:
  // Each is a function that passes its own name to Lacks.
  void* Of(const std::string& name) {
    constexpr size_t kSlotBytes = 32;
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = functions_.try_emplace(name);
    if (!is_new || !kKnowsMachineCode) return entry->second;
    if (next_ % getpagesize() == 0) {
      void* page = mmap(nullptr, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (page == MAP_FAILED) return nullptr;
      next_ = reinterpret_cast<uintptr_t>(page);
    }
    // movabs $name, %rdi
    WriteCode(next_, "\x48\xBF" + BytesOfPointer(entry->first.c_str()) +
                         JumpTo(reinterpret_cast<const void*>(Lacks)));
    entry->second = reinterpret_cast<void*>(next_);
    next_ += kSlotBytes;
    return entry->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, void*> functions_;
  uintptr_t next_ = 0;
};

Refusals refusals;

}  // namespace

void* OwnFunction(const std::string& name) {
  // A program, unlike a library, cannot be opened by its name.
  static void* const library = [] {
    void* opened = dlopen(FileAt(&refusals).path.c_str(), RTLD_NOW | RTLD_NOLOAD);
    return opened != nullptr ? opened : dlopen(nullptr, RTLD_NOW);
  }();
  // cuBLAS's have the names that the linker gives them in a compiled file.
  void* function = dlsym(library, (name.starts_with("cublas") ? "__wrap_" + name : name).c_str());
  // A failure must not pass for one of the program's own.
  if (function == nullptr) dlerror();
  return function;
}

void* OwnFunctionOrRefusal(const std::string& name) {
  void* function = OwnFunction(name);
  return function != nullptr ? function : refusals.Of(name);
}

void Redirect(uintptr_t function, const void* target) {
  if (target != nullptr) WriteCode(function, JumpTo(target));
}

// The page stays writable, as it may have been.
void OverwriteWord(uintptr_t address, uintptr_t value) {
  if (!Protect(address, sizeof value, PROT_WRITE | PROT_EXEC)) return;
  std::memcpy(reinterpret_cast<void*>(address), &value, sizeof value);
}

}  // namespace kwitness::cuda
