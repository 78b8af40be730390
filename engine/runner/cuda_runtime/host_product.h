// A matrix product on device memory, computed by the host and checked as a kernel's accesses are.
#pragma once

#include <optional>
#include <vector>

#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {

// Element (i, j) of one in a batch is at its `firsts` + i * `down` + j * `across` elements.
struct DeviceMatrices {
  std::vector<Address> firsts;
  DType type = DType::kF32;
  int64_t down = 1;
  int64_t across = 1;
};

// C = alpha A B + beta C, where A is m by k and B is k by n. A factor of 0 reads nothing.
struct HostProduct {
  Actor call;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  DeviceMatrices a;
  DeviceMatrices b;
  DeviceMatrices c;
  double alpha = 1;
  double beta = 0;
  // Tensor cores round f32 operands to one of these.
  bool as_tf32 = false;
  std::optional<DType> as_narrow;
};

// Sums are exact to a double, which is at least as good as any order that a library may choose.
// Throws Fault or TooCostly.
void Compute(Runtime& runtime, const HostProduct& product, Handle stream);

// The place of `size` bytes that `call` uses in device memory. Throws Fault.
Place CheckedPlace(Runtime& runtime, const Actor& call, Address address, size_t size, bool writes);

double ElementAt(const std::byte* bytes, DType type);

}  // namespace kwitness::cuda
