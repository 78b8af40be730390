// Normalisation, convolution, pooling, attention and losses.

#include <algorithm>
#include <array>
#include <cmath>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

Array Affine(Array x, const Arguments& a, size_t weight, int trailing = 0) {
  const auto spread = [&](Array factor) {
    for (int k = 0; k < trailing; ++k) factor = Unsqueeze(factor, factor.rank());
    return factor;
  };
  if (a.Has(weight)) x = x * spread(a[weight]);
  return a.Has(weight + 1) ? x + spread(a[weight + 1]) : x;
}

Array Standardized(const Array& x, const Axes& axes, const Array& eps) {
  const Moments moments = MomentsOf(x, axes);
  return moments.deviations * Apply(Op::kRsqrt, {moments.variance + eps});
}

Axes NormalizedAxes(const Arguments& a) {
  const Shape& shape = a[0].shape();
  const Shape last = a.IntegerList(1);
  Require(last.size() <= shape.size() && std::equal(last.rbegin(), last.rend(), shape.rbegin()),
          "shape {} does not end in {}", shape, last);
  return AxesFrom(static_cast<int>(shape.size() - last.size()), a[0].rank());
}

Item RmsNorm(const Arguments& a) {
  const Array& x = a[0];
  // PyTorch takes the default from the type that it computes in.
  const DType computed = x.type == DType::kF64 ? DType::kF64 : DType::kF32;
  const Array eps = a.Or(3, 2 * FormatOf(computed).unit_roundoff);
  const Array y = x * Apply(Op::kRsqrt, {Reduce(Op::kMean, x * x, NormalizedAxes(a), true) + eps});
  return a.Has(2) ? y * a[2] : y;
}

Item GroupNorm(const Arguments& a) {
  const Array& x = a[0];
  const int64_t groups = a.Integer(1);
  Require(x.rank() >= 2 && groups > 0 && x.shape()[1] % groups == 0,
          "the channels do not divide into {} groups", groups);
  const int64_t members = ElementCount({x.shape().begin() + 1, x.shape().end()}) / groups;
  const Array y = Standardized(Reshape(x, {x.shape()[0], groups, members}), {2}, a.Or(4, 1e-5));
  return Affine(Reshape(y, x.shape()), a, 2, x.rank() - 2);
}

struct Sliding {
  Integers size;
  Integers stride;
  Integers before;
  Integers after;
  Integers dilation;
};

// Windows over the last axes, as [..., *places, *size].
Array Slide(Array x, const Sliding& sliding, const Array& padding) {
  const int count = static_cast<int>(sliding.size.size());
  const int first = x.rank() - count;
  Require(first >= 0, "the input has too few dims");
  for (int k = 0; k < count; ++k)
    x = Pad(x, first + k, sliding.before[k], sliding.after[k], padding);
  for (int k = 0; k < count; ++k) {
    x = Windows(x, first + k, sliding.size[k], sliding.stride[k], sliding.dilation[k]);
  }
  return x;
}

template <int kRank>
Item Convolution(const Arguments& a) {
  const bool batched = a[0].rank() == kRank + 2;
  const Array x = batched ? a[0] : Unsqueeze(a[0], 0);
  const Shape& filter = a[1].shape();
  const int64_t groups = a.Integer(6, 1);
  Require(x.rank() == kRank + 2 && a[1].rank() == kRank + 2 && groups > 0 &&
              filter[0] % groups == 0 && x.shape()[1] % groups == 0 &&
              x.shape()[1] / groups == filter[1],
          "a weight of shape {} does not fit an input of shape {}", filter, a[0].shape());
  const bool named = a.item(4).As<std::string>() != nullptr;
  const Integers padding = named ? Integers(kRank) : a.PerAxis(4, kRank, 0);
  Sliding sliding{{filter.begin() + 2, filter.end()},
                  a.PerAxis(3, kRank, 1),
                  padding,
                  padding,
                  a.PerAxis(5, kRank, 1)};
  for (int k = 0; named && a.Choice(4, {"valid", "same"}) == "same" && k < kRank; ++k) {
    const int64_t span = CheckedSize({sliding.size[k] - 1, sliding.dilation[k]});
    sliding.before[k] = span / 2;
    sliding.after[k] = span - span / 2;
  }
  Array windows = Slide(x, sliding, ZeroLike(x));
  Shape shape = {x.shape()[0], filter[0]};
  for (int k = 0; k < kRank; ++k) {
    shape.push_back(windows.shape()[2]);
    windows = MoveAxis(windows, 2, windows.rank() - 1);
  }
  const int64_t depth = ElementCount({filter.begin() + 1, filter.end()});
  const int64_t places = ElementCount({shape.begin() + 2, shape.end()});
  Array y = Reshape(MatMul(Reshape(a[1], {groups, filter[0] / groups, depth}),
                           Reshape(windows, {shape[0], groups, depth, places})),
                    shape);
  Shape per_channel(kRank + 1, 1);
  per_channel[0] = filter[0];
  if (a.Has(2)) y = y + Reshape(a[2], per_channel);
  return batched ? y : Select(y, 0, 0);
}

