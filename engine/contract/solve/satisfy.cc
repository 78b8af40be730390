// Whether a contract allows any input at all.
#include <fmt/format.h>

#include <algorithm>

#include "engine/contract/solve/solver.h"
#include "engine/core/errors.h"

namespace kwitness::inline contract {
namespace {

using Form = Expression::Form;

// Whether a constraint gives the dim a floor of its own that lets it be 0, as N >= 0 does.
bool AllowsZero(const Expression& constraint, const std::string& dim) {
  if (constraint.form != Form::kBinary) return false;
  const std::string& op = constraint.text;
  const Expression& left = constraint.operands[0];
  const Expression& right = constraint.operands[1];
  if (op == "and" || op == "or") return AllowsZero(left, dim) || AllowsZero(right, dim);
  const auto is_dim = [&](const Expression& side) {
    return side.form == Form::kName && side.text == dim;
  };
  const bool floor = (is_dim(left) && (op == ">=" || op == ">" || op == "==")) ||
                     (is_dim(right) && (op == "<=" || op == "<" || op == "=="));
  return floor && Evaluate(constraint, {{dim, 0}}) == Number(int64_t{1});
}

int64_t DefaultMinimum(const Dim& dim, const Contract& contract) {
  if (dim.parameter) return INT32_MIN;
  const auto allows = [&](const Expression& constraint) {
    return AllowsZero(constraint, dim.name);
  };
  const auto zero = [](const Expression& choice) { return Evaluate(choice, {}) == Number(); };
  return std::ranges::any_of(contract.constraints, allows) || std::ranges::any_of(dim.choices, zero)
             ? 0
             : 1;
}

// Types matter only to ranges, and a wider type has room wherever a narrower one does, so the
// widest come first. Only a range that falls between one type's values needs the others.
std::vector<Types> TypesToTry(const Rules& rules) {
  const std::vector<TypeVariable>& variables = rules.contract().types;
  Types widest;
  for (const TypeVariable& variable : variables) {
    widest.push_back(std::ranges::max(variable.choices, {}, SizeOf));
  }
  std::vector<Types> all = {widest};
  for (size_t i = 0; i < variables.size(); ++i) {
    const auto limited = [&](const Condition& condition) {
      if (!condition.parameter) return false;
      const auto& element = rules.contract().parameters[*condition.parameter].type.element;
      return element == decltype(TensorType::element)(variables[i].name);
    };
    if (std::ranges::none_of(rules.conditions(), limited)) continue;
    for (DType type : variables[i].choices) {
      if (type != widest[i]) all.emplace_back(widest)[i] = type;
    }
  }
  return all;
}

struct Attempt {
  std::optional<Example> example;
  bool gave_up = false;
};

Attempt Satisfy(const Rules& rules, std::span<const Condition> conditions, int64_t effort) {
  const std::vector<Types> choices = TypesToTry(rules);
  Query query{.wish = Sizes(rules.contract().dims.size(), 0), .box = BoxOf(rules.contract())};
  Attempt attempt;
  for (const Types& types : choices) {
    query.types = types;
    query.effort = attempt.gave_up ? effort / std::ssize(choices) : effort;
    const Solution solution = Solve(rules, conditions, query);
    if (solution.sizes) return {Example{*solution.sizes, types}};
    attempt.gave_up |= solution.gave_up;
  }
  return attempt;
}

// A minimal set of conflicting conditions: drops each one if the rest still have no solution.
std::vector<Condition> Culprits(const Rules& rules, bool proven) {
  std::vector<Condition> kept = rules.conditions();
  const int64_t effort = kThoroughEffort / std::max<int64_t>(std::ssize(kept), 10);
  for (size_t i = kept.size(); i-- > 0;) {
    std::vector<Condition> others = kept;
    others.erase(others.begin() + static_cast<ptrdiff_t>(i));
    const Attempt attempt = Satisfy(rules, others, effort);
    if (!attempt.example && !(proven && attempt.gave_up)) kept = std::move(others);
  }
  std::ranges::stable_sort(kept, {},
                           [](const Condition& condition) { return condition.where.line; });
  return kept;
}

std::string ExplainOne(const Condition& condition, const Rules& rules) {
  if (!condition.parameter) {
    return fmt::format(
        "no sizes satisfy '{}' (a dim is at least 1, unless a line such as "
        "'N >= 0' allows 0, and at most {})",
        condition.text, kMaxDimSize);
  }
  const Parameter& parameter = rules.contract().parameters[*condition.parameter];
  return fmt::format("no values satisfy '{}': {}", condition.text,
                     parameter.offsets_total ? "these offsets cannot run from 0 to their total"
                     : parameter.unique      ? "the range has too few values of this type"
                                             : "the range is empty, or outside the type");
}

[[noreturn]] void RefuseContradiction(const Rules& rules, bool proven) {
  const std::vector<Condition> culprits = Culprits(rules, proven);
  const SourceLocation& where = culprits.back().where;
  if (proven && culprits.size() == 1) throw UserError(ExplainOne(culprits[0], rules), where);
  std::vector<std::string> lines;
  lines.reserve(culprits.size());
  for (const Condition& culprit : culprits) {
    lines.push_back(fmt::format("'{}' (line {})", culprit.text, culprit.where.line));
  }
  throw UserError(
      fmt::format(fmt::runtime(proven ? "these contradict each other: {}"
                                      : "found no sizes that satisfy {}; if they do not contradict "
                                        "each other, list some with a line such as 'N in 96 160'"),
                  fmt::join(lines, " and ")),
      where);
}

// A dim has a written bound if what the lines leave of it does not depend on where it starts from.
void FindWrittenBounds(Contract& contract, std::span<const Condition> conditions) {
  const auto narrowed = [&](double top) {
    Box box = BoxOf(contract);
    for (size_t i = 0; i < box.size(); ++i) {
      const std::optional<size_t> scalar = contract.dims[i].parameter;
      const Parameter* declared = scalar ? &contract.parameters[*scalar] : nullptr;
      if (declared == nullptr || (!declared->range && declared->form != Parameter::Form::kBool))
        box[i].high = top;
    }
    Propagate(conditions, box);
    return box;
  };
  const Box low = narrowed(0x1p44);
  const Box high = narrowed(0x1p52);
  for (size_t i = 0; i < low.size(); ++i) contract.dims[i].is_bounded = low[i].high == high[i].high;
}

}  // namespace

std::optional<Example> FindExample(const Rules& rules) {
  return Satisfy(rules, rules.conditions(), kThoroughEffort).example;
}

void BoundDims(Contract& contract) {
  for (Dim& dim : contract.dims) dim.min = DefaultMinimum(dim, contract);
  const Rules rules(contract);
  const Attempt attempt = Satisfy(rules, rules.conditions(), kThoroughEffort);
  if (!attempt.example) RefuseContradiction(rules, !attempt.gave_up);

  Box box = BoxOf(contract);
  if (!Propagate(rules.conditions(), box)) return;
  for (size_t i = 0; i < box.size(); ++i) {
    contract.dims[i].min = static_cast<int64_t>(box[i].low);
    if (box[i].high < kMaxDimSize) contract.dims[i].max = static_cast<int64_t>(box[i].high);
  }
  const auto has_choices = [](const Dim& dim) { return !dim.choices.empty(); };
  const size_t written =
      contract.constraints.size() + std::ranges::count_if(contract.dims, has_choices);
  FindWrittenBounds(contract, std::span(rules.conditions()).first(written));
}

}  // namespace kwitness::inline contract
