// Activation functions, each in a form that neither overflows nor cancels.

#include <array>
#include <cmath>
#include <numbers>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

Array Clamp(const Array& x, const Array& low, const Array& high) {
  return Minimum(Maximum(x, low), high);
}

Array LogOnePlusExp(const Array& x) {
  return Maximum(x, 0) + Apply(Op::kLogOfOnePlus, {Apply(Op::kExp, {-Abs(x)})});
}

Array Softplus(const Array& x, const Array& beta, const Array& threshold) {
  const Array inner = Scaled(x, beta);
  return Where(Less(threshold, inner), x, Scaled(LogOnePlusExp(inner), 1 / beta));
}

Array Elu(const Array& x, const Array& alpha, const Array& scale) {
  return Where(Less(0, x), Scaled(x, scale), Scaled(Apply(Op::kExpMinusOne, {x}), alpha * scale));
}

Item Gelu(const Arguments& a) {
  const Array& x = a[0];
  if (a.Choice(1, {"none", "tanh"}) == "none") {
    return 0.5 * x * (1 + Apply(Op::kErf, {x * std::sqrt(0.5)}));
  }
  const Array inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * (x * x * x));
  return 0.5 * x * (1 + Apply(Op::kTanh, {inner}));
}

Item Glu(const Arguments& a) {
  const int axis = a.Axis(1, -1);
  const int64_t length = a[0].shape()[axis];
  Require(length % 2 == 0, "a dim of size {} has no halves", length);
  return Narrow(a[0], axis, 0, length / 2) *
         Apply(Op::kSigmoid, {Narrow(a[0], axis, length / 2, length / 2)});
}

constexpr auto kActivationFunctions = std::to_array<Function>({
    {"relu", "input", [](auto& a) { return Maximum(a[0], 0); }},
    {"relu6", "input", [](auto& a) { return Clamp(a[0], 0, 6); }},
    {"leaky_relu", "input negative_slope?",
     [](auto& a) { return Where(Less(0, a[0]), a[0], a[0] * a.Or(1, 0.01)); }},
    {"silu", "input", [](auto& a) { return a[0] * Apply(Op::kSigmoid, {a[0]}); }},
    {"gelu", "input approximate?", Gelu},
    {"glu", "input dim?", Glu},
    {"elu", "input alpha?", [](auto& a) { return Elu(a[0], a.Or(1, 1), 1); }},
    {"selu", "input", [](auto& a) { return Elu(a[0], 1.6732632423543772, 1.0507009873554805); }},
    {"softplus", "input beta? threshold?",
     [](auto& a) { return Softplus(a[0], a.Or(1, 1), a.Or(2, 20)); }},
    {"mish", "input", [](auto& a) { return a[0] * Apply(Op::kTanh, {Softplus(a[0], 1, 20)}); }},
    {"logsigmoid", "input", [](auto& a) { return -LogOnePlusExp(-a[0]); }},
    {"softsign", "input", [](auto& a) { return a[0] / (Abs(a[0]) + 1); }},
    {"hardtanh", "input min_val? max_val?",
     [](auto& a) { return Clamp(a[0], a.Or(1, -1), a.Or(2, 1)); }},
    {"hardsigmoid", "input", [](auto& a) { return Clamp(a[0] + 3, 0, 6) / 6; }},
    {"hardswish", "input", [](auto& a) { return a[0] * Clamp(a[0] + 3, 0, 6) / 6; }},
});

}  // namespace

std::span<const Function> ActivationFunctions() { return kActivationFunctions; }

}  // namespace kwitness::expr
