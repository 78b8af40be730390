#include "engine/tools/prove/setting.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/contract/admit/domain.h"
#include "engine/contract/admit/strides.h"
#include "engine/contract/solve/arithmetic.h"
#include "engine/tools/prove/logic/bits.h"
#include "engine/tools/prove/obligations.h"

namespace kwitness::prove {
namespace {

using Form = Parameter::Form;
using Names = std::map<std::string, Term>;

constexpr int kBufferAlignment = 256;
constexpr int kMostShift = 62;

Term IsTrue(Term number) { return Not(Equal(number, 0)); }
Term AsNumber(Term formula) { return Choose(formula, 1, 0); }

// As Apply, in contract/solve/arithmetic.cc. Empty if the result need not be an integer.
std::optional<Term> Applied(contract::Operation operation, Term a, Term b) {
  using enum contract::Operation;
  switch (operation) {
    case kAdd:
      return a + b;
    case kSubtract:
      return a - b;
    case kMultiply:
      return a * b;
    case kFloorDivide:
      return FloorDivide(a, b);
    case kCeilDivide:
      return FloorDivide(a + b - Choose(Less(0, b), 1, -1), b);
    case kRemainder:
      return Modulo(a, b);
    case kDivide:
      return Modulo(a, b) == 0 ? std::optional(FloorDivide(a, b)) : std::nullopt;
    case kPower:
      if (a == 2 && b->range.low >= 0) return TwoToThe(b, kMostShift);
      return b == 2 ? std::optional(a * a) : std::nullopt;
    case kShiftLeft:
      return a * TwoToThe(b, kMostShift);
    case kShiftRight:
      return b->range.high <= kMostShift ? std::optional(FloorDivide(a, TwoToThe(b, kMostShift)))
                                         : std::nullopt;
    case kBitAnd:
      return BitAnd(a, b);
    case kBitOr:
      return BitOr(a, b);
    case kBitXor:
      return BitXor(a, b);
    case kLess:
      return AsNumber(Less(a, b));
    case kLessEqual:
      return AsNumber(AtMost(a, b));
    case kGreater:
      return AsNumber(Less(b, a));
    case kGreaterEqual:
      return AsNumber(AtMost(b, a));
    case kEqual:
      return AsNumber(Equal(a, b));
    case kNotEqual:
      return AsNumber(Not(Equal(a, b)));
    case kAnd:
      return Choose(IsTrue(a), b, a);
    case kOr:
      return Choose(IsTrue(a), a, b);
    case kNot:
      return AsNumber(Equal(a, 0));
    case kNegate:
      return -a;
    case kMin:
      return Min(a, b);
    case kMax:
      return Max(a, b);
    case kAbs:
      return Max(a, -a);
    default:
      return std::nullopt;
  }
}

std::optional<Term> Translate(const Expression& expression, const Names& names) {
  if (const std::optional<Number> number = Evaluate(expression, {})) {
    if (const auto* integer = std::get_if<int64_t>(&*number)) return *integer;
    const double real = AsDouble(*number);
    if (real != std::floor(real) || std::fabs(real) > 0x1p53) return std::nullopt;
    return static_cast<int64_t>(real);
  }
  if (expression.form == Expression::Form::kName) {
    const auto known = names.find(expression.text);
    return known == names.end() ? std::nullopt : std::optional(known->second);
  }
  const std::optional<contract::Operation> operation = OperationOf(expression);
  if (!operation) return std::nullopt;
  const std::optional<Term> a = Translate(expression.operands.front(), names);
  const std::optional<Term> b = Translate(expression.operands.back(), names);
  return a && b ? Applied(*operation, *a, *b) : std::nullopt;
}

// Undoes AsNumber, so that a constraint is a formula and not a choice between 0 and 1.
Term AsFormula(Term number) {
  if (number->op != Op::kChoice) return IsTrue(number);
  const Terms& parts = number->operands;
  return Choose(parts[0], AsFormula(parts[1]), AsFormula(parts[2]));
}

// What cannot be translated is left out, which only allows more.
Term Constraint(const Expression& expression, const Names& names) {
  const std::optional<contract::Operation> operation = OperationOf(expression);
  if (operation == contract::Operation::kAnd || operation == contract::Operation::kOr) {
    const Terms parts = {Constraint(expression.operands[0], names),
                         Constraint(expression.operands[1], names)};
    return operation == contract::Operation::kAnd ? All(parts) : Any(parts);
  }
  const std::optional<Term> number = Translate(expression, names);
  return number ? AsFormula(*number) : Truth(true);
}

bool IsDim(const Contract& contract, const Parameter& parameter) {
  return IndexOf(contract.dims, parameter.name).has_value();
}

size_t WaysOf(const Contract& contract, const Parameter& parameter) {
  const bool is_flag = parameter.form == Form::kBool && !IsDim(contract, parameter);
  return (is_flag ? 2 : std::max<size_t>(parameter.choices.size(), 1)) +
         (parameter.optional ? 1 : 0);
}

size_t WaysOf(const Contract& contract, const Dim& dim) {
  if (!dim.choices.empty()) return dim.choices.size();
  return dim.parameter && contract.parameters[*dim.parameter].form == Form::kBool ? 2 : 1;
}

Names NamesOf(const Contract& contract, const Setting& setting) {
  Names names;
  for (size_t i = 0; i < setting.sizes.size(); ++i) names[contract.dims[i].name] = setting.sizes[i];
  return names;
}

class SettingMaker {
 public:
  SettingMaker(const Contract& contract, size_t number) : contract_(contract), number_(number) {}

