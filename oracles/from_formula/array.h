// A tensor in a formula, and the views of one (expand, permute, slice) that compute nothing.
#pragma once

#include <fmt/ranges.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "oracles/bounds/estimate.h"
#include "oracles/graph/graph.h"

namespace kwitness::expr {

using Integers = std::vector<int64_t>;
using Axes = std::vector<int>;

// `view` refers to one of three things: `integers`, which depend on no float and so are computed at
// once and exactly; a single real `number`; or else a node of the graph.
struct Array {
  DType type = DType::kF64;
  View view;
  std::shared_ptr<const Integers> integers;
  std::optional<Estimate> number;  // With the error of computing it in f32.

  Array(double value) : number(Estimate::Exactly(value)) {}
  Array(int64_t value) : Array(Integers{value}, {}) {}
  Array(int value) : Array(int64_t{value}) {}
  Array(Integers values, const Shape& shape, DType type = DType::kI64);
  Array(View view, DType type) : type(type), view(std::move(view)) {}

  const Shape& shape() const { return view.shape; }
  int rank() const { return view.rank(); }
  int64_t size() const { return view.size(); }
  bool is_exact() const { return integers != nullptr; }
  bool is_float() const { return IsFloat(type); }
  bool is_bool() const { return type == DType::kBool; }

  // An exact array's integers, in row-major order.
  Integers Values() const;
  // The value of an array that has no axes and is not in the graph. Empty for any other.
  std::optional<double> Scalar() const;
};

using Arrays = std::vector<Array>;

// Throws std::invalid_argument, which the evaluator gives a place in the contract. A shape among
// the arguments is written as "[2, 3]".
[[noreturn]] void Refuse(fmt::string_view format, fmt::format_args arguments);
void Require(bool holds, fmt::string_view format, const auto&... arguments) {
  if (!holds) Refuse(format, fmt::make_format_args(arguments...));
}

// The number of elements. Throws TooCostly if one step may not have so many. For a sampled input,
// a step that is not `held` in memory may have far more.
int64_t CheckedSize(const Shape& shape, bool held = true);

// A `dim` argument, which counts from the end if it is negative.
int AxisOf(int64_t dim, int rank);

// first, first + 1, ... in row-major order. Moving these shows where an op's results come from.
Array Numbered(const Shape& shape, int64_t first = 0);

Array Retyped(Array x, DType type);
Array Expand(Array x, const Shape& shape);
Array Permute(const Array& x, const Axes& axes);
Array MoveAxis(const Array& x, int from, int to);
Array Transpose(Array x, int a, int b);
Array Narrow(Array x, int axis, int64_t start, int64_t length, int64_t step = 1);
Array Select(Array x, int axis, int64_t index);
Array Unsqueeze(Array x, int axis);
// Replaces `axis` by the places of a sliding window, and appends the window's own axis.
Array Windows(Array x, int axis, int64_t size, int64_t step, int64_t dilation = 1);

}  // namespace kwitness::expr
