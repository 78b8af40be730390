// Cases of production size: one dim long and the others short, or the sizes of a `try` line. They
// are dense, and sampled (see Input::sampled).
#pragma once

#include <optional>

#include "engine/core/case.h"
#include "generators/shapes.h"

namespace kwitness::inline generators {

class LongCases {
 public:
  // The contract must outlive it.
  explicit LongCases(const Contract& contract) : shapes_(contract) {}

  // Whether the dim counts something. A scalar with a range of its own, or a bool, does not.
  bool CanGrow(size_t dim) const;

  // These have normal values. The dim gets the nearest size that is allowed, and there
  // is no case if that would have too many elements to hold.
  std::optional<Case> WithDim(size_t dim, int64_t size, const Types& types, Random& random) const;
  Case Of(const TryLine& line, Random& random) const;

  // The same sizes, with values on which one term too few shows in a sum of any length.
  Case WithLoneEnd(Case from, Random& random) const;

  int64_t Elements(const Case& source) const { return shapes_.rules().TotalElements(source.dims); }

 private:
  Case WithValues(Sizes sizes, Types types, Random& random) const;

  Shapes shapes_;
};

}  // namespace kwitness::inline generators
