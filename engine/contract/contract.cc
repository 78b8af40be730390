#include "engine/contract/contract.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/contract/admit/domain.h"
#include "engine/contract/source_files.h"
#include "engine/core/errors.h"

namespace kwitness::inline contract {
namespace {

// A contract's ranges are chosen so that the kernel's own products fit in f16. An upstream gradient
// multiplies all of them, so by default it is about as large as a normal draw gets.
constexpr double kMagnitudeBesideF16 = 4;

bool OverflowsEarly(const Tensor* tensor) {
  return tensor != nullptr && IsFloat(tensor->type) &&
         (tensor->type == DType::kF16 || SizeOf(tensor->type) == 1);
}

Range DefaultRange(std::span<const GradientPort> ports, const Input& input) {
  const auto narrow_argument = [](const Argument& argument) {
    return argument.tensor() != nullptr && OverflowsEarly(&argument.tensor()->values);
  };
  const bool narrow = std::ranges::any_of(ports, OverflowsEarly, &GradientPort::tensor) ||
                      std::ranges::any_of(input.arguments, narrow_argument);
  const double magnitude = narrow ? kMagnitudeBesideF16 : kDefaultMagnitude;
  return {{.value = -magnitude}, {.value = magnitude}};
}

Parameter Describe(const Tensor& result, Parameter parameter) {
  if (result.shape.size() > kMaxRank) {
    throw Unsupported(fmt::format("{} would have more than {} axes", parameter.name, kMaxRank));
  }
  const Range& range = parameter.range.value();
  if (!DomainBetween(result.type, Evaluate(range.low, {}).value(),
                     Evaluate(range.high, {}).value())) {
    throw UserError(fmt::format("this range holds no value of {}", NameOf(result.type)),
                    parameter.where);
  }
  parameter.type = {.element = result.type};
  for (const int64_t size : result.shape) parameter.type.shape.push_back({.value = size});
  return parameter;
}

}  // namespace

std::vector<DType> ChoicesOf(const TensorType& type, const Contract& contract) {
  if (const auto* fixed = std::get_if<DType>(&type.element)) return {*fixed};
  return contract.types[*IndexOf(contract.types, std::get<std::string>(type.element))].choices;
}

ReferenceKind ReferenceKindOf(const Contract& contract) {
  if (!contract.reference) return ReferenceKind::kFormulas;
  return IsCudaFile(contract.reference->file) ? ReferenceKind::kCpp : ReferenceKind::kTorch;
}

bool ChecksValues(const Contract& contract) {
  const auto has_formula = [](const auto& result) { return result.reference.has_value(); };
  return contract.reference || std::ranges::any_of(contract.outputs, has_formula) ||
         std::ranges::any_of(contract.parameters, has_formula);
}

std::optional<size_t> ChoiceOf(const Parameter& parameter, const Value& value) {
  const auto is_nan = [](const Value& held) {
    return std::holds_alternative<double>(held) && std::isnan(std::get<double>(held));
  };
  const auto is_it = [&](const Value& choice) {
    return choice == value || (is_nan(choice) && is_nan(value));
  };
  if (is_it(parameter.literal)) return 0;
  const auto found = std::ranges::find_if(parameter.choices, is_it);
  if (found == parameter.choices.end()) return std::nullopt;
  return found - parameter.choices.begin();
}

int64_t OffsetStep(int64_t alignment, DType type) {
  return std::max<int64_t>(alignment / SizeOf(type), 1);
}

std::string OffsetDimOf(const Output& output) { return output.name + "_offset"; }

int64_t OffsetOf(const Output& output, const Input& input) {
  if (output.alignment == 0) return 0;
  return input.dims.at(OffsetDimOf(output)) *
         OffsetStep(output.alignment, ResolveType(output.type, input.types));
}

bool AllowsSecondBackward(const Contract& contract) {
  return !(contract.upstream && contract.upstream->once) &&
         std::ranges::none_of(contract.parameters, &Parameter::overwritten) &&
         std::ranges::none_of(contract.outputs, &Output::overwritten);
}

bool MustBeDense(const Parameter& parameter, const Contract& contract) {
  return parameter.contiguous || contract.host == HostLanguage::kCuda;
}

DType ResolveType(const TensorType& type, const std::map<std::string, DType>& types) {
  if (const auto* fixed = std::get_if<DType>(&type.element)) return *fixed;
  return types.at(std::get<std::string>(type.element));
}

Shape ResolveShape(const TensorType& type, const Dims& dims) {
  Shape shape;
  for (const Expression& axis : type.shape) {
    const std::optional<Number> size = Evaluate(axis, dims);
    const double value = size ? AsDouble(*size) : -1;
    if (value < 0 || value >= 0x1p53 || value != std::floor(value)) {
      throw UserError("this size is not a whole number of 0 or more", axis.where);
    }
    shape.push_back(static_cast<int64_t>(value));
  }
  return shape;
}

Contract UpstreamContract(const Contract& contract, std::span<const GradientPort> ports,
                          const Input& input) {
  Parameter modifiers = contract.upstream.value_or(Parameter{});
  if (!modifiers.range) modifiers.range = DefaultRange(ports, input);
  // Autograd may hand over a broadcast gradient whether or not the kernel writes to it.
  modifiers.overwritten = false;
  // A loss need not use every result.
  modifiers.optional =
      std::ssize(ports) - std::ranges::count(ports, nullptr, &GradientPort::tensor) > 1;

  Contract upstream{.where = contract.where};
  for (const GradientPort& port : ports) {
    modifiers.name = port.name;
    upstream.parameters.push_back(
        port.tensor != nullptr ? Describe(*port.tensor, modifiers)
                               : Parameter{.name = port.name, .form = Parameter::Form::kLiteral});
  }
  return upstream;
}

}  // namespace kwitness::inline contract
