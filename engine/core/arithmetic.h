// How an interpreter is asked to round, and what kernels were seen to do about rounding.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "engine/core/dtype.h"
#include "engine/core/source_location.h"

namespace kwitness::inline core {

struct Arithmetic {
  enum class Mode : uint8_t {
    // As the compilers and the GPU do it.
    kAsWritten,
    // Nothing is narrowed to 16 or 8 bits or to tf32, and narrow results come back as f32.
    // Approximate instructions are accurate.
    kWide,
    // Only `line` narrows nothing. The run also lists the lines that do.
    kWideLine,
    // Two more ways in which a GPU may compute the same code. Approximate instructions give the
    // next value up or down, reductions take other orders, and under kBelow nothing is fused.
    kAbove,
    kBelow,
    // For diagnosis: no product is fused into a sum; approximate instructions are accurate.
    kUnfused,
    kAccurate,
  };

  Mode mode = Mode::kAsWritten;
  SourceLocation line;  // Its column is 0.

  bool keeps_wide_values() const { return mode == Mode::kWide || mode == Mode::kWideLine; }
  bool is_variation() const { return mode == Mode::kAbove || mode == Mode::kBelow; }

  auto operator<=>(const Arithmetic&) const = default;
  static auto Fields(auto& self) { return std::tie(self.mode, self.line); }
};

// The precision that one call's kernels were seen to use. The oracle allows error to match.
struct ObservedPrecision {
  bool ran_dot = false;              // A kernel multiplied matrices.
  bool ran_tf32 = false;             // Some product had tf32 operands.
  bool ran_narrow_dot = false;       // Some product had 16-bit or 8-bit float operands.
  std::optional<DType> made_fp8;     // The 8-bit float that a kernel rounded to, if any.
  int64_t narrow_adds = 0;           // The most 16-bit atomics that any one element took.
  bool ran_narrow_function = false;  // A 16-bit ex2.approx or tanh.approx, which truncates.
  bool ran_short_sums = false;       // wgmma multiplied 8-bit floats, whose sums keep 14 bits.

  // What to assume of kernels that were not observed: every kind of tensor-core product.
  static ObservedPrecision OfTensorCores() { return {true, true, true}; }

  void Merge(const ObservedPrecision& other) {
    ran_dot |= other.ran_dot;
    ran_tf32 |= other.ran_tf32;
    ran_narrow_dot |= other.ran_narrow_dot;
    made_fp8 = std::max(made_fp8, other.made_fp8);
    narrow_adds = std::max(narrow_adds, other.narrow_adds);
    ran_narrow_function |= other.ran_narrow_function;
    ran_short_sums |= other.ran_short_sums;
  }

  static auto Fields(auto& self) {
    return std::tie(self.ran_dot, self.ran_tf32, self.ran_narrow_dot, self.made_fp8,
                    self.narrow_adds, self.ran_narrow_function, self.ran_short_sums);
  }
};

}  // namespace kwitness::inline core
