// The shrink passes. Each lists edits that may simplify a case, the boldest first.
//
// Edits are cheap to list and are made only when their turn comes. They need not be careful:
// CaseSpace drops any result that is not allowed, is not simpler or was already offered.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engine/contract/solve/rules.h"
#include "engine/core/case.h"
#include "generators/shapes.h"

namespace kwitness::inline generators {

// A case's place in the order that shrinking follows. The first difference decides: fewer input
// elements, smaller dims, fewer optional arguments, a plainer platform, plainer layouts, simpler
// types, and then simpler values in one parameter after another. Cases that give the same input
// are equivalent.
class Simplicity {
 public:
  // The rules and the case must outlive this object.
  Simplicity(const Rules& rules, const Case& subject);

  std::weak_ordering Compare(const Simplicity& other) const;

 private:
  // Computed on demand, since it has to generate the parameter's values.
  double ValueComplexity(size_t parameter) const;

  const Rules& rules_;
  const Case& subject_;
  std::vector<int64_t> structure_;
  mutable std::vector<std::optional<double>> values_;
};

// Changes a copy of the case that the pass was given.
using Edit = std::function<void(Case&)>;
using Edits = std::vector<Edit>;

// shrink_dims.cc
Edits CutDims(const Shapes& shapes, const Case& from);
Edits CutDimsFromTheFront(const Shapes& shapes, const Case& from);
Edits CutDimsFromTheMiddle(const Shapes& shapes, const Case& from);
Edits CutDimsTogether(const Shapes& shapes, const Case& from);
Edits MoveSizeBetweenDims(const Shapes& shapes, const Case& from);
Edits CutDimsWithOtherLayouts(const Shapes& shapes, const Case& from);
Edits CutDimsWithOtherValues(const Shapes& shapes, const Case& from);

// shrink_setting.cc
Edits DropOptionals(const Shapes& shapes, const Case& from);
Edits ResetPlatform(const Shapes& shapes, const Case& from);
Edits StraightenLayouts(const Shapes& shapes, const Case& from);
Edits SimplifyTypes(const Shapes& shapes, const Case& from);

// shrink_values.cc
Edits SimplifyScalars(const Shapes& shapes, const Case& from);
Edits FlattenTensors(const Shapes& shapes, const Case& from);
Edits ClearRuns(const Shapes& shapes, const Case& from, size_t parameter);
Edits MoveElementsTogether(const Shapes& shapes, const Case& from, size_t parameter);
Edits SimplifyElements(const Shapes& shapes, const Case& from, size_t parameter);

// Gives an operand these values and no others. The layout stays.
void SetRecipe(Operand& operand, const Recipe& recipe);

}  // namespace kwitness::inline generators
