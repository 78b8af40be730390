// Decides, as a kernel is decoded, where its code rounds and how.
#pragma once

#include <set>

#include "engine/core/arithmetic.h"
#include "engine/machine/arithmetic/conversions.h"

namespace kwitness::inline machine {

class Rounder {
 public:
  Rounder() = default;
  explicit Rounder(Arithmetic arithmetic) : arithmetic_(std::move(arithmetic)) {}

  const Arithmetic& arithmetic() const { return arithmetic_; }
  bool is_wide() const { return arithmetic_.keeps_wide_values(); }
  // Whether products are fused into sums where the compilers fuse them.
  bool fuses() const;
  // Whether approximate instructions have the GPU's error.
  bool approximates() const;

  // Sets the source line of the code that follows. `where` must last until the next call.
  void MoveTo(const SourceLocation& where) { where_ = &where; }

  // Whether this run performs a narrowing that the current line asks for.
  bool Narrows();
  // The function that rounds float lanes to `type`. Null if they need no change.
  LaneFunction To(DType type, int rounding = FE_TONEAREST);
  // Narrows(), for the 16-bit result of an approximate instruction.
  bool TruncatesFunction();
  // The nudge that follows an approximate instruction under kAbove or kBelow. Else null.
  LaneFunction AfterApproximation(DType type);

  const ObservedPrecision& observed() const { return observed_; }
  // The lines that narrow a value. Filled only under Arithmetic::Mode::kWideLine.
  const std::set<SourceLocation>& narrowing_lines() const { return narrowing_lines_; }

 private:
  Arithmetic arithmetic_;
  const SourceLocation* where_ = nullptr;
  int nudges_ = 0;
  ObservedPrecision observed_;
  std::set<SourceLocation> narrowing_lines_;
};

}  // namespace kwitness::inline machine
