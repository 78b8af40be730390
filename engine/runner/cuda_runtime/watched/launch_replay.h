// Runs the one launch of a witness again, with the kernel as its file holds it today.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "engine/runner/cuda_runtime/runtime.h"
#include "engine/runner/cuda_runtime/watched/launch_details.h"

namespace kwitness::cuda {

class LaunchReplay {
 public:
  // `file` is a program, a library or an image.
  LaunchReplay(Runtime& runtime, std::filesystem::path file)
      : runtime_(runtime), file_(std::move(file)) {}

  // The request's input has a launch.
  Reply Run(Request request);

 private:
  const void* KernelFor(const LaunchDetails& details);
  void PlaceBuffers(const LaunchDetails& details, ptx::Module& module);
  void PlaceBuffer(const Argument& argument, std::span<std::byte> bytes, bool is_variable);
  void Launch(const LaunchDetails& details, const void* kernel);
  std::byte* BaseOf(const std::string& buffer) const;
  Address AddressIn(const std::string& buffer, int64_t offset) const;

  Runtime& runtime_;
  std::filesystem::path file_;
  std::map<std::string, const void*> kernels_;  // By the symbols that witnesses have.
  std::vector<Buffer> buffers_;
  std::map<std::string, std::span<std::byte>> placed_;
};

}  // namespace kwitness::cuda
