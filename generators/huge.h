// Inputs that reach the limits of 32-bit offsets and of CUDA's grids. They depend on the contract
// alone. Tensors are constant where they may be, and indices point at the far end.
#pragma once

#include <optional>
#include <vector>

#include "engine/core/case.h"
#include "generators/shapes.h"

namespace kwitness::inline generators {

struct HugeCase {
  struct Axis {
    size_t parameter = 0;
    size_t axis = 0;
  };

  std::vector<size_t> grown;  // The dims whose size should be `scale`.
  int64_t others = 1;         // The size that the other dims should have.
  int64_t scale = 1;
  std::optional<Axis> stretched;  // If set, `scale` is this axis's stride.
};

class HugeCases {
 public:
  // The contract must outlive it.
  explicit HugeCases(const Contract& contract);

  // Cases in which only the dims with written bounds grow, up to those bounds.
  const std::vector<HugeCase>& within_bounds() const { return within_bounds_; }
  // Cases in which a tensor spans just over 2^31 or 2^32 elements. Dense ones come first.
  const std::vector<HugeCase>& far_reaching() const { return far_reaching_; }
  // Cases in which some dims are long enough to exceed the limit on an axis of a grid.
  const std::vector<HugeCase>& long_gridded() const { return long_gridded_; }

  // Whether a tensor of the case spans more than 2^31 elements.
  bool ReachesFar(const HugeCase& source) const;
  // Empty if the contract allows no such input.
  std::optional<Input> Materialize(const HugeCase& source) const;

 private:
  const Rules& rules() const { return shapes_.rules(); }
  std::optional<Sizes> SizesOf(const HugeCase& source) const;
  // The elements of each parameter, then of each output. Empty if the sizes are of no use.
  std::vector<double> Spans(const HugeCase& source) const;
  // Sets the least scale at which `tensor`, or else the largest one, spans `target` elements. If
  // there is none, sets the greatest scale that gives usable sizes and returns false.
  bool Grow(HugeCase& source, std::optional<size_t> tensor, double target) const;
  void Add(std::vector<HugeCase>& list, const HugeCase& source);
  std::vector<std::vector<size_t>> Groups() const;
  void AddWithinBounds();
  void AddDense(double target, size_t most);
  void AddStretched();
  void AddLongGridded();

  Shapes shapes_;
  Case plain_;
  std::vector<bool> unbounded_;  // By tensor: whether the contract lets it pass 2^31 elements.
  std::vector<Sizes> taken_;
  std::vector<HugeCase> within_bounds_;
  std::vector<HugeCase> far_reaching_;
  std::vector<HugeCase> long_gridded_;
};

// Whether the tensors are dense, and every size that has grown has a bound in the contract. Its
// author has then promised that this size works.
bool IsWithinWrittenBounds(const Contract& contract, const Input& input);

}  // namespace kwitness::inline generators
