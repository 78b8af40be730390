// Sums, means, norms and scans.

#include <array>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

template <Op kOp>
Item Reduction(const Arguments& a) {
  return Reduce(kOp, a.Typed(3), a.SortedAxes(1), a.Flag(2));
}

template <Op kOp>
Item Scan(const Arguments& a) {
  return Along(kOp, a.Typed(2), a.Axis(1));
}

Array Count(const Array& x, const Arguments& a) {
  return Reduce(Op::kSum, NonZero(x), a.SortedAxes(1), a.Flag(2));
}

Item Product(const Arguments& a) {
  const Array x = a.Has(1) ? a.Typed(3) : Reshape(a.Typed(3), {a[0].size()});
  const int axis = a.Has(1) ? a.Axis(1) : 0;
  const Array rows = x.shape()[axis] > 0 ? x : Pad(x, axis, 1, 0, 1);
  const Array last = Select(Along(Op::kCumprod, rows, axis), axis, -1);
  return a.Flag(2) ? Unsqueeze(last, axis) : last;
}

Array Variance(const Arguments& a) {
  const Array& x = a[0];
  // In var(x, False) the flag is `unbiased`.
  const bool flag_first = a.item(1).As<Array>() != nullptr && a[1].is_bool();
  const Axes axes = flag_first ? AxesFrom(0, x.rank()) : a.SortedAxes(1);
  const std::optional<double> correction =
      a.Or(4, a.Flag(flag_first ? 1 : 2, true) ? 1 : 0).Scalar();
  Require(correction.has_value(), "correction must be a number");
  double count = 1;
  for (const int axis : axes) count *= static_cast<double>(x.shape()[axis]);
  const Array deviations = MomentsOf(x, axes).deviations;
  return Scaled(Reduce(Op::kMean, deviations * deviations, axes, a.Flag(3)),
                count > *correction ? count / (count - *correction) : kNaN);
}

Array Norm(const Array& x, const Item& order, const Axes& axes, bool keep) {
  const auto* name = order.As<std::string>();
  const bool euclidean = order.is_none() || (name != nullptr && *name == "fro");
  const std::optional<double> p = euclidean ? 2 : ToArray(order, "the order").Scalar();
  Require(p.has_value(), "the order must be a number");
  if (*p == 0) return Reduce(Op::kSum, NonZero(x), axes, keep);
  if (*p == kInfinity) return Reduce(Op::kAmax, Abs(x), axes, keep);
  if (*p == -kInfinity) return -Reduce(Op::kAmax, -Abs(x), axes, keep);
  return Power(Reduce(Op::kSum, Power(Abs(x), *p), axes, keep), 1 / *p);
}

Item VectorNorm(const Arguments& a) {
  Require(!a.Has(4) || a.SortedAxes(2).size() == 1, "matrix norms are not supported");
  return Norm(a[0], a.item(a.Has(4) ? 4 : 1), a.SortedAxes(2), a.Flag(3));
}

Item Normalize(const Arguments& a) {
  const Axes axes = a.Has(2) ? a.SortedAxes(2) : Axes{a.Axis(2, 1)};
  return a[0] / Maximum(Norm(a[0], a.item(1), axes, true), a.Or(3, 1e-12));
}

Item LogAddExp(const Arguments& a) {
  const Shape shape = BroadcastShapes(a[0].shape(), a[1].shape());
  return Reduce(Op::kLogsumexp, Stack({Expand(a[0], shape), Expand(a[1], shape)}, 0), {0}, false);
}

Item Difference(const Arguments& a) {
  const int axis = a.Axis(2, -1);
  Arrays parts = {a[0]};
  if (a.Has(3)) parts.insert(parts.begin(), a[3]);
  if (a.Has(4)) parts.push_back(a[4]);
  Require(parts[0].rank() == a[0].rank(), "the tensors' ranks differ");
  Array x = parts.size() == 1 ? a[0] : Concatenate(parts, axis);
  for (int64_t times = a.Integer(1, 1); times > 0 && x.shape()[axis] > 0; --times) {
    const int64_t length = x.shape()[axis] - 1;
    const Array later = Narrow(x, axis, 1, length);
    const Array earlier = Narrow(x, axis, 0, length);
    x = x.is_bool() ? Not(Equal(later, earlier)) : later - earlier;
  }
  return x;
}

constexpr auto kReductionFunctions = std::to_array<Function>({
    {"sum", "input dim? keepdim? dtype?", Reduction<Op::kSum>},
    {"mean", "input dim? keepdim? dtype?", Reduction<Op::kMean>},
    {"logsumexp", "input dim? keepdim? dtype?", Reduction<Op::kLogsumexp>},
    {"nansum", "input dim? keepdim?",
     [](auto& a) {
       return Reduce(Op::kSum, Where(Equal(a[0], a[0]), a[0], 0), a.SortedAxes(1), a.Flag(2));
     }},
    {"prod", "input dim? keepdim? dtype?", Product},
    {"count_nonzero", "input dim? keepdim?", [](auto& a) { return Count(a[0], a); }},
    {"any", "input dim? keepdim?", [](auto& a) { return NonZero(Count(a[0], a)); }},
    {"all", "input dim? keepdim?", [](auto& a) { return Not(Count(Not(a[0]), a)); }},
    {"var", "input dim? unbiased? keepdim? correction?", [](auto& a) { return Variance(a); }},
    {"std", "input dim? unbiased? keepdim? correction?",
     [](auto& a) { return Apply(Op::kSqrt, {Variance(a)}); }},
    {"norm", "input p? dim? keepdim? ord?", VectorNorm},
    {"vector_norm", "input ord? dim? keepdim?",
     [](auto& a) { return Norm(a[0], a.item(1), a.SortedAxes(2), a.Flag(3)); }},
    {"normalize", "input p? dim? eps?", Normalize},
    {"cumsum", "input dim dtype?", Scan<Op::kCumsum>},
    {"cumprod", "input dim dtype?", Scan<Op::kCumprod>},
    {"softmax", "input dim dtype?", Scan<Op::kSoftmax>},
    {"log_softmax", "input dim dtype?", [](auto& a) { return LogSoftmax(a.Typed(2), a.Axis(1)); }},
    {"logaddexp", "input other", LogAddExp},
    {"diff", "input n? dim? prepend? append?", Difference},
});

}  // namespace

std::span<const Function> ReductionFunctions() { return kReductionFunctions; }

}  // namespace kwitness::expr
