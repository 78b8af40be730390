// The operations on arrays that the functions of formulas are written in.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "oracles/from_formula/array.h"
#include "oracles/graph/graph.h"

namespace kwitness::expr {

// elementwise.cc: arithmetic on arrays, element by element. Integers stay integers if they can.

// PyTorch's promotion, in which numbers yield to tensors. Unlike integer types give i64.
DType Promoted(const Arrays& operands);

// The type in which a step on such values is kept. Nothing computes in fp8.
DType KeptIn(DType type);

// One primitive, on operands that broadcast.
Array Apply(Op op, const Arrays& operands);

// Never changes a float's truth: a narrower type only adds to the budget.
Array Cast(const Array& x, DType type);

// Integers as floats, with no rounding charged, so that negating or squaring them cannot wrap.
Array AsFloat(const Array& x);

Array operator-(const Array& x);
Array operator+(const Array& a, const Array& b);
Array operator-(const Array& a, const Array& b);
Array operator*(const Array& a, const Array& b);
Array operator/(const Array& a, const Array& b);
Array Power(const Array& base, const Array& exponent);
// a / b as a whole number, by kFloor or kTrunc.
Array Quotient(const Array& a, const Array& b, Op rounding);
Array Remainder(const Array& a, const Array& b, Op rounding);
// x * factor, without a step if the factor is 1.
Array Scaled(const Array& x, const Array& factor);

Array Abs(const Array& x);
Array Maximum(const Array& a, const Array& b);
Array Minimum(const Array& a, const Array& b);

Array Less(const Array& a, const Array& b);
Array LessEqual(const Array& a, const Array& b);
Array Equal(const Array& a, const Array& b);
Array IsNan(const Array& x);
Array IsInfinite(const Array& x);
Array Not(const Array& x);
Array NonZero(const Array& x);
Array Where(const Array& condition, const Array& a, const Array& b);

// Whether no rounding could have changed the value.
Array IsExact(const Array& x);

// integers.cc: exact integer arithmetic, and the crossing between it and the graph.

// Wraps around at 64 bits.
using IntegerFunction = int64_t (*)(int64_t, int64_t);

int64_t WrappingAdd(int64_t a, int64_t b);
int64_t WrappingMultiply(int64_t a, int64_t b);

// Applies `function` to integer arrays of either kind, which broadcast.
Array Combine(IntegerFunction function, const Array& a, const Array& b, DType type = DType::kI64);

// Whether the graph can hold these integers as they are.
bool FitsInGraph(const Array& x);

struct Pinned {
  Array values;
  std::optional<Array> certain;  // Empty if the values were exact already.
};

Pinned Pin(const Array& integers);

// The exact values, on the assumption that rounding could change none of them.
Array Settled(const Array& integers);

// Unjudged wherever `condition` is not certainly true.
Array Provided(const Array& x, const Array& condition);

// For an integer result in the graph: unjudged where `size` is past what a double counts exactly.
Array ProvidedCountable(const Array& x, const Array& size);

// As a conversion to this integer type does it.
Array Wrap(const Array& integers, DType type);

// movement.cc: ops that only move values.

Array Reshape(const Array& x, const Shape& shape);

// Picks from the elements of `sources`, laid end to end, at exact `positions`.
Array Take(const Arrays& sources, const Array& positions);

Array Concatenate(const Arrays& parts, int axis);
Array Stack(Arrays parts, int axis);

// Adds `before` and `after` copies of `value` along an axis. A negative count cuts.
Array Pad(const Array& x, int axis, int64_t before, int64_t after, const Array& value);

// The zero that leaves the type of `x` as it is when the two are mixed.
Array ZeroLike(const Array& x);

// The exact values of an index, each checked to lie in a dim of this length.
Array CheckedIndex(const Array& index, int64_t length, bool from_end = false);

// x with the slices at `index` along an axis, whose shape takes that axis's place.
Array IndexSelect(const Array& x, int axis, const Array& index);

// The positions in `shape` that torch.gather reads with this index.
Array GatheredPositions(const Shape& shape, int axis, const Array& index);

// For each axis of a mask, the coordinates of its true elements.
Arrays Coordinates(const Array& mask);

// rows.cc: reductions, scans and matrix products of arrays.

// One primitive along an axis. A reduction leaves the axis in place, with length 1.
Array Along(Op op, const Array& x, int axis);

// Over several axes at once, which are sorted.
Array Reduce(Op op, const Array& x, const Axes& axes, bool keep);

// Turns the order of the values around, so that a maximum can stand for a minimum. Doing it twice
// gives the values back.
Array Reversed(const Array& x);

Array LogSoftmax(const Array& x, int axis);

// As torch.matmul.
Array MatMul(const Array& a, const Array& b);

struct Moments {
  Array deviations;
  Array variance;  // The deviations' mean square, with the axes kept.
};

Moments MomentsOf(const Array& x, const Axes& axes);

// first, first + 1, ..., rank - 1.
Axes AxesFrom(int first, int rank);

}  // namespace kwitness::expr
