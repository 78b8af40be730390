#include "engine/check/diagnose/exclusion.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <sstream>

#include "engine/check/trial/tuners.h"
#include "engine/contract/admit/admit.h"
#include "engine/contract/admit/strides.h"
#include "generators/materialize.h"
#include "generators/parts.h"

namespace kwitness::diagnose {
namespace {

constexpr uint64_t kWorkOnProbes = 1'500'000'000;
constexpr int64_t kWidestAccess = 16;  // In bytes.
constexpr int64_t kLargestDivisor = 1024;
constexpr int64_t kLargestCommonDivisor = 128;
// A bound below this says only that the bug needs a few elements.
constexpr int64_t kLeastUpperBound = 8;

using Probes = std::vector<std::function<std::optional<Input>()>>;

Expression IntegerNode(int64_t value) { return {.value = value}; }

// Between them they have each way in which a layout can be odd.
std::vector<Layout> OddLayouts(size_t rank) {
  std::vector<Layout> layouts = {{.offset = 1}, {.offset = 4}};
  std::vector<uint8_t> reversed;
  for (auto axis = static_cast<uint8_t>(rank); axis-- > 0;) {
    reversed.push_back(axis);
    layouts.push_back({.stepped_axis = axis, .step = 2});
    layouts.push_back({.padded_axis = axis, .padding = 1});
    layouts.push_back({.broadcast_axes = static_cast<uint8_t>(1 << axis)});
  }
  layouts.push_back({.order = reversed});
  return layouts;
}

class Excluder {
 public:
  explicit Excluder(Experiments& experiments)
      : experiments_(experiments),
        contract_(experiments.contract),
        witness_(experiments.failure.input),
        variants_(experiments.variants) {}

  std::string ForLayout() {
    for (const size_t tensor : variants_.Tensors()) {
      if (variants_.IsDense(tensor) || !Passes(variants_.Dense({tensor}))) continue;
      if (tensor < contract_.parameters.size()) return ForLayoutOf(tensor);
      return WithModifier("upstream", "contiguous");
    }
    return "";
  }

  std::string ForSize() {
    std::vector<std::string> names;
    for (const Dim& dim : contract_.dims) {
      if (dim.is_offset || dim.min == dim.max) continue;
      if (std::string line = ForSizeOf(dim); !line.empty()) return line;
      if (dim.choices.empty()) names.push_back(dim.name);
    }
    for (size_t i = 0; i < names.size(); ++i) {
      for (size_t j = i + 1; j < names.size(); ++j) {
        if (witness_.dims.at(names[i]) != witness_.dims.at(names[j]) &&
            PassesAt({names[i], names[j]}, {3, 17, 64, 65})) {
          return fmt::format("{} == {}", names[i], names[j]);
        }
      }
    }
    return names.size() > 1 ? AsMultiples(names, kLargestCommonDivisor) : "";
  }

 private:
  // Empty if the input cannot be made or judged.
  std::optional<bool> Verdict(const std::optional<Input>& input) {
    if (!input) return std::nullopt;
    if (work_ > kWorkOnProbes) return false;
    const Outcome outcome = experiments_.RunUnlisted(*input, /*traced=*/false);
    work_ += outcome.feedback.work;
    if (Fails(outcome)) return false;
    return outcome.status == Outcome::Status::kJudged ? std::optional(true) : std::nullopt;
  }

  bool Passes(const std::optional<Input>& input) { return Verdict(input).value_or(false); }

  bool NoneFails(const Probes& probes) {
    bool any_passes = false;
    for (const auto& probe : probes) {
      const std::optional<bool> passes = Verdict(probe());
      if (passes == false) return false;
      any_passes |= passes.has_value();
    }
    return any_passes;
  }

