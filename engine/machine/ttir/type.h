// The types of TTIR values. Integers have no sign of their own: each op brings one.
#pragma once

#include <optional>
#include <string_view>

#include "engine/core/tensor.h"
#include "engine/machine/arithmetic/lanes.h"

namespace kwitness::ttir {

struct Type {
  DType element = DType::kI32;   // kI64 for a pointer.
  Shape shape;                   // Empty for a scalar.
  std::optional<DType> pointee;  // Set for a pointer.

  int64_t lanes() const { return ElementCount(shape); }
  int width() const { return LaneWidth(element); }
  int64_t bytes() const { return lanes() * width(); }

  Type With(DType other) const { return {other, shape}; }
  Type Shaped(Shape other) const { return {element, std::move(other), pointee}; }
};

// Throws Unsupported, naming the type.
Type ParseType(std::string_view text);

}  // namespace kwitness::ttir
