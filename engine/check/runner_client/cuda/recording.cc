#include "engine/check/runner_client/cuda/recording.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "engine/check/runner_client/cuda/toolkit.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/os/files.h"

namespace kwitness::inline runner_client {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecorder = "libkwitness_recorder.so";

// These differ from shell to shell, and only say where to find or put things. What is found through
// them is a lookup of its own, and the compilers that PATH leads to are in the cache's key.
bool IsIncidental(std::string_view variable) {
  // A replay under compute-sanitizer has another LD_LIBRARY_PATH, and gcc may crash there.
  constexpr std::array kNames = {
      "HOME", "LD_LIBRARY_PATH", "MAKEFLAGS", "PATH", "PWD", "TEMP", "TERM", "TMP", "TMPDIR"};
  return variable.starts_with("XDG_") || std::ranges::count(kNames, variable) > 0;
}

}  // namespace

Recording::Recording(const fs::path& folder)
    : folder_(AbsolutePath(folder)),
      open_folder_(Checked(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open")),
      alias_(PathOf(open_folder_)) {
  if (!fs::exists(OwnFile(kRecorder))) {
    throw UserError("kwitness is not installed whole: this file is missing", {OwnFile(kRecorder)});
  }
  WriteTextFile(folder_ / kScratchFolder / "lookups", "");
}

Recording::~Recording() {
  std::error_code ignored;
  fs::remove_all(folder_ / kScratchFolder, ignored);
}

Environment Recording::environment() const {
  const fs::path scratch = alias_ / kScratchFolder;
  // LD_PRELOAD cannot hold a path with a space in it.
  fs::copy_file(OwnFile(kRecorder), scratch / kRecorder, fs::copy_options::skip_existing);
  return {{"LD_PRELOAD", (scratch / kRecorder).string() + " " + Variable("LD_PRELOAD")},
          {kLookupLogVariable, scratch / "lookups"},
          {"TMPDIR", scratch},
          // Its hit would hide what the compiler depends on.
          {"CCACHE_DISABLE", "1"}};
}

Lookups Recording::lookups() const {
  Lookups lookups = ReadLookups(folder_ / kScratchFolder / "lookups");
  const std::vector<std::string> passing = {folder_,         alias_,          "/proc/self/",
                                            "/proc/cpuinfo", "/proc/meminfo", "/sys/",
                                            "/dev/null",     "/dev/urandom"};
  std::erase_if(lookups, [&](const Lookup& lookup) {
    if (lookup.kind == LookupKind::kVariable) return IsIncidental(lookup.name);
    if (IsUnderAny(lookup.name, passing)) return true;
    std::error_code missing;
    return lookup.kind == LookupKind::kProbed && fs::equivalent(lookup.name, ".", missing);
  });
  return lookups;
}

}  // namespace kwitness::inline runner_client
