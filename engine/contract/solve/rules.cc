#include "engine/contract/solve/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/core/float_format.h"

namespace kwitness::inline contract {
namespace {

std::vector<Formula> Compile(const std::vector<Expression>& expressions, const Contract& contract) {
  std::vector<Formula> formulas;
  formulas.reserve(expressions.size());
  for (const Expression& expression : expressions) formulas.emplace_back(expression, contract.dims);
  return formulas;
}

std::vector<Expression> BoundsOf(const Parameter& parameter) {
  if (parameter.range) return {parameter.range->low, parameter.range->high};
  if (parameter.offsets_total) return {Expression{.value = int64_t{0}}, *parameter.offsets_total};
  return {};
}

int64_t CountElements(const std::vector<Formula>& shape, const Sizes& sizes) {
  double count = 1;
  for (const Formula& axis : shape) count *= std::max<int64_t>(axis.Size(sizes), 0);
  return static_cast<int64_t>(std::min<double>(count, Rules::kCountLimit));
}

Expression Constant(int64_t value) { return {.value = value}; }
Expression Name(const std::string& name) { return {Expression::Form::kName, name}; }

Expression Call(const char* function, Expression a, Expression b) {
  return {Expression::Form::kCall, function, {}, {std::move(a), std::move(b)}};
}

// Gathers all that a contract demands of its dims: the constraints and choices, and then what the
// other lines imply. Every axis has a whole size, every range holds a value, unique elements fit in
// their range, and offsets reach their total.
class Collector {
 public:
  explicit Collector(const Contract& contract) : contract_(contract) {}

  std::vector<Condition> Run() {
    for (const Expression& constraint : contract_.constraints) {
      Add(constraint, ToText(constraint), constraint.where);
    }
    for (const Dim& dim : contract_.dims) AddChoices(dim);
    for (const Parameter& parameter : contract_.parameters) AddAxes(parameter.name, parameter.type);
    for (const Output& output : contract_.outputs) AddAxes(output.name, output.type);
    for (size_t i = 0; i < contract_.parameters.size(); ++i) AddRoom(i);
    return std::move(conditions_);
  }

 private:
  Condition& Add(const Expression& test, std::string text, const SourceLocation& where) {
    Formula formula(test, contract_.dims);
    const DimSet dims = formula.dims();
    return conditions_.emplace_back(
        Condition{std::move(formula), dims, std::nullopt, std::move(text), where});
  }

  void AddChoices(const Dim& dim) {
    if (dim.choices.empty()) return;
    std::optional<Expression> any;
    std::string text = dim.name + " in";
    for (const Expression& choice : dim.choices) {
      Expression equal = Binary("==", Name(dim.name), choice);
      any = any ? Binary("or", std::move(*any), std::move(equal)) : std::move(equal);
      text += " " + ToText(choice);
    }
    Add(*any, text, dim.choices[0].where);
  }

  void AddAxes(const std::string& tensor, const TensorType& type) {
    for (const Expression& axis : type.shape) {
      const auto dim = IndexOf(contract_.dims, axis.text);
      if (axis.form == Expression::Form::kName && dim && !contract_.dims[*dim].parameter) continue;
      Expression test =
          Binary("and", Binary(">=", axis, Constant(0)), Binary("<=", axis, Constant(kMaxDimSize)));
      if (!Formula(axis, contract_.dims).nodes().back().integral) {
        test = Binary("and", test, Binary("==", Binary("%", axis, Constant(1)), Constant(0)));
      }
      Add(test, fmt::format("{} has an axis of size {}", tensor, ToText(axis)), axis.where);
    }
  }

  // The integers that at least one of a parameter's types can hold.
  std::optional<IntegerRange> WidestRange(const Parameter& parameter) const {
    if (parameter.form != Parameter::Form::kTensor) {
      if (parameter.form == Parameter::Form::kFloat) return std::nullopt;
      return RangeOf(ScalarType(parameter));
    }
    IntegerRange widest = {0, 0};
    for (DType type : ChoicesOf(parameter.type, contract_)) {
      if (IsFloat(type)) return std::nullopt;
      widest = {std::min(widest.min, RangeOf(type).min), std::max(widest.max, RangeOf(type).max)};
    }
    return widest;
  }

  // The formula only guides the solver, and may be too lenient: Rules has the exact test.
  void AddRoom(size_t index) {
    const Parameter& parameter = contract_.parameters[index];
    const bool is_dim = IndexOf(contract_.dims, parameter.name).has_value();
    if (!parameter.range && !parameter.offsets_total && !parameter.unique && !is_dim) return;
    const std::optional<IntegerRange> integers = WidestRange(parameter);
    Expression low = Constant(integers && !parameter.offsets_total ? integers->min : 0);
    Expression high = Constant(integers ? integers->max : 0);
    if (parameter.range) {
      low = integers ? Call("max", parameter.range->low, low) : parameter.range->low;
      high = integers ? Call("min", parameter.range->high, high) : parameter.range->high;
    }

    Expression test = Binary("<=", low, high);
    const auto also = [&test](const char* op, const Expression& a, const Expression& b) {
      test = Binary("and", std::move(test), Binary(op, a, b));
    };
    if (is_dim) {
      also("<=", low, Name(parameter.name));
      also("<=", Name(parameter.name), high);
    }
    if (parameter.offsets_total) {
      const Expression& total = *parameter.offsets_total;
      also("<=", low, total);
      also("<=", total, high);
      // One offset describes no sequences, which hold nothing.
      also(">", parameter.type.shape.back(), Call("min", total, Constant(1)));
      high = total;
    }
    Expression count = Constant(1);
    for (const Expression& axis : parameter.type.shape) count = Binary("*", count, axis);
    if (parameter.unique && integers && parameter.allowed.empty()) {
      // In doubles, since the number of values in an i64 overflows one.
      const Expression one{.value = 1.0};
      also("<=", count, Binary("-", Binary("+", high, one), low));
    }

    Condition& condition = Add(test, Describe(parameter), parameter.where);
    condition.parameter = index;
    if (parameter.unique) condition.dims |= Formula(count, contract_.dims).dims();
  }

