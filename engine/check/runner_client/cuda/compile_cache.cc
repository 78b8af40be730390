#include "engine/check/runner_client/cuda/compile_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>

#include "engine/check/runner_client/cache_pruning.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/text_file.h"

namespace kwitness::inline runner_client {
namespace {

namespace fs = std::filesystem;

fs::path ProductFolder(const fs::path& home, const Lookups& lookups) {
  return home / fmt::format("{:016x}", Fingerprint(lookups));
}

fs::path NewFolderIn(const fs::path& parent) {
  std::error_code error;
  fs::create_directories(parent, error);
  std::string name = parent / "new-XXXXXX";
  if (!error && mkdtemp(name.data()) != nullptr) return name;
  throw UserError(fmt::format("cannot keep compiled files here: {}; XDG_CACHE_HOME moves them",
                              error ? error.message() : std::strerror(errno)),
                  {parent});
}

// Jobs whose contracts share a compile wait for the first of them. Where a disk has no locks, each
// compiles for itself.
Descriptor AwaitTurn(const fs::path& home) {
  std::error_code ignored;
  fs::create_directories(home, ignored);
  Descriptor lock(open(home.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX));
  return lock;
}

}  // namespace

Compiled CompileOnce(const std::string& key, const Compile& compile) {
  const fs::path home = CacheFolder("cuda") / fmt::format("{:016x}", Hash(key));
  const Descriptor turn = AwaitTurn(home);
  Lookups lookups = ReadLookups(home / "inputs");
  fs::path product = ProductFolder(home, lookups);
  std::error_code ignored;
  Descriptor hold = HoldInCache(product);
  if (hold.get() >= 0 && fs::exists(product, ignored)) {
    return {product, std::move(lookups), std::move(hold)};
  }

  const fs::path work = NewFolderIn(home);
  hold = HoldInCache(work);
  const ChangeTime began = ChangeTimeOf(work);
  try {
    lookups = compile(work);
  } catch (...) {
    fs::remove_all(work, ignored);
    throw;
  }
  PruneCudaCache(CacheFolder("cuda"), kMostCacheBytes);
  product = ProductFolder(home, lookups);
  if (lookups.empty() || ChangedSince(lookups, began)) {
    return {work, std::move(lookups), std::move(hold)};
  }

  std::error_code another_was_first;
  fs::rename(work, product, another_was_first);
  if (another_was_first) fs::remove_all(work, ignored);
  WriteTextFile(home / "inputs", FormatLookups(lookups));
  return {product, std::move(lookups), HoldInCache(product)};
}

}  // namespace kwitness::inline runner_client
