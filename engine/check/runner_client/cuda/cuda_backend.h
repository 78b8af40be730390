#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/check/runner_client/backend.h"
#include "engine/check/runner_client/cuda/nvcc.h"
#include "engine/check/runner_client/cuda/variants.h"

namespace kwitness::inline runner_client {

class CudaBackend : public Backend {
 public:
  // Compiles the contract's file, unless the cache has it. `python` is asked for torch's headers if
  // the file includes them. Throws UserError.
  CudaBackend(const Contract& contract, DeviceKind device, int capability, const NvccFlags& flags,
              const std::filesystem::path& python, Optimizer optimizer = Optimizer::kOn);

  Subprocess Spawn(std::span<const int, 3> descriptors) const override;
  Bytes Encode(const Request& request) const override;
  // Drawing the case, two changes of process, and judging it.
  uint64_t case_work() const override { return 60'000; }
  const Backend* unoptimized() const override { return unoptimized_.get(); }

 private:
  const Contract& contract_;
  std::vector<Variant> variants_;
  size_t first_variant_ = 0;  // Those before it in the shim belong to other contracts.
  std::vector<std::string> runner_arguments_;
  Descriptor cache_hold_;
  std::unique_ptr<CudaBackend> unoptimized_;
};

}  // namespace kwitness::inline runner_client
