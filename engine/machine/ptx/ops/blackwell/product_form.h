// What a tcgen05.mma computes: its kind, and the shape and types in its instruction descriptor.
//
// Follows PTX ISA 9.1, sections 9.7.16.2.1, 9.7.16.4.2 and 9.7.16.10.
#pragma once

#include <variant>

#include "engine/core/findings/tensor_memory.h"
#include "engine/machine/ptx/ops/hopper/shared_matrix.h"
#include "engine/machine/ptx/ops/matrix/tensor_core.h"

namespace kwitness::ptx {

struct ProductKind {
  std::string_view name;
  int depth;
  std::array<std::string_view, 6> factors;  // By their codes in the descriptor.
  std::array<std::string_view, 3> sums;     // The same. A kind with scales has no code for them.

  bool has_scales() const { return sums[0].empty() && sums[1].empty() && sums[2].empty(); }
};

// Throws Unsupported.
const ProductKind& KindOf(const Statement& statement);

struct ProductForm {
  struct Factor {
    const ElementFormat* format = nullptr;
    SharedMatrix::Form layout;
    int first_scale = 0;  // A byte of each cell.
  };

  int rows = 0;  // In each block.
  int columns = 0;
  Factor a;
  Factor b;
  const ElementFormat* d = nullptr;
  bool negates = false;
  bool saturates = false;
  bool scales_are_powers = false;  // ue8m0, rather than ue4m3.
};

// `blocks` is 1, or 2 for a pair. Throws Unsupported.
std::variant<ProductForm, findings::BadTensorOp> FormOf(const ProductKind& kind, int blocks,
                                                        uint32_t descriptor);

}  // namespace kwitness::ptx
