#include "engine/machine/arithmetic/rounder.h"

#include <algorithm>

#include "engine/machine/arithmetic/lanewise.h"

namespace kwitness::inline machine {
namespace {

using Mode = Arithmetic::Mode;

template <int kLargest>
float Saturate(float x) {
  return std::clamp<float>(x, -kLargest, kLargest);
}

template <int kUnits>
float Nudge(float x) {
  return x * (1 + kUnits * 0x1p-23F);
}

}  // namespace

bool Rounder::fuses() const {
  return arithmetic_.mode != Mode::kBelow && arithmetic_.mode != Mode::kUnfused;
}

bool Rounder::approximates() const {
  return arithmetic_.mode != Mode::kWide && arithmetic_.mode != Mode::kAccurate;
}

bool Rounder::Narrows() {
  if (arithmetic_.mode != Mode::kWideLine) return arithmetic_.mode != Mode::kWide;
  if (where_ == nullptr || where_->line == 0) return true;
  return *narrowing_lines_.insert({where_->file, where_->line}).first != arithmetic_.line;
}

LaneFunction Rounder::To(DType type, int rounding) {
  if (!IsNarrowFloat(type)) return nullptr;
  if (SizeOf(type) == 1) observed_.Merge({.made_fp8 = type});
  if (Narrows()) return RoundLanes(type, rounding);
  // Quantisers count on the conversion to clamp for them.
  if (type == DType::kF8E4M3) return LaneByLane<Saturate<448>>;
  return type == DType::kF8E5M2 ? LaneByLane<Saturate<57344>> : nullptr;
}

bool Rounder::TruncatesFunction() {
  observed_.ran_narrow_function = true;
  return Narrows();
}

LaneFunction Rounder::AfterApproximation(DType type) {
  if (!arithmetic_.is_variation() || type != DType::kF32) return nullptr;
  // Equal nudges would cancel in x / (y / c).
  const bool above = arithmetic_.mode == Mode::kAbove;
  if (nudges_++ % 2 == 0) return above ? LaneByLane<Nudge<1>> : LaneByLane<Nudge<-1>>;
  return above ? LaneByLane<Nudge<3>> : LaneByLane<Nudge<-3>>;
}

}  // namespace kwitness::inline machine
