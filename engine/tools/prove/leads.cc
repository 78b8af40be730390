#include "engine/tools/prove/leads.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "engine/check/search/minimizer.h"
#include "engine/check/trial/tuners.h"
#include "engine/contract/admit/admit.h"
#include "generators/materialize.h"

namespace kwitness::prove {
namespace {

// A model is sought with no input larger than 2^bits elements, and then with the next limit.
struct SizeStep {
  int bits;
  double seconds;
};
constexpr SizeStep kSizeSteps[] = {{8, 0.3}, {16, 1}, {21, 2}, {24, 1}};
// Values, schedules and upstream gradients are drawn, and a fault may need the right ones.
constexpr uint64_t kDrawsPerModel = 3;
constexpr int64_t kMostSpelledOut = 4096;
constexpr uint64_t kMostWorkToShrink = 4'000'000'000;

enum class Layouts : uint8_t { kDense, kCommon, kAny };

// Some of those that a case can have, and so can be shrunk. The first is dense.
std::vector<Layout> CommonLayouts(const Storage& tensor) {
  std::vector<Layout> layouts(1);
  const auto rank = static_cast<uint8_t>(tensor.axes.size());
  for (uint8_t axis = 0; axis < rank; ++axis) {
    layouts.push_back({.stepped_axis = axis, .step = 2});
    if (tensor.may_overlap) layouts.push_back({.broadcast_axes = static_cast<uint8_t>(1 << axis)});
    if (axis == 0) continue;
    layouts.push_back({.padded_axis = axis, .padding = 1});
    std::vector<uint8_t> order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[axis - 1], order[axis]);
    layouts.push_back({.order = order});
  }
  return layouts;
}

// As Place, in generators/layouts.cc.
Terms StridesUnder(const Layout& layout, const Storage& tensor) {
  Terms strides(tensor.axes.size());
  Term extent = 1;
  for (size_t position = strides.size(); position-- > 0;) {
    const size_t axis = layout.order.empty() ? position : layout.order[position];
    if ((layout.broadcast_axes >> axis & 1) != 0) continue;
    strides[axis] = extent * (axis == layout.stepped_axis ? int{layout.step} : 1);
    extent = strides[axis] * (Max(tensor.axes[axis].size, 1) +
                              (axis == layout.padded_axis ? int{layout.padding} : 0));
  }
  return strides;
}

Term HasLayout(const Storage& tensor, const Layout& layout) {
  const Terms strides = StridesUnder(layout, tensor);
  Terms same;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    same.push_back(Equal(tensor.axes[axis].stride, strides[axis]));
  }
  return All(same);
}

Term HasLayouts(const Setting& setting, Layouts which) {
  Terms all;
  for (const Setting::Given& given : setting.arguments) {
    const Storage& tensor = given.tensor;
    if (tensor.dense || tensor.axes.empty()) continue;
    Terms ways;
    for (const Layout& layout : CommonLayouts(tensor)) {
      if (which == Layouts::kCommon || ways.empty()) ways.push_back(HasLayout(tensor, layout));
    }
    if (which == Layouts::kAny) {
      // Rows that do not overlap, with any gaps.
      Terms nested = {Less(0, tensor.axes.back().stride)};
      for (size_t axis = 1; axis < tensor.axes.size(); ++axis) {
        nested.push_back(AtMost(tensor.axes[axis].size * tensor.axes[axis].stride,
                                tensor.axes[axis - 1].stride));
      }
      ways = {All(nested)};
    }
    all.push_back(Any(ways));
  }
  return All(all);
}

// Patches that give the elements at these positions their values, and keep the rest in order.
std::vector<Patch> PatchesFor(std::map<int64_t, int64_t> pinned, const Contents& contents,
                              const Shape& shape, int64_t low) {
  const int64_t count = ElementCount(shape);
  if (contents.unique && !contents.sorted && count <= kMostSpelledOut) {
    std::set<int64_t> taken;
    for (const auto& [position, value] : pinned) taken.insert(value);
    for (int64_t position = 0, next = low; position < count; ++position) {
      while (taken.contains(next)) ++next;
      if (pinned.emplace(position, next).second) ++next;
    }
  }
  std::vector<Patch> patches;
  if (contents.sorted) patches.push_back({{0}, shape, low});
  for (const auto& [position, value] : pinned) {
    Patch patch = {Unflatten(position, shape), {}, value};
    for (const int64_t coordinate : patch.from) patch.to.push_back(coordinate + 1);
    if (contents.sorted) patch.to = shape;
    patches.push_back(patch);
  }
  return patches;
}

}  // namespace

