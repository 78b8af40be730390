// Interval propagation: rules out sizes for which a formula cannot be true.
//
// One pass up the formula bounds every node, and one pass down pushes "the root is true" back onto
// the dims. It never rules out a solution, but it may leave sizes that are not one.
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "engine/contract/solve/formula.h"
#include "engine/core/float_format.h"

namespace kwitness::inline contract {
namespace {

using Node = Formula::Node;
using enum Operation;

constexpr Interval kAnything = {-kInfinity, kInfinity};
// Beyond this, doubles skip whole numbers.
constexpr double kExactLimit = 0x1p53;

bool Exact(Interval a) { return a.low > -kExactLimit && a.high < kExactLimit; }
bool HasZero(Interval a) { return a.low <= 0 && a.high >= 0; }
double Modulo(double a, double b) { return std::fmod(std::fmod(a, b) + b, b); }

// For an operation that is monotonic in each operand.
Interval Corners(Interval a, Interval b, auto operation) {
  Interval result = {kInfinity, -kInfinity};
  for (double value : {operation(a.low, b.low), operation(a.low, b.high), operation(a.high, b.low),
                       operation(a.high, b.high)}) {
    if (std::isnan(value)) return kAnything;
    result = {std::min(result.low, value), std::max(result.high, value)};
  }
  return result;
}

Interval Sum(Interval a, Interval b) { return Corners(a, b, std::plus()); }
Interval Difference(Interval a, Interval b) { return Corners(a, b, std::minus()); }
Interval Product(Interval a, Interval b) { return Corners(a, b, std::multiplies()); }
Interval Quotient(Interval a, Interval b) {
  return HasZero(b) ? kAnything : Corners(a, b, std::divides());
}

Interval Remainder(Interval a, Interval b) {
  if (b.low <= 0) return kAnything;
  if (a.low >= 0 && a.high < b.low) return a;
  if (b.Single() && Exact(a) && std::floor(a.low / b.low) == std::floor(a.high / b.low)) {
    return {Modulo(a.low, b.low), Modulo(a.high, b.low)};
  }
  return {0, b.high - 1};
}

Interval Bound(const Node& node, Interval a, Interval b) {
  const Interval ratio = Quotient(a, b);
  switch (node.operation) {
    case kAdd:
      return Sum(a, b);
    case kSubtract:
      return Difference(a, b);
    case kMultiply:
      return Product(a, b);
    case kDivide:
      return ratio;
    case kFloorDivide:
      return {std::floor(ratio.low), std::floor(ratio.high)};
    case kCeilDivide:
      return {std::ceil(ratio.low), std::ceil(ratio.high)};
    case kRemainder:
      return node.integral ? Remainder(a, b) : kAnything;
    case kPower:
      if (a.low < 1) return kAnything;
      return Corners(a, b, [](double x, double y) { return std::pow(x, y); });
    case kMin:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case kMax:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case kNegate:
      return {-a.high, -a.low};
    case kAbs:
      return {std::max({0.0, a.low, -a.high}), std::max(-a.low, a.high)};
    default:
      return IsComparison(node.operation) ? Interval{0, 1} : kAnything;
  }
}

// The divisors of `number` within `range` lie within the result.
Interval Divisors(int64_t number, Interval range) {
  Interval found = {kInfinity, -kInfinity};
  for (int64_t small = 1; small * small <= number; ++small) {
    if (number % small != 0) continue;
    for (const int64_t whole : {small, number / small}) {
      const auto divisor = static_cast<double>(whole);
      if (divisor < range.low || divisor > range.high) continue;
      found = {std::min(found.low, divisor), std::max(found.high, divisor)};
    }
  }
  return found;
}

Operation Opposite(Operation comparison) {
  constexpr std::pair<Operation, Operation> kOpposites[] = {
      {kLess, kGreaterEqual}, {kLessEqual, kGreater}, {kEqual, kNotEqual}};
  for (const auto& [one, other] : kOpposites) {
    if (comparison == one || comparison == other) return comparison == one ? other : one;
  }
  return comparison;
}

class Narrower {
 public:
  Narrower(std::span<const Node> nodes, const Box& box) : nodes_(nodes) {
    bounds_.reserve(nodes.size());
    for (const Node& node : nodes) {
      if (node.kind == Node::Kind::kOperation) {
        bounds_.push_back(Bound(node, bounds_[node.left], bounds_[node.right]));
      } else if (node.kind == Node::Kind::kDim) {
        bounds_.push_back(box[node.dim]);
      } else {
        const double value = AsDouble(node.constant);
        bounds_.push_back(std::isnan(value) ? kAnything : Interval{value, value});
      }
    }
  }

  bool Require(size_t at, bool truth, Box& box) const {
    const Node& node = nodes_[at];
    const Operation operation = node.operation;
    if (node.kind == Node::Kind::kOperation) {
      if (operation == kNot) return Require(node.left, !truth, box);
      if (IsComparison(operation)) {
        return Compare(truth ? operation : Opposite(operation), node.left, node.right, box);
      }
      if (operation == (truth ? kAnd : kOr)) {
        return Require(node.left, truth, box) && Require(node.right, truth, box);
      }
      if (operation == (truth ? kOr : kAnd)) return RequireEither(node, truth, box);
    }
    return truth ? Exclude(at, 0, box) : Confine(at, {0, 0}, box);
  }

