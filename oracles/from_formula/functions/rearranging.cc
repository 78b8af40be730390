// Functions that copy values to other places.

#include <algorithm>
#include <array>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

Item Join(const Arguments& a) {
  const Arrays parts = a.List(0);
  return Concatenate(parts, AxisOf(a.Integer(1, 0), parts[0].rank()));
}

Item JoinOnNewAxis(const Arguments& a) {
  const Arrays parts = a.List(0);
  return Stack(parts, AxisOf(a.Integer(1, 0), parts[0].rank() + 1));
}

// `x` with `length` slices along an axis, the i-th of which is its slice number source(i).
Array Resampled(const Array& x, int axis, int64_t length, const auto& source) {
  Integers picks(CheckedSize({length}));
  for (int64_t i = 0; i < length; ++i) picks[i] = source(i);
  return IndexSelect(x, axis, {std::move(picks), {length}});
}

Item Repeat(const Arguments& a) {
  Integers times = a.IntegerList(1);
  Array x = a[0];
  while (x.rank() < std::ssize(times)) x = Unsqueeze(x, 0);
  times.insert(times.begin(), x.rank() - times.size(), 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (times[axis] == 1) continue;
    const int64_t length = x.shape()[axis];
    x = Resampled(x, axis, CheckedSize({length, times[axis]}),
                  [&](int64_t i) { return i % length; });
  }
  return x;
}

Item RepeatInterleave(const Arguments& a) {
  const Array x = !a.Has(1)  ? Numbered({a[0].size()})
                  : a.Has(2) ? a[0]
                             : Reshape(a[0], {a[0].size()});
  const int axis = a.Has(2) ? AxisOf(a.Integer(2), x.rank()) : 0;
  const Array& repeats = a[a.Has(1) ? 1 : 0];
  Require(!repeats.is_float(), "repeats must be integers");
  Integers picks;
  int64_t slice = 0;
  for (const int64_t count : Expand(Settled(repeats), {x.shape()[axis]}).Values()) {
    picks.resize(CheckedSize({CheckedSize({count}) + std::ssize(picks)}), slice++);
  }
  const int64_t length = std::ssize(picks);
  return IndexSelect(x, axis, {std::move(picks), {length}});
}

Item Roll(const Arguments& a) {
  Array x = a.Has(2) ? a[0] : Reshape(a[0], {a[0].size()});
  const Integers shifts = a.IntegerList(1);
  const Integers dims = a.Has(2) ? a.IntegerList(2) : Integers{0};
  Require(shifts.size() == dims.size(), "it needs a shift for each dim");
  for (size_t k = 0; k < dims.size(); ++k) {
    const int axis = AxisOf(dims[k], x.rank());
    const int64_t n = x.shape()[axis];
    x = Resampled(x, axis, n, [&](int64_t i) { return (i - shifts[k] % n + n) % n; });
  }
  return Reshape(x, a[0].shape());
}

Item PadEdges(const Arguments& a) {
  Array x = a[0];
  const Integers pads = a.IntegerList(1);
  Require(pads.size() % 2 == 0 && std::ssize(pads) <= 2 * x.rank(),
          "pad needs two numbers for each dim");
  const std::string_view mode = a.Choice(2, {"constant", "replicate", "reflect", "circular"});
  const Array value = a.Has(3) ? Reshape(a[3], {}) : ZeroLike(x);
  for (size_t k = 0; k < pads.size(); k += 2) {
    const int axis = x.rank() - 1 - static_cast<int>(k / 2);
    if (mode == "constant") {
      x = Pad(x, axis, pads[k], pads[k + 1], value);
      continue;
    }
    const int64_t n = x.shape()[axis];
    Require(n > 0, "an empty dim has no edge");
    x = Resampled(x, axis, n + CheckedSize({pads[k]}) + CheckedSize({pads[k + 1]}), [&](int64_t i) {
      i -= pads[k];
      if (mode == "replicate") return std::clamp<int64_t>(i, 0, n - 1);
      return mode == "circular" ? (i % n + n) % n : i < n ? std::abs(i) : 2 * (n - 1) - i;
    });
  }
  return x;
}