  std::string Describe(const Parameter& parameter) const {
    std::string text = parameter.name + ": ";
    if (parameter.form == Parameter::Form::kTensor) {
      std::vector<std::string> axes;
      axes.reserve(parameter.type.shape.size());
      for (const Expression& axis : parameter.type.shape) axes.push_back(ToText(axis));
      const auto* fixed = std::get_if<DType>(&parameter.type.element);
      text += fmt::format(
          "{}[{}]",
          fixed != nullptr ? NameOf(*fixed) : std::get<std::string>(parameter.type.element),
          fmt::join(axes, ", "));
    } else {
      const DType type = ScalarType(parameter);
      text += IsFloat(type) ? "float" : type == DType::kBool ? "bool" : "int";
    }
    if (const auto& range = parameter.range) {
      text += fmt::format(" range({}, {})", ToText(range->low), ToText(range->high));
    }
    if (parameter.offsets_total)
      text += fmt::format(" offsets({})", ToText(*parameter.offsets_total));
    return parameter.unique ? text + " unique" : text;
  }

  const Contract& contract_;
  std::vector<Condition> conditions_;
};

}  // namespace

Rules::Rules(const Contract& contract)
    : contract_(&contract), conditions_(Collector(contract).Run()) {
  for (const Parameter& parameter : contract.parameters) {
    const auto* variable = std::get_if<std::string>(&parameter.type.element);
    parameters_.push_back({variable != nullptr ? IndexOf(contract.types, *variable) : std::nullopt,
                           IndexOf(contract.dims, parameter.name),
                           Compile(parameter.type.shape, contract),
                           Compile(BoundsOf(parameter), contract)});
  }
  for (const Output& output : contract.outputs) {
    output_shapes_.push_back(Compile(output.type.shape, contract));
  }
}

bool Rules::Holds(const Condition& condition, const Sizes& sizes, const Types& types) const {
  return condition.formula.Holds(sizes) &&
         (!condition.parameter || HasRoom(*condition.parameter, sizes, types));
}

bool Rules::Allow(const Sizes& sizes, const Types& types) const {
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Dim& dim = contract_->dims[i];
    if (sizes[i] < dim.min || sizes[i] > std::min(dim.max, kMaxDimSize)) return false;
  }
  return std::ranges::all_of(
      conditions_, [&](const Condition& condition) { return Holds(condition, sizes, types); });
}

bool Rules::HasRoom(size_t parameter, const Sizes& sizes, const Types& types) const {
  const std::optional<Domain> domain = DomainOf(parameter, sizes, types);
  if (!domain) return false;
  const Parameter& declared = contract_->parameters[parameter];
  if (declared.offsets_total &&
      domain->high != Number(parameters_[parameter].bounds[1].Size(sizes))) {
    return false;
  }
  if (!declared.unique || !domain->extras.empty()) return true;
  const int64_t count = ElementsOf(parameter, sizes);
  return count == 0 || static_cast<uint64_t>(count - 1) <= domain->Span();
}

DType Rules::TypeOf(size_t parameter, const Types& types) const {
  const Parameter& declared = contract_->parameters[parameter];
  if (declared.form != Parameter::Form::kTensor) return ScalarType(declared);
  const std::optional<size_t> variable = parameters_[parameter].variable;
  return variable ? types[*variable] : std::get<DType>(declared.type.element);
}

Shape Rules::ShapeOf(size_t parameter, const Sizes& sizes) const {
  const std::vector<Formula>& axes = parameters_[parameter].shape;
  Shape shape(axes.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) shape[axis] = axes[axis].Size(sizes);
  return shape;
}

std::optional<Domain> Rules::DomainOf(size_t parameter, const Sizes& sizes,
                                      const Types& types) const {
  const Parameter& declared = contract_->parameters[parameter];
  const DType type = TypeOf(parameter, types);
  const std::vector<Formula>& bounds = parameters_[parameter].bounds;
  std::optional<Number> low = bounds.empty() ? -kInfinity : bounds[0].Evaluate(sizes);
  std::optional<Number> high = bounds.empty() ? kInfinity : bounds[1].Evaluate(sizes);
  if (!low || !high) return std::nullopt;
  // A float scalar that is fixed, such as 1 / D, is the nearest f32.
  if (declared.form == Parameter::Form::kFloat && low == high) {
    low = high = RoundTo(type, AsDouble(*low));
  }
  std::optional<Domain> domain = DomainBetween(type, *low, *high);
  if (!domain) return std::nullopt;
  for (const Number& value : declared.allowed) {
    if (const std::optional<Number> extra = InType(type, value)) domain->extras.push_back(*extra);
  }
  return domain;
}

int64_t Rules::ElementsOf(size_t parameter, const Sizes& sizes) const {
  if (contract_->parameters[parameter].form != Parameter::Form::kTensor) return 0;
  return CountElements(parameters_[parameter].shape, sizes);
}

int64_t Rules::TotalElements(const Sizes& sizes) const {
  int64_t total = 0;
  for (size_t i = 0; i < parameters_.size(); ++i) total += ElementsOf(i, sizes);
  for (const std::vector<Formula>& shape : output_shapes_) total += CountElements(shape, sizes);
  return std::min(total, kCountLimit);
}

}  // namespace kwitness::inline contract
