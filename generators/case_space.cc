#include "generators/case_space.h"

#include <algorithm>
#include <memory>
#include <unordered_set>
#include <utility>

#include "engine/core/bytes.h"
#include "generators/materialize.h"
#include "generators/operands.h"
#include "generators/ordinary.h"
#include "generators/parts.h"
#include "generators/shrink.h"
#include "generators/task_values.h"

namespace kwitness::inline generators {
namespace {

// Makes one edit at a time, and passes on the results that are allowed, simpler and new.
class CandidateStream {
 public:
  CandidateStream(const Rules& rules, Case from, Edits edits)
      : rules_(rules),
        from_(std::move(from)),
        simplicity_(rules, from_),
        edits_(std::move(edits)) {}

  std::optional<Case> Next() {
    while (next_ < edits_.size()) {
      Case candidate = from_;
      edits_[next_++](candidate);
      if (!rules_.Allow(candidate.dims, candidate.types) || !IsNew(candidate)) continue;
      if (std::is_lt(Simplicity(rules_, candidate).Compare(simplicity_))) return candidate;
    }
    return std::nullopt;
  }

 private:
  bool IsNew(const Case& candidate) {
    const Bytes bytes = ToBytes(candidate);
    return offered_.insert(Hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()}))
        .second;
  }

  const Rules& rules_;
  const Case from_;
  const Simplicity simplicity_;
  const Edits edits_;
  size_t next_ = 0;
  std::unordered_set<uint64_t> offered_;
};

// Gives `target` these types and sizes near the wish, or leaves it as it is.
bool Reshape(const Shapes& shapes, const Shapes::Wish& wish, const Types& types,
             const SizeLimit& limit, Case& target) {
  std::optional<Sizes> sizes = shapes.Fit(wish, types, limit);
  if (!sizes) return false;
  target.dims = std::move(*sizes);
  target.types = types;
  return true;
}

void MutateOnce(const Shapes& shapes, Random& random, const SizeLimit& limit, Case& target) {
  enum class Aspect : uint8_t { kDims, kTypes, kPlatform, kOperands };
  constexpr Weighted<Aspect> kAspects[] = {
      {8, Aspect::kDims}, {1, Aspect::kTypes}, {2, Aspect::kPlatform}, {9, Aspect::kOperands}};
  const Rules& rules = shapes.rules();
  if (!rules.contract().gradients.empty() && random.Chance(0.2)) {
    return DrawUpstream(rules.contract(), random, target);
  }
  switch (random.PickWeighted(kAspects).value) {
    case Aspect::kDims:
      Reshape(shapes, shapes.Mutate(target.dims, random, limit), target.types, limit, target);
      // A scalar whose range has just grown with a dim would otherwise stay at its old, small end.
      if (random.Chance(0.3)) DrawOperands(rules, random, target);
      break;
    case Aspect::kTypes:
      Reshape(shapes, {target.dims}, MutateTypes(random, target.types, rules.contract()), limit,
              target);
      break;
    case Aspect::kPlatform:
      target.platform = MutatePlatform(random, target.platform);
      break;
    case Aspect::kOperands:
      MutateOperands(rules, random, target);
      break;
  }
}

}  // namespace

CaseSpace::CaseSpace(const Contract& contract) : shapes_(contract) {}

Case CaseSpace::Smallest() const {
  Case smallest{shapes_.smallest().sizes, shapes_.smallest().types};
  for (size_t variable = 0; variable < smallest.types.size(); ++variable) {
    for (const DType type : ChoicesBySimplicity(rules().contract().types[variable])) {
      smallest.types[variable] = type;
      if (rules().Allow(smallest.dims, smallest.types)) break;
    }
  }
  ResetOperands(rules(), smallest);
  return WithFairValues(rules(), std::move(smallest));
}

Case CaseSpace::Draw(Random& random, const SizeLimit& limit) const {
  Case drawn{shapes_.smallest().sizes, shapes_.smallest().types};
  // A draw fails only when the types leave a range no room, or the solver gives up.
  constexpr int kAttempts = 4;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Types types = DrawTypes(random, rules().contract());
    if (Reshape(shapes_, shapes_.Draw(random, types, limit), types, limit, drawn)) break;
  }
  return Redraw(std::move(drawn), random);
}

Case CaseSpace::Redraw(Case from, Random& random) const {
  from.ordinary = false;
  from.platform = DrawPlatform(random);
  DrawOperands(rules(), random, from);
  DrawUpstream(rules().contract(), random, from);
  return WithFairValues(rules(), std::move(from));
}

Case CaseSpace::RedrawLoneEnd(Case from, Random& random) const {
  from = Redraw(std::move(from), random);
  DrawLoneEnd(rules(), random, from);
  return WithFairValues(rules(), std::move(from));
}

Case CaseSpace::Mutate(const Case& from, Random& random, const SizeLimit& limit) const {
  Case mutant = from;
  mutant.ordinary = false;
  if (!Reshape(shapes_, {from.dims}, from.types, limit, mutant)) return Draw(random, limit);
  // Some aspects of some contracts cannot change, but the platform always can.
  do {
    MutateOnce(shapes_, random, limit, mutant);
  } while (mutant == from || random.Chance(0.3));
  return WithFairValues(rules(), std::move(mutant));
}

