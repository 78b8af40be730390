// Keeps the caches of compiled code to their size, without taking a folder from a process that uses
// it.
#pragma once

#include <cstdint>
#include <filesystem>

#include "engine/core/cache_folder.h"
#include "engine/os/descriptor.h"

namespace kwitness::inline runner_client {

// The size of each cache: a few thousand CUDA targets, or ten thousand Triton kernels.
inline constexpr uintmax_t kMostCacheBytes = uintmax_t{512} << 20;

// Marks a folder of the cache as used now. It is not pruned while the result is open.
Descriptor HoldInCache(const std::filesystem::path& folder);

// Each removes the folders that were used longest ago, whether finished or abandoned, until the
// rest take at most `most_bytes` or are all in use. What cannot be removed stays.
void PruneCudaCache(const std::filesystem::path& cache, uintmax_t most_bytes);
// Triton's cache has many more files, so it is scanned only every ten minutes, and if it has grown.
void PruneTritonCache(const std::filesystem::path& cache, uintmax_t most_bytes);

}  // namespace kwitness::inline runner_client