  // The contract's line that starts with these words, with one more modifier.
  std::string WithModifier(const std::string& start, const std::string& modifier) const {
    std::istringstream lines(contract_.text);
    for (std::string line; std::getline(lines >> std::ws, line);) {
      const std::string words = line.substr(0, line.find(':'));
      if ((words + " ").starts_with(start + " ")) return fmt::format("{} {}", line, modifier);
    }
    return start + " " + modifier;
  }

  // The witness's values and mild ones, in each layout that `narrowed` leaves this tensor.
  bool LayoutsPass(const Contract& narrowed, size_t tensor) {
    if (Input witness = witness_; !Admit(narrowed, witness)) return false;
    Probes probes;
    for (const std::optional<Input>& base :
         {std::optional(witness_), variants_.Mild(variants_.UnequalSizes())}) {
      if (!base) continue;
      for (const Layout& layout : OddLayouts(contract_.parameters[tensor].type.shape.size())) {
        probes.emplace_back([&narrowed, tensor, layout, base]() -> std::optional<Input> {
          Input input = *base;
          auto& held = std::get<TensorArgument>(input.arguments[tensor].value);
          held.placement = Place(layout, held.values.shape);
          SetStrides(held, held.placement.strides);
          FitStrides(narrowed, input);
          return Admit(narrowed, input) ? std::nullopt : std::optional(input);
        });
      }
    }
    return NoneFails(probes);
  }

  // Constraints on a tensor's strides, each as its line and its parts.
  std::vector<std::pair<std::string, std::vector<Expression>>> StrideLines(size_t tensor) const {
    const std::string& name = contract_.parameters[tensor].name;
    const Tensor& values = witness_.arguments[tensor].tensor()->values;
    const size_t rank = values.shape.size();
    std::vector<std::pair<std::string, std::vector<Expression>>> lines;
    if (rank == 0 || MustBeDense(contract_.parameters[tensor], contract_)) return lines;
    lines.push_back(
        {name + ".stride(-1) == 1", {Binary("==", StrideOf(name, rank - 1), IntegerNode(1))}});
    for (size_t axis = 0; axis + 1 < rank; ++axis) {
      const Expression remainder =
          Binary("%", StrideOf(name, axis), IntegerNode(kWidestAccess / SizeOf(values.type)));
      const Expression aligned = Binary("==", remainder, IntegerNode(0));
      lines.push_back({ToText(aligned), {aligned}});
    }
    for (const Parameter& other : contract_.parameters) {
      if (other.name == name || other.type.shape.size() != rank || MustBeDense(other, contract_)) {
        continue;
      }
      auto& [line, parts] = lines.emplace_back();
      line = fmt::format("{}.stride() == {}.stride()", name, other.name);
      for (size_t axis = 0; axis < rank; ++axis) {
        parts.push_back(Binary("==", StrideOf(name, axis), StrideOf(other.name, axis)));
      }
    }
    return lines;
  }

  std::string ForLayoutOf(size_t tensor) {
    for (const auto& [line, parts] : StrideLines(tensor)) {
      Contract narrowed = contract_;
      narrowed.layout_constraints.insert(narrowed.layout_constraints.end(), parts.begin(),
                                         parts.end());
      if (LayoutsPass(narrowed, tensor)) return line;
    }
    const Parameter& parameter = contract_.parameters[tensor];
    const std::string start = (parameter.inout ? "inout " : "in ") + parameter.name;
    Contract narrowed = contract_;
    narrowed.parameters[tensor].alignment = kWidestAccess;
    if (LayoutsPass(narrowed, tensor)) {
      std::string line = WithModifier(start, fmt::format("aligned({})", kWidestAccess));
      const std::string old = fmt::format(" aligned({})", parameter.alignment);
      if (const size_t at = line.find(old); at != std::string::npos) line.erase(at, old.size());
      return line;
    }
    return MustBeDense(parameter, contract_) ? "" : WithModifier(start, "contiguous");
  }

