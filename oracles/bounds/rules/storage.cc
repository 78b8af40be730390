// Arguments, constants and casts: where values enter the graph, or meet a type's limits.
#include <cmath>

#include "oracles/bounds/rules/rule.h"

namespace kwitness::inline oracles {
namespace {

[[gnu::flatten]] KWITNESS_VECTORIZED void FillExact(const double* values, double flushed, Run out) {
  KWITNESS_INDEPENDENT
  for (int64_t i = 0; i < out.size; ++i) {
    const Estimate x = Estimate::Exactly(values[i]);
    const bool subnormal = std::fabs(x.value) < flushed;
    out.Set(i,
            {x.value, subnormal ? Lesser(x.lo, 0.0) : x.lo, subnormal ? Greater(x.hi, 0.0) : x.hi});
  }
}

// Veltkamp's split: whether rounding to a format with this unit roundoff leaves `x` alone.
bool Survives(double x, double roundoff) {
  const double scaled = x * (roundoff * 0x1p53 + 1);
  return scaled - (scaled - x) == x;
}

[[gnu::flatten]] KWITNESS_VECTORIZED void WidenInexact(double roundoff, Run out) {
  KWITNESS_INDEPENDENT
  for (int64_t i = 0; i < out.size; ++i) {
    const double value = out.value[i];
    const double error = Survives(value, roundoff) ? 0.0 : roundoff * FiniteSize(value);
    out.lo[i] -= error;
    out.hi[i] += error;
  }
}

// Python's 1 - 0.999 is not 0.001: it ends in the zeros that the subtraction shifted in. A kernel
// that is passed 0.999 does that subtraction in f32, after rounding it.
void WidenComplement(Run number) {
  const double size = std::fabs(number.value[0]);
  if (size >= 0.5 || 1 - (1 - size) != size || Survives(size, 0x1p-24)) return;
  const double error = std::min(0x1p-25, size / 4);
  number.lo[0] -= error;
  number.hi[0] += error;
}

}  // namespace

Enclosure EncloseArgument(const Tensor& values, const Rounding& rounding) {
  Enclosure enclosure(values.size());
  FillExact(values.ToDoubles().data(), rounding.flushed(), enclosure.run());
  enclosure.whole = !IsFloat(values.type);
  return enclosure;
}

Enclosure EncloseConstant(const Tensor& values, const Rounding& rounding) {
  Enclosure enclosure = EncloseArgument(values, rounding);
  const Run run = enclosure.run();
  enclosure.whole = enclosure.whole || std::all_of(run.value, run.value + run.size,
                                                   [](double x) { return x == std::floor(x); });
  // Triton passes a Python float as f32, also to a kernel that works in f64.
  if (rounding.w > 0 && SizeOf(values.type) > 1) WidenInexact(std::max(rounding.w, 0x1p-24), run);
  if (rounding.w > 0 && run.size == 1) WidenComplement(run);
  return enclosure;
}

void AllowOverflow(DType type, Run run) {
  if (!IsFloat(type)) {
    // Here the result is undefined. The limits of i64 are not doubles, so stay short of them.
    const double least = std::max(static_cast<double>(RangeOf(type).min), -0x1p62);
    const double most = std::min(static_cast<double>(RangeOf(type).max), 0x1p62);
    for (int64_t i = 0; i < run.size; ++i) {
      if (run[i].is_nan() || run.lo[i] < least || run.hi[i] > most) {
        run.Set(i, Estimate::Unknown(run.value[i]));
      }
    }
    return;
  }
  const double most = FormatOf(type).max;
  const bool may_saturate = SizeOf(type) == 1;
  for (int64_t i = 0; i < run.size; ++i) {
    const Estimate x = run[i];
    if (!(x.lo <= x.hi) || (x.is_point() && !may_saturate)) continue;
    if (x.hi > most) run.Set(i, {x.value, Lesser(x.lo, most), kInfinity});
    if (x.lo < -most) run.Set(i, {x.value, -kInfinity, Greater(run.hi[i], -most)});
  }
}

[[gnu::flatten]] KWITNESS_VECTORIZED void KeepWhole(Run run) {
  KWITNESS_INDEPENDENT
  for (int64_t i = 0; i < run.size; ++i) {
    run.lo[i] = std::ceil(run.lo[i]);
    run.hi[i] = std::floor(run.hi[i]);
  }
}

}  // namespace kwitness::inline oracles
