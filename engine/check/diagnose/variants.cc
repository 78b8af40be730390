#include "engine/check/diagnose/variants.h"

#include <algorithm>
#include <cmath>

#include "engine/contract/admit/admit.h"

namespace kwitness::diagnose {
namespace {

constexpr SizeLimit kLimit = {1 << 17};
constexpr int64_t kPrimes[] = {3, 5, 7, 11, 13, 17, 19, 23};

TensorArgument* TensorOf(Argument& argument) {
  return std::get_if<TensorArgument>(&argument.value);
}

void Repeat(const Tensor& from, Tensor& to) {
  if (from.size() == 0 || from.shape.size() != to.shape.size()) return;
  for (int64_t i = 0; i < to.size(); ++i) {
    Shape index = Unflatten(i, to.shape);
    for (size_t axis = 0; axis < index.size(); ++axis) index[axis] %= from.shape[axis];
    to.Set(i, from.Get(Flatten(index, from.shape)));
  }
}

}  // namespace

Argument& ArgumentAt(Input& input, size_t position) {
  const size_t count = input.arguments.size();
  return position < count ? input.arguments[position] : input.upstream.at(position - count);
}

void Restride(Argument& argument, Shape strides) {
  TensorArgument& tensor = *TensorOf(argument);
  int64_t last = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    last += (tensor.values.shape[axis] - 1) * strides[axis];
  }
  tensor.placement = {std::move(strides), 0, tensor.values.size() == 0 ? 0 : last + 1};
}

Variants::Variants(const Contract& contract, const Input& witness)
    : contract_(contract), witness_(witness), space_(contract) {}

std::optional<Input> Variants::IfAllowed(Input input) const {
  if (input == witness_ || Admit(contract_, input)) return std::nullopt;
  return input;
}

std::vector<size_t> Variants::Tensors() const {
  std::vector<size_t> tensors;
  for (size_t i = 0; i < witness_.arguments.size() + witness_.upstream.size(); ++i) {
    if (witness_.At(i).tensor() != nullptr) tensors.push_back(i);
  }
  return tensors;
}

bool Variants::IsDense(size_t tensor) const {
  const TensorArgument& held = *witness_.At(tensor).tensor();
  return held.placement == Placement::Dense(held.values.shape);
}

std::optional<Input> Variants::Dense(const std::vector<size_t>& tensors) const {
  Input input = witness_;
  for (const size_t position : tensors) {
    TensorArgument& tensor = *TensorOf(ArgumentAt(input, position));
    tensor.placement = Placement::Dense(tensor.values.shape);
  }
  return IfAllowed(std::move(input));
}

std::optional<Input> Variants::Widened() const {
  Input input = witness_;
  for (size_t i = 0; i < input.arguments.size(); ++i) {
    TensorArgument* tensor = TensorOf(input.arguments[i]);
    if (tensor == nullptr || !IsFloat(tensor->values.type) || SizeOf(tensor->values.type) >= 4 ||
        std::holds_alternative<DType>(contract_.parameters[i].type.element)) {
      continue;
    }
    Tensor& values = tensor->values;
    values = Tensor::FromDoubles(DType::kF32, values.shape, values.ToDoubles());
  }
  if (input == witness_) return std::nullopt;
  input.upstream.clear();  // Its types follow the results'.
  return IfAllowed(std::move(input));
}

std::optional<Input> Variants::WithSignOf(double number) const {
  return Mapped([number](double value) { return std::copysign(value, number); });
}

std::optional<Input> Variants::Shrunk() const {
  return Mapped([](double x) { return std::isfinite(x) && std::fabs(x) > 1 ? std::tanh(x) : x; });
}

std::optional<Input> Variants::Scaled(double factor) const {
  return Mapped([factor](double value) { return factor * value; });
}

std::optional<Input> Variants::WithOtherScalars(uint32_t seed) const {
  const std::optional<Input> drawn = Redrawn({}, seed, true);
  if (!drawn) return std::nullopt;
  Input input = witness_;
  for (size_t i = 0; i < input.arguments.size(); ++i) {
    if (input.arguments[i].tensor() == nullptr) input.arguments[i] = drawn->arguments[i];
  }
  return IfAllowed(std::move(input));
}

std::optional<Input> Variants::Mapped(const std::function<double(double)>& change) const {
  Input input = witness_;
  for (size_t i = 0; i < input.arguments.size(); ++i) {
    TensorArgument* tensor = TensorOf(input.arguments[i]);
    if (tensor == nullptr || !IsFloat(tensor->values.type)) continue;
    const Tensor before = tensor->values;
    std::vector<double> values = before.ToDoubles();
    std::ranges::transform(values, values.begin(), change);
    tensor->values = Tensor::FromDoubles(before.type, before.shape, values);
    if (!IfAllowed(input)) tensor->values = before;
  }
  return IfAllowed(std::move(input));
}

std::optional<Input> Variants::WithOtherValues(size_t tensor,
                                               const std::vector<int64_t>& elements) const {
  const std::optional<Input> mild = Mild({});
  if (!mild) return std::nullopt;
  Input input = witness_;
  for (const int64_t i : elements) {
    TensorOf(input.arguments[tensor])->values.Set(i, mild->At(tensor).tensor()->values.Get(i));
  }
  return IfAllowed(std::move(input));
}

