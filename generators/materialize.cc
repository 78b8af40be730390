#include "generators/materialize.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

using Form = Parameter::Form;

// Pushes equal values apart, keeping their order: upwards, and then back down from the top of the
// range. Elements beyond what the range can hold take an `allow` value.
void MakeUnique(const Domain& domain, Tensor& tensor) {
  std::vector<std::pair<int64_t, int64_t>> entries;  // An ordinal and its position.
  const uint64_t span = domain.Span();
  for (int64_t flat = 0, size = tensor.size(); flat < size; ++flat) {
    const Number value = tensor.Get(flat);
    if (domain.IsExtra(value)) continue;
    if (entries.size() > span) {
      tensor.Set(flat, domain.extras[0]);
    } else {
      entries.emplace_back(OrdinalOf(domain.type, value), flat);
    }
  }
  std::ranges::sort(entries);
  const int64_t top = OrdinalOf(domain.type, domain.high);
  for (size_t i = 0; i < entries.size(); ++i) {
    int64_t& ordinal = entries[i].first;
    const int64_t before = ordinal;
    if (i > 0) ordinal = std::max(ordinal, entries[i - 1].first + 1);
    ordinal = std::min(ordinal, top - static_cast<int64_t>(entries.size() - 1 - i));
    if (ordinal != before) tensor.Set(entries[i].second, AtOrdinal(domain.type, ordinal));
  }
}

void SortRows(Tensor& tensor) {
  const int64_t length = tensor.shape.back();
  std::vector<int64_t> row(length);
  for (int64_t start = 0, size = tensor.size(); start < size; start += length) {
    for (int64_t i = 0; i < length; ++i) row[i] = OrdinalOf(tensor.type, tensor.Get(start + i));
    if (std::ranges::is_sorted(row)) continue;
    std::ranges::sort(row);
    for (int64_t i = 0; i < length; ++i) tensor.Set(start + i, AtOrdinal(tensor.type, row[i]));
  }
}

void PinEnds(const Domain& domain, Tensor& tensor) {
  const int64_t length = tensor.shape.back();
  for (int64_t start = 0, size = tensor.size(); start < size; start += length) {
    tensor.Set(start, domain.low);
    tensor.Set(start + length - 1, domain.high);
  }
}

Tensor Expand(Tensor values, const Shape& shape) {
  if (values.shape == shape) return values;
  Shape strides = RowMajorStrides(values.shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (values.shape[axis] != shape[axis]) strides[axis] = 0;
  }
  return Gather(values.type, shape, strides, values.bytes.data());
}

Value ScalarValue(const Parameter& parameter, const Number& number) {
  if (parameter.form == Form::kBool) return AsDouble(number) != 0;
  return std::visit([](auto held) -> Value { return held; }, number);
}

Value MakeValue(const Rules& rules, const Case& source, size_t index) {
  const Parameter& parameter = rules.contract().parameters[index];
  const Operand& operand = source.operands[index];
  if (parameter.form == Form::kLiteral) {
    return parameter.choices.empty() ? parameter.literal
                                     : parameter.choices[ChosenIn(parameter, operand)];
  }
  if (operand.absent) return {};
  if (const auto dim = rules.DimOf(index)) return ScalarValue(parameter, source.dims[*dim]);
  const Slot slot = Slot::Of(rules, source, index);
  if (!slot.tensor()) return ScalarValue(parameter, slot.domain.Clamp(operand.scalar));
  Tensor values = MakeValues(slot, operand);
  if (operand.layout.broadcast_axes != 0) {
    values = Expand(std::move(values), rules.ShapeOf(index, source.dims));
  }
  Placement placement = Place(operand.layout, values.shape);
  const int64_t offset = placement.offset * OffsetStep(parameter.alignment, values.type);
  placement.storage_size += offset - std::exchange(placement.offset, offset);
  return TensorArgument{std::move(values), std::move(placement)};
}

}  // namespace

size_t ChosenIn(const Parameter& parameter, const Operand& operand) {
  const auto* number = std::get_if<int64_t>(&operand.scalar);
  if (number == nullptr || parameter.choices.empty()) return 0;
  return static_cast<size_t>(*number) % parameter.choices.size();
}

bool IsArranged(const Parameter& parameter) {
  return parameter.sorted || parameter.unique || parameter.offsets_total;
}

bool CanBeConstant(const Parameter& parameter, DType type) {
  return !parameter.unique || !IsFloat(type);
}

void Arrange(const Parameter& parameter, const Domain& domain, Tensor& tensor) {
  if (tensor.bytes.empty()) return;
  // With the ends pinned first, the cuts between them keep their spread. Pushing values apart
  // never moves the least or the greatest off its end.
  if (parameter.offsets_total) PinEnds(domain, tensor);
  if (parameter.unique) MakeUnique(domain, tensor);
  if (parameter.sorted || parameter.offsets_total) SortRows(tensor);
}

Slot Slot::Of(const Rules& rules, const Case& source, size_t parameter) {
  Slot slot{rules.contract().parameters[parameter],
            rules.DomainOf(parameter, source.dims, source.types).value(),
            rules.ShapeOf(parameter, source.dims)};
  const uint8_t broadcast = source.operands[parameter].layout.broadcast_axes;
  for (size_t axis = 0; axis < slot.shape.size(); ++axis) {
    if ((broadcast >> axis & 1) != 0 && slot.shape[axis] > 1) slot.shape[axis] = 1;
  }
  return slot;
}

bool HasValues(const Rules& rules, const Case& source, size_t parameter) {
  return rules.contract().parameters[parameter].form != Form::kLiteral &&
         !source.operands[parameter].absent && !rules.DimOf(parameter);
}

bool HasElements(const Rules& rules, const Case& source, size_t parameter) {
  return HasValues(rules, source, parameter) && rules.ElementsOf(parameter, source.dims) > 0;
}

Tensor MakeValues(const Slot& slot, const Operand& operand) {
  if (!slot.tensor()) {
    Tensor single = Tensor::Zeros(slot.domain.type, {});
    single.Set(0, slot.domain.Clamp(operand.scalar));
    return single;
  }
  Tensor values = FillTensor(operand.recipe, slot.domain, slot.shape, operand.origin);
  ApplyPatches(operand, slot.domain, values);
  Arrange(slot.parameter, slot.domain, values);
  return values;
}

Input MakeInput(const Rules& rules, const Case& source) {
  const Contract& contract = rules.contract();
  Input input{.platform = source.platform, .ordinary = source.ordinary};
  // Once a long case has shrunk this far, all of it can be run and judged.
  const auto is_long = [](int64_t size) { return size > 1024; };
  input.sampled = source.sampled && (rules.TotalElements(source.dims) > 1 << 16 ||
                                     std::ranges::any_of(source.dims, is_long));
  for (size_t i = 0; i < source.dims.size(); ++i)
    input.dims[contract.dims[i].name] = source.dims[i];
  for (size_t i = 0; i < source.types.size(); ++i) {
    input.types[contract.types[i].name] = source.types[i];
  }
  input.arguments.reserve(contract.parameters.size());
  for (size_t i = 0; i < contract.parameters.size(); ++i) {
    input.arguments.push_back({contract.parameters[i].name, MakeValue(rules, source, i)});
  }
  FitStrides(contract, input);
  return input;
}

}  // namespace kwitness::inline generators
