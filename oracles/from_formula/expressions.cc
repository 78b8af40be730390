// Turns a contract's `= EXPR` references into the graph that the oracle judges by.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "engine/core/errors.h"
#include "oracles/from_formula/item.h"
#include "oracles/from_formula/operations.h"
#include "oracles/from_formula/tape.h"
#include "oracles/front_ends.h"

namespace kwitness::expr {
namespace {

// Whether the shapes are equal but for axes that the contract gives as a literal 1.
bool Matches(const Shape& shape, const TensorType& type, const Shape& declared) {
  Shape without_ones;
  for (size_t axis = 0; axis < declared.size(); ++axis) {
    const Expression& size = type.shape[axis];
    if (size.form == Expression::Form::kNumber && declared[axis] == 1) continue;
    without_ones.push_back(declared[axis]);
  }
  return shape == declared || shape == without_ones;
}

// PyTorch's is f32. A call whose floats are all f64 is held to f64 throughout.
DType DefaultFloat(const Contract& contract, const Input& input) {
  std::vector<DType> types;
  for (const Argument& argument : input.arguments) {
    if (const TensorArgument* tensor = argument.tensor()) types.push_back(tensor->values.type);
  }
  for (const Output& output : contract.outputs) {
    if (!output.ignored) types.push_back(ResolveType(output.type, input.types));
  }
  const auto is_narrower = [](DType type) { return IsFloat(type) && type != DType::kF64; };
  return std::ranges::any_of(types, is_narrower) || std::ranges::count(types, DType::kF64) == 0
             ? DType::kF32
             : DType::kF64;
}

class Builder {
 public:
  Builder(const Contract& contract, const Input& input, Reference& reference)
      : contract_(contract),
        input_(input),
        reference_(reference),
        tape_(reference, input, std::ranges::any_of(contract.outputs, &Output::ties),
              DefaultFloat(contract, input)) {}

  uint64_t Build() && {
    if (!contract_.reference) reference_.returned.resize(contract_.outputs.size());
    // CheckSignature() says what is wrong with a `ref` that returns too few.
    if (reference_.returned.size() < contract_.outputs.size()) return 0;
    for (size_t i = 0; i < contract_.outputs.size(); ++i) {
      const Output& output = contract_.outputs[i];
      std::optional<Expected>& expected = reference_.returned[i];
      known_[output.name] = output.reference ? Define(output, expected) : Recorded(expected);
    }
    size_t updated = 0;
    for (const Parameter& parameter : contract_.parameters) {
      if (!parameter.inout) continue;
      if (reference_.updated.size() == updated) reference_.updated.emplace_back();
      std::optional<Expected>& expected = reference_.updated[updated++];
      if (parameter.reference && !Find(parameter.name)->is_none()) Define(parameter, expected);
    }
    return tape_.work();
  }

  uint64_t Follow(std::span<const Expression> transcript) && {
    std::vector<Item> lines;
    lines.reserve(transcript.size());
    const Scope scope = [&](const std::string& name) -> std::optional<Item> {
      if (name.starts_with('_')) return Find(name.substr(1));
      const auto line = static_cast<size_t>(std::atoi(name.c_str() + 1));
      if (name.starts_with('t') && line < lines.size()) return lines[line];
      return std::nullopt;
    };
    for (const Expression& line : transcript) lines.push_back(ValueOf(line, scope));
    Return(lines.back());
    return tape_.work();
  }

 private:
  void Return(const Item& item) {
    if (const auto* tuple = item.As<Tuple>()) {
      for (const Item& inner : tuple->items) Return(inner);
      return;
    }
    const auto* value = item.As<Array>();
    reference_.returned.push_back(
        value == nullptr ? std::nullopt : std::optional(Stored(*value, value->type, true)));
  }

  std::optional<Item> Find(const std::string& name) {
    if (const auto found = known_.find(name); found != known_.end()) return found->second;
    if (const auto index = IndexOf(contract_.parameters, name)) return known_[name] = Given(*index);
    if (input_.dims.contains(name)) return Array(input_.dims.at(name));
    if (input_.types.contains(name)) return input_.types.at(name);
    return std::nullopt;
  }

