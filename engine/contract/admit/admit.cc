#include "engine/contract/admit/admit.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "engine/contract/admit/domain.h"
#include "engine/contract/admit/strides.h"
#include "engine/contract/solve/solver.h"

namespace kwitness::inline contract {
namespace {

using Refusal = std::optional<std::string>;  // Why the contract excludes something, if it does.
using Form = Parameter::Form;

std::string OutOfRange(const std::string& subject, const Number& value, const Domain& domain) {
  return fmt::format("{} is {}, but the contract's range is {} to {}", subject,
                     ToText(value, domain.type), ToText(domain.low, domain.type),
                     ToText(domain.high, domain.type));
}

std::string ElementName(const Parameter& parameter, const Tensor& tensor, int64_t flat) {
  return parameter.name + ToText(Unflatten(flat, tensor.shape));
}

// NaN has no place in the order, so it may stand anywhere.
Refusal AdmitOrder(const Parameter& parameter, const Tensor& tensor, const Domain& domain) {
  const int64_t length = tensor.shape.back();
  Number previous;  // As an optional, it draws a false -Wmaybe-uninitialized from g++ 12.
  bool has_previous = false;
  for (int64_t flat = 0; flat < tensor.size(); ++flat) {
    const Number value = tensor.Get(flat);
    const int64_t column = flat % length;
    if (column == 0) has_previous = false;
    if (has_previous && value < previous) {
      return fmt::format("{} is less than the element before it, but the contract says {}",
                         ElementName(parameter, tensor, flat),
                         parameter.offsets_total ? "offsets" : "sorted");
    }
    if (std::isnan(AsDouble(value))) continue;
    previous = value;
    has_previous = true;
    if (parameter.offsets_total &&
        ((column == 0 && value != domain.low) || (column == length - 1 && value != domain.high))) {
      return fmt::format("{} is {}, but its offsets run from 0 to {}",
                         ElementName(parameter, tensor, flat), ToText(value), ToText(domain.high));
    }
  }
  return std::nullopt;
}

Refusal AdmitUnique(const Parameter& parameter, const Tensor& tensor, const Domain& domain) {
  std::vector<int64_t> ordinals;
  for (int64_t flat = 0; flat < tensor.size(); ++flat) {
    const Number value = tensor.Get(flat);
    if (!domain.IsExtra(value)) ordinals.push_back(OrdinalOf(domain.type, value));
  }
  std::ranges::sort(ordinals);
  const auto twice = std::ranges::adjacent_find(ordinals);
  if (twice == ordinals.end()) return std::nullopt;
  return fmt::format("{} holds {} twice, but the contract says unique", parameter.name,
                     ToText(AtOrdinal(domain.type, *twice), domain.type));
}

bool InsideStorage(const Shape& shape, const Placement& placement) {
  if (placement.strides.size() != shape.size() || placement.offset < 0) return false;
  auto last = static_cast<double>(placement.offset);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (placement.strides[axis] < 0) return false;
    last += static_cast<double>(placement.strides[axis]) * static_cast<double>(shape[axis] - 1);
  }
  return ElementCount(shape) == 0 || last < static_cast<double>(placement.storage_size);
}

// Elements may share a place in storage if they are equal and only read.
Refusal AdmitOverlap(const Parameter& parameter, const TensorArgument& tensor) {
  const Tensor& values = tensor.values;
  std::vector<std::pair<int64_t, int64_t>> places;  // The position in storage, and in `values`.
  ForEachRow(values.shape, tensor.placement.strides, 0,
             [&](int64_t position, int64_t count, int64_t stride) {
               for (int64_t i = 0; i < count; ++i) {
                 places.emplace_back(position + i * stride, std::ssize(places));
               }
             });
  std::ranges::sort(places);
  const int width = SizeOf(values.type);
  for (size_t i = 1; i < places.size(); ++i) {
    if (places[i].first != places[i - 1].first) continue;
    if (parameter.inout) return parameter.name + " overlaps itself, but the contract says inout";
    if (parameter.overwritten) {
      return parameter.name + " overlaps itself, but the contract says overwritten";
    }
    if (std::memcmp(&values.bytes[places[i].second * width],
                    &values.bytes[places[i - 1].second * width], width) != 0) {
      return parameter.name + " has different values at one place in its storage";
    }
  }
  return std::nullopt;
}

Refusal AdmitScalar(const Parameter& parameter, const Number& value, const Domain& domain,
                    const Dims& dims) {
  const std::optional<Number> stored = InType(domain.type, value);
  if (domain.InRange(value) || (stored && domain.IsExtra(*stored))) return std::nullopt;
  // A float written by hand need not be an f32, and may lie between the last one and the bound.
  if (parameter.range && IsFloat(domain.type) && stored && std::isfinite(AsDouble(value))) {
    const double low = AsDouble(*Evaluate(parameter.range->low, dims));
    const double high = AsDouble(*Evaluate(parameter.range->high, dims));
    if (low <= AsDouble(value) && AsDouble(value) <= high) return std::nullopt;
  }
  return OutOfRange(parameter.name, value, domain);
}

Refusal AdmitElements(const Parameter& parameter, const Tensor& tensor, const Domain& domain) {
  for (int64_t flat = 0, size = tensor.size(); flat < size; ++flat) {
    const Number value = tensor.Get(flat);
    if (domain.InRange(value) || domain.IsExtra(value)) continue;
    return OutOfRange(ElementName(parameter, tensor, flat), value, domain);
  }
  if (parameter.sorted || parameter.offsets_total) {
    if (Refusal refusal = AdmitOrder(parameter, tensor, domain)) return refusal;
  }
  return parameter.unique ? AdmitUnique(parameter, tensor, domain) : std::nullopt;
}

Refusal AdmitPlacement(const Parameter& parameter, const TensorArgument& tensor,
                       bool must_be_dense) {
  const Shape& shape = tensor.values.shape;
  const Placement& placement = tensor.placement;
  if (!InsideStorage(shape, placement)) return parameter.name + " does not fit in its storage";
  if (tensor.values.size() == 0) return std::nullopt;
  if (placement.offset % OffsetStep(parameter.alignment, tensor.values.type) != 0) {
    return fmt::format("{} has offset {}, but it must be aligned to {} bytes", parameter.name,
                       placement.offset, parameter.alignment);
  }
  const bool offset_fits = placement.offset == 0 || parameter.alignment > 0;
  if (must_be_dense && (!offset_fits || !IsContiguous(shape, placement.strides))) {
    return fmt::format("{} has strides {} and offset {}, but it must be contiguous", parameter.name,
                       ToText(placement.strides), placement.offset);
  }
  return IsNested(shape, placement.strides) ? std::nullopt : AdmitOverlap(parameter, tensor);
}

// AdmitElements and AdmitPlacement for an unbacked tensor, whose elements all have one value.
Refusal AdmitUnbacked(const Parameter& parameter, const TensorArgument& tensor, bool must_be_dense,
                      const Domain& domain) {
  if (parameter.unique || parameter.offsets_total) {
    return parameter.name + " has one value throughout, which the contract rules out";
  }
  if (!IsNested(tensor.values.shape, tensor.placement.strides)) {
    return parameter.name + " is huge and may overlap itself";
  }
  Refusal refusal = AdmitPlacement(parameter, tensor, must_be_dense);
  return refusal ? refusal : AdmitElements(parameter, tensor.values, domain);
}

std::optional<Number> NumberIn(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return int64_t{*flag};
  if (const auto* integer = std::get_if<int64_t>(&value)) return *integer;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

// Matches arguments to parameters by name. Equally many left over on each side count as renamed.
Refusal OrderArguments(const Contract& contract, std::vector<Argument>& arguments) {
  std::vector<Argument> ordered;
  std::vector<size_t> missing;
  for (const Parameter& parameter : contract.parameters) {
    const auto found = std::ranges::find(arguments, parameter.name, &Argument::name);
    if (found == arguments.end()) {
      missing.push_back(ordered.size());
      ordered.push_back({parameter.name, parameter.literal});
    } else {
      ordered.push_back(std::move(*found));
      arguments.erase(found);
    }
  }
  Refusal refusal;
  if (arguments.size() == missing.size()) {
    for (size_t i = 0; i < missing.size(); ++i) {
      ordered[missing[i]].value = std::move(arguments[i].value);
    }
  } else if (!arguments.empty()) {
    refusal = fmt::format("the contract has no input called {}", arguments[0].name);
  } else {
    for (size_t index : missing) {
      const Parameter& parameter = contract.parameters[index];
      if (parameter.optional || parameter.form == Form::kLiteral) continue;
      refusal = fmt::format("there is no value for the contract's input {}", parameter.name);
    }
  }
  arguments = std::move(ordered);
  return refusal;
}

Refusal AdmitForm(const Parameter& parameter, Value& value) {
  // JSON does not tell 2 from 2.0.
  if (parameter.form == Form::kFloat ||
      (parameter.form == Form::kLiteral && !ChoiceOf(parameter, value))) {
    if (const auto* integer = std::get_if<int64_t>(&value)) value = static_cast<double>(*integer);
  }
  const auto unless = [&](bool holds, std::string_view wanted) -> Refusal {
    if (holds) return std::nullopt;
    return fmt::format("{} is not {}, as the contract says it is", parameter.name, wanted);
  };
  if (parameter.form == Form::kLiteral) {
    return unless(ChoiceOf(parameter, value).has_value(),
                  parameter.choices.empty() ? "the fixed value" : "among its choices");
  }
  if (std::holds_alternative<std::monostate>(value)) {
    if (parameter.optional) return std::nullopt;
    return parameter.name + " is None, but the contract does not say optional";
  }
  if (parameter.form == Form::kInt) return unless(std::holds_alternative<int64_t>(value), "an int");
  if (parameter.form == Form::kFloat)
    return unless(std::holds_alternative<double>(value), "a float");
  if (parameter.form == Form::kBool) return unless(std::holds_alternative<bool>(value), "a bool");
  const auto* tensor = std::get_if<TensorArgument>(&value);
  const size_t rank = parameter.type.shape.size();
  return unless(tensor != nullptr && tensor->values.shape.size() == rank,
                fmt::format("a tensor of rank {}", rank));
}

class Admission {
 public:
  Admission(const Contract& contract, Input& input)
      : contract_(contract), input_(input), rules_(contract) {}

  Refusal Run() {
    if (Refusal refusal = OrderArguments(contract_, input_.arguments)) return refusal;
    for (size_t i = 0; i < contract_.parameters.size(); ++i) {
      Refusal refusal = AdmitForm(contract_.parameters[i], input_.arguments[i].value);
      if (refusal) return refusal;
    }
    if (Refusal refusal = InferTypes()) return refusal;
    if (Refusal refusal = InferSizes()) return refusal;
    for (size_t i = 0; i < contract_.parameters.size(); ++i) {
      if (Refusal refusal = AdmitValue(i)) return refusal;
    }
    if (const Expression* broken = BrokenLayoutConstraint(contract_, input_)) {
      return "the contract says " + ToText(*broken);
    }
    return std::nullopt;
  }

 private:
  Refusal InferTypes() {
    std::map<std::string, DType> seen;
    for (size_t i = 0; i < contract_.parameters.size(); ++i) {
      const Parameter& parameter = contract_.parameters[i];
      const TensorArgument* tensor = input_.arguments[i].tensor();
      if (tensor == nullptr) continue;
      const DType actual = tensor->values.type;
      std::vector<DType> choices = ChoicesOf(parameter.type, contract_);
      if (const auto* variable = std::get_if<std::string>(&parameter.type.element)) {
        const auto [earlier, first] = seen.emplace(*variable, actual);
        if (!first) choices = {earlier->second};
      }
      if (std::ranges::count(choices, actual) != 0) continue;
      std::vector<std::string_view> names(choices.size());
      std::ranges::transform(choices, names.begin(), [](DType type) { return NameOf(type); });
      return fmt::format("{} is {}, but the contract says {}", parameter.name, NameOf(actual),
                         fmt::join(names, " or "));
    }
    // A variable that no argument shows keeps its stored type.
    seen.merge(input_.types);
    input_.types.clear();
    for (const TypeVariable& variable : contract_.types) {
      const auto known = seen.find(variable.name);
      const DType type = known != seen.end() ? known->second : variable.choices[0];
      if (std::ranges::count(variable.choices, type) == 0) {
        return fmt::format("{} is {}, which is not among its choices", variable.name, NameOf(type));
      }
      types_.push_back(input_.types[variable.name] = type);
    }
    return std::nullopt;
  }

  // The stored sizes, for dims that the arguments leave open. A renamed dim takes an unused one.
  Sizes StoredSizes() const {
    Dims leftover = input_.dims;
    for (const Dim& dim : contract_.dims) leftover.erase(dim.name);
    Sizes sizes;
    for (size_t i = 0; i < contract_.dims.size(); ++i) {
      const auto stored = input_.dims.find(contract_.dims[i].name);
      sizes.push_back(stored != input_.dims.end() ? stored->second : 1);
      if (stored == input_.dims.end() && leftover.size() == 1) sizes[i] = leftover.begin()->second;
    }
    return sizes;
  }

  void Observe(const Expression& what, int64_t size, std::string text) {
    Formula formula(Binary("==", what, Expression{.value = size}), contract_.dims);
    const DimSet dims = formula.dims();
    observed_.push_back({std::move(formula), dims, std::nullopt, std::move(text)});
  }

  void ObserveArguments() {
    for (size_t i = 0; i < contract_.parameters.size(); ++i) {
      const Parameter& parameter = contract_.parameters[i];
      const Argument& argument = input_.arguments[i];
      if (rules_.DimOf(i)) {
        const int64_t size = std::get<int64_t>(*NumberIn(argument.value));
        Observe(
            {Expression::Form::kName, parameter.name}, size,
            fmt::format("{} is {}, which does not fit the other arguments", argument.name, size));
      }
      if (argument.tensor() == nullptr) continue;
      const Shape& shape = argument.tensor()->values.shape;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        Observe(
            parameter.type.shape[axis], shape[axis],
            fmt::format("{} has shape {}, but the contract says that axis {} is {}", argument.name,
                        ToText(shape), axis, ToText(parameter.type.shape[axis])));
      }
    }
  }

  Refusal InferSizes() {
    ObserveArguments();
    Query query{StoredSizes(), types_, BoxOf(contract_), {}, kThoroughEffort};
    std::vector<Condition> all = observed_;
    all.insert(all.end(), rules_.conditions().begin(), rules_.conditions().end());
    DimSet shown = 0;
    for (const Condition& condition : observed_) shown |= condition.dims;
    // The size of a dim that only an output has is part of the input, so it may not move.
    for (size_t i = 0; i < contract_.dims.size(); ++i) {
      if ((shown >> i & 1) != 0 || !input_.dims.contains(contract_.dims[i].name)) continue;
      const auto stored = static_cast<double>(query.wish[i]);
      query.box[i] = {std::max(query.box[i].low, stored), std::min(query.box[i].high, stored)};
    }
    const Solution solution = Solve(rules_, all, query);
    if (!solution.sizes) return ExplainSizes(std::move(query));
    sizes_ = *solution.sizes;
    input_.dims.clear();
    for (size_t i = 0; i < sizes_.size(); ++i) input_.dims[contract_.dims[i].name] = sizes_[i];
    return std::nullopt;
  }

  // Reads the sizes off the arguments alone, and finds the first thing that is wrong with them.
  std::string ExplainSizes(Query query) const {
    for (size_t i = 0; i < contract_.dims.size(); ++i) {
      query.box[i] = {contract_.dims[i].parameter ? INT32_MIN : 0.0, kMaxDimSize};
    }
    query.effort = kQuickEffort;
    Sizes sizes = query.wish;
    for (size_t count = 1; count <= observed_.size(); ++count) {
      const Solution solution = Solve(rules_, std::span(observed_).first(count), query);
      if (!solution.sizes) return observed_[count - 1].text;
      sizes = *solution.sizes;
    }
    for (const Condition& condition : rules_.conditions()) {
      if (rules_.Holds(condition, sizes, types_)) continue;
      std::vector<std::string> facts;
      for (size_t i = 0; i < sizes.size(); ++i) {
        if ((condition.dims >> i & 1) == 0) continue;
        facts.push_back(fmt::format("{} is {}", contract_.dims[i].name, sizes[i]));
      }
      if (facts.empty()) facts.emplace_back("these types leave no room");
      return fmt::format("{}, but the contract says {}", fmt::join(facts, " and "), condition.text);
    }
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] != 0 || contract_.dims[i].min <= 0) continue;
      return fmt::format("{0} is 0, but the contract does not say {0} >= 0",
                         contract_.dims[i].name);
    }
    return "no sizes that the contract allows give these shapes";
  }

  Refusal AdmitValue(size_t index) const {
    const Parameter& parameter = contract_.parameters[index];
    const Argument& argument = input_.arguments[index];
    if (parameter.form == Form::kLiteral) return std::nullopt;
    const Domain domain = *rules_.DomainOf(index, sizes_, types_);
    if (const TensorArgument* tensor = argument.tensor()) {
      const Tensor& values = tensor->values;
      if (input_.huge && tensor->unbacked())
        return AdmitUnbacked(parameter, *tensor, MustBeDense(parameter, contract_), domain);
      if (std::ssize(values.bytes) != rules_.ElementsOf(index, sizes_) * SizeOf(values.type)) {
        return parameter.name + " does not have as many values as its shape says";
      }
      Refusal refusal = AdmitPlacement(parameter, *tensor, MustBeDense(parameter, contract_));
      return refusal ? refusal : AdmitElements(parameter, values, domain);
    }
    const std::optional<Number> number = NumberIn(argument.value);
    return number ? AdmitScalar(parameter, *number, domain, input_.dims) : std::nullopt;
  }

  const Contract& contract_;
  Input& input_;
  const Rules rules_;
  std::vector<Condition> observed_;  // What the arguments show; `text` is the refusal.
  Types types_;
  Sizes sizes_;
};