  Setting Make(int most_sms) {
    setting_.sm_count = Symbol("SMs", {1, most_sms});
    for (const TypeVariable& type : contract_.types) {
      setting_.types.push_back(type.choices[Take(type.choices.size())]);
    }
    ChooseSizes();
    for (const Expression& rule : contract_.constraints) facts_.push_back(Constraint(rule, names_));
    for (const Parameter& parameter : contract_.parameters) AddArgument(parameter);
    for (const Expression& rule : contract_.layout_constraints) {
      if (Applies(rule)) facts_.push_back(Constraint(rule, names_));
    }
    setting_.facts = All(facts_);
    return std::move(setting_);
  }

 private:
  size_t Take(size_t ways) { return std::exchange(number_, number_ / ways) % ways; }

  // All of a constraint holds if any tensor in it is absent.
  bool Applies(const Expression& rule) const {
    for (size_t i = 0; i < setting_.arguments.size(); ++i) {
      if (setting_.arguments[i].absent && HasStrideOf(rule, contract_.parameters[i])) return false;
    }
    return true;
  }

  void ChooseSizes() {
    for (const Dim& dim : contract_.dims) {
      names_[dim.name] = Symbol(dim.name, {dim.min, std::clamp(dim.max, dim.min, kMaxDimSize)});
    }
    for (const Dim& dim : contract_.dims) {
      const size_t ways = WaysOf(contract_, dim);
      const size_t choice = Take(ways);
      const std::optional<Term> size = !dim.choices.empty() ? Translate(dim.choices[choice], names_)
                                       : ways > 1
                                           ? std::optional<Term>(static_cast<int64_t>(choice))
                                           : std::nullopt;
      const Term symbol = names_[dim.name];
      if (!size) continue;
      facts_.push_back(Equal(symbol, *size));
      if (symbol->op != Op::kSymbol || Mentions(*size, symbol)) continue;
      facts_.push_back(InRange(*size, symbol->range.low, symbol->range.high + 1));
      for (auto& [name, term] : names_) term = Substitute(term, symbol, *size);
      for (Term& fact : facts_) fact = Substitute(fact, symbol, *size);
    }
    for (const Dim& dim : contract_.dims) setting_.sizes.push_back(names_[dim.name]);
  }

  Contents ContentsOf(const Parameter& parameter, DType type) {
    const IntegerRange whole = core::RangeOf(type);
    Contents contents = {.name = parameter.name, .low = whole.min, .high = whole.max};
    const auto narrow = [&](Term& end, const Expression& bound, Binary tighter) {
      const std::optional<Term> term = Translate(bound, names_);
      if (term) end = tighter(end, *term);
      contents.is_bounded |= term.has_value();
      return term.has_value();
    };
    if (parameter.range) {
      narrow(contents.low, parameter.range->low, Max);
      narrow(contents.high, parameter.range->high, Min);
    } else if (parameter.offsets_total) {
      contents.low = 0;
      contents.offsets = narrow(contents.high, *parameter.offsets_total, Min);
    }
    facts_.push_back(AtMost(contents.low, contents.high));
    for (const Number& value : parameter.allowed) {
      if (const auto extra = InType(type, value))
        contents.extras.push_back(std::get<int64_t>(*extra));
    }
    const bool is_one_row = parameter.type.shape.size() == 1;
    contents.sorted = is_one_row && (parameter.sorted || parameter.offsets_total);
    contents.offsets &= is_one_row;
    contents.unique = parameter.unique;
    return contents;
  }

