// The maths library. Floats are computed as doubles and rounded once, so the results are at least
// as accurate as the GPU's, and the same with and without vector instructions but for rare ties.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/machine/arithmetic/lanewise.h"
#include "engine/machine/arithmetic/special_functions.h"

#ifdef __x86_64__
// Gives the name of libmvec's function of four doubles to one that we can call.
#define KWITNESS_LIBMVEC(function, symbol)                                         \
  struct function##_in_libmvec {                                                   \
    [[gnu::target("avx2")]] static Doubles Call(Doubles a, Doubles b) asm(symbol); \
  }
#else
#define KWITNESS_LIBMVEC(function, symbol) struct function##_in_libmvec
#endif

namespace kwitness::inline machine {

using Floats = float __attribute__((vector_size(16)));
using Doubles = double __attribute__((vector_size(32)));

// A function of one argument ignores the register that holds the second.
KWITNESS_LIBMVEC(acos, "_ZGVdN4v_acos");
KWITNESS_LIBMVEC(asin, "_ZGVdN4v_asin");
KWITNESS_LIBMVEC(atan, "_ZGVdN4v_atan");
KWITNESS_LIBMVEC(atan2, "_ZGVdN4vv_atan2");
KWITNESS_LIBMVEC(cos, "_ZGVdN4v_cos");
KWITNESS_LIBMVEC(erf, "_ZGVdN4v_erf");
KWITNESS_LIBMVEC(exp, "_ZGVdN4v_exp");
KWITNESS_LIBMVEC(exp2, "_ZGVdN4v_exp2");
KWITNESS_LIBMVEC(expm1, "_ZGVdN4v_expm1");
KWITNESS_LIBMVEC(log, "_ZGVdN4v_log");
KWITNESS_LIBMVEC(log1p, "_ZGVdN4v_log1p");
KWITNESS_LIBMVEC(log2, "_ZGVdN4v_log2");
KWITNESS_LIBMVEC(pow, "_ZGVdN4vv_pow");
KWITNESS_LIBMVEC(sin, "_ZGVdN4v_sin");
KWITNESS_LIBMVEC(tanh, "_ZGVdN4v_tanh");

namespace {

using Unary = double(double);
using Binary = double(double, double);

#ifdef __x86_64__
// Returns how many lanes it did.
template <typename Library>
[[gnu::target("avx2")]] int64_t InFours(float* out, const float* a, const float* b, int64_t lanes) {
  int64_t lane = 0;
  for (; lane + 4 <= lanes; lane += 4) {
    Floats x;
    Floats y;
    std::memcpy(&x, a + lane, sizeof x);
    std::memcpy(&y, b + lane, sizeof y);
    const Doubles result =
        Library::Call(__builtin_convertvector(x, Doubles), __builtin_convertvector(y, Doubles));
    x = __builtin_convertvector(result, Floats);
    std::memcpy(out + lane, &x, sizeof x);
  }
  return lane;
}
#endif

template <typename Library, auto kFunction>
void OfFloats(void* out, const void* a, const void* b, const void* /*c*/, int64_t lanes) {
  constexpr bool kUnary = std::is_invocable_v<decltype(kFunction), double>;
  auto* results = static_cast<float*>(out);
  const auto* x = static_cast<const float*>(a);
  const auto* y = static_cast<const float*>(kUnary ? a : b);
  int64_t lane = 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    lane = InFours<Library>(results, x, y, lanes);
  }
#endif
  for (; lane < lanes; ++lane) {
    if constexpr (kUnary) {
      results[lane] = static_cast<float>(kFunction(x[lane]));
    } else {
      results[lane] = static_cast<float>(kFunction(x[lane], y[lane]));
    }
  }
}

template <Unary* kFunction, typename Library = void>
constexpr LaneOperation OfOne(std::string_view name) {
  if constexpr (std::is_void_v<Library>) {
    return {name, nullptr, LaneByLane<kFunction>};
  } else {
    return {name, OfFloats<Library, kFunction>, LaneByLane<kFunction>};
  }
}

template <Binary* kFunction, typename Library = void>
constexpr LaneOperation OfTwo(std::string_view name) {
  if constexpr (std::is_void_v<Library>) {
    return {name, nullptr, LaneByLane<kFunction>};
  } else {
    return {name, OfFloats<Library, kFunction>, LaneByLane<kFunction>};
  }
}

// Integer arguments arrive as doubles. No exponent or order beyond this changes a result.
int SmallInteger(double n) { return static_cast<int>(std::clamp(n, -4096.0, 4096.0)); }

double ReciprocalCbrt(double x) { return 1 / std::cbrt(x); }
double ReciprocalHypot(double x, double y) { return 1 / std::hypot(x, y); }
double Scale(double x, double n) { return std::ldexp(x, SmallInteger(n)); }
double BesselJ(double n, double x) { return n < 0 ? NAN : jn(SmallInteger(n), x); }
double BesselY(double n, double x) { return n < 0 ? NAN : yn(SmallInteger(n), x); }
double Exponent(double x) { return std::isnan(x) ? -HUGE_VAL : std::logb(x); }

constexpr LaneOperation kFunctions[] = {
    OfOne<exp, exp_in_libmvec>("exp"),
    OfOne<exp2, exp2_in_libmvec>("exp2"),
    OfOne<exp10>("exp10"),
    OfOne<expm1, expm1_in_libmvec>("expm1"),
    OfOne<log, log_in_libmvec>("log"),
    OfOne<log2, log2_in_libmvec>("log2"),
    OfOne<log10>("log10"),
    OfOne<log1p, log1p_in_libmvec>("log1p"),
    OfOne<logb>("logb"),
    OfOne<Exponent>("ilogb"),
    OfTwo<pow, pow_in_libmvec>("pow"),
    OfTwo<pow, pow_in_libmvec>("powi"),
    OfTwo<Scale>("ldexp"),
    OfTwo<Scale>("scalbn"),
    OfOne<cbrt>("cbrt"),
    OfOne<ReciprocalCbrt>("rcbrt"),
    OfTwo<hypot>("hypot"),
    OfTwo<ReciprocalHypot>("rhypot"),

    OfOne<sin, sin_in_libmvec>("sin"),
    OfOne<cos, cos_in_libmvec>("cos"),
    OfOne<tan>("tan"),
    OfOne<SinPi>("sinpi"),
    OfOne<CosPi>("cospi"),
    OfOne<asin, asin_in_libmvec>("asin"),
    OfOne<acos, acos_in_libmvec>("acos"),
    OfOne<atan, atan_in_libmvec>("atan"),
    OfTwo<atan2, atan2_in_libmvec>("atan2"),
    OfOne<sinh>("sinh"),
    OfOne<cosh>("cosh"),
    OfOne<tanh, tanh_in_libmvec>("tanh"),
    OfOne<asinh>("asinh"),
    OfOne<acosh>("acosh"),
    OfOne<atanh>("atanh"),

    OfOne<erf, erf_in_libmvec>("erf"),
    OfOne<erfc>("erfc"),
    OfOne<ScaledErfc>("erfcx"),
    OfOne<InverseErf>("erfinv"),
    OfOne<InverseErfc>("erfcinv"),
    OfOne<NormalCdf>("normcdf"),
    OfOne<InverseNormalCdf>("normcdfinv"),
    OfOne<lgamma>("lgamma"),
    OfOne<tgamma>("tgamma"),
    OfOne<j0>("j0"),
    OfOne<j1>("j1"),
    OfTwo<BesselJ>("jn"),
    OfOne<y0>("y0"),
    OfOne<y1>("y1"),
    OfTwo<BesselY>("yn"),
    OfOne<BesselI0>("cyl_bessel_i0"),
    OfOne<BesselI1>("cyl_bessel_i1"),

    OfOne<round>("round"),
    OfTwo<fmod>("fmod"),
    OfTwo<remainder>("remainder"),
    OfTwo<fdim>("fdim"),
};

}  // namespace

LaneFunction MathLanes(std::string_view name, DType type) {
  return FindLanes(kFunctions, name, type);
}

}  // namespace kwitness::inline machine
