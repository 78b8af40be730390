#include "engine/target/cuda/cache_pruning.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

namespace kwitness {
namespace {

namespace fs = std::filesystem;

// Locks do not reach other machines on every shared disk, and a new folder has none yet.
constexpr std::chrono::minutes kCountsAsInUse{10};

struct CachedFolder {
  fs::path path;
  fs::file_time_type used_at;
  uintmax_t bytes = 0;
};

// Other processes add and remove files meanwhile, so an error only ends the list.
std::vector<fs::directory_entry> Children(const fs::path& folder) {
  std::vector<fs::directory_entry> children;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; !error && next != end;
       next.increment(error)) {
    children.push_back(*next);
  }
  return children;
}

bool IsFolder(const fs::directory_entry& entry) {
  std::error_code gone;
  return !entry.is_symlink(gone) && entry.is_directory(gone);
}

uintmax_t BytesIn(const fs::directory_entry& entry) {
  std::error_code error;
  uintmax_t bytes = entry.file_size(error);
  if (error) bytes = 0;
  if (!IsFolder(entry)) return bytes;
  for (const fs::directory_entry& child : Children(entry)) bytes += BytesIn(child);
  return bytes;
}

Descriptor Open(const fs::path& folder) {
  return Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

bool RemoveUnlessHeld(const fs::path& folder) {
  const Descriptor lock = Open(folder);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  // Under another name, half a folder cannot pass for a product.
  const fs::path doomed = fs::path(folder).replace_extension("old");
  std::error_code error;
  fs::rename(folder, doomed, error);
  if (error) return false;
  fs::remove_all(doomed, error);

  const fs::path home = folder.parent_path();
  if (std::ranges::none_of(Children(home), IsFolder)) {
    fs::remove(home / "inputs", error);
    fs::remove(home, error);
  }
  return true;
}

}  // namespace

Descriptor HoldInCache(const fs::path& folder) {
  Descriptor lock = Open(folder);
  TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_SH));
  futimens(lock.get(), nullptr);
  return lock;
}

void PruneCache(const fs::path& cache, uintmax_t most_bytes) {
  std::vector<CachedFolder> folders;
  uintmax_t bytes = 0;
  for (const fs::directory_entry& home : Children(cache)) {
    if (!IsFolder(home)) continue;
    for (const fs::directory_entry& entry : Children(home)) {
      if (!IsFolder(entry)) continue;
      std::error_code gone;
      folders.push_back({entry, entry.last_write_time(gone), BytesIn(entry)});
      bytes += folders.back().bytes;
    }
  }
  std::ranges::sort(folders, {}, &CachedFolder::used_at);
  const fs::file_time_type recently = fs::file_time_type::clock::now() - kCountsAsInUse;
  for (const CachedFolder& folder : folders) {
    if (bytes <= most_bytes || folder.used_at > recently) return;
    if (RemoveUnlessHeld(folder.path)) bytes -= folder.bytes;
  }
}

}  // namespace kwitness
