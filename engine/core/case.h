// A case: a short description of an Input, in the terms that generators mutate and shrink.
//
// Only `dims` and `types` have to agree with the contract. The rest are preferences, which are
// fitted to it when the input is made, so changing a dim never leaves them stale.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "engine/core/input.h"

namespace kwitness::inline core {

// How a tensor is cut out of a larger one. The default is dense and row-major.
struct Layout {
  std::vector<uint8_t> order;  // The axes from outermost to innermost; empty for row-major.
  uint8_t broadcast_axes = 0;  // A bit for each axis with stride 0.
  uint8_t stepped_axis = 0;    // As in x[::step].
  uint8_t step = 1;
  uint8_t padded_axis = 0;  // As in x[:-padding].
  uint8_t padding = 0;
  uint8_t offset = 0;

  bool operator==(const Layout&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.order, self.broadcast_axes, self.stepped_axis, self.step, self.padded_axis,
                    self.padding, self.offset);
  }
};

// A tensor's values, as a function of each element's coordinates. The default is all zeros.
struct Recipe {
  // An element is center + scale * x, where each pattern gives x as follows.
  enum class Pattern : uint8_t {
    kConstant,     // 0
    kCounting,     // The row-major position, which unlike the others depends on the shape.
    kRamp,         // The last coordinate.
    kWhole,        // Whole numbers, once scaled.
    kNormal,       // A standard deviation of 1.
    kUniform,      // Between -1 and 1.
    kOneSided,     // Positive, so a negative scale makes every value negative.
    kTies,         // One of three values.
    kSparse,       // Mostly 0.
    kSpikes,       // Near 0, with a rare 1 or -1.
    kCancelling,   // Neighbours are nearly opposite.
    kMixedScales,  // Any power of two down to 2^-24.
    // The patterns from here on ignore center and scale.
    kWholeRange,
    kEvenSteps,   // From one end of the range to the other along each row, whatever its length.
    kEnds,        // The ends of the range, and their neighbours.
    kThresholds,  // Near where some format overflows, underflows or stops counting.
  };
  enum class Rows : uint8_t { kAlike, kScaled, kShifted, kSomeZero, kSomeConstant };

  Pattern pattern = Pattern::kConstant;
  Rows rows = Rows::kAlike;
  uint8_t flat_axes = 0;    // A bit for each axis along which the values do not change.
  uint8_t extra_share = 0;  // Out of 256: how many elements take one of the `allow` values.
  uint32_t seed = 0;
  double center = 0;
  double scale = 1;

  bool operator==(const Recipe&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.pattern, self.rows, self.flat_axes, self.extra_share, self.seed,
                    self.center, self.scale);
  }
};

// Unlike ==, this finds a NaN equal to itself and tells -0 from 0.
inline bool Identical(const Number& a, const Number& b) {
  const auto bits = [](auto value) { return std::bit_cast<uint64_t>(value); };
  return a.index() == b.index() && std::visit(bits, a) == std::visit(bits, b);
}

// One value for a box of elements, `from` included and `to` not.
struct Patch {
  Shape from;
  Shape to;
  Number value;

  bool operator==(const Patch& other) const {
    return from == other.from && to == other.to && Identical(value, other.value);
  }
  static auto Fields(auto& self) { return std::tie(self.from, self.to, self.value); }
};

// What a case says about one parameter.
struct Operand {
  bool absent = false;
  Number scalar;  // For a scalar parameter. The members below are for tensors.
  Layout layout;
  Recipe recipe;
  std::vector<Patch> patches;  // Later ones lie on top.
  // The coordinates, for the recipe and the patches, of the first element. Empty for all zeros.
  // Raising them crops a tensor from the front.
  Shape origin;

  bool operator==(const Operand& other) const {
    return absent == other.absent && Identical(scalar, other.scalar) && layout == other.layout &&
           recipe == other.recipe && patches == other.patches && origin == other.origin;
  }
  static auto Fields(auto& self) {
    return std::tie(self.absent, self.scalar, self.layout, self.recipe, self.patches, self.origin);
  }
};

struct Case {
  std::vector<int64_t> dims;  // As in Contract::dims.
  std::vector<DType> types;   // As in Contract::types.
  Platform platform;
  std::vector<Operand> operands;  // As in Contract::parameters.

  // Upstream gradients take their shapes from the results, so they are drawn once those are known,
  // from this seed. 0 gives ones.
  uint32_t upstream_seed = 0;
  // Explicit gradients, which shrinking fills in: one for each result that takes one.
  std::vector<Operand> upstream;

  bool ordinary = false;  // As in Input. Its upstream gradients are ordinary too.
  bool sampled = false;   // As in Input.

  bool operator==(const Case&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.dims, self.types, self.platform, self.operands, self.upstream_seed,
                    self.upstream, self.ordinary, self.sampled);
  }
};

}  // namespace kwitness::inline core