Case CaseSpace::DrawWorkload(Random& random, const SizeLimit& limit) const {
  // Of a few draws, the one with the narrowest types and then the longest dim. Now and then the
  // second longest counts instead, since a loop over chunks may run long only if two dims are.
  constexpr int kDraws = 3;
  const size_t place = random.Chance(0.35) ? 1 : 0;
  const auto promise = [place](const Case& drawn) {
    Sizes sizes = drawn.dims;
    std::ranges::sort(sizes, std::greater());
    return std::pair(std::ranges::count_if(drawn.types, IsNarrowFloat),
                     sizes.empty() ? 0 : sizes[std::min(place, sizes.size() - 1)]);
  };
  Case best = Draw(random, limit);
  for (int64_t more = place == 0 ? random.Between(0, kDraws) : 2 * kDraws; more > 0; --more) {
    Case other = Draw(random, limit);
    if (promise(other) > promise(best)) best = std::move(other);
  }
  kwitness::DrawWorkload(rules(), random, best);
  return WithFairValues(rules(), std::move(best));
}

Case CaseSpace::MutateWorkload(const Case& from, Random& random, const SizeLimit& limit) const {
  Case mutant = from;
  if (from.dims.empty() || random.Chance(0.5)) {
    kwitness::MutateWorkload(rules(), random, mutant);
    return WithFairValues(rules(), std::move(mutant));
  }
  // Errors grow with the length of something, and which dim that is has to be tried.
  const size_t dim = random.Next() % from.dims.size();
  Shapes::Wish wish = {from.dims, {dim}};
  wish.sizes[dim] = from.dims[dim] * random.Between(2, 8) + 1;
  Reshape(shapes_, wish, from.types, limit, mutant);
  if (mutant == from) kwitness::MutateWorkload(rules(), random, mutant);
  return WithFairValues(rules(), std::move(mutant));
}

std::optional<Case> CaseSpace::WithDim(const Case& from, size_t dim, int64_t size,
                                       const SizeLimit& limit) const {
  if (size < -kMaxDimSize || size > kMaxDimSize) return std::nullopt;
  Case changed = from;
  changed.dims[dim] = size;
  std::optional<Sizes> sizes = shapes_.Fit({changed.dims, {dim}}, from.types, limit, dim);
  if (!sizes) return std::nullopt;
  changed.dims = std::move(*sizes);
  return changed;
}

std::optional<Case> CaseSpace::WithValue(const Case& from, size_t parameter, const Number& value,
                                         Random& random) const {
  if (rules().contract().parameters[parameter].form == Parameter::Form::kLiteral)
    return std::nullopt;
  const Slot slot = Slot::Of(rules(), from, parameter);
  const std::optional<Number> stored = InType(slot.domain.type, value);
  if (!stored || !(slot.domain.InRange(*stored) || slot.domain.IsExtra(*stored)))
    return std::nullopt;
  if (const std::optional<size_t> dim = rules().DimOf(parameter)) {
    return WithDim(from, *dim, std::get<int64_t>(*stored), {2 * rules().TotalElements(from.dims)});
  }
  if (ElementCount(slot.shape) == 0 || rules().contract().task) return std::nullopt;
  Case changed = from;
  changed.operands[parameter].absent = false;
  if (slot.tensor()) {
    PatchOperand(rules(), random, parameter, *stored, changed);
  } else {
    changed.operands[parameter].scalar = *stored;
  }
  return changed;
}

bool CaseSpace::Contains(const Case& candidate) const {
  const Contract& contract = rules().contract();
  const auto among = [](DType type, const TypeVariable& variable) {
    return std::ranges::count(variable.choices, type) != 0;
  };
  return candidate.dims.size() == contract.dims.size() && candidate.platform.sm_count > 0 &&
         std::ranges::equal(candidate.types, contract.types, among) &&
         rules().Allow(candidate.dims, candidate.types) && AreWellFormed(rules(), candidate);
}

Input CaseSpace::Materialize(const Case& source) const { return MakeInput(rules(), source); }

bool CaseSpace::Simpler(const Case& a, const Case& b) const {
  const std::weak_ordering order = Simplicity(rules(), a).Compare(Simplicity(rules(), b));
  return std::is_neq(order) ? std::is_lt(order) : ToBytes(a) < ToBytes(b);
}

std::vector<CaseSpace::ShrinkPass> CaseSpace::ShrinkPasses(bool keep_values) const {
  std::vector<ShrinkPass> passes;
  const auto add = [&](std::string_view name, auto list_edits, auto... arguments) {
    passes.push_back({name, [=, this](const Case& from) -> Candidates {
                        const auto stream = std::make_shared<CandidateStream>(
                            rules(), from, list_edits(shapes_, from, arguments...));
                        return [stream] { return stream->Next(); };
                      }});
  };
  const auto add_long_shot = [&](std::string_view name, auto list_edits) {
    add(name, list_edits);
    passes.back().is_long_shot = true;
  };
  add("cut dims", CutDims);
  add("cut dims from the front", CutDimsFromTheFront);
  add_long_shot("cut dims from the middle", CutDimsFromTheMiddle);
  add("cut dims together", CutDimsTogether);
  add_long_shot("move size between dims", MoveSizeBetweenDims);
  add("drop optionals", DropOptionals);
  // This comes before the values are simplified, while they still have slack to fail with.
  if (!keep_values) add_long_shot("cut dims with other values", CutDimsWithOtherValues);
  add("reset the platform", ResetPlatform);
  if (keep_values) return passes;
  add("straighten layouts", StraightenLayouts);
  add_long_shot("cut dims with other layouts", CutDimsWithOtherLayouts);
  add("simplify types", SimplifyTypes);
  add("simplify scalars", SimplifyScalars);
  add("flatten tensors", FlattenTensors);
  const std::vector<Parameter>& parameters = rules().contract().parameters;
  for (size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].form != Parameter::Form::kTensor) continue;
    add("clear runs of elements", ClearRuns, index);
    add("move elements together", MoveElementsTogether, index);
    add("simplify elements", SimplifyElements, index);
  }
  return passes;
}

}  // namespace kwitness::inline generators