struct LeadFollower::Model {
  std::map<Term, int64_t> values;
  Terms elements;  // Of the inputs, as far as the lead has them.

  int64_t operator[](Term term) const { return values.at(term); }
  Shape Of(const Storage& tensor, Term Axis::*member) const {
    Shape numbers;
    for (const Axis& axis : tensor.axes) numbers.push_back(values.at(axis.*member));
    return numbers;
  }
};

LeadFollower::LeadFollower(const Contract& contract, Trial& trial, Solver& solver,
                           std::function<bool()> give_up)
    : contract_(contract),
      trial_(trial),
      solver_(solver),
      give_up_(std::move(give_up)),
      space_(contract) {}

std::optional<LeadFollower::Model> LeadFollower::SmallModel(Term formula, const Terms& wanted,
                                                            const Setting& setting) {
  if (solver_.Check(formula, kSizeSteps[0].seconds) == Solver::Answer::kNever) return std::nullopt;
  for (const auto& [bits, seconds] : kSizeSteps) {
    if (give_up_()) break;
    Terms small = {formula};
    for (const Term size : setting.sizes) {
      if (!size.constant()) small.push_back(AtMost(size, PowerOfTwo(bits)));
    }
    for (const Setting::Given& given : setting.arguments) {
      small.push_back(AtMost(given.tensor.count(), PowerOfTwo(bits)));
      for (const Axis& axis : given.tensor.axes) {
        small.push_back(AtMost(axis.size * axis.stride, PowerOfTwo(bits)));
      }
    }
    const auto found = solver_.Find(All(small), wanted, seconds);
    if (!found) continue;
    Model model;
    for (size_t i = 0; i < wanted.size(); ++i) {
      model.values[wanted[i]] = static_cast<int64_t>((*found)[i]);
    }
    return model;
  }
  return std::nullopt;
}

std::optional<Case> LeadFollower::CaseOf(const Model& model, const Path& path,
                                         uint64_t seed) const {
  const Setting& setting = path.setting;
  Case source = space_.Smallest();
  source.types = setting.types;
  for (size_t i = 0; i < setting.sizes.size(); ++i) source.dims[i] = model[setting.sizes[i]];
  if (!Rules(contract_).Allow(source.dims, source.types)) return std::nullopt;
  Random random(seed);
  source = space_.Redraw(source, random);
  source.platform = {.tuner_choice = path.tuner_choice,
                     .sm_count = static_cast<int32_t>(model[setting.sm_count]),
                     .schedule_seed = static_cast<uint32_t>(seed)};
  for (size_t i = 0; i < setting.arguments.size(); ++i) {
    const Setting::Given& given = setting.arguments[i];
    const Parameter::Form form = contract_.parameters[i].form;
    Operand& operand = source.operands[i];
    operand.absent = given.absent;
    operand.layout = {};
    if (form == Parameter::Form::kLiteral) operand.scalar = static_cast<int64_t>(given.choice);
    if (form == Parameter::Form::kInt || form == Parameter::Form::kBool) {
      operand.scalar = model[given.scalar];
    }
    if (form != Parameter::Form::kTensor || given.absent) continue;
    const Storage& tensor = given.tensor;
    const Shape shape = model.Of(tensor, &Axis::size);
    Storage concrete = {.may_overlap = tensor.may_overlap};
    for (const Axis& axis : tensor.axes)
      concrete.axes.push_back({model[axis.size], model[axis.stride]});
    const std::vector<Layout> layouts = CommonLayouts(concrete);
    const auto fits = std::ranges::find_if(
        layouts, [&](const Layout& layout) { return HasLayout(concrete, layout) == Truth(true); });
    if (fits != layouts.end()) operand.layout = *fits;
    // Lanes that meet must write different values for that to show.
    if (seed == 0 && IsFloat(given.type)) operand.recipe = {.pattern = Recipe::Pattern::kNormal};

    std::map<int64_t, int64_t> pinned;
    for (const Term element : model.elements) {
      const int64_t position = model[element->operands[0]];
      if (element->name != tensor.name || position < 0 || position >= ElementCount(shape)) continue;
      pinned[position] = model[element];
    }
    if (pinned.empty()) continue;
    operand.origin.clear();
    operand.patches = PatchesFor(pinned, *tensor.contents, shape, model[tensor.contents->low]);
  }
  return source;
}

