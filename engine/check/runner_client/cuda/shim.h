// The one file that nvcc compiles for contracts. It includes the user's file as it is, and for
// each variant declares its contract's names and makes the call. So C++ itself resolves the
// launcher, and reports a wrong type at the contract's line.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/check/runner_client/cuda/variants.h"
#include "engine/check/runner_client/device.h"

namespace kwitness::inline runner_client {

struct ShimEntry {
  // Throws UserError.
  explicit ShimEntry(const Contract& contract);

  Contract contract;
  Call call;
  std::vector<Variant> variants;
};

// The contracts must have their files in common, and either all or none a reference. Variants are
// numbered through all of them. Throws UserError.
std::string WriteShim(std::span<const ShimEntry> entries, DeviceKind device);

// The call alone, with no reference and nothing between it and the real runtime.
std::string WriteBareShim(Contract contract);

}  // namespace kwitness::inline runner_client
