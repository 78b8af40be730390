// Writes through an index, in which several values may meet at one element.

#include <algorithm>
#include <array>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

// A plain number takes the type of the tensor that it is written to.
Array Spread(const Array& values, const Array& base, const Shape& shape) {
  return Expand(values.number && base.is_float() ? Retyped(values, base.type) : values, shape);
}

// Where values meet, the last one stays.
Array Overwritten(const Array& base, const Array& targets, const Array& values) {
  Integers sources = Numbered(base.shape()).Values();
  int64_t next = base.size();
  for (const int64_t target : targets.Values()) sources[target] = next++;
  return Take({base, Spread(values, base, targets.shape())}, {std::move(sources), base.shape()});
}

Array MergedExactly(const Array& base, const Integers& targets, const Array& values, Op op,
                    bool keep_base) {
  Integers merged = Settled(base).Values();
  const Integers terms = Settled(values).Values();
  for (size_t i = 0; !keep_base && i < terms.size(); ++i) {
    merged[targets[i]] = op == Op::kAmax ? INT64_MIN : 0;
  }
  for (size_t i = 0; i < terms.size(); ++i) {
    int64_t& value = merged[targets[i]];
    value = op == Op::kAmax ? std::max(value, terms[i]) : WrappingAdd(value, terms[i]);
  }
  return {std::move(merged), base.shape()};
}

// `base`, with each of `values` merged by `op` into the element that `places` names.
Array Merged(const Array& base, const Array& places, const Array& given, Op op = Op::kAccumulate,
             bool keep_base = true) {
  const Array values = Spread(given, base, places.shape());
  const Integers targets = places.Values();
  if (!base.is_float() && !values.is_float())
    return MergedExactly(base, targets, values, op, keep_base);
  Integers counts(base.size());
  int64_t width = 1;
  for (const int64_t target : targets) width = std::max(width, 1 + ++counts[target]);
  const int64_t touched = base.size() - std::ranges::count(counts, 0);

  // One row for each touched element: its old value, its new ones, and padding that changes
  // nothing.
  Integers rows(CheckedSize({touched, width}));
  Integers sources = Numbered(base.shape()).Values();
  Integers ends(base.size());
  for (int64_t target = 0, row = 0; target < std::ssize(counts); ++target) {
    if (counts[target] == 0) continue;
    rows[row * width] = keep_base ? 1 + target : 0;
    ends[target] = row * width;
    sources[target] = std::ssize(counts) + row++;
  }
  int64_t next = 1 + base.size();
  for (const int64_t target : targets) rows[++ends[target]] = next++;
  const Array padding = op == Op::kAmax ? -kInfinity : 0.0;
  const Array table = Take({padding, base, values}, {std::move(rows), {touched, width}});
  return Take({base, Along(op, table, 1)}, {std::move(sources), base.shape()});
}

// These take `input dim index source`.
Array SliceTargets(const Arguments& a) {
  Array targets = IndexSelect(Numbered(a[0].shape()), a.Axis(1), Reshape(a[2], {a[2].size()}));
  Require(a[3].rank() == 0 || a[3].shape() == targets.shape(),
          "the source has the shape {}, but the index asks for {}", a[3].shape(), targets.shape());
  return targets;
}

Array ElementTargets(const Arguments& a) {
  return GatheredPositions(a[0].shape(), a.Axis(1), a[2]);
}

// The source may be larger than the index.
Array Cropped(Array source, const Array& index) {
  if (source.rank() == 0) return source;
  Require(source.rank() == index.rank(), "the source and the index must have the same rank");
  for (int axis = 0; axis < index.rank(); ++axis) {
    Require(index.shape()[axis] <= source.shape()[axis], "the index is larger than the source");
    source = Narrow(source, axis, 0, index.shape()[axis]);
  }
  return source;
}

Item ScatterReduce(const Arguments& a) {
  const std::string_view how = a.Choice(4, {"sum", "amax", "amin"});
  const Array source = Cropped(a[3], a[2]);
  const bool keep = a.Flag(5, true);
  const Array targets = ElementTargets(a);
  if (how != "amin")
    return Merged(a[0], targets, source, how == "sum" ? Op::kAccumulate : Op::kAmax, keep);
  if (a[0].is_float() || source.is_float())
    return -Merged(-a[0], targets, -source, Op::kAmax, keep);
  return -1 - Merged(-1 - a[0], targets, -1 - source, Op::kAmax, keep);
}

Item IndexPut(const Arguments& a) {
  const auto* indices = a.item(1).As<Tuple>();
  Require(indices != nullptr, "indices must be a tuple");
  const Array targets = ToArray(Subscript(Numbered(a[0].shape()), indices->items), "indices");
  return a.Flag(3) ? Merged(a[0], targets, a[2]) : Overwritten(a[0], targets, a[2]);
}

Item Bincount(const Arguments& a) {
  Require(a[0].rank() == 1 && !a[0].is_float(), "it takes integers in one dim");
  const Array bins = Settled(a[0]);
  int64_t length = a.Integer(2, 0);
  for (const int64_t bin : bins.Values()) length = std::max(length, CheckedSize({bin}) + 1);
  const Array weights = a.Or(1, 1);
  // PyTorch adds up all floats but f32 in f64.
  const bool widens = weights.is_float() && weights.type != DType::kF32;
  return Merged(Expand(0, {length}), bins, widens ? Cast(weights, DType::kF64) : weights);
}

constexpr auto kScatterFunctions = std::to_array<Function>({
    {"index_copy", "input dim index source",
     [](auto& a) { return Overwritten(a[0], SliceTargets(a), a[3]); }},
    {"index_fill", "input dim index value",
     [](auto& a) { return Overwritten(a[0], SliceTargets(a), a[3]); }},
    {"index_add", "input dim index source alpha?",
     [](auto& a) { return Merged(a[0], SliceTargets(a), Scaled(a[3], a.Or(4, 1))); }},
    {"index_put", "input indices values accumulate?", IndexPut},
    {"scatter", "input dim index src? value?",
     [](auto& a) {
       return Overwritten(a[0], ElementTargets(a), Cropped(a[a.Has(4) ? 4 : 3], a[2]));
     }},
    {"scatter_add", "input dim index src",
     [](auto& a) { return Merged(a[0], ElementTargets(a), Cropped(a[3], a[2])); }},
    {"scatter_reduce", "input dim index src reduce include_self?", ScatterReduce},
    {"bincount", "input weights? minlength?", Bincount},
});

}  // namespace

std::span<const Function> ScatterFunctions() { return kScatterFunctions; }

}  // namespace kwitness::expr