 private:
  bool RequireEither(const Node& node, bool truth, Box& box) const {
    Box other = box;
    if (!Require(node.left, truth, other)) return Require(node.right, truth, box);
    const bool both = Require(node.right, truth, box);
    for (size_t dim = 0; dim < box.size(); ++dim) {
      box[dim] = both ? Interval{std::min(box[dim].low, other[dim].low),
                                 std::max(box[dim].high, other[dim].high)}
                      : other[dim];
    }
    return true;
  }

  bool Compare(Operation comparison, size_t left, size_t right, Box& box) const {
    const Interval a = bounds_[left];
    const Interval b = bounds_[right];
    if (comparison == kEqual) return Confine(left, b, box) && Confine(right, a, box);
    if (comparison == kNotEqual) {
      return (!b.Single() || Exclude(left, b.low, box)) &&
             (!a.Single() || Exclude(right, a.low, box));
    }
    if (comparison == kGreater) return Compare(kLess, right, left, box);
    if (comparison == kGreaterEqual) return Compare(kLessEqual, right, left, box);
    const double gap = comparison == kLess && nodes_[left].integral && nodes_[right].integral;
    return Confine(left, {-kInfinity, b.high - gap}, box) &&
           Confine(right, {a.low + gap, kInfinity}, box);
  }

  bool Exclude(size_t at, double value, Box& box) const {
    const Interval now = bounds_[at];
    if (!nodes_[at].integral) return true;
    return Confine(at, {now.low + (now.low == value), now.high - (now.high == value)}, box);
  }

  bool Confine(size_t at, Interval wanted, Box& box) const {
    const Node& node = nodes_[at];
    const Interval now = node.kind == Node::Kind::kDim ? box[node.dim] : bounds_[at];
    wanted = {std::max(wanted.low, now.low), std::min(wanted.high, now.high)};
    if (node.integral) wanted = {std::ceil(wanted.low), std::floor(wanted.high)};
    if (wanted.low > wanted.high) return false;
    if (node.kind == Node::Kind::kDim) box[node.dim] = wanted;
    if (node.kind != Node::Kind::kOperation || wanted == now) return true;
    if (node.integral) return ConfineOperands(node, wanted, box);
    // Undoing a rounded operation is not exact, so the operands get a little more room.
    constexpr double kSlack = 0x1p-40;
    return ConfineOperands(node,
                           {wanted.low - kSlack * (1 + std::fabs(wanted.low)),
                            wanted.high + kSlack * (1 + std::fabs(wanted.high))},
                           box);
  }

  bool ConfineOperands(const Node& node, Interval wanted, Box& box) const {
    const Interval a = bounds_[node.left];
    const Interval b = bounds_[node.right];
    const auto both = [&](Interval left, Interval right) {
      return Confine(node.left, left, box) && Confine(node.right, right, box);
    };
    switch (node.operation) {
      case kAdd:
        return both(Difference(wanted, b), Difference(wanted, a));
      case kSubtract:
        return both(Sum(wanted, b), Difference(a, wanted));
      case kMultiply:
        return both(Quotient(wanted, b), Quotient(wanted, a));
      case kDivide:
        return both(Product(wanted, b), kAnything);
      case kFloorDivide: {
        Interval dividend = Product(Sum(wanted, {0, 1}), b);
        if (node.integral && b.low > 0) --dividend.high;
        return both(dividend, kAnything);
      }
      case kCeilDivide:
        return both(Product(Difference(wanted, {0, 1}), b), kAnything);
      case kRemainder:
        return !node.integral || ConfineRemainder(node, wanted, box);
      case kMin:
        return both({wanted.low, kInfinity}, {wanted.low, kInfinity});
      case kMax:
        return both({-kInfinity, wanted.high}, {-kInfinity, wanted.high});
      case kNegate:
        return Confine(node.left, {-wanted.high, -wanted.low}, box);
      case kAbs:
        return Confine(node.left, {-wanted.high, wanted.high}, box);
      default:
        return true;
    }
  }

  // Moves the dividend's ends to the nearest numbers with a wanted remainder.
  bool ConfineRemainder(const Node& node, Interval wanted, Box& box) const {
    Interval a = bounds_[node.left];
    const Interval b = bounds_[node.right];
    if (b.low <= 0) return true;
    if (b.Single() && Exact(b)) {
      const auto unwanted = [&](double end) {
        return std::fabs(end) < kExactLimit &&
               (Modulo(end, b.low) < wanted.low || Modulo(end, b.low) > wanted.high);
      };
      if (unwanted(a.low)) a.low += Modulo(wanted.low - a.low, b.low);
      if (unwanted(a.high)) a.high -= Modulo(a.high - wanted.high, b.low);
      return Confine(node.left, a, box);
    }
    if (wanted.high > 0 || a.low < 1) return true;
    // Listing the divisors of a larger number would cost more than searching for one.
    constexpr double kLargestFactored = 0x1p24;
    const bool factor = a.Single() && a.low <= kLargestFactored;
    return Confine(node.left, {b.low, kInfinity}, box) &&
           Confine(node.right,
                   factor ? Divisors(static_cast<int64_t>(a.low), b) : Interval{1, a.high}, box);
  }

  std::span<const Node> nodes_;
  std::vector<Interval> bounds_;
};

}  // namespace

bool Narrow(const Formula& formula, Box& box) {
  return Narrower(formula.nodes(), box).Require(formula.nodes().size() - 1, true, box);
}

}  // namespace kwitness::inline contract
