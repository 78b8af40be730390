// Walks an expression's syntax tree.
#include <algorithm>
#include <array>
#include <numbers>
#include <stdexcept>
#include <utility>

#include "engine/contract/syntax/grammar.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "oracles/from_formula/function.h"
#include "oracles/from_formula/item.h"
#include "oracles/from_formula/operations.h"
#include "oracles/from_formula/tape.h"

namespace kwitness::expr {
namespace {

using Form = Expression::Form;
using Spelling = std::pair<std::string_view, std::string_view>;

constexpr auto kUnaryOperators =
    std::to_array<Spelling>({{"-", "neg"}, {"~", "bitwise_not"}, {"not", "logical_not"}});

constexpr auto kBinaryOperators = std::to_array<Spelling>({
    {"+", "add"},
    {"-", "sub"},
    {"*", "mul"},
    {"/", "div"},
    {"//", "floor_divide"},
    {"%", "remainder"},
    {"**", "pow"},
    {"@", "matmul"},
    {"<", "lt"},
    {"<=", "le"},
    {">", "gt"},
    {">=", "ge"},
    {"==", "eq"},
    {"!=", "ne"},
    {"&", "bitwise_and"},
    {"|", "bitwise_or"},
    {"^", "bitwise_xor"},
    {"<<", "bitwise_left_shift"},
    {">>", "bitwise_right_shift"},
    {"and", "logical_and"},
    {"or", "logical_or"},
});

const std::vector<std::string>& AttributeNames() {
  static const std::vector<std::string> names = {"T",     "mT",     "shape",  "ndim",
                                                 "dtype", "device", "values", "indices",
                                                 "min",   "max",    "eps",    "tiny"};
  return names;
}

Array Boolean(bool value) { return Retyped(value ? 1 : 0, DType::kBool); }

Item Constant(const std::string& name) {
  if (name == "None") return {};
  if (name == "...") return Ellipsis{};
  if (name == "pi") return Array(std::numbers::pi);
  if (name == "e") return Array(std::numbers::e);
  if (name == "True" || name == "False") return Boolean(name == "True");
  if (const std::optional<Number> value = ConstantNamed(name)) return Array(AsDouble(*value));
  const std::optional<DType> type = ElementTypeNamed(name);
  Require(type.has_value(), "'{}' has no value", name);
  return *type;
}

Item Attribute(const Item& item, const std::string& name) {
  if (const auto* tuple = item.As<Tuple>()) {
    const auto found = std::ranges::find(tuple->names, name);
    Require(found != tuple->names.end(), "this tuple has no `.{}`", name);
    return tuple->items[found - tuple->names.begin()];
  }
  const Array& x = ToArray(item, "what comes before the dot");
  if (name == "shape") return TupleOf({x.shape().begin(), x.shape().end()});
  if (name == "ndim") return Array(x.rank());
  if (name == "dtype") return x.type;
  if (name == "device") return {};
  Require(name == "T" || name == "mT", "a tensor has no `.{}`", name);
  Require(name == "T" || x.rank() >= 2, "`.mT` needs a matrix");
  if (name == "mT") return Transpose(x, x.rank() - 2, x.rank() - 1);
  Axes axes = AxesFrom(0, x.rank());
  std::ranges::reverse(axes);
  return Permute(x, axes);
}

// For None, strings and types.
bool SameThing(const Item& a, const Item& b) {
  if (a.index() != b.index()) return false;
  if (const auto* text = a.As<std::string>()) return *text == *b.As<std::string>();
  if (const auto* type = a.As<DType>()) return *type == *b.As<DType>();
  Require(a.is_none(), "only None, strings and types can be compared in this way");
  return true;
}

bool HasAxes(const Item& item) {
  return item.As<Array>() != nullptr && item.As<Array>()->rank() > 0;
}

void MarkStored(const Item& result) {
  if (const auto* array = result.As<Array>()) Tape::Current().MarkStored(*array);
  if (const auto* tuple = result.As<Tuple>()) std::ranges::for_each(tuple->items, MarkStored);
}

Item Invoke(const Signature& signature, std::vector<Item> items) {
  Item result = signature.function->body.call({signature, std::move(items)});
  MarkStored(result);
  return result;
}

class Walker {
 public:
  explicit Walker(const Scope& scope) : scope_(scope) {}

  Item Visit(const Expression& node) {
    try {
      return Dispatch(node);
    } catch (const std::invalid_argument& error) {
      const bool named = node.form == Form::kCall;
      throw UserError(named ? node.text + ": " + error.what() : error.what(), node.where);
    }
  }

