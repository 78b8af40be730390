// The parts of a case, one by one: how each is drawn, mutated and made simpler.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/contract/admit/domain.h"
#include "engine/contract/contract.h"
#include "engine/contract/solve/rules.h"
#include "engine/core/case.h"
#include "engine/core/input.h"
#include "generators/random.h"

namespace kwitness::inline generators {

// sizes.cc: the size of one dim. Draws stay between `low` and `high`, where 0 <= low <= high.

// Favours the sizes at which kernels break: the ends, primes, block edges and multiples.
int64_t DrawSize(Random& random, int64_t low, int64_t high);
// One of the first few sizes.
int64_t DrawSmallSize(Random& random, int64_t low, int64_t high);
// A size near `size`, or related to it.
int64_t MutateSize(Random& random, int64_t size, int64_t low, int64_t high);

// The sizes worth trying in place of `size`, in rising order: the first few, block edges, divisors,
// and the steps of a bisection up to size - 1.
std::vector<int64_t> SmallerSizes(int64_t size, int64_t low);

// dtypes.cc: the types that a contract's type variables take.

Types DrawTypes(Random& random, const Contract& contract);
Types MutateTypes(Random& random, const Types& from, const Contract& contract);

// 0 for f32, whose values are the easiest to check by hand.
int Complexity(DType type);
// All of the variable's choices, the simplest first.
std::vector<DType> ChoicesBySimplicity(const TypeVariable& variable);

// platforms.cc: the choices that a GPU and an autotuner leave open.

Platform DrawPlatform(Random& random);
Platform MutatePlatform(Random& random, const Platform& from);

// All zeros for the default. SimplerPlatforms all compare lower, and the default comes first.
std::array<int64_t, 5> Complexity(const Platform& platform);
std::vector<Platform> SimplerPlatforms(const Platform& platform);

// layouts.cc: where a tensor's elements lie in its storage.

// The layouts that one parameter may have.
struct LayoutSpace {
  size_t rank = 0;
  bool dense_only = true;
  bool may_overlap = false;
  bool only_offset = false;  // It is row-major, but may start anywhere that its `aligned` allows.

  static LayoutSpace Of(const Parameter& parameter, const Contract& contract);
  bool Contains(const Layout& layout) const;
};

// Never draws the dense layout, unless it is the only one allowed.
Layout DrawLayout(Random& random, const LayoutSpace& space);
Layout MutateLayout(Random& random, const Layout& from, const LayoutSpace& space);

// Complexity is 0 for dense. SimplerLayouts gives layouts with less, the plainest first.
int Complexity(const Layout& layout);
std::vector<Layout> SimplerLayouts(const Layout& layout, size_t rank);

// The storage has at most 12 elements for each of the tensor's, after the offset.
Placement Place(const Layout& layout, const Shape& shape);

// scalars.cc: host scalars, and single elements of a tensor. All results are members of the domain.

// Favours the ends of the range, small numbers, powers of two and the `allow` values.
Number DrawScalar(Random& random, const Domain& domain);
Number MutateScalar(Random& random, const Number& value, const Domain& domain);

// How hard a value is to read. In rising order: 0, 1, small whole numbers, then decimals by their
// number of digits.
double Complexity(const Number& value, DType type);
// Like Complexity, without counting digits, which takes too long over a large tensor.
double RoughComplexity(double value);

Number SimplestValue(const Domain& domain);
// Values of lower Complexity, the simplest first.
std::vector<Number> SimplerValues(const Number& value, const Domain& domain);

// recipes.cc: what a tensor's values are like. patterns.cc turns the choice into numbers.

// Values of one modest scale. They keep the error budget tight, so that reading the wrong element
// shows.
Recipe DrawBenignRecipe(Random& random);

// Values meant to break arithmetic: overflow, underflow, cancellation, ties and zeros.
Recipe DrawHostileRecipe(Random& random, DType type, size_t rank);

// For integers, which are usually indices or lengths: spread out, repeated, in order or at the
// ends.
Recipe DrawIntegerRecipe(Random& random, size_t rank);

Recipe MutateRecipe(Random& random, const Recipe& from, DType type, size_t rank);

// Whether FillTensor can make values from the recipe.
bool IsWellFormed(const Recipe& recipe);

// Every element is a member of the domain. `origin` has a coordinate for each axis, or none.
Tensor FillTensor(const Recipe& recipe, const Domain& domain, const Shape& shape,
                  const Shape& origin);

// patches.cc: boxes of elements that are set to one value, on top of a recipe.
// Patches here are in the tensor's own indices. An Operand holds them shifted by its origin.

Patch ElementPatch(const Shape& index, const Number& value);

// One element, one row, the start or end of rows (as a mask would be), or everything. `shape` has
// elements.
Patch DrawPatch(Random& random, const Shape& shape, const Number& value);

// Puts the patch on top of the operand's others, and drops those that it hides.
void AddPatch(Patch patch, Operand& operand);

// The part of an Operand's patch that lies inside the tensor, in the tensor's own indices.
std::optional<Patch> Visible(const Patch& patch, const Shape& origin, const Shape& shape);

void ApplyPatches(const Operand& operand, const Domain& domain, Tensor& tensor);

}  // namespace kwitness::inline generators
