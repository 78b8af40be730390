// Compiled targets, kept under $XDG_CACHE_HOME/kwitness/cuda and found again by content.
//
// A key names a folder. In it `inputs` lists the files that the last compile read, and each
// product is a folder named after what those files held. Both appear by a rename, so any number of
// processes may share the cache. Each compile ends by pruning it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "engine/protocol/descriptor.h"

namespace kwitness {

struct Compiled {
  std::filesystem::path folder;
  std::vector<std::string> inputs;  // Every source and header.
  Descriptor hold;                  // The folder is not pruned while this is open.
};

// Fills an empty folder, and returns the files that it read.
using Compile = std::function<std::vector<std::string>(const std::filesystem::path&)>;

// `key` holds all else that the product depends on. A header that appears in one of the
// `search_folders` under the name of an input counts as a change. Throws UserError.
Compiled CompileOnce(const std::string& key,
                     const std::vector<std::filesystem::path>& search_folders,
                     const Compile& compile);

}  // namespace kwitness