  // Whether the witness's values and mild ones pass with these dims at each of these sizes.
  bool PassesAt(const std::vector<std::string>& names, const std::vector<int64_t>& sizes) {
    Probes probes;
    for (const bool mild : {false, true}) {
      for (const int64_t size : sizes) {
        probes.emplace_back([&, mild, size]() -> std::optional<Input> {
          Dims wish;
          for (const std::string& name : names) wish[name] = size;
          std::optional<Input> input = mild ? variants_.Mild(wish) : variants_.Repeated(wish);
          if (!input || !std::ranges::includes(input->dims, wish)) return std::nullopt;
          // A large dim that gave way to make room may be the one that matters.
          const auto gave_way = [&](const auto& dim) {
            return !wish.contains(dim.first) && dim.second < witness_.dims.at(dim.first);
          };
          const bool has_grown = size > witness_.dims.at(names[0]);
          return has_grown && std::ranges::any_of(input->dims, gave_way) ? std::nullopt : input;
        });
      }
    }
    return NoneFails(probes);
  }

  std::string AsMultiples(const std::vector<std::string>& names, int64_t most) {
    if (!PassesAt(names, {most})) return "";
    for (int64_t divisor = 2; divisor <= most; divisor *= 2) {
      const auto is_multiple = [&](const std::string& name) {
        return witness_.dims.at(name) % divisor == 0;
      };
      if (std::ranges::all_of(names, is_multiple) ||
          !PassesAt(names, {divisor, 3 * divisor, 2 * divisor, 5 * divisor})) {
        continue;
      }
      const std::string test = fmt::format(" % {} == 0", divisor);
      return fmt::format("{}{}", fmt::join(names, test + ", "), test);
    }
    return "";
  }

  std::string ForSizeOf(const Dim& dim) {
    const std::string& name = dim.name;
    const int64_t size = witness_.dims.at(name);
    if (size > kLeastUpperBound) {
      if (PassesAt({name}, {size + 1, size + 2, 2 * size, 2 * size + 1}) &&
          PassesAt({name}, {size - 1})) {
        return fmt::format("{} != {}", name, size);
      }
      for (const int64_t most :
           {size - 1, static_cast<int64_t>(std::bit_floor<uint64_t>(size - 1))}) {
        if (PassesAt({name}, {most, most - 1, most / 2 + 1, 3})) {
          return fmt::format("{} <= {}", name, most);
        }
      }
    }
    // Every other line allows a round size.
    const auto round = static_cast<int64_t>(
        std::bit_floor<uint64_t>(std::clamp<int64_t>(dim.max, 1, kLargestDivisor)));
    if (!PassesAt({name}, {round})) return "";
    for (const int64_t least : {size + 1, int64_t{4}, int64_t{8}, int64_t{16}, int64_t{32}}) {
      if (least > size && PassesAt({name}, {least, least + 1, 2 * least + 3, 131, 1027})) {
        return fmt::format("{} >= {}", name, least);
      }
    }
    if (std::string line = AsMultiples({name}, round); !line.empty()) return line;
    if (size > 0 && !std::has_single_bit<uint64_t>(size) && PassesAt({name}, {4, 16, 128})) {
      return fmt::format("{0} & ({0} - 1) == 0", name);
    }
    return "";
  }

  Experiments& experiments_;
  const Contract& contract_;
  const Input& witness_;
  const Variants& variants_;
  uint64_t work_ = 0;
};

}  // namespace

std::string ExcludingLine(Experiments& experiments) {
  const Failure& failure = experiments.failure;
  if (experiments.contract.task) return "";  // Nobody can edit its contract.
  // A probe is one plain call, and must be quick to fail.
  if (IsWarning(failure.finding) || IsInaccuracy(failure.finding) ||
      failure.finding.kind == Kind::kHang || failure.input.huge || failure.calls > 1 ||
      failure.input.second_backward || !failure.input.earlier_calls.empty()) {
    return "";
  }
  Excluder excluder(experiments);
  const std::string line = excluder.ForLayout();
  return line.empty() ? excluder.ForSize() : line;
}

}  // namespace kwitness::diagnose
