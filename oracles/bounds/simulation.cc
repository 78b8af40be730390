#include "oracles/bounds/simulation.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/core/hash.h"

namespace kwitness::inline oracles {
namespace {

using enum DType;

// The RMS error of rounding to nearest, in ulps: 1 / sqrt(12).
constexpr double kUsualUlps = 0.2887;

// Tensor cores truncate f32 to this.
constexpr FloatFormat kTf32 = {.min_normal = 0x1p-126, .unit_roundoff = 0x1p-11};

const FloatFormat* Coarser(const FloatFormat* a, const FloatFormat* b) {
  return a == nullptr || (b != nullptr && b->unit_roundoff > a->unit_roundoff) ? b : a;
}

// The share of its worst error that a step is given. A long sum comes nowhere near its worst, but
// one that is taken in a single running total grows faster than the square root of its length.
double ShareOfBound(const Node& node) {
  const int64_t terms = node.op == Op::kDot    ? node.operands[0].shape.back()
                        : IsAlongAxis(node.op) ? node.operands[0].shape[node.axis]
                                               : 1;
  return 0.5 / std::pow(std::max<int64_t>(terms, 1), 0.25);
}

}  // namespace

Simulation::Simulation(const Graph& graph, const MeasuredInput& input, const Rounding& stored,
                       const Rounding& allowed, std::span<const View> results)
    : graph_(graph),
      input_(input),
      allowed_(allowed),
      has_tf32_(allowed.w > stored.w),
      results_(results.begin(), results.end()),
      latitude_(graph, results),
      steps_(graph.size()) {
  if (stored.w > stored.u) narrow_ = &FormatOf(stored.w == Rounding::Of(kF16).w ? kF16 : kBF16);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    Step& step = steps_[id];
    const bool is_input =
        node.op == Op::kArgument || (node.op == Op::kConstant && node.table.size() > 1);
    if (is_input && IsFloat(node.type)) {
      step.source = IsNarrowFloat(node.type) && narrow_ != nullptr ? narrow_ : &FormatOf(kF32);
    }
    // Where no index repeats, each row holds an old value and one new one, and is a plain sum.
    const bool piles_up = node.op == Op::kAccumulate && node.operands[0].shape[node.axis] > 2;
    step.bounded = node.op == Op::kError || (piles_up && narrow_ != nullptr);
    for (const View& operand : node.operands) {
      step.source = Coarser(step.source, steps_[operand.node].source);
      step.bounded |= steps_[operand.node].bounded;
      if (node.op == Op::kSum && graph.Under(operand).op == Op::kMul)
        steps_[operand.node].summed = true;
      if (node.op == Op::kGuard) break;
    }
  }
}

Enclosed Simulation::Simulate(Style style, uint64_t seed) {
  style_ = style;
  seed_ = seed;
  // The intervals of exact operands bound each step's own f32 arithmetic.
  Rounding arithmetic = Rounding::Of(kF32).Wide();
  arithmetic.any_tie_wins = allowed_.any_tie_wins;
  return Enclose(graph_, input_, arithmetic, results_, this);
}

// Equal values round alike, as they do in a kernel.
double Simulation::Sign(double value) const {
  return (Mix(std::bit_cast<uint64_t>(value) + salt_) & 1) != 0 ? 1 : -1;
}

double Simulation::Rounded(double value, const FloatFormat& format) const {
  const double nearest = RoundMantissa(value, format);
  if (style_ == Style::kNearest || nearest == value) return nearest;
  return value + Sign(value) * kUsualUlps * UlpAt(value, format);
}

// Even a factor that the format holds is rounded, as a kernel may have scaled it first.
double Simulation::AsFactor(double value, const FloatFormat& format) const {
  if (value == 0 || !std::isfinite(value)) return value;
  const double ulp = UlpAt(value, format);
  const double cut = &format == &kTf32 ? std::copysign(ulp / 2, value) : 0;
  if (style_ == Style::kNearest) return RoundMantissa(value - cut, format);
  return value - cut + Sign(-value) * kUsualUlps * ulp;
}

