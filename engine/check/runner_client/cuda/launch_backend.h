// Runs a saved launch of PTX. Nothing is compiled: the runner takes the kernel from the program,
// library or image that the contract names.
#pragma once

#include <filesystem>

#include "engine/check/runner_client/backend.h"

namespace kwitness::inline runner_client {

class LaunchBackend : public Backend {
 public:
  // Throws Unsupported for a real GPU.
  LaunchBackend(const Contract& contract, DeviceKind device, int capability);

  Subprocess Spawn(std::span<const int, 3> descriptors) const override;
  Bytes Encode(const Request& request) const override { return ToBytes(request); }
  uint64_t case_work() const override { return 60'000; }

 private:
  std::filesystem::path file_;
};

}  // namespace kwitness::inline runner_client
