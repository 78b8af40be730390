#include "oracles/signature.h"

#include <fmt/core.h>

#include <stdexcept>
#include <string>

#include "engine/core/errors.h"

namespace kwitness {
namespace {

std::string Counted(size_t count) {
  return fmt::format("{} result{}", count, count == 1 ? "" : "s");
}

std::string Describe(DType type, const Shape& shape) {
  return std::string(NameOf(type)) + ToText(shape);
}

// What one result must be.
struct Demand {
  std::optional<DType> type;  // Empty if any float type will do.
  Shape shape;

  bool Admits(const Tensor& tensor) const {
    return tensor.shape == shape && (type ? tensor.type == *type : IsFloat(tensor.type));
  }

  std::string Text(const std::optional<Tensor>& actual) const {
    if (type) return Describe(*type, shape);
    if (actual && IsFloat(actual->type)) return Describe(actual->type, shape);
    return "a float tensor of shape " + ToText(shape);
  }
};

void CheckAgainstOutputs(const Contract& contract, const Input& input, const Reference& reference) {
  if (contract.outputs.empty()) return;
  if (reference.returned.size() != contract.outputs.size()) {
    throw UserError(fmt::format("the reference returns {}, but the contract names {}",
                                Counted(reference.returned.size()), contract.outputs.size()),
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
std::optional<Demand> DemandOn(const Contract& contract, const Input& input,
                               const Reference& reference, ResultNumber result) {
  const size_t returned = reference.returned.size();
  const std::optional<Expected>& expected =
      result < returned ? reference.returned[result] : reference.updated[result - returned];
  if (!expected) return std::nullopt;
  if (result >= returned) return Demand{expected->type, expected->shape};
  if (!contract.outputs.empty()) {
    return Demand{ResolveType(contract.outputs[result].type, input.types), expected->shape};
  }
  return Demand{IsFloat(expected->type) ? std::nullopt : std::optional(expected->type),
                expected->shape};
}

Judgement WrongSignature(ResultNumber result, std::string tensor, std::string message) {
  return {.finding = Finding{.kind = Kind::kWrongSignature,
                             .message = std::move(message),
                             .tensor = std::move(tensor)},
          .result = result};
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
    return WrongSignature(0, "",
                          fmt::format("the launcher returns {}, should return {}",
                                      Counted(returned), reference.returned.size()));
  }
  for (ResultNumber result = 0; result < returned + results.updated.size(); ++result) {
    if (IsIgnored(contract, result)) continue;
    const std::optional<Tensor>& actual = results.At(result);
    const std::optional<Demand> demand = DemandOn(contract, input, reference, result);
    if (demand ? actual && demand->Admits(*actual) : !actual) continue;
    const std::string name = ResultName(contract, results, result);
    return WrongSignature(result, name,
                          fmt::format("{} is {}, should be {}", name,
                                      actual ? Describe(actual->type, actual->shape) : "None",
                                      demand ? demand->Text(actual) : "None"));
  }
  // Autograd itself gives each gradient its input's type and shape.
  if (results.gradients.size() != reference.gradients.size()) {
    throw Unsupported("the upstream gradients do not fit the results that the launcher gives now");
  }
  return std::nullopt;
}

Finding MissingGradient(const Finding& mismatch) {
  return {
      .kind = Kind::kWrongSignature,
      .message = fmt::format("{0} is None, but {0}{1} should be {2:.8g}", mismatch.tensor,
                             mismatch.index.value().empty() ? "" : ToText(mismatch.index.value()),
                             AsDouble(mismatch.expected.value())),
      .tensor = mismatch.tensor,
      .bug_class = "missing_gradient",
      .fix = "return it from backward(), and keep the results attached to autograd"};
}

}  // namespace kwitness
