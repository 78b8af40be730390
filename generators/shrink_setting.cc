#include "generators/parts.h"
#include "generators/shrink.h"

namespace kwitness::inline generators {
namespace {

// A tensor that is no longer broadcast keeps its repeated values.
void SetLayout(Operand& operand, const Layout& layout) {
  const int freed = operand.layout.broadcast_axes & ~layout.broadcast_axes;
  operand.recipe.flat_axes |= freed;
  for (Patch& patch : operand.patches) {
    for (size_t axis = 0; axis < patch.to.size(); ++axis) {
      if ((freed >> axis & 1) == 0) continue;
      const int64_t first = operand.origin.empty() ? 0 : operand.origin[axis];
      const bool shows = patch.from[axis] <= first && first < patch.to[axis];
      patch.to[axis] = shows ? 2 * kMaxDimSize : patch.from[axis];
    }
  }
  operand.layout = layout;
}

}  // namespace

Edits DropOptionals(const Shapes& shapes, const Case& from) {
  Edits edits;
  for (size_t index = 0; index < from.operands.size(); ++index) {
    const Parameter& parameter = shapes.rules().contract().parameters[index];
    for (int64_t choice = 0; choice < std::ssize(parameter.choices); ++choice) {
      edits.emplace_back([index, choice](Case& target) { target.operands[index].scalar = choice; });
    }
    if (!parameter.optional) continue;
    edits.emplace_back([index](Case& target) { target.operands[index].absent = true; });
  }
  return edits;
}

Edits ResetPlatform(const Shapes& /*shapes*/, const Case& from) {
  Edits edits;
  for (const Platform& platform : SimplerPlatforms(from.platform)) {
    edits.emplace_back([platform](Case& target) { target.platform = platform; });
  }
  return edits;
}

Edits StraightenLayouts(const Shapes& shapes, const Case& from) {
  Edits edits = {[](Case& target) {
    for (Operand& operand : target.operands) SetLayout(operand, {});
  }};
  for (size_t index = 0; index < from.operands.size(); ++index) {
    const size_t rank = shapes.rules().contract().parameters[index].type.shape.size();
    for (const Layout& layout : SimplerLayouts(from.operands[index].layout, rank)) {
      edits.emplace_back(
          [index, layout](Case& target) { SetLayout(target.operands[index], layout); });
    }
  }
  return edits;
}

Edits SimplifyTypes(const Shapes& shapes, const Case& from) {
  Edits edits;
  for (size_t variable = 0; variable < from.types.size(); ++variable) {
    for (const DType type : ChoicesBySimplicity(shapes.rules().contract().types[variable])) {
      edits.emplace_back([variable, type](Case& target) { target.types[variable] = type; });
    }
  }
  return edits;
}

}  // namespace kwitness::inline generators
