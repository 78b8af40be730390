// Functions that make a tensor from numbers. Whole numbers stay exact unless a float type is asked
// for.

#include <algorithm>
#include <array>
#include <cmath>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

Array InType(const Array& x, const Arguments& a, size_t type) {
  return a.Has(type) ? Cast(x, a.Type(type)) : x;
}

Array Filled(const Shape& shape, const Array& value, std::optional<DType> type) {
  const Array number = Reshape(value, {});
  // The number is rounded where it is used, as any constant is.
  if (type && IsFloat(*type) && number.Scalar())
    return Expand(Retyped(*number.Scalar(), *type), shape);
  return Expand(type ? Cast(number, *type) : number, shape);
}

Item Sized(const Arguments& a, const Array& value, size_t type) {
  return Filled(a.IntegerList(0), value, a.Has(type) ? std::optional(a.Type(type)) : std::nullopt);
}

Item Like(const Arguments& a, const Shape& shape, const Array& value, size_t type) {
  if (a.Has(type)) return Filled(shape, value, a.Type(type));
  return Filled(shape, value,
                a[0].is_float() || a[0].is_bool() ? std::optional(a[0].type) : std::nullopt);
}

Item Arange(const Arguments& a) {
  Require(a.Has(0) || a.Has(1), "it needs an end");
  const Array start = a.Has(1) ? a.Or(0, 0) : 0;
  const Array step = a.Or(2, 1);
  const Array& end = a[a.Has(1) ? 1 : 0];
  const auto number = [](const Array& x) {
    return x.is_float() ? x.Scalar().value_or(kNaN) : static_cast<double>(ToInteger(x, "each end"));
  };
  const double count = std::ceil(number(end - start) / number(step));
  Require(std::isfinite(count), "it takes finite numbers, and a step that is not 0");
  const Array steps =
      Scaled(Numbered({static_cast<int64_t>(std::clamp(count, 0.0, 0x1p62))}), step);
  return InType(start.Scalar() == 0 ? steps : start + steps, a, 3);
}

Item Linspace(const Arguments& a) {
  const int64_t count = a.Integer(2);
  return InType(a[0] + Numbered({count}) * ((a[1] - a[0]) / std::max<int64_t>(count - 1, 1)), a, 3);
}

Item Eye(const Arguments& a) {
  const Array ones = Equal(Numbered({a.Integer(0), 1}), Numbered({a.Integer(1, a.Integer(0))}));
  return InType(Retyped(ones, DType::kI64), a, 2);
}

Item OneHot(const Arguments& a) {
  const int64_t classes = a.Integer(1);
  Require(!a[0].is_float(), "it takes integers, not floats");
  const Array index = a[0].is_exact() ? CheckedIndex(a[0], classes) : a[0];
  return Retyped(Equal(Unsqueeze(index, index.rank()), Numbered({classes})), DType::kI64);
}

constexpr auto kFactoryFunctions = std::to_array<Function>({
    {"zeros", "size* dtype?", [](auto& a) { return Sized(a, 0, 1); }},
    {"ones", "size* dtype?", [](auto& a) { return Sized(a, 1, 1); }},
    {"full", "size fill_value dtype?", [](auto& a) { return Sized(a, a[1], 2); }},
    {"zeros_like", "input dtype?", [](auto& a) { return Like(a, a[0].shape(), 0, 1); }},
    {"ones_like", "input dtype?", [](auto& a) { return Like(a, a[0].shape(), 1, 1); }},
    {"full_like", "input fill_value dtype?",
     [](auto& a) { return Like(a, a[0].shape(), a[1], 2); }},
    {"new_zeros", "input size* dtype?", [](auto& a) { return Like(a, a.IntegerList(1), 0, 2); }},
    {"new_ones", "input size* dtype?", [](auto& a) { return Like(a, a.IntegerList(1), 1, 2); }},
    {"new_full", "input size fill_value dtype?",
     [](auto& a) { return Like(a, a.IntegerList(1), a[2], 3); }},
    {"tensor as_tensor", "data dtype?", [](auto& a) { return InType(Stacked(a.item(0)), a, 1); }},
    {"arange", "start? end? step? dtype?", Arange},
    {"linspace", "start end steps dtype?", Linspace},
    {"eye", "n m? dtype?", Eye},
    {"one_hot", "tensor num_classes", OneHot},
});

}  // namespace

std::span<const Function> FactoryFunctions() { return kFactoryFunctions; }

}  // namespace kwitness::expr