std::optional<Failure> LeadFollower::Run(const Case& source, const Model& model,
                                         const Setting& setting) {
  Input input = space_.Materialize(source);
  bool is_case = true;
  for (size_t i = 0; i < input.arguments.size(); ++i) {
    auto* tensor = std::get_if<TensorArgument>(&input.arguments[i].value);
    if (tensor == nullptr) continue;
    const Shape strides = model.Of(setting.arguments[i].tensor, &Axis::stride);
    if (strides == tensor->placement.strides) continue;
    SetStrides(*tensor, strides);
    is_case = false;
  }
  if (Admit(contract_, input)) return std::nullopt;
  const Outcome outcome = RunOnFittingConfigs(trial_, input, {.upstream = &source});
  const auto matters = [](const Finding& finding) {
    return !IsWarning(finding) || finding.kind == Kind::kRace;
  };
  const auto finding = std::ranges::find_if(outcome.findings, matters);
  if (finding == outcome.findings.end()) return std::nullopt;

  // Only a case can be shrunk, and not every stride has one.
  const Outcome plain =
      is_case ? outcome : trial_.Run(space_.Materialize(source), {.upstream = &source});
  if (FindSameFinding(plain, *finding) == nullptr) {
    input.upstream = outcome.upstream;
    return trial_.Confirm(input, *finding);
  }
  SearchStatus status{};
  Tally tally;
  Minimizer minimizer(space_, trial_, status, tally, {source, plain, *finding},
                      {[](const Case&, const Input&, const Finding&) { return false; },
                       [&] { return give_up_() || minimizer.work() > kMostWorkToShrink; }});
  minimizer.Shrink();
  return minimizer.Confirm({});
}

std::optional<Failure> LeadFollower::Follow(Term lead, const Path& path, bool as_ptx) {
  const Setting& setting = path.setting;
  Terms wanted = setting.sizes;
  wanted.push_back(setting.sm_count);
  Terms elements;
  for (const Setting::Given& given : setting.arguments) {
    wanted.push_back(given.scalar);
    for (const Axis& axis : given.tensor.axes)
      wanted.insert(wanted.end(), {axis.size, axis.stride});
    if (!given.tensor.contents) continue;
    wanted.push_back(given.tensor.contents->low);
    for (const Term symbol : SymbolsOf(lead)) {
      if (symbol->name != given.tensor.name || symbol->operands.size() != 1) continue;
      elements.push_back(symbol);
      wanted.insert(wanted.end(), {symbol, symbol->operands[0]});
    }
  }
  std::set<Term> tried;
  for (const Layouts which : {Layouts::kDense, Layouts::kCommon, Layouts::kAny}) {
    const Term formula = All({lead, path.facts, HasLayouts(setting, which)});
    if (!tried.insert(formula).second) continue;
    std::optional<Model> model = SmallModel(formula, wanted, setting);
    if (!model) continue;
    model->elements = elements;
    for (uint64_t seed = 0; seed < kDrawsPerModel && !give_up_(); ++seed) {
      std::optional<Case> source = CaseOf(*model, path, seed);
      if (!source) break;
      source->platform.ptx = as_ptx;
      if (std::optional<Failure> failure = Run(*source, *model, setting)) return failure;
    }
  }
  return std::nullopt;
}

}  // namespace kwitness::prove
