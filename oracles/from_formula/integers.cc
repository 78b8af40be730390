// Integers that come from floats, such as comparisons and argmax, stay in the graph where they can,
// so that a near tie allows both outcomes. The graph holds doubles, so whatever it cannot compute
// exactly is pinned to its true value, and judged only where rounding could not change that.
#include <algorithm>
#include <cmath>
#include <utility>

#include "oracles/from_formula/operations.h"
#include "oracles/from_formula/tape.h"

namespace kwitness::expr {
namespace {

constexpr int64_t kCountable = int64_t{1} << 53;

Array InGraph(Op op, const Arrays& operands, DType type = DType::kI64) {
  return {Tape::Current().Apply(op, operands, DType::kI64), type};
}

}  // namespace

int64_t WrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

int64_t WrappingMultiply(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

Array Combine(IntegerFunction function, const Array& a, const Array& b, DType type) {
  Require(!a.is_float() && !b.is_float(), "it takes integers, not floats");
  const Shape shape = BroadcastShapes(a.shape(), b.shape());
  const Pinned left = Pin(a);
  const Pinned right = Pin(b);
  Integers values = Expand(left.values, shape).Values();
  const Integers others = Expand(right.values, shape).Values();
  Tape::Current().Spend(kWorkPerInteger * values.size());
  std::ranges::transform(values, others, values.begin(), function);
  Array result(std::move(values), shape, type);
  if (left.certain) result = Provided(result, *left.certain);
  return right.certain ? Provided(result, *right.certain) : result;
}

bool FitsInGraph(const Array& x) {
  return !x.is_exact() || std::ranges::all_of(*x.integers, [](int64_t value) {
    return value > -kCountable && value < kCountable;
  });
}

Pinned Pin(const Array& integers) {
  if (integers.is_exact()) return {integers};
  const std::vector<double> truth = Tape::Current().Truth(integers);
  Integers values(truth.size());
  std::ranges::transform(truth, values.begin(), [](double value) {
    return std::fabs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0;
  });
  Array exact(std::move(values), integers.shape(), integers.type);
  return {exact, InGraph(Op::kEqual, {integers, exact}, DType::kBool)};
}

Array Settled(const Array& integers) {
  Pinned pinned = Pin(integers);
  if (pinned.certain) Tape::Current().Assume(*pinned.certain);
  return std::move(pinned.values);
}

Array Provided(const Array& x, const Array& condition) {
  if (condition.is_exact() && std::ranges::count(condition.Values(), 0) == 0) return x;
  if (FitsInGraph(x)) {
    return {Tape::Current().Apply(Op::kGuard, {x, condition}, KeptIn(x.type)), x.type};
  }
  Tape::Current().Assume(condition);
  return x;
}

Array ProvidedCountable(const Array& x, const Array& size) {
  return Provided(x, InGraph(Op::kLess, {size, kCountable}));
}

Array Wrap(const Array& integers, DType type) {
  const IntegerRange from = RangeOf(integers.type);
  const IntegerRange to = RangeOf(type);
  if (SizeOf(type) == 8 || (from.min >= to.min && from.max <= to.max))
    return Retyped(integers, type);
  const int64_t count = to.max - to.min + 1;
  if (integers.is_exact()) {
    const auto low_bits = [](int64_t a, int64_t b) { return a & b; };
    return Retyped(Combine(low_bits, integers - to.min, count - 1) + to.min, type);
  }
  const Array turns = InGraph(Op::kFloor, {InGraph(Op::kDiv, {integers - to.min, count})});
  return Retyped(integers - turns * count, type);
}

}  // namespace kwitness::expr
