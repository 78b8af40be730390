// Whatever a part of an expression can stand for.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/contract/expression.h"
#include "oracles/from_formula/array.h"

namespace kwitness::expr {

struct Item;

struct Tuple {
  std::vector<Item> items;
  std::vector<std::string_view> names;  // As in `.values`; usually empty.
};

struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};

struct Ellipsis {};

// std::monostate is None. Numbers are arrays without axes.
struct Item : std::variant<std::monostate, Array, Tuple, std::string, DType, Slice, Ellipsis> {
  using variant::variant;

  bool is_none() const { return index() == 0; }
  template <typename T>
  const T* As() const {
    return std::get_if<T>(this);
  }
};

// These throw std::invalid_argument, calling the item `what`.
const Array& ToArray(const Item& item, std::string_view what);
int64_t ToInteger(const Item& item, std::string_view what);
// As Python's `if` sees it.
bool IsTrue(const Item& item);

Tuple TupleOf(const Arrays& arrays);
// Nested tuples of numbers, as torch.tensor takes them.
Array Stacked(const Item& item);

// x[subscripts], by PyTorch's rules.
Item Subscript(const Item& x, const std::vector<Item>& subscripts);

// The value of one of the contract's own names; empty for any other.
using Scope = std::function<std::optional<Item>(const std::string&)>;

// Needs a Tape. Throws UserError, placed at the part that is wrong, and TooCostly.
Item ValueOf(const Expression& expression, const Scope& scope);

// Throws UserError for the mistakes that show without any values, in branches not taken too.
void CheckSpelling(const Expression& expression);

}  // namespace kwitness::expr