  Term ScalarOf(const Parameter& parameter) {
    if (IsDim(contract_, parameter)) return names_[parameter.name];
    const Contents domain = ContentsOf(parameter, ScalarType(parameter));
    if (domain.low == domain.high && domain.extras.empty()) return domain.low;
    const Term value = Symbol(parameter.name, domain.ElementAt(0)->range);
    Terms cases = {InRange(value, domain.low, domain.high + 1)};
    for (const Wide extra : domain.extras) cases.push_back(Equal(value, extra));
    facts_.push_back(Any(cases));
    return value;
  }

  Storage TensorOf(const Parameter& parameter, DType type) {
    Storage tensor = DenseTensor(contract_, setting_, parameter.name, parameter.type);
    tensor.dense = MustBeDense(parameter, contract_);
    tensor.read_only = !parameter.inout && !parameter.overwritten;
    tensor.may_overlap = tensor.read_only && !tensor.dense;
    if (parameter.alignment > 0 || !tensor.dense) {
      tensor.alignment = std::max<int>(parameter.alignment, tensor.element_bytes);
    }
    for (size_t axis = 0; axis < tensor.axes.size(); ++axis) {
      const std::string name = StrideOf(parameter.name, axis).text;
      auto& [size, stride] = tensor.axes[axis];
      if (!tensor.dense) stride = Symbol(name, {0, kMostElements});
      names_[name] = stride;
      facts_.push_back(InRange(size, 0, kMaxDimSize + 1));
      if (!tensor.dense && !tensor.read_only)
        facts_.push_back(Any({AtMost(size, 1), Less(0, stride), Equal(tensor.count(), 0)}));
    }
    if (!IsFloat(type)) {
      Contents contents = ContentsOf(parameter, type);
      contents.count = tensor.count();
      if (tensor.read_only) tensor.contents = contents;
    }
    return tensor;
  }

  void AddArgument(const Parameter& parameter) {
    const size_t ways = WaysOf(contract_, parameter);
    Setting::Given given = {.choice = Take(ways)};
    given.absent = parameter.optional && given.choice == ways - 1;
    if (given.absent) {
      given.choice = 0;
    } else if (parameter.form == Form::kTensor) {
      const auto* variable = std::get_if<std::string>(&parameter.type.element);
      given.type = variable != nullptr ? setting_.types[*IndexOf(contract_.types, *variable)]
                                       : std::get<DType>(parameter.type.element);
      given.tensor = TensorOf(parameter, given.type);
    } else if (parameter.form == Form::kBool && !IsDim(contract_, parameter)) {
      given.scalar = static_cast<int64_t>(given.choice);
    } else if (parameter.form == Form::kInt || parameter.form == Form::kBool) {
      given.scalar = ScalarOf(parameter);
      if (IsDim(contract_, parameter)) {
        const Contents domain = ContentsOf(parameter, ScalarType(parameter));
        facts_.push_back(InRange(given.scalar, domain.low, domain.high + 1));
      }
    }
    setting_.arguments.push_back(given);
  }

  const Contract& contract_;
  size_t number_;
  Setting setting_;
  Names names_;
  Terms facts_;
};

}  // namespace

size_t CountSettings(const Contract& contract) {
  size_t count = 1;
  const auto times = [&](size_t ways) {
    if (__builtin_mul_overflow(count, ways, &count)) count = SIZE_MAX;
  };
  for (const TypeVariable& type : contract.types) times(type.choices.size());
  for (const Dim& dim : contract.dims) times(WaysOf(contract, dim));
  for (const Parameter& parameter : contract.parameters) times(WaysOf(contract, parameter));
  return count;
}

Setting MakeSetting(const Contract& contract, size_t number, int most_sms) {
  return SettingMaker(contract, number).Make(most_sms);
}

Storage DenseTensor(const Contract& contract, const Setting& setting, const std::string& name,
                    const TensorType& type) {
  const auto* variable = std::get_if<std::string>(&type.element);
  const DType element = variable != nullptr ? setting.types[*IndexOf(contract.types, *variable)]
                                            : std::get<DType>(type.element);
  Storage tensor = {.name = name,
                    .family = name,
                    .element_bytes = SizeOf(element),
                    .alignment = kBufferAlignment,
                    .axes = std::vector<Axis>(type.shape.size()),
                    .dense = true};
  Term stride = 1;
  for (size_t axis = type.shape.size(); axis-- > 0;) {
    Expression size = type.shape[axis];
    // The contract implies that an axis is a whole number.
    if (OperationOf(size) == contract::Operation::kDivide) size.text = "//";
    const std::optional<Term> term = Translate(size, NamesOf(contract, setting));
    if (!term) throw Unsupported("the size " + contract::ToText(size) + " is not modelled");
    tensor.axes[axis] = {*term, stride};
    stride = stride * Max(*term, 1);
  }
  return tensor;
}

}  // namespace kwitness::prove
