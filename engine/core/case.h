// A case: a short description of an Input, in the terms that generators mutate and shrink.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/input.h"

namespace kwitness {

struct Case {
  std::vector<int64_t> dims;  // As in Contract::dims.
  std::vector<DType> types;   // As in Contract::types.
  Platform platform;

  bool operator==(const Case&) const = default;
  static auto Fields(auto& self) { return std::tie(self.dims, self.types, self.platform); }
};

}  // namespace kwitness
