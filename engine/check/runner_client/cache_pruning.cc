#include "engine/check/runner_client/cache_pruning.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <vector>

#include "engine/core/append.h"
#include "engine/core/errors.h"

namespace kwitness::inline runner_client {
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
  return true;
}

std::vector<fs::directory_entry> Subfolders(const fs::path& folder) {
  std::vector<fs::directory_entry> children = Children(folder);
  std::erase_if(children, std::not_fn(IsFolder));
  return children;
}

// Returns the folders that it has removed.
std::vector<fs::path> PruneFolders(const std::vector<fs::directory_entry>& entries,
                                   uintmax_t most_bytes) {
  std::vector<CachedFolder> folders;
  uintmax_t bytes = 0;
  for (const fs::directory_entry& entry : entries) {
    std::error_code gone;
    folders.push_back({entry, entry.last_write_time(gone), BytesIn(entry)});
    bytes += folders.back().bytes;
  }
  std::ranges::sort(folders, {}, &CachedFolder::used_at);
  const fs::file_time_type recently = fs::file_time_type::clock::now() - kCountsAsInUse;
  std::vector<fs::path> removed;
  for (const CachedFolder& folder : folders) {
    if (bytes <= most_bytes || folder.used_at > recently) break;
    if (!RemoveUnlessHeld(folder.path)) continue;
    bytes -= folder.bytes;
    removed.push_back(folder.path);
  }
  return removed;
}

}  // namespace

Descriptor HoldInCache(const fs::path& folder) {
  Descriptor lock = Open(folder);
  TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_SH));
  futimens(lock.get(), nullptr);
  return lock;
}

void PruneCudaCache(const fs::path& cache, uintmax_t most_bytes) {
  std::vector<fs::directory_entry> products;
  for (const fs::directory_entry& home : Subfolders(cache)) Append(products, Subfolders(home));
  for (const fs::path& removed : PruneFolders(products, most_bytes)) {
    const fs::path home = removed.parent_path();
    if (!Subfolders(home).empty()) continue;
    std::error_code ignored;
    fs::remove(home / "inputs", ignored);
    fs::remove(home, ignored);
  }
}

void PruneTritonCache(const fs::path& cache, uintmax_t most_bytes) {
  const fs::path stamp = fs::path(cache).concat(".pruned");
  std::error_code missing;  // The time of what is missing is the earliest.
  const fs::file_time_type pruned_at = fs::last_write_time(stamp, missing);
  if (pruned_at >= fs::last_write_time(cache, missing) ||
      pruned_at > fs::file_time_type::clock::now() - kCountsAsInUse) {
    return;
  }
  if (std::ofstream(stamp) << '\n') PruneFolders(Subfolders(cache), most_bytes);
}

}  // namespace kwitness::inline runner_client
