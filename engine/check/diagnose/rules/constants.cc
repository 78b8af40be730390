// One constant whose change mends the result on several inputs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/check/diagnose/rules.h"
#include "engine/core/float_format.h"

namespace kwitness::diagnose {
namespace {

constexpr size_t kMostConstants = 32;
constexpr int kSecantSteps = 12;
constexpr int kMostDigits = 8;
// A shorter number may be this share of the change away from the one that was solved for.
constexpr double kRoundingShare = 0.02;
// One value can be fitted to any one input, and by luck to two.
constexpr int kLeastFailingInputs = 3;

// A float that is the same for every input of these sizes.
bool IsFixed(const Slice& slice, NodeId id) {
  const Node& node = slice[id];
  if (!IsFloat(node.type) || node.value == 0 || !std::isfinite(node.value)) return false;
  if (node.verb == Verb::kConvert) return slice.OriginOf(id).verb <= Verb::kParameter;
  return node.verb <= Verb::kParameter;
}

bool IsSameConstant(const Slice& slice, NodeId id, const Node& constant) {
  return slice[id].value == constant.value && IsFixed(slice, id) &&
         slice[id].op->where == constant.op->where;
}

bool Uses(const Slice& slice, const Node& constant) {
  for (NodeId id = 0; id < slice.size(); ++id) {
    if (IsSameConstant(slice, id, constant)) return true;
  }
  return false;
}

Remedy Setting(const Node& constant, double value) {
  return [&constant, value](const Slice& slice) {
    return Slice::Change{.forced = [&slice, &constant, value](NodeId id) {
      return IsSameConstant(slice, id, constant) ? std::optional(value) : std::nullopt;
    }};
  };
}

std::optional<double> Solve(TracedRun& run, const Node& constant) {
  const Slice& slice = *run.slice();
  const double expected = AsDouble(*run.finding->expected);
  double last = constant.value;
  double last_error = slice[slice.root()].value - expected;
  double guess = constant.value * 0.95;
  for (int step = 0; step < kSecantSteps; ++step) {
    const std::optional<double> value = slice.ValueAfter(Setting(constant, guess)(slice));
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

// The number with the fewest digits that makes every run pass.
std::optional<double> FindValue(const std::vector<TracedRun*>& runs, const Node& constant) {
  if (std::ranges::count_if(runs, [](TracedRun* run) { return run->finding.has_value(); }) <
      kLeastFailingInputs) {
    return std::nullopt;
  }
  const auto passes = [&](double value) {
    return std::ranges::all_of(
        runs, [&](TracedRun* run) { return run->PassesWith(Setting(constant, value)); });
  };
  for (TracedRun* run : runs) {
    const std::optional<double> solved = run->finding ? Solve(*run, constant) : std::nullopt;
    if (!solved || !passes(*solved)) continue;
    const double slack = kRoundingShare * std::fabs(*solved - constant.value);
    if (std::fabs(*solved) <= slack && passes(0)) return 0;
    for (int digits = 1; digits < kMostDigits; ++digits) {
      const double value = std::strtod(fmt::format("{:.{}g}", *solved, digits).c_str(), nullptr);
      if (std::fabs(value - *solved) <= slack && passes(value)) return value;
    }
    return solved;
  }
  return std::nullopt;
}

std::vector<Mark> MarkConstant(const TracedRun& run, const Slice& slice, NodeId id,
                               const std::string& what) {
  std::vector<Mark> marks;
  const auto is_it = [&](NodeId operand) {
    return slice.OriginOf(operand).op == slice.OriginOf(id).op;
  };
  for (NodeId user = id + 1; user < slice.size() && marks.empty(); ++user) {
    if (slice[user].verb > Verb::kConvert && std::ranges::any_of(slice[user].operands, is_it)) {
      marks = {{slice[user].op->where, what}};
    }
  }
  if (slice.OriginOf(id).verb == Verb::kParameter) {
    marks.push_back({run.LaunchOf(slice[id].at).where, "it is passed here"});
  }
  return marks;
}

// Whether the value or its reciprocal is the size of an axis of a block.
bool IsBlockSize(const Execution& execution, double value) {
  const double size = std::max(value, 1 / value);
  const auto has_it = [&](const Shape& shape) { return std::ranges::count(shape, size) > 0; };
  return std::ranges::any_of(execution.ops, has_it, &TracedOp::shape) ||
         std::ranges::any_of(execution.launches, has_it, &TracedLaunch::block);
}

struct NewConstant {
  NodeId id;
  double value;
  bool holds_for_all;  // Otherwise only for the witness's sizes and scalars.
};

std::optional<NewConstant> FindNewConstant(Experiments& experiments, const Slice& slice) {
  const std::vector<TracedRun*> runs = experiments.RunsForRemedies();
  std::optional<NewConstant> best;
  const auto is_passed = [&](NodeId id) { return slice.OriginOf(id).verb == Verb::kParameter; };
  const auto has_other_sizes = [&](const TracedRun* run) {
    return run->finding &&
           std::ranges::none_of(experiments.variants.UnequalSizes(), [&](const auto& dim) {
             return run->input.dims.at(dim.first) == experiments.failure.input.dims.at(dim.first);
           });
  };
  const auto rank = [&](const NewConstant& found) {
    return std::tuple(!found.holds_for_all, is_passed(found.id),
                      std::fabs(found.value / slice[found.id].value - 1));
  };
  std::set<std::pair<double, SourceLocation>> tried;
  for (NodeId id = 0; id < slice.size() && tried.size() < kMostConstants; ++id) {
    const Node& constant = slice[id];
    if (!IsFixed(slice, id) || !tried.emplace(constant.value, constant.op->where).second) continue;
    std::vector<TracedRun*> alike = runs;
    std::erase_if(alike,
                  [&](TracedRun* run) { return run->finding && !Uses(*run->slice(), constant); });
    std::optional<double> value = FindValue(alike, constant);
    if (!value && IsBlockSize(experiments.witness().execution, constant.value)) {
      // It may stand where the size of the data should.
      std::erase_if(
          alike, [&](TracedRun* run) { return run->input.dims != experiments.failure.input.dims; });
      value = FindValue(alike, constant);
    }
    if (!value) continue;
    // The launcher may compute what it passes from the sizes.
    const bool is_constant = !is_passed(id) || std::ranges::any_of(alike, has_other_sizes);
    const NewConstant found = {id, *value, is_constant && alike.size() == runs.size()};
    if (!best || rank(found) < rank(*best)) best = found;
  }
  return best;
}

Answer WrongConstant(Experiments& experiments) {
  if (experiments.finding.kind != Kind::kMismatch || experiments.witness().slice() == nullptr)
    return std::nullopt;
  TracedRun& run = experiments.witness();
  const Slice& slice = *run.slice();
  const std::optional<NewConstant> found = FindNewConstant(experiments, slice);
  if (!found) return std::nullopt;

  const Node& constant = slice[found->id];
  const std::string value = ToText(RoundTo(DType::kF32, found->value), DType::kF32);
  if (value == ValueText(constant)) return std::nullopt;
  const std::string what = fmt::format("{} should be about {}", ValueText(constant), value);
  Diagnosis diagnosis = {.where = MarkConstant(run, slice, found->id, what),
                         .what = what,
                         .why = "that one change mends three inputs or more"};
  // A mean over the block, in place of the data, counts the padding.
  if (const auto whole = IsBlockSize(run.execution, constant.value) ? FindWholeBlocks(experiments)
                                                                    : std::nullopt) {
    diagnosis.cause = Cause::kMaskLeak;
    diagnosis.why += ", and " + WholeBlocksText(*whole);
    diagnosis.fix = "count the live lanes, not the whole block";
  } else if (found->holds_for_all) {
    diagnosis.cause = Cause::kWrongConstant;
    diagnosis.fix = fmt::format("about {} in place of {}", value, ValueText(constant));
  } else {
    diagnosis.why += ", but only at these sizes and scalars";
  }
  return diagnosis;
}

}  // namespace

std::vector<Rule> ConstantRules() { return {{390, WrongConstant, Proof::kConclusive}}; }

}  // namespace kwitness::diagnose