std::optional<Input> Variants::WithValue(size_t tensor, const std::vector<int64_t>& elements,
                                         const Number& value) const {
  Input input = witness_;
  for (const int64_t i : elements) TensorOf(input.arguments[tensor])->values.Set(i, value);
  return IfAllowed(std::move(input));
}

std::optional<Input> Variants::WithoutExtras() const {
  const std::optional<Input> mild = Mild({});
  if (!mild) return std::nullopt;
  Input input = witness_;
  for (size_t i = 0; i < input.arguments.size(); ++i) {
    const TensorArgument* tensor = witness_.arguments[i].tensor();
    const auto is_extra = [&](const Number& value) {
      return std::ranges::any_of(contract_.parameters[i].allowed, [&](const Number& extra) {
        const double number = AsDouble(value);
        return number == AsDouble(extra) || (std::isnan(number) && std::isnan(AsDouble(extra)));
      });
    };
    for (int64_t element = 0; tensor != nullptr && element < tensor->values.size(); ++element) {
      if (!is_extra(tensor->values.Get(element))) continue;
      input.arguments[i] = mild->arguments[i];
      break;
    }
  }
  return IfAllowed(std::move(input));
}

std::optional<Input> Variants::Repeated(const Dims& sizes) const {
  std::optional<Input> input = Mild(sizes);
  for (size_t i = 0; input && i < input->arguments.size(); ++i) {
    TensorArgument* tensor = TensorOf(input->arguments[i]);
    if (tensor == nullptr || witness_.arguments[i].tensor() == nullptr) continue;
    const Tensor mild = tensor->values;
    Repeat(witness_.arguments[i].tensor()->values, tensor->values);
    // Offsets and the like cannot be repeated.
    if (Admit(contract_, *input)) TensorOf(input->arguments[i])->values = mild;
  }
  return input;
}

std::optional<Case> Variants::MildCase(const Dims& sizes, uint32_t seed) const {
  Case source = space_.Smallest();
  source.platform = witness_.platform;
  for (size_t i = 0; i < source.dims.size(); ++i) {
    source.dims[i] = witness_.dims.at(contract_.dims[i].name);
  }
  for (size_t i = 0; i < source.types.size(); ++i) {
    source.types[i] = witness_.types.at(contract_.types[i].name);
  }
  for (size_t i = 0; i < source.operands.size(); ++i) {
    const Value& value = witness_.arguments[i].value;
    Operand& operand = source.operands[i];
    operand.absent = contract_.parameters[i].optional && value.index() == 0;
    if (const auto* number = std::get_if<double>(&value)) operand.scalar = *number;
    if (const auto* number = std::get_if<int64_t>(&value)) operand.scalar = *number;
    if (const auto* flag = std::get_if<bool>(&value)) operand.scalar = int64_t{*flag};
    if (contract_.parameters[i].form == Parameter::Form::kLiteral) {
      operand.scalar = static_cast<int64_t>(ChoiceOf(contract_.parameters[i], value).value_or(0));
    }
    if (const TensorArgument* tensor = witness_.arguments[i].tensor()) {
      const double unit = IsFloat(tensor->values.type) ? 1 : 6;
      operand.recipe = {.pattern = Recipe::Pattern::kUniform,
                        .seed = static_cast<uint32_t>(seed * source.operands.size() + i),
                        .center = unit,
                        .scale = 0.75 * unit};
    }
  }
  for (const auto& [name, size] : sizes) {
    const size_t dim = IndexOf(contract_.dims, name).value();
    if (auto resized = space_.WithDim(source, dim, size, kLimit)) source = *std::move(resized);
  }
  if (!space_.Contains(source)) return std::nullopt;
  return source;
}

std::optional<Input> Variants::Redrawn(const Dims& sizes, uint32_t seed, bool dense) const {
  const std::optional<Case> mild = MildCase(sizes, seed);
  if (!mild) return std::nullopt;
  Random random(seed);
  Case source = space_.Redraw(*mild, random);
  source.platform = witness_.platform;
  for (size_t i = 0; i < source.operands.size(); ++i) {
    // Another choice of optional inputs would cost a compile.
    source.operands[i].absent = mild->operands[i].absent;
    if (dense) source.operands[i].layout = {};
  }
  return IfAllowed(space_.Materialize(source));
}

std::optional<Input> Variants::Mild(const Dims& sizes, uint32_t seed) const {
  const std::optional<Case> source = MildCase(sizes, seed);
  if (!source) return std::nullopt;
  Input input = space_.Materialize(*source);
  const auto is_met = [&](const auto& wish) { return input.dims.at(wish.first) == wish.second; };
  if (!sizes.empty() && std::ranges::none_of(sizes, is_met)) return std::nullopt;
  return input;
}

Dims Variants::UnequalSizes(size_t skipped) const {
  Dims sizes;
  for (const Dim& dim : contract_.dims) {
    if (!dim.choices.empty() || dim.parameter || skipped >= std::size(kPrimes)) continue;
    // A large witness is large for a reason.
    const int64_t own = witness_.dims.at(dim.name);
    const int64_t prime = kPrimes[skipped++];
    sizes[dim.name] = own > kPrimes[std::size(kPrimes) - 1] ? own + prime - kPrimes[0] : prime;
  }
  return sizes;
}

}  // namespace kwitness::diagnose