Refusal AdmitUpstream(const Contract& contract, const Input& input) {
  if (input.upstream.empty()) return std::nullopt;
  if (contract.gradients.empty()) return "it has a backward pass, but there is no grad line";
  if (input.second_backward && !AllowsSecondBackward(contract)) {
    return "it has a second backward pass, but the contract says `once` or `overwritten`";
  }
  std::vector<GradientPort> ports;
  for (const Argument& gradient : input.upstream) {
    const TensorArgument* tensor = gradient.tensor();
    if (tensor != nullptr && !IsFloat(tensor->values.type)) {
      return gradient.name + " is not a float tensor";
    }
    ports.push_back({gradient.name, tensor != nullptr ? &tensor->values : nullptr});
  }
  Input upstream{.arguments = input.upstream};
  return Admission(UpstreamContract(contract, ports, input), upstream).Run();
}

}  // namespace

bool IsNested(const Shape& shape, const Shape& strides) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.emplace_back(strides[axis], shape[axis]);
  }
  std::ranges::sort(axes);
  int64_t reach = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= reach) return false;
    reach += stride * (size - 1);
  }
  return true;
}

std::optional<std::string> Admit(const Contract& contract, Input& input) {
  const Refusal refusal = Admission(contract, input).Run();
  return refusal ? refusal : AdmitUpstream(contract, input);
}

}  // namespace kwitness::inline contract