  Item Given(size_t argument) {
    const Value& value = input_.arguments[argument].value;
    if (std::holds_alternative<TensorArgument>(value)) return tape_.Argument(argument);
    if (const auto* flag = std::get_if<bool>(&value)) return Retyped(*flag ? 1 : 0, DType::kBool);
    if (const auto* integer = std::get_if<int64_t>(&value)) return Array(*integer);
    if (const auto* real = std::get_if<double>(&value)) return Array(*real);
    if (const auto* text = std::get_if<std::string>(&value)) return *text;
    return {};
  }

  static Item Recorded(const std::optional<Expected>& expected) {
    if (!expected) return {};
    return expected->view ? Array(*expected->view, expected->type)
                          : ExactArray(*expected->computed);
  }

  Item Define(const auto& line, std::optional<Expected>& expected) {
    const Item item = ValueOf(*line.reference, [this](const auto& name) { return Find(name); });
    expected.reset();
    if (item.is_none() && contract_.host == HostLanguage::kPython) return {};
    try {
      Array value = Shaped(ToArray(item, "the expression"), *line.reference, line.type);
      expected = Stored(value, ResolveType(line.type, input_.types), line.within.has_value());
      return value;
    } catch (const std::invalid_argument& error) {
      throw UserError(error.what(), line.reference->where);
    }
  }

  Array Shaped(const Array& value, const Expression& expression, const TensorType& type) {
    const Shape declared = ResolveShape(type, input_.dims);
    if (Matches(value.shape(), type, declared)) return Reshape(value, declared);
    bool names_tensor = false;
    ForEachNode(expression, [&](const Expression& node) {
      if (node.form != Expression::Form::kName || !known_.contains(node.text)) return;
      const auto* array = known_[node.text].As<Array>();
      names_tensor |= array != nullptr && array->rank() > 0;
    });
    Require(value.rank() == 0 && !names_tensor,
            "the expression has the shape {}, but its line says {}", value.shape(), declared);
    return Expand(value, declared);
  }

  Expected Stored(Array value, DType type, bool within) {
    if (type == DType::kBool) value = NonZero(value);
    Expected expected{.type = type, .shape = value.shape()};
    if (value.is_exact()) {
      expected.computed = ToTensor(value);
      return expected;
    }
    if (!IsFloat(type) && !value.is_float() && !within && tape_.Under(value).op != Op::kArgmax) {
      value = Wrap(value, type);
    }
    expected.view = tape_.Lower(value, KeptIn(value.type));
    return expected;
  }

  const Contract& contract_;
  const Input& input_;
  Reference& reference_;
  Tape tape_;
  std::map<std::string, Item> known_;
};

}  // namespace
}  // namespace kwitness::expr

namespace kwitness::inline oracles {

void CheckExpressions(const Contract& contract) {
  const auto check = [](const auto& line) {
    if (line.reference) expr::CheckSpelling(*line.reference);
  };
  std::ranges::for_each(contract.parameters, check);
  std::ranges::for_each(contract.outputs, check);
}

uint64_t AddTranscript(const Contract& contract, const Input& input,
                       std::span<const Expression> lines, Reference& reference) {
  return expr::Builder(contract, input, reference).Follow(lines);
}

uint64_t AddExpressions(const Contract& contract, const Input& input, Reference& reference) {
  const auto has_formula = [](const auto& line) { return line.reference.has_value(); };
  if (std::ranges::none_of(contract.parameters, has_formula) &&
      std::ranges::none_of(contract.outputs, has_formula)) {
    return 0;
  }
  try {
    return expr::Builder(contract, input, reference).Build();
  } catch (const UserError& error) {
    if (input.dims.empty()) throw;
    std::vector<std::string> sizes;
    sizes.reserve(input.dims.size());
    for (const auto& [name, size] : input.dims) sizes.push_back(fmt::format("{}={}", name, size));
    throw UserError(fmt::format("{} (with {})", error.what(), fmt::join(sizes, ", ")),
                    error.where());
  }
}

}  // namespace kwitness::inline oracles
