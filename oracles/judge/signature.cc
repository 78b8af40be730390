// The count, names, shapes and types of a call's results.
#include <fmt/core.h>

#include <stdexcept>
#include <string>

#include "engine/core/errors.h"
#include "engine/core/findings/results.h"
#include "oracles/judge/judge.h"

namespace kwitness::inline oracles {
namespace {

using findings::Signature;

bool Admits(const Signature& demand, const Tensor& tensor) {
  return tensor.shape == demand.shape &&
         (demand.type ? tensor.type == *demand.type : IsFloat(tensor.type));
}

void CheckAgainstOutputs(const Contract& contract, const Input& input, const Reference& reference) {
  if (contract.outputs.empty()) return;
  if (reference.returned.size() != contract.outputs.size()) {
    throw UserError(fmt::format("the reference returns {} result{}, but the contract names {}",
                                reference.returned.size(),
                                reference.returned.size() == 1 ? "" : "s", contract.outputs.size()),
                    contract.outputs.front().where);
  }
  for (size_t i = 0; i < contract.outputs.size(); ++i) {
    const Output& output = contract.outputs[i];
    const Shape shape = ResolveShape(output.type, input.dims);
    if (!output.ignored && reference.returned[i] && reference.returned[i]->shape != shape) {
      throw UserError(fmt::format("the reference gives {} the shape {}, but the contract says {}",
                                  output.name, ToText(reference.returned[i]->shape), ToText(shape)),
                      output.where);
    }
  }
}

// Empty for None.
std::optional<Signature> DemandOn(const Contract& contract, const Input& input,
                                  const Reference& reference, ResultNumber result) {
  const size_t returned = reference.returned.size();
  const std::optional<Expected>& expected =
      result < returned ? reference.returned[result] : reference.updated[result - returned];
  if (!expected) return std::nullopt;
  if (result >= returned) return Signature{expected->type, expected->shape};
  if (!contract.outputs.empty()) {
    return Signature{ResolveType(contract.outputs[result].type, input.types), expected->shape};
  }
  return Signature{IsFloat(expected->type) ? std::nullopt : std::optional(expected->type),
                   expected->shape};
}

}  // namespace

const Parameter& UpdatedParameter(const Contract& contract, size_t updated) {
  for (const Parameter& parameter : contract.parameters) {
    if (parameter.inout && updated-- == 0) return parameter;
  }
  throw std::out_of_range("the contract has no such inout parameter");
}

bool IsIgnored(const Contract& contract, ResultNumber result) {
  return result < contract.outputs.size() && contract.outputs[result].ignored;
}

std::string ResultName(const Contract& contract, const Results& results, ResultNumber result) {
  const size_t returned = results.returned.size();
  const size_t forward = returned + results.updated.size();
  if (result >= forward && result < results.size())
    return contract.gradients[result - forward] + ".grad";
  if (result >= returned && result - returned < results.updated.size()) {
    return UpdatedParameter(contract, result - returned).name;
  }
  if (result < contract.outputs.size()) return contract.outputs[result].name;
  return returned <= 1 ? "y" : fmt::format("y{}", result);
}

std::optional<Judgement> CheckSignature(const Contract& contract, const Input& input,
                                        const Reference& reference, const Results& results) {
  CheckAgainstOutputs(contract, input, reference);
  if (results.updated.size() != reference.updated.size()) {
    throw Unsupported("the launcher and the reference were run with different inout parameters");
  }
  const size_t returned = results.returned.size();
  if (returned != reference.returned.size()) {
    return Judgement{.finding = findings::WrongResultCount(returned, reference.returned.size()),
                     .result = 0};
  }
  for (ResultNumber result = 0; result < returned + results.updated.size(); ++result) {
    if (IsIgnored(contract, result)) continue;
    const std::optional<Tensor>& actual = results.At(result);
    const std::optional<Signature> demand = DemandOn(contract, input, reference, result);
    if (demand ? actual && Admits(*demand, *actual) : !actual) continue;
    const auto given =
        actual ? std::optional<Signature>({actual->type, actual->shape}) : std::nullopt;
    return Judgement{
        .finding = findings::WrongSignature(ResultName(contract, results, result), given, demand),
        .result = result};
  }
  // Autograd itself gives each gradient its input's type and shape.
  if (results.gradients.size() != reference.gradients.size()) {
    throw Unsupported("the upstream gradients do not fit the results that the launcher gives now");
  }
  return std::nullopt;
}

}  // namespace kwitness::inline oracles
