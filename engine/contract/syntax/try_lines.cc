// Turns `try M=4096 T=bf16` into sizes and types that the contract allows.
#include <algorithm>

#include "engine/contract/solve/solver.h"
#include "engine/contract/syntax/draft.h"
#include "engine/contract/syntax/grammar.h"
#include "engine/contract/syntax/spelling.h"

namespace kwitness::inline contract {
namespace {

// With two rows, a wrong stride shows.
constexpr int64_t kUnnamedSize = 2;

DType ChosenType(const TypeVariable& variable, const Expression& value) {
  const auto type =
      value.form == Expression::Form::kName ? ElementTypeNamed(value.text) : std::nullopt;
  if (!type || std::ranges::count(variable.choices, *type) == 0) {
    FailAt(value.where, "'{}' is not among the choices for {} on line {}", ToText(value),
           variable.name, variable.where.line);
  }
  return *type;
}

int64_t ChosenSize(const Expression& value) {
  const std::optional<Number> size = Evaluate(value, {});
  if (!size || size->index() != 0) FailAt(value.where, "expected a whole number");
  return std::get<int64_t>(*size);
}

[[noreturn]] void RefuseName(const Mention& name, const Contract& contract) {
  std::vector<std::string> names;
  names.reserve(contract.dims.size() + contract.types.size());
  for (const Dim& dim : contract.dims) names.push_back(dim.name);
  for (const TypeVariable& variable : contract.types) names.push_back(variable.name);
  FailAt(name.where, "{}", UnknownWord("dim", name.name, names));
}

}  // namespace

TryLine ResolveTry(const TryDraft& draft, const Contract& contract) {
  Query query = {.wish = Sizes(contract.dims.size(), kUnnamedSize),
                 .box = BoxOf(contract),
                 .effort = kThoroughEffort};
  for (const TypeVariable& variable : contract.types) query.types.push_back(variable.choices[0]);
  std::vector<std::string> named;
  for (const auto& [name, value] : draft.settings) {
    if (std::ranges::count(named, name.name) > 0) FailAt(name.where, "{} is set twice", name.name);
    named.push_back(name.name);
    if (const std::optional<size_t> variable = IndexOf(contract.types, name.name)) {
      query.types[*variable] = ChosenType(contract.types[*variable], value);
      continue;
    }
    const std::optional<size_t> dim = IndexOf(contract.dims, name.name);
    if (!dim) RefuseName(name, contract);
    const auto size = static_cast<double>(query.wish[*dim] = ChosenSize(value));
    Interval& range = query.box[*dim];
    if (size < range.low || size > range.high)
      FailAt(value.where, "the contract does not allow {} = {}", name.name, query.wish[*dim]);
    range = {size, size};
  }
  const Rules rules(contract);
  std::optional<Sizes> sizes = Solve(rules, rules.conditions(), query).sizes;
  if (!sizes) FailAt(draft.where, "the contract allows no input with these sizes");
  return {*std::move(sizes), query.types, draft.where};
}

}  // namespace kwitness::inline contract