// The narrow format that a kernel would store the node in. Null if it has no reason to.
const FloatFormat* Simulation::KeptIn(NodeId id) const {
  const Node& node = graph_[id];
  const bool written = node.stored || node.op == Op::kCast;
  const FloatFormat* own = written && IsNarrowFloat(node.type) ? &FormatOf(node.type) : nullptr;
  // A backward pass starts from the saved results, and its programs store their shares of a sum.
  const bool saved = graph_.InBackward(id) ? node.op == Op::kSum || node.op == Op::kMean
                                           : graph_.has_backward() && latitude_.IsResult(id);
  // If no kernel has multiplied matrices, torch has, and has stored the product.
  const bool by_torch = node.op == Op::kDot && !allowed_.regroups && steps_[id].source == narrow_;
  return (saved || by_torch) && IsFloat(node.type) ? Coarser(own, narrow_) : own;
}

const FloatFormat* Simulation::FactorFormat(NodeId product) const {
  const FloatFormat* source = steps_[product].source;
  if (source == nullptr) return nullptr;
  return Coarser(source == narrow_ ? narrow_ : nullptr, has_tf32_ ? &kTf32 : nullptr);
}

void Simulation::OfStep(NodeId id, Run result) {
  const Node& node = graph_[id];
  const auto change = [&](auto to) {
    for (int64_t i = 0; i < result.size; ++i) {
      const Estimate x = result[i];
      result.Set(i, Estimate::Exactly(std::isfinite(x.value) ? to(x) : x.value));
    }
  };
  salt_ = Mix(seed_, static_cast<uint64_t>(node.op));
  if (style_ == Style::kRoundedNumbers) {
    const bool is_number = node.operands.empty() && result.size == 1 && narrow_ != nullptr;
    // A kernel may round the number, or multiply by its rounded reciprocal.
    const auto error = [&](double x) { return FiniteSize(RoundMantissa(x, *narrow_) / x - 1); };
    return change([&](Estimate x) {
      if (!is_number) return x.value;
      return x.value *
             (1 + Lesser(Greater(error(x.value), error(1 / x.value)), narrow_->unit_roundoff));
    });
  }
  if (node.op == Op::kEither) {
    return change([](Estimate x) { return x.hi - x.value > x.value - x.lo ? x.hi : x.lo; });
  }

  const double share = style_ == Style::kDithered ? ShareOfBound(node) : 0;
  const FloatFormat* format = KeptIn(id);
  const FloatFormat* factors = steps_[id].summed && allowed_.regroups ? FactorFormat(id) : nullptr;
  if (factors != nullptr && allowed_.fp8_factors) factors = &FormatOf(*allowed_.fp8_factors);
  const bool narrows = std::ranges::any_of(node.operands, [&](const View& x) {
    return SizeOf(graph_.Under(x).type) > SizeOf(node.type);
  });
  change([&](Estimate x) {
    const double radius = FiniteSize(Greater(x.hi - x.value, x.value - x.lo));
    double value = x.value;
    if (static_cast<float>(value) != value) value += Sign(value) * share * radius;
    if (factors != nullptr) value = AsFactor(AsFactor(value, *factors), *factors);
    // An exact step, such as a move or a maximum, passes on what is already rounded.
    return format != nullptr && (radius > 0 || narrows) ? Rounded(value, *format) : value;
  });
}

void Simulation::OfFactor(NodeId dot, NodeId operand, Run matrix) {
  const FloatFormat* format = FactorFormat(dot);
  if (format == nullptr || steps_[operand].source == nullptr || latitude_.IsPlainProduct(dot) ||
      style_ == Style::kRoundedNumbers) {
    return;
  }
  salt_ = Mix(~seed_, operand);
  // A matrix is scaled to at most 1 before it is rounded to 8 bits.
  double scale = 1;
  if (allowed_.fp8_factors && !latitude_.IsNarrowInput(operand)) {
    format = &FormatOf(*allowed_.fp8_factors);
    scale = std::numeric_limits<double>::min();
    for (int64_t i = 0; i < matrix.size; ++i) scale = Greater(scale, FiniteSize(matrix.value[i]));
  }
  for (int64_t i = 0; i < matrix.size; ++i) {
    matrix.Set(i, Estimate::Exactly(AsFactor(matrix.value[i] / scale, *format) * scale));
  }
}

}  // namespace kwitness::inline oracles
