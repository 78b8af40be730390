#include "engine/runner/cuda_runtime/loader/loaded_files.h"

#include <link.h>

#include <functional>
#include <span>

namespace kwitness::cuda {
namespace {

// Stops once `visit` returns true.
void ForEachObject(std::function<bool(const dl_phdr_info&)> visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* data) {
        return (*static_cast<decltype(visit)*>(data))(*object) ? 1 : 0;
      },
      &visit);
}

LoadedFile FileOf(const dl_phdr_info& object) {
  std::error_code error;
  const bool is_program = *object.dlpi_name == '\0';
  return {is_program ? std::filesystem::read_symlink("/proc/self/exe", error)
                     : std::filesystem::absolute(object.dlpi_name, error).lexically_normal(),
          object.dlpi_addr};
}

}  // namespace

std::vector<LoadedFile> LoadedFiles() {
  std::vector<LoadedFile> files;
  ForEachObject([&](const dl_phdr_info& object) {
    files.push_back(FileOf(object));
    return false;
  });
  return files;
}

LoadedFile FileAt(const void* address) {
  LoadedFile file;
  ForEachObject([&](const dl_phdr_info& object) {
    for (const auto& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
      const uintptr_t offset =
          reinterpret_cast<uintptr_t>(address) - object.dlpi_addr - segment.p_vaddr;
      if (segment.p_type != PT_LOAD || offset >= segment.p_memsz) continue;
      file = FileOf(object);
      return true;
    }
    return false;
  });
  return file;
}

uint64_t ClosedFileCount() {
  uint64_t count = 0;
  ForEachObject([&](const dl_phdr_info& object) {
    count = object.dlpi_subs;
    return true;
  });
  return count;
}

}  // namespace kwitness::cuda
