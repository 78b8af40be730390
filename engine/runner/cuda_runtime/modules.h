// The GPU code that a program has handed to CUDA, in a fat binary or through the driver API.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "engine/runner/cuda_runtime/launch_limits.h"
#include "engine/runner/device/device.h"
#include "engine/runner/gpu_code/images.h"

namespace kwitness::cuda {

struct LoadedCode {
  GpuCode code;
  std::filesystem::path file;  // The one that holds it. Empty if it was made at run time.
  ptx::Outline outline;        // Of `code`.
  ptx::Module* module = nullptr;
  std::map<std::string, KernelResources> measured;
};

// A module's handle is its fat binary's wrapper, or else one that Add has made.
class Modules {
 public:
  explicit Modules(Device& device) : device_(device) {}

  // Both throw Unsupported. The first loads a fat binary when it is first needed.
  LoadedCode& OfFatBinary(const void* wrapper);
  const void* Add(GpuCode code, const std::filesystem::path& file);

  // Null for a handle that is neither, or that has been removed.
  LoadedCode* Find(const void* handle);
  void Remove(const void* handle) { by_handle_.erase(handle); }

  // Asks ptxas, if there is one, the first time.
  const KernelResources& Measure(LoadedCode& loaded, const std::string& kernel) const;

  // Code under these is not the user's, whatever its files' names say.
  std::vector<std::string> library_folders;

 private:
  LoadedCode& Load(GpuCode code, const std::filesystem::path& file);

  Device& device_;
  std::deque<LoadedCode> loaded_;
  std::map<const void*, LoadedCode*> by_handle_;
  std::deque<char> handles_;
  std::vector<std::string> unlisted_;
};

}  // namespace kwitness::cuda
