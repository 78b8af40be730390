#include "engine/tools/bench/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "engine/contract/syntax/source_lines.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "generators/materialize.h"
#include "generators/ordinary.h"

namespace kwitness::inline bench {
namespace {

struct Sweep {
  std::string name;
  std::vector<std::string> values;
};

std::vector<Sweep> SplitSweeps(std::string_view text) {
  std::vector<Sweep> sweeps;
  for (size_t from = 0; from <= text.size();) {
    const size_t to = std::min(text.find(',', from), text.size());
    std::string_view item = text.substr(from, to - from);
    from = to + 1;
    if (const size_t equals = item.find('='); equals != std::string_view::npos) {
      const std::string name(Trim(item.substr(0, equals)));
      if (std::ranges::count(sweeps, name, &Sweep::name) > 0) {
        throw UserError(fmt::format("should name {} once", name));
      }
      sweeps.push_back({name});
      item.remove_prefix(equals + 1);
    }
    if (sweeps.empty() || sweeps.back().name.empty() || Trim(item).empty()) {
      throw UserError("should be like M=4096,N=1024 or M=4096,N=256,512,T=f16");
    }
    sweeps.back().values.emplace_back(Trim(item));
  }
  return sweeps;
}

using Form = Parameter::Form;

// Elements over all tensors: from a size where launching costs most, to one past any L2 cache.
constexpr std::array<int64_t, 3> kDefaultElements = {1 << 19, 1 << 22, 1 << 25};
// A result or a temporary that the contract does not declare may be as large as two dims' product.
constexpr int64_t kLongestPair = 8192;
// The inputs of all cases are held in memory at once.
constexpr int64_t kMostElements = int64_t{1} << 31;
constexpr int64_t kProbeDivisor = 32;

template <typename T>
std::optional<T> ReadWhole(const std::string& text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<Number> ReadScalar(const std::string& text) {
  if (Lowercase(text) == "true") return int64_t{1};
  if (Lowercase(text) == "false") return int64_t{0};
  if (const auto integer = ReadWhole<int64_t>(text)) return *integer;
  return ReadWhole<double>(text);
}

[[noreturn]] void Refuse(const std::string& cause, const SourceLocation& where) {
  throw UserError("--dims: " + cause, where);
}

// One Settings, fitted to a contract.
class Wishes {
 public:
  Wishes(const Rules& rules, const Settings& settings)
      : rules_(rules), contract_(rules.contract()), fixed_(contract_.dims.size()) {
    for (const TypeVariable& type : contract_.types) types_.push_back(type.choices[0]);
    for (const auto& [name, text] : settings) Read(name, text);
  }

  // The dims that were left open grow together, until the tensors hold about this much.
  Case Fill(int64_t elements) const {
    std::optional<Sizes> best = SizesNear(rules_, types_, fixed_, 1);
    if (!best) ExplainRefusal();
    for (int64_t side = 2; side <= elements; side *= 2) {
      const std::optional<Sizes> sizes = SizesNear(rules_, types_, fixed_, side);
      if (!sizes || rules_.TotalElements(*sizes) > elements || LongOpenDims(*sizes) > 1) break;
      best = sizes;
    }
    Case made = OrdinaryCase(rules_, *best, types_, Floats::kNormal);
    for (const auto& [parameter, text] : scalars_) SetScalar(parameter, text, made);
    return made;
  }

 private:
  void Read(const std::string& name, const std::string& text) {
    if (const auto dim = IndexOf(contract_.dims, name)) {
      const std::optional<Number> size = ReadScalar(text);
      if (!size || size->index() != 0 || std::fabs(AsDouble(*size)) > kMaxDimSize) {
        Refuse(fmt::format("{} should be a whole number below 2^31, not '{}'", name, text),
               contract_.where);
      }
      fixed_[*dim] = std::get<int64_t>(*size);
    } else if (const auto variable = IndexOf(contract_.types, name)) {
      const TypeVariable& declared = contract_.types[*variable];
      const std::optional<DType> type = DTypeNamed(Lowercase(text));
      if (!type || std::ranges::count(declared.choices, *type) == 0) {
        Refuse(fmt::format("'{}' is not among the contract's choices for {}", text, name),
               declared.where);
      }
      types_[*variable] = *type;
    } else if (std::ranges::count(SettableNames(), name) > 0) {
      scalars_.emplace_back(IndexOf(contract_.parameters, name).value(), text);
    } else {
      Refuse(UnknownWord("name", name, SettableNames()), contract_.where);
    }
  }

  std::vector<std::string> SettableNames() const {
    std::vector<std::string> names;
    names.reserve(contract_.dims.size());
    for (const Dim& dim : contract_.dims) names.push_back(dim.name);
    for (const TypeVariable& type : contract_.types) names.push_back(type.name);
    for (const Parameter& parameter : contract_.parameters) {
      const bool scalar = parameter.form != Form::kTensor && parameter.form != Form::kLiteral;
      if (scalar && !IndexOf(contract_.dims, parameter.name)) names.push_back(parameter.name);
    }
    return names;
  }

  void SetScalar(size_t parameter, const std::string& text, Case& made) const {
    const Slot slot = Slot::Of(rules_, made, parameter);
    if (text == "None" && slot.parameter.optional) {
      made.operands[parameter].absent = true;
      return;
    }
    std::optional<Number> value = ReadScalar(text);
    if (value) value = InType(slot.domain.type, *value);
    if (!value || !(slot.domain.InRange(*value) || slot.domain.IsExtra(*value))) {
      Refuse(fmt::format("the contract does not allow {}={}", slot.parameter.name, text),
             slot.parameter.where);
    }
    made.operands[parameter].scalar = *value;
  }

  int LongOpenDims(const Sizes& sizes) const {
    int count = 0;
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      if (!fixed_[dim] && sizes[dim] > kLongestPair) ++count;
    }
    return count;
  }

  [[noreturn]] void ExplainRefusal() const {
    Sizes sizes;
    DimSet given = 0;
    for (const std::optional<int64_t>& size : fixed_) {
      if (size) given |= DimSet{1} << sizes.size();
      sizes.push_back(size.value_or(1));
    }
    for (const Condition& condition : rules_.conditions()) {
      if ((condition.dims & ~given) == 0 && !rules_.Holds(condition, sizes, types_)) {
        Refuse("the contract says " + condition.text, condition.where);
      }
    }
    Refuse("the contract allows no input with these sizes and types", contract_.where);
  }

  const Rules& rules_;
  const Contract& contract_;
  FixedSizes fixed_;
  Types types_;
  std::vector<std::pair<size_t, std::string>> scalars_;
};

void AddIfNew(std::vector<Case>& cases, Case made) {
  if (std::ranges::count(cases, made) == 0) cases.push_back(std::move(made));
}

void AddProbes(const Rules& rules, BenchPlan& plan) {
  const Case& largest = *std::ranges::max_element(
      plan.timed, {}, [&](const Case& timed) { return rules.TotalElements(timed.dims); });
  for (size_t dim = 0; dim < largest.dims.size(); ++dim) {
    if (largest.dims[dim] < 2) continue;
    FixedSizes others(largest.dims.begin(), largest.dims.end());
    others[dim].reset();
    const int64_t side = std::max<int64_t>(largest.dims[dim] / kProbeDivisor, 1);
    Case probe = largest;
    // A scalar that is now outside its range is brought back when the input is made.
    probe.dims = SizesNear(rules, largest.types, others, side).value_or(largest.dims);
    const bool smaller = probe.dims[dim] < largest.dims[dim];
    if (smaller && std::ranges::count(plan.timed, probe) == 0) AddIfNew(plan.probes, probe);
  }
}

}  // namespace

// The value of `--dims`.
std::vector<Settings> ParseSettings(std::string_view text) {
  std::vector<Settings> all(1);
  for (const Sweep& sweep : SplitSweeps(text)) {
    if (all.size() * sweep.values.size() > kMostBenchSizes) {
      throw UserError(fmt::format("should give at most {} sizes", kMostBenchSizes));
    }
    std::vector<Settings> longer;
    for (const Settings& settings : all) {
      for (const std::string& value : sweep.values) {
        longer.emplace_back(settings).emplace_back(sweep.name, value);
      }
    }
    all = std::move(longer);
  }
  return all;
}

BenchPlan PlanBench(const Rules& rules, std::span<const Settings> asked) {
  BenchPlan plan;
  for (const Settings& settings : asked) {
    AddIfNew(plan.timed, Wishes(rules, settings).Fill(kDefaultElements.back()));
  }
  if (asked.empty()) {
    for (const int64_t size : kDefaultElements) AddIfNew(plan.timed, Wishes(rules, {}).Fill(size));
  }
  int64_t elements = 0;
  for (const Case& timed : plan.timed) elements += rules.TotalElements(timed.dims);
  if (elements > kMostElements) {
    Refuse(fmt::format("these sizes hold more than {} elements in all", kMostElements),
           rules.contract().where);
  }
  // Only Triton has autotuners.
  if (rules.contract().host == HostLanguage::kPython) AddProbes(rules, plan);
  return plan;
}

}  // namespace kwitness::inline bench
