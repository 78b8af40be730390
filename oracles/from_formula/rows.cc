#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "oracles/from_formula/operations.h"
#include "oracles/from_formula/tape.h"

namespace kwitness::expr {
namespace {

using Row = std::span<const int64_t>;

struct RowForm {
  Op op;
  void (*apply)(Row row, int64_t* out);
  bool selects = false;  // Its results are among its operands.
};

void Total(Row row, int64_t* out) {
  *out = std::accumulate(row.begin(), row.end(), int64_t{0}, WrappingAdd);
}

template <IntegerFunction kFunction>
void Scan(Row row, int64_t* out) {
  std::partial_sum(row.begin(), row.end(), out, kFunction);
}

int64_t Larger(int64_t a, int64_t b) { return std::max(a, b); }

constexpr auto kRowForms = std::to_array<RowForm>({
    {Op::kSum, Total},
    {Op::kAccumulate, Total},
    {Op::kCumsum, Scan<WrappingAdd>},
    {Op::kCumprod, Scan<WrappingMultiply>},
    {Op::kCummax, Scan<Larger>, true},
    {Op::kAmax, [](Row row, int64_t* out) { *out = std::ranges::max(row); }, true},
    {Op::kArgmax,
     [](Row row, int64_t* out) { *out = std::ranges::max_element(row) - row.begin(); }},
    {Op::kSort, [](Row row, int64_t* out) { std::sort(out, std::ranges::copy(row, out).out); },
     true},
});

Array AlongExactly(const RowForm& form, const Array& x, int axis, DType type) {
  const Array rows = MoveAxis(x, axis, x.rank() - 1);
  const Integers values = rows.Values();
  Tape::Current().Spend(kWorkPerInteger * values.size());
  const int64_t length = rows.shape().back();
  Shape shape = rows.shape();
  if (IsReduction(form.op)) shape.back() = 1;
  Integers out(CheckedSize(shape));
  for (int64_t row = 0; row * shape.back() < std::ssize(out); ++row) {
    form.apply(Row(values).subspan(row * length, length), &out[row * shape.back()]);
  }
  return MoveAxis(Array(std::move(out), shape, type), x.rank() - 1, axis);
}

Array MultiplyExactly(const Array& a, const Array& b) {
  const int64_t rows = a.shape()[a.rank() - 2];
  const int64_t depth = a.shape().back();
  const int64_t columns = b.shape().back();
  const Shape batch = BroadcastShapes({a.shape().begin(), a.shape().end() - 2},
                                      {b.shape().begin(), b.shape().end() - 2});
  const auto matrices = [&](int64_t height, int64_t width) {
    Shape shape = batch;
    shape.insert(shape.end(), {height, width});
    return shape;
  };
  const Integers left = Expand(a, matrices(rows, depth)).Values();
  const Integers right = Expand(b, matrices(depth, columns)).Values();
  Integers out(CheckedSize(matrices(rows, columns)));
  Tape::Current().Spend(out.size() * depth);
  for (int64_t row = 0; row * columns < std::ssize(out); ++row) {
    for (int64_t k = 0; k < depth; ++k) {
      const auto factor = static_cast<uint64_t>(left[row * depth + k]);
      const int64_t* from = &right[(row / rows * depth + k) * columns];
      int64_t* to = &out[row * columns];
      for (int64_t j = 0; j < columns; ++j) to[j] = static_cast<int64_t>(to[j] + factor * from[j]);
    }
  }
  return {std::move(out), matrices(rows, columns)};
}

Array Multiply(const Array& a, const Array& b) {
  Tape& tape = Tape::Current();
  const DType type = KeptIn(Promoted({a, b}));
  if (IsFloat(type)) return {tape.Dot(a, b, type), type};
  if ((a.is_exact() && b.is_exact()) || !FitsInGraph(a) || !FitsInGraph(b)) {
    return MultiplyExactly(Settled(a), Settled(b));
  }
  return ProvidedCountable({tape.Dot(a, b, DType::kI64), DType::kI64},
                           {tape.Dot(Abs(a), Abs(b), DType::kI64), DType::kI64});
}

}  // namespace

Array Along(Op op, const Array& x, int axis) {
  Tape& tape = Tape::Current();
  const bool needs_elements = op == Op::kArgmax || (op == Op::kAmax && !x.is_float());
  Require(!needs_elements || x.shape()[axis] > 0, "dim {} is empty", axis);
  const auto* form = std::ranges::find(kRowForms, op, &RowForm::op);
  if (x.is_float() || form == kRowForms.end()) {
    const DType type = x.is_float() ? KeptIn(Promoted({x})) : tape.default_float();
    return {tape.Along(op, x, axis, type), op == Op::kArgmax ? DType::kI64 : type};
  }
  const DType type = form->selects ? x.type : DType::kI64;
  if (x.is_exact() || (op == Op::kCumprod && !x.is_bool())) {
    return AlongExactly(*form, Settled(x), axis, type);
  }
  Array result(tape.Along(op, x, axis, DType::kI64), type);
  if (form->selects || op == Op::kArgmax || x.is_bool()) return result;
  return ProvidedCountable(result, {tape.Along(Op::kSum, Abs(x), axis, type), type});
}

Array Reduce(Op op, const Array& x, const Axes& axes, bool keep) {
  Axes order;
  Shape rest;
  Shape kept = x.shape();
  int64_t count = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::binary_search(axes, axis)) {
      count *= std::exchange(kept[axis], 1);
    } else {
      order.push_back(axis);
      rest.push_back(kept[axis]);
    }
  }
  if (axes.size() == 1) return Reshape(Along(op, x, axes[0]), keep ? kept : rest);
  order.insert(order.end(), axes.begin(), axes.end());
  Shape rows = rest;
  rows.push_back(count);
  const Array result = Along(op, Reshape(Permute(x, order), rows), static_cast<int>(rest.size()));
  return Reshape(result, keep ? kept : rest);
}

// The least i64 has no negative, but it has a complement.
Array Reversed(const Array& x) { return x.is_float() ? -x : -1 - x; }

// PyTorch subtracts the maximum first, so an infinite logit makes its whole row NaN.
Array LogSoftmax(const Array& x, int axis) {
  const Array logits = Where(Equal(x, kInfinity), kNaN, x);
  return logits - Along(Op::kLogsumexp, logits, axis);
}

Array MatMul(const Array& a, const Array& b) {
  const bool fit =
      a.rank() > 0 && b.rank() > 0 && a.shape().back() == b.shape()[std::max(b.rank() - 2, 0)];
  Require(fit, "shapes {} and {} do not multiply", a.shape(), b.shape());
  Array product =
      Multiply(a.rank() == 1 ? Unsqueeze(a, 0) : a, b.rank() == 1 ? Unsqueeze(b, 1) : b);
  if (a.rank() == 1) product = Select(product, product.rank() - 2, 0);
  return b.rank() == 1 ? Select(product, product.rank() - 1, 0) : product;
}

Moments MomentsOf(const Array& x, const Axes& axes) {
  const Array deviations = x - Reduce(Op::kMean, x, axes, true);
  return {deviations, Reduce(Op::kMean, deviations * deviations, axes, true)};
}

Axes AxesFrom(int first, int rank) {
  Axes axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace kwitness::expr
