#include <fmt/core.h>

#include <algorithm>

#include "engine/contract/admit/admit.h"
#include "engine/core/errors.h"
#include "engine/tools/diff/other_inputs.h"

namespace kwitness::inline diff {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 24;

// `own` in the shape and type of `model`. Empty if it has no values to give.
std::optional<TensorArgument> Fitted(const TensorArgument& own, TensorArgument model) {
  const Tensor& from = own.values;
  Tensor& to = model.values;
  if (from.size() == 0 || from.shape.size() != to.shape.size()) return std::nullopt;
  for (int64_t flat = 0; flat < to.size(); ++flat) {
    Shape index = Unflatten(flat, to.shape);
    for (size_t axis = 0; axis < index.size(); ++axis) index[axis] %= from.shape[axis];
    to.Set(flat, from.Get(Flatten(index, from.shape)));
  }
  if (from.shape == to.shape) model.placement = own.placement;
  return model;
}

}  // namespace

Sizes Resizer::FitSizes(const Input& from, const Dims& wished, const Types& types) const {
  Shapes::Wish wish = {shapes_.smallest().sizes};
  for (size_t i = 0; i < contract_.dims.size(); ++i) {
    const Dim& dim = contract_.dims[i];
    if (from.dims.contains(dim.name)) wish.sizes[i] = from.dims.at(dim.name);
    if (!wished.contains(dim.name)) continue;
    wish.sizes[i] = wished.at(dim.name);
    wish.first.push_back(i);
    if (wish.sizes[i] < dim.min || wish.sizes[i] > dim.max) {
      const bool is_low = wish.sizes[i] < dim.min;
      throw UserError(fmt::format("the contract allows no {} {} {}", dim.name,
                                  is_low ? "below" : "above", is_low ? dim.min : dim.max));
    }
  }
  const Rules& rules = shapes_.rules();
  const std::optional<Sizes> sizes = shapes_.Nearest(wish, types);
  if (!sizes ||
      !std::ranges::all_of(wish.first, [&](size_t i) { return (*sizes)[i] == wish.sizes[i]; })) {
    for (const Condition& condition : rules.conditions()) {
      if (!rules.Holds(condition, wish.sizes, types))
        throw UserError("the contract says " + condition.text);
    }
    throw UserError("the contract allows no such sizes");
  }
  if (rules.TotalElements(*sizes) > kMostElements) {
    throw UserError(fmt::format("it has more than {} elements", kMostElements));
  }
  return *sizes;
}

Input Resizer::Resize(const Input& from, const Dims& wished,
                      const std::map<std::string, DType>& wished_types) const {
  Case plain = space_.Smallest();
  for (size_t i = 0; i < contract_.types.size(); ++i) {
    const TypeVariable& variable = contract_.types[i];
    for (const auto* types : {&from.types, &wished_types}) {
      if (types->contains(variable.name)) plain.types[i] = types->at(variable.name);
    }
    if (std::ranges::count(variable.choices, plain.types[i]) == 0) {
      throw UserError(
          fmt::format("the contract does not let {} be {}", variable.name, NameOf(plain.types[i])));
    }
  }
  plain.dims = FitSizes(from, wished, plain.types);
  for (size_t i = 0; i < from.arguments.size(); ++i) {
    const Parameter& parameter = contract_.parameters[i];
    plain.operands[i].absent = parameter.optional &&
                               std::holds_alternative<std::monostate>(from.arguments[i].value) &&
                               !wished.contains(parameter.name);
  }
  Input input = space_.Materialize(plain);
  if (input.dims == from.dims && input.types == from.types) return from;
  input.platform = from.platform;
  for (size_t i = 0; i < from.arguments.size(); ++i) {
    if (shapes_.rules().DimOf(i)) continue;
    Input kept = input;
    kept.arguments[i] = from.arguments[i];
    if (const TensorArgument* own = from.arguments[i].tensor()) {
      const std::optional<TensorArgument> fitted = Fitted(*own, *input.arguments[i].tensor());
      if (!fitted) continue;
      kept.arguments[i].value = *fitted;
    }
    if (!Admit(contract_, kept)) input.arguments[i] = std::move(kept.arguments[i]);
  }
  input.earlier_calls = from.earlier_calls;
  input.interleaved = from.interleaved;
  input.second_backward = from.second_backward;
  return input;
}

}  // namespace kwitness::inline diff
