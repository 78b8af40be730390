#include "oracles/from_formula/item.h"

#include <algorithm>
#include <array>
#include <utility>

#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

struct Stretch {
  int64_t start;
  int64_t length;
};

Stretch Resolve(const Slice& slice, int64_t length) {
  Require(slice.step != 0 && slice.step != INT64_MIN, "a slice's step cannot be {}", slice.step);
  const bool forward = slice.step > 0;
  const int64_t first = forward ? 0 : -1;
  const int64_t last = first + length;
  const auto place = [&](std::optional<int64_t> end, int64_t otherwise) {
    return end ? std::clamp(*end < 0 ? *end + length : *end, first, last) : otherwise;
  };
  const int64_t start = place(slice.start, forward ? first : last);
  const int64_t stop = place(slice.stop, forward ? last : first);
  const int64_t span = forward ? stop - start : start - stop;
  return {start, span > 0 ? (span - 1) / std::abs(slice.step) + 1 : 0};
}

Item SubscriptTuple(const Tuple& tuple, const Item& subscript) {
  const int64_t length = std::ssize(tuple.items);
  if (const auto* slice = subscript.As<Slice>()) {
    const auto [start, count] = Resolve(*slice, length);
    Tuple part;
    for (int64_t i = 0; i < count; ++i) part.items.push_back(tuple.items[start + i * slice->step]);
    return part;
  }
  const int64_t index = ToInteger(subscript, "a tuple's index");
  Require(index >= -length && index < length, "index {} is outside a tuple of {}", index, length);
  return tuple.items[index < 0 ? index + length : index];
}

int AxesTaken(const Item& subscript) {
  if (subscript.is_none() || subscript.As<Ellipsis>() != nullptr) return 0;
  const auto* array = subscript.As<Array>();
  return array != nullptr && array->is_bool() ? array->rank() : 1;
}

Array Pick(const Array& x, const Axes& axes, const Arrays& indices) {
  const Shape strides = RowMajorStrides(x.shape());
  Array offsets = 0;
  for (size_t k = 0; k < axes.size(); ++k) {
    offsets = offsets + CheckedIndex(indices[k], x.shape()[axes[k]], true) * strides[axes[k]];
  }
  const bool neighbours = axes.back() - axes.front() + 1 == std::ssize(axes);
  const int place = neighbours ? axes.front() : 0;
  Array starts = Numbered(x.shape());
  for (size_t k = axes.size(); k-- > 0;) {
    starts.view.shape.erase(starts.view.shape.begin() + axes[k]);
    starts.view.strides.erase(starts.view.strides.begin() + axes[k]);
  }
  const int following = starts.rank() - place;
  for (int k = 0; k < offsets.rank(); ++k) starts = Unsqueeze(std::move(starts), place);
  for (int k = 0; k < following; ++k) offsets = Unsqueeze(offsets, offsets.rank());
  return Take({x}, starts + offsets);
}

// Integers, slices, None and `...` only change the view. The tensors among the subscripts then
// broadcast together. Their shape takes their place if they are neighbours, and else comes first.
Array SubscriptArray(Array x, const std::vector<Item>& subscripts) {
  int spare = x.rank();
  for (const Item& subscript : subscripts) spare -= AxesTaken(subscript);
  Require(spare >= 0, "there are too many indices for a tensor of {} dims", x.rank());
  Axes axes;
  Arrays indices;
  int axis = 0;
  for (const Item& subscript : subscripts) {
    if (subscript.is_none()) {
      x = Unsqueeze(std::move(x), axis++);
    } else if (subscript.As<Ellipsis>() != nullptr) {
      axis += std::exchange(spare, 0);
    } else if (const auto* slice = subscript.As<Slice>()) {
      const auto [start, length] = Resolve(*slice, x.shape()[axis]);
      x = Narrow(std::move(x), axis++, start, length, slice->step);
    } else if (const Array index = Stacked(subscript); index.is_bool()) {
      const bool fits = index.rank() > 0 && axis + index.rank() <= x.rank() &&
                        std::equal(index.shape().begin(), index.shape().end(), &x.shape()[axis]);
      Require(fits, "a mask of shape {} does not fit {} at dim {}", index.shape(), x.shape(), axis);
      for (Array& coordinates : Coordinates(index)) {
        axes.push_back(axis++);
        indices.push_back(std::move(coordinates));
      }
    } else if (index.rank() == 0) {
      x = Select(std::move(x), axis, ToInteger(index, "an index"));
    } else {
      axes.push_back(axis++);
      indices.push_back(index);
    }
  }
  return indices.empty() ? x : Pick(x, axes, indices);
}

}  // namespace

const Array& ToArray(const Item& item, std::string_view what) {
  if (const auto* array = item.As<Array>()) return *array;
  Require(!item.is_none(),
          "{} is None; for an optional input b, write such as `(0 if b is None else b)`", what);
  const auto* tuple = item.As<Tuple>();
  if (tuple != nullptr && tuple->names.size() == 2) {
    Require(false, "{} is a pair; take `.{}` or `.{}`", what, tuple->names[0], tuple->names[1]);
  }
  constexpr std::array kKinds = {"None", "", "a tuple", "a string", "a type", "a slice", "'...'"};
  Refuse("{} must be a tensor or a number, not {}",
         fmt::make_format_args(what, kKinds[item.index()]));
}

int64_t ToInteger(const Item& item, std::string_view what) {
  const auto* array = item.As<Array>();
  Require(array != nullptr && !array->is_float() && array->size() == 1, "{} must be an integer",
          what);
  return Settled(*array).Values()[0];
}

bool IsTrue(const Item& item) {
  if (const auto* array = item.As<Array>()) {
    Require(array->size() == 1, "a tensor is neither true nor false; use where()");
    return Settled(NonZero(*array)).Values()[0] != 0;
  }
  if (const auto* text = item.As<std::string>()) return !text->empty();
  if (const auto* tuple = item.As<Tuple>()) return !tuple->items.empty();
  return !item.is_none();
}

Tuple TupleOf(const Arrays& arrays) { return {{arrays.begin(), arrays.end()}}; }

Array Stacked(const Item& item) {
  const auto* tuple = item.As<Tuple>();
  if (tuple == nullptr) return ToArray(item, "an element");
  if (tuple->items.empty()) return {Integers{}, {0}};
  Arrays rows;
  for (const Item& row : tuple->items) rows.push_back(Stacked(row));
  return Stack(std::move(rows), 0);
}

Item Subscript(const Item& x, const std::vector<Item>& subscripts) {
  const auto* tuple = x.As<Tuple>();
  if (tuple != nullptr && subscripts.size() == 1) return SubscriptTuple(*tuple, subscripts[0]);
  return SubscriptArray(ToArray(x, "what is indexed"), subscripts);
}

}  // namespace kwitness::expr