 private:
  Item Dispatch(const Expression& node) {
    switch (node.form) {
      case Form::kNumber:
        return std::visit([](auto value) { return Array(value); }, node.value);
      case Form::kName: {
        std::optional<Item> value = scope_(node.text);
        return value ? *std::move(value) : Constant(node.text);
      }
      case Form::kString:
        return node.text;
      case Form::kUnary:
        return Unary(node);
      case Form::kBinary:
        return Binary(node);
      case Form::kCall:
        return Call(node);
      case Form::kConditional:
        return Visit(node.operands[IsTrue(Visit(node.operands[1])) ? 0 : 2]);
      case Form::kKeyword:
        return Visit(node.operands[0]);
      case Form::kAttribute:
        return Attribute(Visit(node.operands[0]), node.text);
      case Form::kIndex:
        return Subscript(Visit(node.operands[0]), VisitAll(std::span(node.operands).subspan(1)));
      case Form::kSlice:
        return SliceOf(VisitAll(node.operands));
      case Form::kTuple:
        return Tuple{VisitAll(node.operands)};
    }
    return {};
  }

  std::vector<Item> VisitAll(std::span<const Expression> nodes) {
    std::vector<Item> items;
    items.reserve(nodes.size());
    for (const Expression& node : nodes) items.push_back(Visit(node));
    return items;
  }

  static Slice SliceOf(const std::vector<Item>& parts) {
    const auto part = [&](size_t i) {
      return parts[i].is_none() ? std::nullopt
                                : std::optional(ToInteger(parts[i], "a slice's end"));
    };
    return {part(0), part(1), part(2).value_or(1)};
  }

  static Item Operate(std::span<const Spelling> table, const Expression& node,
                      std::vector<Item> operands) {
    for (size_t k = 0; k < operands.size(); ++k) {
      if (operands[k].As<Array>() == nullptr) ToArray(operands[k], ToText(node.operands[k]));
    }
    const Signature& signature =
        *FindFunction(std::ranges::find(table, node.text, &Spelling::first)->second);
    operands.resize(signature.parameters.size());
    return Invoke(signature, std::move(operands));
  }

  Item Unary(const Expression& node) {
    Item operand = Visit(node.operands[0]);
    if (node.text == "not" && !HasAxes(operand)) return Boolean(!IsTrue(operand));
    return Operate(kUnaryOperators, node, {std::move(operand)});
  }

  // On tensors `and` and `or` work element by element, since 0 <= i < N is read with one.
  Item Binary(const Expression& node) {
    const std::string& op = node.text;
    Item left = Visit(node.operands[0]);
    if ((op == "and" || op == "or") && !HasAxes(left)) {
      const bool decided = IsTrue(left) == (op == "or");
      return decided ? left : Visit(node.operands[1]);
    }
    Item right = Visit(node.operands[1]);
    const bool arrays = left.As<Array>() != nullptr && right.As<Array>() != nullptr;
    if (op == "is" || (op == "==" && !arrays)) return Boolean(SameThing(left, right));
    if (op == "is not" || (op == "!=" && !arrays)) return Boolean(!SameThing(left, right));
    if (op == "+" && left.As<Tuple>() != nullptr && right.As<Tuple>() != nullptr) {
      Tuple joined{left.As<Tuple>()->items};
      for (const Item& item : right.As<Tuple>()->items) joined.items.push_back(item);
      return joined;
    }
    if (op == "^" && arrays) {
      Require(!left.As<Array>()->is_float() && !right.As<Array>()->is_float(),
              "^ is exclusive or, as in Python; a power is written with **");
    }
    if (op == "or" && right.As<Array>() != nullptr) {
      Require(left.As<Array>()->is_bool(), "a tensor is neither true nor false; use `is None`");
    }
    return Operate(kBinaryOperators, node, {std::move(left), std::move(right)});
  }

  Item Call(const Expression& node) {
    const std::vector<Expression>& operands = node.operands;
    const auto [signature, slots] = Bind(node);
    std::vector<Item> items(signature.parameters.size());
    Tuple rest;
    for (size_t k = 0; k < operands.size(); ++k) {
      if (!slots[k]) continue;
      (slots[k] == signature.rest ? rest.items.emplace_back() : items[*slots[k]]) =
          Visit(operands[k]);
    }
    if (signature.rest) {
      items[*signature.rest] = rest.items.size() == 1 ? Item(rest.items[0]) : Item(std::move(rest));
    }
    return Invoke(signature, std::move(items));
  }

  const Scope& scope_;
};

}  // namespace

Item ValueOf(const Expression& expression, const Scope& scope) {
  return Walker(scope).Visit(expression);
}

void CheckSpelling(const Expression& expression) {
  ForEachNode(expression, [](const Expression& node) {
    if (node.form == Form::kCall) Bind(node);
    if (node.form != Form::kAttribute || std::ranges::count(AttributeNames(), node.text) > 0)
      return;
    throw UserError(FindFunction(node.text) != nullptr
                        ? fmt::format("'{0}' is a function; write {0}()", node.text)
                        : UnknownWord("attribute", node.text, AttributeNames()),
                    node.where);
  });
}

}  // namespace kwitness::expr