template <int kRank, Op kOp>
Item Pool(const Arguments& a) {
  const Integers size = a.PerAxis(1, kRank, 1);
  const Integers padding = a.PerAxis(3, kRank, 0);
  const Sliding sliding{size, a.Has(2) ? a.PerAxis(2, kRank, 1) : size, padding, padding,
                        kOp == Op::kAmax ? a.PerAxis(4, kRank, 1) : Integers(kRank, 1)};
  const Array least = a[0].is_float() ? Array(-kInfinity) : Array(RangeOf(a[0].type).min);
  const Array windows = Slide(a[0], sliding, kOp == Op::kAmax ? least : ZeroLike(a[0]));
  Array pooled = Reduce(kOp, windows, AxesFrom(a[0].rank(), windows.rank()), false);
  if (kOp == Op::kAmax) return pooled;
  const int64_t count = ElementCount(size);
  return pooled.is_float() ? pooled / count : Quotient(pooled, count, Op::kTrunc);
}

// A row with nothing to attend to gives zeros, as in PyTorch.
Item Attention(const Arguments& a) {
  const Array& q = a[0];
  Require(std::min({q.rank(), a[1].rank(), a[2].rank()}) >= (a.Flag(7) ? 3 : 2),
          "the tensors have too few dims");
  Require(a.Or(4, 0).Scalar() == 0, "dropout is random, so dropout_p must be 0");
  const auto per_head = [&](const Array& x) {
    if (!a.Flag(7)) return x;
    const int64_t heads = q.shape()[q.rank() - 3];
    const int64_t shared = x.shape()[x.rank() - 3];
    Require(shared > 0 && heads % shared == 0, "{} heads do not divide into {} groups", heads,
            shared);
    const Array owners = Expand(Numbered({shared, 1}), {shared, heads / shared});
    return IndexSelect(x, x.rank() - 3, Reshape(owners, {heads}));
  };
  const Array k = per_head(a[1]);
  Array scores = MatMul(q, Transpose(k, k.rank() - 2, k.rank() - 1)) *
                 a.Or(6, 1 / std::sqrt(static_cast<double>(q.shape().back())));
  const int last = scores.rank() - 1;
  if (a.Flag(5)) {
    const Array seen =
        LessEqual(Numbered({scores.shape()[last]}), Numbered({scores.shape()[last - 1], 1}));
    scores = Where(seen, scores, -kInfinity);
  }
  if (a.Has(3)) scores = a[3].is_bool() ? Where(a[3], scores, -kInfinity) : scores + a[3];
  Array weights = Along(Op::kSoftmax, scores, scores.rank() - 1);
  if (a.Has(3))
    weights = Where(Equal(Along(Op::kAmax, scores, scores.rank() - 1), -kInfinity), 0, weights);
  return MatMul(weights, per_head(a[2]));
}

Item Reduced(const Array& losses, const Arguments& a, size_t reduction) {
  const std::string_view how = a.Choice(reduction, {"mean", "sum", "none"});
  if (how == "none") return losses;
  return Reduce(how == "mean" ? Op::kMean : Op::kSum, losses, AxesFrom(0, losses.rank()), false);
}

Item CrossEntropy(const Arguments& a) {
  const int axis = AxisOf(a[0].rank() > 1 ? 1 : 0, a[0].rank());
  const Array scores = LogSoftmax(a[0], axis);
  if (a[1].is_float()) return Reduced(-Reduce(Op::kSum, scores * a[1], {axis}, false), a, 2);
  Require(a[1].rank() + 1 == scores.rank(), "the target must have one dim less than the input");
  const Array target = Settled(a[1]);
  const Array counted = Not(Equal(target, a.Integer(3, -100)));
  const Array places = GatheredPositions(scores.shape(), axis, Unsqueeze(target * counted, axis));
  const Array losses = Where(counted, -Select(Take({scores}, places), axis, 0), 0);
  if (a.Choice(2, {"mean", "sum", "none"}) != "mean") return Reduced(losses, a, 2);
  const Axes all = AxesFrom(0, losses.rank());
  return Reduce(Op::kSum, losses, all, false) / Reduce(Op::kSum, counted, all, false);
}

constexpr std::string_view kConvolution = "input weight bias? stride? padding? dilation? groups?";
constexpr std::string_view kMaxPool = "input kernel_size stride? padding? dilation?";
constexpr std::string_view kAveragePool = "input kernel_size stride? padding?";

constexpr auto kNetworkFunctions = std::to_array<Function>({
    {"layer_norm", "input normalized_shape weight? bias? eps?",
     [](auto& a) { return Affine(Standardized(a[0], NormalizedAxes(a), a.Or(4, 1e-5)), a, 2); }},
    {"rms_norm", "input normalized_shape weight? eps?", RmsNorm},
    {"group_norm", "input num_groups weight? bias? eps?", GroupNorm},
    {"conv1d", kConvolution, Convolution<1>},
    {"conv2d", kConvolution, Convolution<2>},
    {"conv3d", kConvolution, Convolution<3>},
    {"max_pool1d", kMaxPool, Pool<1, Op::kAmax>},
    {"max_pool2d", kMaxPool, Pool<2, Op::kAmax>},
    {"avg_pool1d", kAveragePool, Pool<1, Op::kSum>},
    {"avg_pool2d", kAveragePool, Pool<2, Op::kSum>},
    {"scaled_dot_product_attention",
     "query key value attn_mask? dropout_p? is_causal? scale? enable_gqa?", Attention},
    {"cross_entropy", "input target reduction? ignore_index?", CrossEntropy},
    {"mse_loss", "input target reduction?",
     [](auto& a) { return Reduced((a[0] - a[1]) * (a[0] - a[1]), a, 2); }},
    {"l1_loss", "input target reduction?", [](auto& a) { return Reduced(Abs(a[0] - a[1]), a, 2); }},
});

}  // namespace

std::span<const Function> NetworkFunctions() { return kNetworkFunctions; }

}  // namespace kwitness::expr
