// One constant whose change mends the result on several inputs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/diagnose/blocks.h"
#include "engine/diagnose/rules.h"

namespace kwitness::diagnose {
namespace {

constexpr size_t kMostConstants = 32;
constexpr int kSecantSteps = 12;
constexpr NodeId kMostNodesTried = 50'000;

// A float that is the same for every input of these sizes.
bool IsFixed(const Slice& slice, NodeId id) {
  const Node& node = slice[id];
  if (!IsFloat(node.type) || node.value == 0 || !std::isfinite(node.value)) return false;
  if (node.verb == Verb::kConvert) return slice.OriginOf(id).verb <= Verb::kParameter;
  return node.verb <= Verb::kParameter;
}

std::optional<double> ValueWith(const Slice& slice, const Node& constant, double value) {
  const auto forced = [&](NodeId id) {
    const bool is_same = slice[id].value == constant.value && IsFixed(slice, id) &&
                         slice[id].op->where == constant.op->where;
    return is_same ? std::optional(value) : std::nullopt;
  };
  return slice.ValueAfter({.forced = forced});
}

std::optional<double> Solve(Scene& scene, const Node& constant) {
  const Slice& slice = *scene.slice();
  const double expected = AsDouble(*scene.finding->expected);
  double last = constant.value;
  double last_error = slice[slice.root()].value - expected;
  double guess = constant.value * 0.95;
  for (int step = 0; step < kSecantSteps; ++step) {
    const std::optional<double> value = ValueWith(slice, constant, guess);
    if (!value || !std::isfinite(*value)) return std::nullopt;
    const double error = *value - expected;
    if (error == last_error) break;
    double next = guess - error * (guess - last) / (error - last_error);
    // A divisor must not be thrown across zero.
    if (step < kSecantSteps / 2 && next * guess <= 0) next = guess / 8;
    last = std::exchange(guess, next);
    last_error = error;
  }
  return guess;
}

bool IsMended(Scene& scene, const Node& constant, double value) {
  return scene.IsMendedBy(ValueWith(*scene.slice(), constant, value));
}

// Or its reciprocal.
bool IsBlockSize(const Execution& execution, double value) {
  const double size = std::max(value, 1 / value);
  const auto has_it = [&](const Shape& shape) { return std::ranges::count(shape, size) > 0; };
  return std::ranges::any_of(execution.ops, has_it, &TracedOp::shape) ||
         std::ranges::any_of(execution.launches, has_it, &TracedLaunch::block);
}

}  // namespace

Answer WrongConstant(Lab& lab) {
  if (lab.finding.kind != Kind::kMismatch || lab.witness().slice() == nullptr) return std::nullopt;
  Scene& first = lab.Watch("other values", lab.variants.Mild({}, 1));
  if (first.slice() == nullptr || first.slice()->size() > kMostNodesTried) return std::nullopt;
  Scene& second = lab.Watch("yet other values", lab.variants.Mild({}, 2));
  if (second.slice() == nullptr) return std::nullopt;

  const Slice& slice = *first.slice();
  std::optional<std::pair<NodeId, double>> best;
  const auto change = [&](NodeId id, double value) {
    return std::fabs(value / slice[id].value - 1);
  };
  std::set<std::pair<double, SourceLocation>> tried;
  for (NodeId id = 0; id < slice.size() && tried.size() < kMostConstants; ++id) {
    if (!IsFixed(slice, id) || !tried.emplace(slice[id].value, slice[id].op->where).second)
      continue;
    const std::optional<double> value = Solve(first, slice[id]);
    if (!value || !IsMended(first, slice[id], *value) || !IsMended(second, slice[id], *value) ||
        !IsMended(lab.witness(), slice[id], *value)) {
      continue;
    }
    if (!best || change(id, *value) < change(best->first, best->second)) best = {id, *value};
  }
  if (!best) return std::nullopt;

  const auto [id, value] = *best;
  const Node& constant = slice[id];
  const std::string what = fmt::format("{} should be about {:.4g}", ValueText(constant), value);
  Diagnosis diagnosis = {
      .cause = "wrong_constant",
      .what = what,
      .why = "that one change mends the wrong element on three inputs",
      .fix = fmt::format("about {:.4g} in place of {}", value, ValueText(constant))};
  for (NodeId user = id + 1; user < slice.size() && diagnosis.where.empty(); ++user) {
    const auto is_it = [&](NodeId operand) {
      return slice.OriginOf(operand).op == slice.OriginOf(id).op;
    };
    if (slice[user].verb > Verb::kConvert && std::ranges::any_of(slice[user].operands, is_it)) {
      diagnosis.where = {{slice[user].op->where, what}};
    }
  }
  if (slice.OriginOf(id).verb == Verb::kParameter) {
    diagnosis.where.push_back({first.LaunchOf(constant.at).where, "it is passed here"});
  }
  // A mean over the block, in place of the data, counts the padding.
  if (const auto whole =
          IsBlockSize(first.execution, constant.value) ? FindWholeBlocks(lab) : std::nullopt) {
    diagnosis.cause = "mask_leak";
    diagnosis.why += ", and " + WholeBlocksText(*whole);
    diagnosis.fix = "count the live lanes, not the whole block";
  }
  return diagnosis;
}

}  // namespace kwitness::diagnose
