#include "generators/long_cases.h"

#include <utility>

#include "generators/operands.h"
#include "generators/ordinary.h"
#include "generators/parts.h"
#include "generators/task_values.h"

namespace kwitness::inline generators {
namespace {

constexpr int64_t kMostLongElements = 1 << 26;
// A softmax of products then rests on a few dozen terms, whose errors do not average out.
constexpr double kSpread = 1.5;

}  // namespace

bool LongCases::CanGrow(size_t dim) const {
  const Contract& contract = shapes_.rules().contract();
  const Dim& declared = contract.dims[dim];
  if (declared.min == declared.max || !declared.parameter) return declared.min < declared.max;
  const Parameter& scalar = contract.parameters[*declared.parameter];
  return scalar.form == Parameter::Form::kInt && !scalar.range && declared.min >= 0;
}

std::optional<Case> LongCases::WithDim(size_t dim, int64_t size, const Types& types,
                                       Random& random) const {
  // With two rows, a wrong stride shows.
  for (const int64_t others : {2, 1}) {
    Shapes::Wish wish = {Sizes(shapes_.smallest().sizes.size(), others), {dim}};
    wish.sizes[dim] = size;
    std::optional<Sizes> sizes = shapes_.Nearest(wish, types);
    if (sizes && shapes_.rules().TotalElements(*sizes) <= kMostLongElements)
      return WithValues(*std::move(sizes), types, random);
  }
  return std::nullopt;
}

Case LongCases::Of(const TryLine& line, Random& random) const {
  return WithValues(line.sizes, line.types, random);
}

Case LongCases::WithLoneEnd(Case from, Random& random) const {
  DrawLoneEnd(shapes_.rules(), random, from);
  for (Operand& operand : from.operands) operand.layout = {};
  return WithFairValues(shapes_.rules(), std::move(from));
}

Case LongCases::WithValues(Sizes sizes, Types types, Random& random) const {
  const Rules& rules = shapes_.rules();
  Case made = OrdinaryCase(rules, std::move(sizes), std::move(types), Floats::kNormal);
  for (size_t index = 0; index < made.operands.size(); ++index) {
    if (!HasValues(rules, made, index)) continue;
    const Slot slot = Slot::Of(rules, made, index);
    Operand& operand = made.operands[index];
    if (slot.tensor()) operand.recipe.seed = random.Next();
    if (slot.tensor() && IsFloat(slot.domain.type) && !slot.parameter.range)
      operand.recipe.scale = kSpread;
    if (slot.parameter.form == Parameter::Form::kBool)
      operand.scalar = slot.domain.Clamp(random.Between(0, 1));
  }
  made.platform.tuner_choice = DrawPlatform(random).tuner_choice;
  DrawUpstream(rules.contract(), random, made);
  made.sampled = true;
  return WithFairValues(rules, std::move(made));
}

}  // namespace kwitness::inline generators
