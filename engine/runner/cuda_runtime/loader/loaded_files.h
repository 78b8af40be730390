// The program and the libraries that this process has loaded.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace kwitness::cuda {

struct LoadedFile {
  std::filesystem::path path;
  uintptr_t base = 0;  // What is added to the addresses in the file.

  auto operator<=>(const LoadedFile&) const = default;
};

// Unlike dladdr, these do not wait for a thread that is opening a library, and may be waiting for
// us.
std::vector<LoadedFile> LoadedFiles();
// Its path is empty if no file holds the address.
LoadedFile FileAt(const void* address);
// How many libraries have been closed so far.
uint64_t ClosedFileCount();

}  // namespace kwitness::cuda
