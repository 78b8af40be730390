#include "engine/target/cuda/compile_cache.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/text_file.h"
#include "engine/target/cache_pruning.h"

namespace kwitness {
namespace {

namespace fs = std::filesystem;

std::string Contents(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(text).str();
}

// Which of the search folders hold a file that an #include of `input` could mean.
uint64_t Rivals(const std::string& input, const std::vector<fs::path>& search_folders) {
  uint64_t hash = 0;
  for (const fs::path& home : search_folders) {
    if (!input.starts_with(home.native() + "/")) continue;
    const std::string name = input.substr(home.native().size() + 1);
    for (const fs::path& folder : search_folders) {
      hash = Mix(hash, access((folder / name).c_str(), F_OK));
    }
  }
  return hash;
}

std::string Fingerprint(const std::vector<std::string>& inputs,
                        const std::vector<fs::path>& search_folders) {
  uint64_t hash = 0;
  for (const std::string& input : inputs) {
    hash = Mix(Mix(hash, Hash(input)), Mix(Hash(Contents(input)), Rivals(input, search_folders)));
  }
  return fmt::format("{:016x}", hash);
}

std::vector<std::string> ReadList(const fs::path& file) {
  std::vector<std::string> lines;
  std::ifstream text(file);
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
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

bool ChangedBetween(const std::string& file, fs::file_time_type from, fs::file_time_type to) {
  std::error_code gone;
  const fs::file_time_type time = fs::last_write_time(file, gone);
  return time > from && time <= to;
}

}  // namespace

Compiled CompileOnce(const std::string& key, const std::vector<fs::path>& search_folders,
                     const Compile& compile) {
  const fs::path home = CacheFolder("cuda") / fmt::format("{:016x}", Hash(key));
  std::vector<std::string> inputs = ReadList(home / "inputs");
  fs::path product = home / Fingerprint(inputs, search_folders);
  std::error_code ignored;
  Descriptor hold = HoldInCache(product);
  if (hold.get() >= 0 && fs::exists(product, ignored)) return {product, inputs, std::move(hold)};

  const fs::path work = NewFolderIn(home);
  hold = HoldInCache(work);
  const fs::file_time_type began = fs::last_write_time(work);
  try {
    inputs = compile(work);
  } catch (...) {
    fs::remove_all(work, ignored);
    throw;
  }
  PruneCudaCache(CacheFolder("cuda"), kMostCacheBytes);
  product = home / Fingerprint(inputs, search_folders);
  // A file that was saved during the compile may not hold what was compiled.
  const auto changed = [&](const std::string& input) {
    return ChangedBetween(input, began, fs::file_time_type::clock::now());
  };
  if (std::ranges::any_of(inputs, changed)) return {work, inputs, std::move(hold)};

  std::error_code another_was_first;
  fs::rename(work, product, another_was_first);
  if (another_was_first) fs::remove_all(work, ignored);
  WriteTextFile(home / "inputs", fmt::format("{}\n", fmt::join(inputs, "\n")));
  return {product, inputs, HoldInCache(product)};
}

}  // namespace kwitness
