#include "engine/check/runner_client/cuda/variants.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/check/runner_client/cuda/call_text.h"
#include "engine/core/bytes.h"
#include "engine/core/errors.h"

namespace kwitness::inline runner_client {
namespace {

constexpr size_t kMostVariants = 256;

// Empty unless the contract lists the values that the name can have.
std::set<int64_t> ListedValues(const Contract& contract, const std::string& name) {
  const std::optional<size_t> parameter = IndexOf(contract.parameters, name);
  if (parameter && contract.parameters[*parameter].form == Parameter::Form::kBool) return {0, 1};
  const std::optional<size_t> position = IndexOf(contract.dims, name);
  if (!position) return {};
  const Dim& dim = contract.dims[*position];
  if (dim.min == dim.max) return {dim.min};
  std::set<int64_t> values;
  for (const Expression& choice : dim.choices) {
    const std::optional<Number> value = Evaluate(choice, {});
    if (!value) return {};
    values.insert(static_cast<int64_t>(AsDouble(*value)));
  }
  return values;
}

// A choice that the constraints exclude may not even compile.
bool IsExcluded(const Contract& contract, const Variant& variant) {
  return std::ranges::any_of(contract.constraints, [&](const Expression& constraint) {
    const std::optional<Number> holds = Evaluate(constraint, variant.constants);
    return holds && AsDouble(*holds) == 0;
  });
}

int64_t ValueIn(const Input& input, const std::string& name) {
  if (input.dims.contains(name)) return input.dims.at(name);
  return std::get<bool>(input.arguments.at(IndexOf(input.arguments, name).value()).value) ? 1 : 0;
}

}  // namespace

bool Variant::Fits(const Input& input) const {
  // As bytes, a NaN equals itself.
  const auto is_chosen = [&](const auto& choice) {
    const size_t position = IndexOf(input.arguments, choice.first).value();
    return ToBytes(input.arguments[position].value) == ToBytes(choice.second);
  };
  return types == input.types && std::ranges::all_of(choices, is_chosen) &&
         std::ranges::all_of(constants, [&](const auto& constant) {
           return ValueIn(input, constant.first) == constant.second;
         });
}

std::vector<Variant> VariantsOf(const Contract& contract, const Call& call) {
  std::vector<Variant> variants(1);
  const auto branch = [&](const auto& choices, const auto& choose) {
    std::vector<Variant> more;
    for (Variant& variant : variants) {
      for (const auto& choice : choices) {
        choose(variant) = choice;
        if (!IsExcluded(contract, variant)) more.push_back(variant);
      }
    }
    if (more.size() > kMostVariants) {
      throw UserError(fmt::format("the choices of types and template arguments need more than {} "
                                  "versions of this call; list fewer",
                                  kMostVariants),
                      call.where);
    }
    variants = std::move(more);
  };
  for (const std::string& name : NamesInTemplateArguments(call.text)) {
    const std::set<int64_t> values = ListedValues(contract, name);
    if (!values.empty()) branch(values, [&](Variant& v) -> auto& { return v.constants[name]; });
  }
  for (const Parameter& parameter : contract.parameters) {
    if (parameter.choices.empty()) continue;
    branch(parameter.choices, [&](Variant& v) -> auto& { return v.choices[parameter.name]; });
  }
  for (const TypeVariable& type : contract.types) {
    branch(type.choices, [&](Variant& v) -> auto& { return v.types[type.name]; });
  }
  return variants;
}

}  // namespace kwitness::inline runner_client
