// Maxima, sorting and searching.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"
#include "oracles/from_formula/tape.h"

namespace kwitness::expr {
namespace {

constexpr uint64_t kWorkPerSortedElement = 40;

enum class End : bool { kLeast, kLargest };

Array Toward(End end, const Array& x) { return end == End::kLargest ? x : Reversed(x); }

// Undoes Toward() on values that were selected from `x`.
Array Back(End end, const Array& selected, const Array& x) {
  return x.is_float() ? Toward(end, selected) : Retyped(Toward(end, selected), x.type);
}

// Puts exact keys in the graph if an output has `ties`, since CompareTies looks for them there.
Array Keys(const Array& x) {
  Tape& tape = Tape::Current();
  if (!tape.has_ties() || !x.is_exact() || !FitsInGraph(x)) return x;
  return {tape.Lower(x, x.type), x.type};
}

template <End kEnd>
Item Extreme(const Arguments& a) {
  return Back(kEnd, Reduce(Op::kAmax, Toward(kEnd, a[0]), a.SortedAxes(1), a.Flag(2)), a[0]);
}

template <End kEnd>
Item PlaceOfExtreme(const Arguments& a) {
  return Reduce(Op::kArgmax, Toward(kEnd, Keys(a[0])), a.SortedAxes(1), a.Flag(2));
}

// max(x), max(x, dim) and max(x, y), and Python's own max of numbers.
template <End kEnd>
Item MaxOrMin(const Arguments& a) {
  if (!a.Has(1)) return Extreme<kEnd>(a);
  if (a[0].rank() > 0 && a[1].rank() == 0 && !a[1].is_float()) {
    return Tuple{{Extreme<kEnd>(a), PlaceOfExtreme<kEnd>(a)}, {"values", "indices"}};
  }
  const Op op = kEnd == End::kLargest ? Op::kMax : Op::kMin;
  const Array result = Apply(op, {a[0], a[1]});
  return a.Has(2) ? Apply(op, {result, a[2]}) : result;
}

template <End kEnd>
Item RunningExtreme(const Arguments& a) {
  const Array values = Back(kEnd, Along(Op::kCummax, Toward(kEnd, a[0]), a.Axis(1)), a[0]);
  return Tuple{{values}, {"values"}};
}

// The order that sorts each row of the last axis, with ties as they came. NaN is the largest.
template <typename T>
Integers SortingOrder(const std::vector<T>& keys, int64_t length, bool descending) {
  const auto before = [](T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  Integers order(keys.size());
  for (int64_t first = 0; first < std::ssize(keys); first += length) {
    const auto row = order.begin() + first;
    std::iota(row, row + length, 0);
    std::stable_sort(row, row + length, [&](int64_t i, int64_t j) {
      return descending ? before(keys[first + j], keys[first + i])
                        : before(keys[first + i], keys[first + j]);
    });
  }
  return order;
}

Array OrderOf(const Array& x, int axis, bool descending) {
  const int last = x.rank() - 1;
  const Array rows = MoveAxis(x, axis, last);
  const int64_t length = x.shape()[axis];
  Tape& tape = Tape::Current();
  tape.Spend(kWorkPerSortedElement * x.size());
  Integers order = x.is_exact() ? SortingOrder(rows.Values(), length, descending)
                                : SortingOrder(tape.Truth(rows), length, descending);
  return MoveAxis({std::move(order), rows.shape()}, last, axis);
}

// The first `count` in order. Their indices are judged if no rounding could swap two neighbours.
Tuple Ranked(const Array& x, int axis, bool descending, int64_t count, bool stable) {
  const int64_t length = x.shape()[axis];
  Require(count >= 0 && count <= length, "there are no {} among {}", count, length);
  const Array order = OrderOf(x, axis, descending);
  const Array rising = Along(Op::kSort, x, axis);
  const Array sorted = descending ? Narrow(rising, axis, length - 1, length, -1) : rising;

  const int64_t pairs = std::max<int64_t>(std::min(count, length - 1), 0);
  const Array first = Narrow(sorted, axis, 0, pairs);
  const Array second = Narrow(sorted, axis, 1, pairs);
  Array apart = descending ? Less(second, first) : Less(first, second);
  if (stable && !x.is_exact()) {
    // The elements themselves too, as sorting intervals end by end pairs them up anew.
    const Array picked = Take({x}, GatheredPositions(x.shape(), axis, order));
    const Array exact = Minimum(IsExact(picked), IsExact(sorted));
    apart = Maximum(apart, Minimum(Narrow(exact, axis, 0, pairs), Narrow(exact, axis, 1, pairs)));
  }
  Array indices = Narrow(order, axis, 0, count);
  if (!stable || !x.is_exact()) indices = Provided(indices, Not(Along(Op::kSum, Not(apart), axis)));
  return {{Narrow(sorted, axis, 0, count), indices}, {"values", "indices"}};
}

Tuple Sort(const Arguments& a) {
  const int axis = a.Axis(1, -1);
  return Ranked(Keys(a[0]), axis, a.Flag(2), a[0].shape()[axis], true);
}

Item Median(const Arguments& a) {
  if (!a.Has(1) && a[0].size() == 0 && a[0].is_float()) return Retyped(kNaN, a[0].type);
  const Array x = a.Has(1) ? a[0] : Reshape(a[0], {a[0].size()});
  const int axis = a.Has(1) ? a.Axis(1) : 0;
  Array middle = Select(Along(Op::kSort, x, axis), axis, (x.shape()[axis] - 1) / 2);
  if (!a.Has(1)) return middle;
  return Tuple{{a.Flag(2) ? Unsqueeze(middle, axis) : middle}, {"values"}};
}

// How many of the sorted `edges` come before each value. All of them come before a NaN.
Array Bucket(const Array& edges, const Array& values, bool right) {
  Require(edges.rank() == 1 || (edges.rank() > 1 && edges.rank() == values.rank()),
          "the sorted tensor must have one dim, or as many as the values");
  const Array row = edges.rank() == 1 ? edges : Unsqueeze(edges, edges.rank() - 1);
  const Array column = Unsqueeze(values, values.rank());
  const Array before = right ? LessEqual(row, column) : Less(row, column);
  return Reduce(Op::kSum, Maximum(before, IsNan(column)), {values.rank()}, false);
}

constexpr auto kOrderFunctions = std::to_array<Function>({
    {"amax", "input dim? keepdim?", Extreme<End::kLargest>},
    {"amin", "input dim? keepdim?", Extreme<End::kLeast>},
    {"argmax", "input dim? keepdim?", PlaceOfExtreme<End::kLargest>},
    {"argmin", "input dim? keepdim?", PlaceOfExtreme<End::kLeast>},
    {"max", "input dim? keepdim?", MaxOrMin<End::kLargest>},
    {"min", "input dim? keepdim?", MaxOrMin<End::kLeast>},
    {"cummax", "input dim", RunningExtreme<End::kLargest>},
    {"cummin", "input dim", RunningExtreme<End::kLeast>},
    {"sort", "input dim? descending? stable?", [](auto& a) { return Sort(a); }},
    {"argsort", "input dim? descending? stable?", [](auto& a) { return Sort(a).items[1]; }},
    {"topk", "input k dim? largest? sorted?",
     [](auto& a) {
       return Ranked(Keys(a[0]), a.Axis(2, -1), a.Flag(3, true), a.Integer(1), false);
     }},
    {"median", "input dim? keepdim?", Median},
    {"searchsorted", "sorted_sequence values right? side?",
     [](auto& a) {
       return Bucket(a[0], a[1], a.Flag(2) || a.Choice(3, {"left", "right"}) == "right");
     }},
    {"bucketize", "input boundaries right?", [](auto& a) { return Bucket(a[1], a[0], a.Flag(2)); }},
});

}  // namespace

std::span<const Function> OrderFunctions() { return kOrderFunctions; }

}  // namespace kwitness::expr
