// Computes a slice again with a change. Only what the change reaches is computed, and only by ops
// that can reproduce the value that they were seen to give.
#include <algorithm>
#include <cmath>

#include "engine/check/diagnose/slice.h"
#include "engine/core/float_format.h"

namespace kwitness::diagnose {
namespace {

using Direction = ops::Rounding::Direction;

// Approximate instructions and sums in another order stay well within this.
constexpr double kModelError = 0.01;

bool Same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

double SpanOf(DType type) { return std::ldexp(1, 8 * SizeOf(type)); }

double Wrapped(double value, DType type) {
  if (type == DType::kBool) return value != 0 ? 1 : 0;
  const auto least = static_cast<double>(RangeOf(type).min);
  if (SizeOf(type) == 8 && std::fabs(value) < -least) return value;
  return value - SpanOf(type) * std::floor((value - least) / SpanOf(type));
}

double RoundedToWhole(Direction direction, double value) {
  if (direction == Direction::kDown) return std::floor(value);
  if (direction == Direction::kUp) return std::ceil(value);
  return direction == Direction::kNearest ? std::nearbyint(value) : std::trunc(value);
}

double AsInteger(const Node& node, double value, bool exact) {
  const ops::Semantics& op = node.op->semantics;
  if (node.verb == Verb::kConvert && op.operand_type && IsFloat(*op.operand_type)) {
    const auto [least, most] = RangeOf(node.type);
    Direction direction = op.rounding ? op.rounding->direction : Direction::kTowardZero;
    // Truncation is the error that an exact run does without. A floor or a ceiling is meant.
    if (exact && direction == Direction::kTowardZero) direction = Direction::kNearest;
    value = RoundedToWhole(direction, value);
    return exact ? value : std::clamp<double>(value, least, most);
  }
  return exact ? value : Wrapped(std::trunc(value), node.type);
}

double AsFloat(const Node& node, double value, bool exact) {
  const ops::Semantics& op = node.op->semantics;
  const auto [direction, to_whole] = op.rounding.value_or(ops::Rounding{});
  if (op.saturates) value = value > 0 ? std::min(value, 1.0) : 0;
  if (to_whole) return RoundedToWhole(direction, value);
  const double nearest = RoundTo(node.type, value);
  // The maths library rounds down to get a whole number, which is no error.
  if (direction == Direction::kDown && node.type == DType::kF32) {
    return nearest > value ? std::nextafterf(static_cast<float>(nearest), -HUGE_VALF) : nearest;
  }
  return exact ? value : nearest;
}

void Drop(const Node& node, size_t operand, std::vector<double>& values) {
  values[operand] = IdentityOf(node.verb).value();
  const size_t depth = values.size() / 2;
  if (node.verb == Verb::kDot && operand < 2 * depth) values[(operand + depth) % (2 * depth)] = 0;
}

bool IsModelled(const Node& node, const std::vector<double>& seen) {
  const std::optional<double> value = Compute(node, seen, false);
  if (!value) return false;
  // Another order, or a fused product, can change all the digits of a sum or a difference.
  if ((IdentityOf(node.verb) || node.verb == Verb::kSub) && IsFloat(node.type)) return true;
  return Same(*value, node.value) ||
         std::fabs(*value - node.value) <= kModelError * std::fabs(node.value) + 1e-37;
}

}  // namespace

double Reinterpret(double value, DType from, DType to) {
  if (from == to || SizeOf(from) != SizeOf(to) || (!IsFloat(from) && !IsFloat(to))) return value;
  if (IsFloat(from) && IsFloat(to)) return DecodeFloat(to, EncodeFloat(from, value));
  if (IsFloat(from)) return Wrapped(static_cast<double>(EncodeFloat(from, value)), to);
  const double bits = value < 0 ? value + SpanOf(from) : value;
  return bits >= 0 && bits < SpanOf(from) ? DecodeFloat(to, static_cast<uint64_t>(bits)) : kNaN;
}

std::optional<double> Compute(const Node& node, std::vector<double> operands, bool exact) {
  // A small negative number, taken as a .u64, would lose its low bits in a double.
  const ops::Semantics& op = node.op->semantics;
  const bool is_unsigned = op.is_unsigned && op.operand_type != DType::kI64;
  if (!IsFloat(node.type) && node.verb > Verb::kCompare && is_unsigned) {
    for (double& operand : operands) operand += operand < 0 ? SpanOf(node.type) : 0;
  }
  const std::optional<double> value = Apply(node.verb, *node.op, operands);
  if (!value || node.verb == Verb::kCopy || node.verb == Verb::kSelect) return value;
  return IsFloat(node.type) ? AsFloat(node, *value, exact) : AsInteger(node, *value, exact);
}

std::optional<double> Slice::ValueAfter(const Change& change) const {
  std::vector<std::optional<double>> values(size());
  std::vector<double> seen;
  std::vector<double> now;
  const auto compute = [&](NodeId id) -> std::optional<double> {
    const Node& node = nodes_[id];
    if (const auto forced = change.forced ? change.forced(id) : std::nullopt) return forced;
    if (node.verb == Verb::kSelect && values[node.operands[0]]) {
      return values[node.operands[*values[node.operands[0]] != 0 ? 1 : 2]];
    }
    seen.clear();
    now.clear();
    for (const NodeId operand : node.operands) {
      if (!values[operand]) return std::nullopt;
      seen.push_back(nodes_[operand].value);
      now.push_back(*values[operand]);
    }
    if (const auto replaced = change.replaced ? change.replaced(id, now) : std::nullopt) {
      return IsFloat(node.type) ? RoundTo(node.type, *replaced) : *replaced;
    }
    for (size_t i = 0; change.dropped && IdentityOf(node.verb) && i < now.size(); ++i) {
      if (change.dropped(id, node.operands[i])) Drop(node, i, now);
    }
    const bool is_changed = !std::ranges::equal(seen, now, Same);
    const bool exact = !now.empty() && change.exact && change.exact(id);
    if (!is_changed && !exact) return node.value;
    if (node.verb == Verb::kCopy) {
      return Reinterpret(now[0], nodes_[node.operands[0]].type, node.type);
    }
    if (!IsModelled(node, seen)) return is_changed ? std::nullopt : std::optional(node.value);
    return Compute(node, now, exact);
  };
  for (NodeId id = 0; id < size(); ++id) values[id] = compute(id);

  const DType type = nodes_.back().type;
  return values.back() && IsFloat(type) ? RoundTo(type, *values.back()) : values.back();
}

}  // namespace kwitness::diagnose
