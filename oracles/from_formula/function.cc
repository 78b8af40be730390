#include "oracles/from_formula/function.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t at = 0; at < text.size(); at += words.back().size() + 1) {
    words.push_back(text.substr(at, text.find(' ', at) - at));
  }
  return words;
}

Signature SignatureOf(const Function& function) {
  Signature signature{&function, Words(function.parameters)};
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    std::string_view& parameter = signature.parameters[i];
    if (parameter.ends_with('*')) signature.rest = i;
    if (!parameter.ends_with('?')) signature.required = i + 1;
    parameter = parameter.substr(0, parameter.find_first_of("?*"));
  }
  return signature;
}

const std::map<std::string_view, Signature>& Table() {
  static const auto table = [] {
    std::map<std::string_view, Signature> all;
    for (const auto family :
         {ArithmeticFunctions, ActivationFunctions, ConditionFunctions, ReductionFunctions,
          OrderFunctions, ShapeFunctions, RearrangingFunctions, FactoryFunctions, ScatterFunctions,
          ProductFunctions, NetworkFunctions}) {
      for (const Function& function : family()) {
        for (const std::string_view name : Words(function.names)) all[name] = SignatureOf(function);
      }
    }
    return all;
  }();
  return table;
}

std::optional<size_t> SlotOfKeyword(const Signature& signature, const Expression& keyword) {
  if (keyword.text == "device") return std::nullopt;
  const std::vector<std::string_view>& names = signature.parameters;
  auto found = std::ranges::find(names, keyword.text);
  // PyTorch takes NumPy's names too.
  if (keyword.text == "axis") found = std::ranges::find(names, "dim");
  if (keyword.text == "keepdims") found = std::ranges::find(names, "keepdim");
  if (found != names.end()) return found - names.begin();
  throw UserError(UnknownWord("keyword", keyword.text, {names.begin(), names.end()}),
                  keyword.where);
}

[[noreturn]] void RefuseUnknown(const Expression& call) {
  std::vector<std::string> names;
  for (const auto& entry : Table()) names.emplace_back(entry.first);
  const std::optional<std::string> likely = LikelySpelling(call.text, names);
  throw UserError(
      fmt::format("unknown function '{}'; {}", call.text,
                  likely ? fmt::format("did you mean '{}'?", *likely)
                         : "for what an expression cannot say, name a function with `ref`"),
      call.where);
}

}  // namespace

const Signature* FindFunction(std::string_view name) {
  const auto found = Table().find(name);
  return found == Table().end() ? nullptr : &found->second;
}

Binding Bind(const Expression& call) {
  const Signature* signature = FindFunction(call.text);
  if (signature == nullptr) RefuseUnknown(call);
  const std::vector<std::string_view>& names = signature->parameters;
  const auto refuse = [&](const std::string& cause, const SourceLocation& where) {
    throw UserError(fmt::format("{}({}) {}", call.text, fmt::join(names, ", "), cause), where);
  };
  Binding binding{*signature};
  size_t next = 0;
  for (const Expression& operand : call.operands) {
    const bool keyword = operand.form == Expression::Form::kKeyword;
    if (!keyword && next == names.size()) refuse("has too many arguments", operand.where);
    const std::optional<size_t> slot = keyword ? SlotOfKeyword(*signature, operand) : next;
    if (slot && (keyword || slot != signature->rest) &&
        std::ranges::count(binding.slots, slot) > 0) {
      refuse(fmt::format("is given '{}' twice", names[*slot]), operand.where);
    }
    if (!keyword && next != signature->rest) ++next;
    binding.slots.push_back(slot);
  }
  for (size_t slot = 0; slot < signature->required; ++slot) {
    if (std::ranges::count(binding.slots, std::optional(slot)) > 0) continue;
    refuse(fmt::format("needs '{}'", names[slot]), call.where);
  }
  return binding;
}

const Array& Arguments::operator[](size_t i) const {
  return ToArray(items_[i], signature_.parameters[i]);
}

Array Arguments::Typed(size_t type) const {
  return Has(type) ? Cast((*this)[0], Type(type)) : (*this)[0];
}

Arrays Arguments::List(size_t i) const {
  const auto* tuple = items_[i].As<Tuple>();
  Require(tuple != nullptr && !tuple->items.empty(), "{} must be a list of tensors",
          signature_.parameters[i]);
  Arrays arrays;
  for (const Item& item : tuple->items) arrays.push_back(ToArray(item, "an item of the list"));
  return arrays;
}

int64_t Arguments::Integer(size_t i) const {
  return ToInteger(items_[i], signature_.parameters[i]);
}

Integers Arguments::IntegerList(size_t i) const {
  const auto* tuple = items_[i].As<Tuple>();
  if (tuple == nullptr) return {Integer(i)};
  Integers values;
  for (const Item& item : tuple->items) values.push_back(ToInteger(item, signature_.parameters[i]));
  return values;
}

Integers Arguments::PerAxis(size_t i, int count, int64_t otherwise) const {
  Integers values = Has(i) ? IntegerList(i) : Integers{otherwise};
  if (values.size() == 1) values.resize(count, values[0]);
  Require(std::ssize(values) == count, "{} must have {} numbers", signature_.parameters[i], count);
  return values;
}

bool Arguments::Flag(size_t i, bool otherwise) const { return Integer(i, otherwise ? 1 : 0) != 0; }

DType Arguments::Type(size_t i) const {
  if (const auto* array = items_[i].As<Array>(); array != nullptr && array->rank() > 0) {
    return array->type;
  }
  const auto* type = items_[i].As<DType>();
  Require(type != nullptr, "{} must be a type, such as f32", signature_.parameters[i]);
  return *type;
}

std::string_view Arguments::Choice(size_t i,
                                   std::initializer_list<std::string_view> choices) const {
  if (!Has(i)) return *choices.begin();
  const auto* text = items_[i].As<std::string>();
  const auto* found = text == nullptr ? choices.end() : std::ranges::find(choices, *text);
  if (found == choices.end()) {
    Require(false, "{} must be \"{}\"", signature_.parameters[i],
            fmt::to_string(fmt::join(choices, "\" or \"")));
  }
  return *found;
}

Axes Arguments::SortedAxes(size_t i) const {
  const int rank = (*this)[0].rank();
  Axes axes;
  if (Has(i)) {
    for (const int64_t dim : IntegerList(i)) axes.push_back(AxisOf(dim, std::max(rank, 1)));
  }
  std::ranges::sort(axes);
  Require(std::ranges::adjacent_find(axes) == axes.end(), "a dim is named twice");
  return axes.empty() || rank == 0 ? AxesFrom(0, rank) : axes;
}

}  // namespace kwitness::expr
