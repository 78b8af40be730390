// The library that a process finds as libcuda.so.1.
//
// It has the names of the driver API, and no GPU behind them: as it is, it answers as a driver with
// no device does. The stand-in replaces its functions as it would a real driver's. Its other job is
// to tell the stand-in of each file that is loaded. `kwitness run` preloads it into every process
// of a program, so it depends on nothing but the C library.
#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "../../protocol/driver_library.h"

#define KWITNESS_EXPORT extern "C" [[gnu::visibility("default")]]

namespace {

constexpr int kNoDevice = 100;

void (*on_load)() = nullptr;
bool has_looked = false;

// Python has a stand-in of its own, and so has the runner of a `kwitness check` among its children.
bool IsWatchedProgram() {
  return std::getenv("KWITNESS_RUN") != nullptr &&
         dlsym(RTLD_DEFAULT, "Py_Initialize") == nullptr &&
         dlsym(RTLD_DEFAULT, "kwitness_missing") == nullptr;
}

void LoadStandIn() {
  Dl_info own = {};
  std::array<char, PATH_MAX> folder{};
  if (dladdr(static_cast<const void*>(&on_load), &own) == 0 ||
      realpath(own.dli_fname, folder.data()) == nullptr)
    return;
  *std::strrchr(folder.data(), '/') = '\0';
  std::array<char, 2 * PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%s/%s", folder.data(), kwitness::kRunnerLibrary);
  if (void* library = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL)) {
    on_load = reinterpret_cast<void (*)()>(dlsym(library, kwitness::kProgramEntry));
  } else {
    dprintf(2, "kwitness: %s\n", dlerror());
  }
}

}  // namespace

KWITNESS_EXPORT void kwitness_on_load(void (*function)()) { on_load = function; }

// The start-up code of each program and library calls this hook of gprof's, if there is one. By
// then the file is mapped, and none of its constructors has run.
KWITNESS_EXPORT void __gmon_start__() {  // NOLINT(bugprone-reserved-identifier)
  if (!has_looked) {
    has_looked = true;
    if (IsWatchedProgram()) LoadStandIn();
    dlerror();
  }
  if (on_load != nullptr) on_load();
}

// Each begins with room for a jump.
#define F(name) \
  KWITNESS_EXPORT [[gnu::patchable_function_entry(16)]] int name() { return kNoDevice; }
#include "functions.inc"
