#include "oracles/bounds/numbers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "oracles/bounds/rules/rule.h"

namespace kwitness::inline oracles {
namespace {

// The relative error that a few f32 steps are charged. Their real error is a fraction of it.
constexpr double kPlainError = 0x1p-19;

}  // namespace

Estimate FoldNumbers(Op op, std::span<const Estimate> operands) {
  std::array<Estimate, 4> cells{};
  std::array<Run, 4> runs;
  for (size_t k = 0; k < cells.size(); ++k) {
    runs[k] = {&cells[k].value, &cells[k].lo, &cells[k].hi, 1};
  }
  std::ranges::copy(operands, cells.begin());
  const Rule& rule = RuleFor(op);
  rule.apply(runs.data(), runs.back(), {Rounding::Of(DType::kF32)});
  SpecialOperands special;
  for (const Estimate& operand : operands) special.Include(operand);
  return rule.settles ? cells.back() : special.Settle(cells.back());
}

bool IsPlainNumber(Estimate number) {
  return !std::isfinite(number.value) ||
         number.hi - number.lo <= 2 * kPlainError * std::fabs(number.value) + 0x1p-120;
}

View AddEstimates(Graph& graph, std::span<const Estimate> numbers) {
  const auto column = [&](double Estimate::*member) {
    std::vector<double> values;
    values.reserve(numbers.size());
    for (const Estimate& number : numbers) values.push_back(number.*member);
    return graph.Constant(Tensor::FromDoubles(DType::kF64, {std::ssize(values)}, values));
  };
  const View down = graph.Apply(Op::kEither, {column(&Estimate::value), column(&Estimate::lo)});
  return graph.Apply(Op::kEither, {down, column(&Estimate::hi)});
}

}  // namespace kwitness::inline oracles
