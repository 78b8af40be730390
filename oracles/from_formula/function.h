// The table of functions, and how a call's operands reach one.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/expression.h"
#include "oracles/from_formula/item.h"

namespace kwitness::expr {

class Arguments;

// Computes a function. Unlike a plain pointer, it can be made of a lambda that returns an Array.
struct Body {
  constexpr Body(Item (*function)(const Arguments&)) : call(function) {}
  template <typename Lambda>
  constexpr Body(Lambda /*lambda*/)
      : call([](const Arguments& a) -> Item { return Lambda()(a); }) {}

  Item (*call)(const Arguments&);
};

struct Function {
  std::string_view names;  // Separated by spaces, as are `parameters`.
  // PyTorch's parameter names, in order. One that ends in ? may be left out, and one that ends in *
  // takes all the remaining operands, or one tuple of them.
  std::string_view parameters;
  Body body;
};

std::span<const Function> ArithmeticFunctions();
std::span<const Function> ActivationFunctions();
std::span<const Function> ConditionFunctions();
std::span<const Function> ReductionFunctions();
std::span<const Function> OrderFunctions();
std::span<const Function> ShapeFunctions();
std::span<const Function> RearrangingFunctions();
std::span<const Function> FactoryFunctions();
std::span<const Function> ScatterFunctions();
std::span<const Function> ProductFunctions();
std::span<const Function> NetworkFunctions();

struct Signature {
  const Function* function = nullptr;
  std::vector<std::string_view> parameters;
  size_t required = 0;
  std::optional<size_t> rest;  // The parameter with a *.
};

// Null if there is no such function.
const Signature* FindFunction(std::string_view name);

struct Binding {
  const Signature& signature;
  std::vector<std::optional<size_t>> slots;  // For each operand. Empty for `device=`.
};

// Throws UserError for an unknown function or keyword, and for too few or too many operands.
Binding Bind(const Expression& call);

// A call's values, by the position of their parameter. What was left out is None. The readers throw
// std::invalid_argument for a value of the wrong kind.
class Arguments {
 public:
  Arguments(const Signature& signature, std::vector<Item> items)
      : signature_(signature), items_(std::move(items)) {}

  const Item& item(size_t i) const { return items_[i]; }
  bool Has(size_t i) const { return !items_[i].is_none(); }

  const Array& operator[](size_t i) const;
  Array Or(size_t i, const Array& otherwise) const { return Has(i) ? (*this)[i] : otherwise; }
  // The first argument, converted if the one at `type` is given.
  Array Typed(size_t type) const;
  Arrays List(size_t i) const;

  int64_t Integer(size_t i) const;
  int64_t Integer(size_t i, int64_t otherwise) const { return Has(i) ? Integer(i) : otherwise; }
  // A tuple of integers, or a single one.
  Integers IntegerList(size_t i) const;
  // Like IntegerList, but repeats a single integer `count` times.
  Integers PerAxis(size_t i, int count, int64_t otherwise) const;
  bool Flag(size_t i, bool otherwise = false) const;
  DType Type(size_t i) const;
  // One of `choices`; the first if it was left out.
  std::string_view Choice(size_t i, std::initializer_list<std::string_view> choices) const;

  // These read axes of the first argument. With no dims given, a reduction is over all of them.
  int Axis(size_t i) const { return AxisOf(Integer(i), (*this)[0].rank()); }
  int Axis(size_t i, int otherwise) const {
    return AxisOf(Integer(i, otherwise), (*this)[0].rank());
  }
  Axes SortedAxes(size_t i) const;

 private:
  const Signature& signature_;
  std::vector<Item> items_;
};

}  // namespace kwitness::expr
