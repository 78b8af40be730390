// Keeps the compile cache to its size, without taking a folder from a process that uses it.
#pragma once

#include <cstdint>
#include <filesystem>

#include "engine/protocol/descriptor.h"

namespace kwitness {

// Marks a folder of the cache as used now. It is not pruned while the result is open.
Descriptor HoldInCache(const std::filesystem::path& folder);

// Removes the folders that were used longest ago, whether finished or abandoned, until the rest
// take at most `most_bytes` or are all in use. What cannot be removed stays.
void PruneCache(const std::filesystem::path& cache, uintmax_t most_bytes);

}  // namespace kwitness