// For each element of the last two dims: its column less its row.
Array Diagonals(const Array& x) {
  Require(x.rank() >= 2, "it needs a matrix");
  return Numbered({x.shape().back()}) - Numbered({x.shape()[x.rank() - 2], 1});
}

Item DiagonalMatrix(const Arguments& a) {
  const int64_t n = a[0].shape()[AxisOf(-1, a[0].rank())];
  return Where(Equal(Numbered({n}), Numbered({n, 1})), Unsqueeze(a[0], a[0].rank()),
               ZeroLike(a[0]));
}

// Each index decides one element, so only that one depends on its being certain.
Array GatherAlong(const Array& x, int axis, const Array& index) {
  Require(!index.is_float(), "an index must be an integer; convert it with .long()");
  const Pinned pinned = Pin(index);
  const Array picked = Take({x}, GatheredPositions(x.shape(), axis, pinned.values));
  return pinned.certain ? Provided(picked, *pinned.certain) : picked;
}

Item TakeAlong(const Arguments& a) {
  const int axis = a.Axis(2);
  Require(a[0].rank() == a[1].rank(), "the tensors' ranks differ");
  const auto one_wide = [&](Shape shape) {
    shape[axis] = 1;
    return shape;
  };
  const auto spread = [&](const Array& x, const Array& other) {
    return Expand(x, BroadcastShapes(x.shape(), one_wide(other.shape())));
  };
  return GatherAlong(spread(a[0], a[1]), axis, spread(a[1], a[0]));
}

Item MaskedSelect(const Arguments& a) {
  const Shape shape = BroadcastShapes(a[0].shape(), a[1].shape());
  return Subscript(Expand(a[0], shape), {Expand(NonZero(a[1]), shape)});
}

Item PlacesOfNonZeros(const Arguments& a) {
  Require(a[0].rank() > 0, "it needs a tensor");
  return a.Flag(1) ? Item(TupleOf(Coordinates(a[0]))) : Item(Stack(Coordinates(a[0]), 1));
}

constexpr auto kRearrangingFunctions = std::to_array<Function>({
    {"cat concat concatenate", "tensors dim?", Join},
    {"stack", "tensors dim?", JoinOnNewAxis},
    {"repeat tile", "input dims*", Repeat},
    {"repeat_interleave", "input repeats? dim? output_size?", RepeatInterleave},
    {"roll", "input shifts dims?", Roll},
    {"pad", "input pad mode? value?", PadEdges},
    {"tril", "input diagonal?",
     [](auto& a) {
       return Where(LessEqual(Diagonals(a[0]), a.Integer(1, 0)), a[0], ZeroLike(a[0]));
     }},
    {"triu", "input diagonal?",
     [](auto& a) {
       return Where(LessEqual(a.Integer(1, 0), Diagonals(a[0])), a[0], ZeroLike(a[0]));
     }},
    {"diag_embed", "input", DiagonalMatrix},
    {"gather", "input dim index", [](auto& a) { return GatherAlong(a[0], a.Axis(1), a[2]); }},
    {"take_along_dim", "input indices dim", TakeAlong},
    {"take", "input index",
     [](auto& a) { return Take({a[0]}, CheckedIndex(a[1], a[0].size(), true)); }},
    {"index_select", "input dim index",
     [](auto& a) { return IndexSelect(a[0], a.Axis(1), Reshape(a[2], {a[2].size()})); }},
    {"embedding", "input weight",
     [](auto& a) { return IndexSelect(a[1], AxisOf(0, a[1].rank()), a[0]); }},
    {"masked_select", "input mask", MaskedSelect},
    {"nonzero", "input as_tuple?", PlacesOfNonZeros},
});

}  // namespace

std::span<const Function> RearrangingFunctions() { return kRearrangingFunctions; }

}  // namespace kwitness::expr
