#include "engine/tools/corpus/standard_test.h"

#include <algorithm>

#include "generators/materialize.h"
#include "generators/ordinary.h"
#include "generators/parts.h"
#include "generators/shapes.h"

namespace kwitness::inline corpus {
namespace {

constexpr double kRtol = 1e-2;
constexpr int64_t kSide = 128;
// Past this, the first dims, which are usually batches and heads, are cut to 2.
constexpr int64_t kMostElements = 1 << 17;
// Orders of programs in which a race may show in the numbers.
constexpr uint32_t kSchedules = 8;

// What one run shows to a test that has only the results.
struct Sight {
  std::optional<bool> wrong;     // Beyond rounding, or there are no results.
  std::optional<bool> detected;  // Beyond allclose, or there are no results.
  std::optional<double> error;
};

Sight SightOf(const Outcome& outcome) {
  const bool failed = !outcome.findings.empty() && !IsWarning(outcome.findings[0]);
  const auto is = [&](auto... kinds) {
    return failed && ((outcome.findings[0].kind == kinds) || ...);
  };
  if (is(Kind::kWrongSignature)) return {true, true};
  if (outcome.returned && outcome.status <= Outcome::Status::kUnjudged) {
    const PlainError& error = outcome.judgement.plain_error;
    Sight sight = {outcome.judgement.finding.has_value(), error.relative > kRtol};
    // Otherwise it would measure what we fill fresh memory with.
    if (!is(Kind::kUninitialized, Kind::kUnwrittenOutput)) sight.error = error.absolute;
    return sight;
  }
  // Only checked memory stops at these. A GPU goes on, with values that nobody can foresee.
  const bool silent =
      is(Kind::kOutOfBounds, Kind::kUninitialized, Kind::kInputModified, Kind::kRace);
  return !failed || silent ? Sight{} : Sight{true, true};
}

Input UniformInput(const Rules& rules, Sizes sizes, Types types) {
  Input input =
      MakeInput(rules, OrdinaryCase(rules, std::move(sizes), std::move(types), Floats::kUniform));
  input.platform.cold_tuner = true;
  return input;
}

// f32 wherever it may be, as torch.rand gives.
Types StandardTypes(const Shapes& shapes) {
  Types types = shapes.smallest().types;
  for (size_t variable = 0; variable < types.size(); ++variable) {
    Types simpler = types;
    simpler[variable] = ChoicesBySimplicity(shapes.rules().contract().types[variable])[0];
    if (shapes.rules().Allow(shapes.smallest().sizes, simpler)) types = simpler;
  }
  return types;
}

Sizes StandardSizes(const Shapes& shapes, const Types& types) {
  const Rules& rules = shapes.rules();
  FixedSizes fixed(shapes.smallest().sizes.size());
  Sizes sizes = SizesNear(rules, types, fixed, kSide).value_or(shapes.smallest().sizes);
  for (size_t dim = 0; dim < fixed.size() && rules.TotalElements(sizes) > kMostElements; ++dim) {
    const std::optional<Sizes> small = SizesNear(rules, types, fixed, 2);
    if (!small) break;
    fixed[dim] = (*small)[dim];
    sizes = SizesNear(rules, types, fixed, kSide).value_or(*small);
  }
  return sizes;
}

// `ordinary` with the layouts of `model`, whose tensors have the same shapes.
void CopyLayouts(const std::vector<Argument>& model, std::vector<Argument>& ordinary) {
  for (size_t i = 0; i < std::min(model.size(), ordinary.size()); ++i) {
    auto* tensor = std::get_if<TensorArgument>(&ordinary[i].value);
    if (tensor == nullptr || model[i].tensor() == nullptr) continue;
    auto& [values, placement] = *tensor;
    placement = model[i].tensor()->placement;
    Shape strides = RowMajorStrides(values.shape);
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      if (placement.strides[axis] == 0) strides[axis] = 0;
    }
    values = Gather(values.type, values.shape, strides, values.bytes.data());
  }
}

class Tester {
 public:
  Tester(const Contract& contract, const Backend& backend)
      : shapes_(contract), trial_(contract, backend), types_(StandardTypes(shapes_)) {}

  StandardTest Run(const Failure* failure) {
    keeps_state_ =
        failure != nullptr && (failure->calls > 1 || !failure->input.earlier_calls.empty());
    Input input = UniformInput(rules(), StandardSizes(shapes_, types_), types_);
    AddUpstream(input);
    const Sight standard = Look(input);
    StandardTest test = {input.dims, standard.detected};
    if (failure == nullptr || failure->input.huge) return test;

    const Sight own = LookAt(*failure, failure->input);
    test.max_abs_error = own.error;
    const bool missed = standard.detected == false;
    if (missed) test.why_missed = WhatItNeeds(*failure, own);
    if (failure->finding.kind == Kind::kRace) TrySchedules(*failure, input);
    if (missed && test.why_missed.empty()) {
      test.why_missed = own.wrong == true ? "even on the witness, the error is within rtol=1e-2"
                        : saw_wrong_      ? "only some runs give wrong numbers"
                                          : "the numbers are right";
    }
    test.numerically_observable = saw_wrong_ ? true : own.wrong;
    return test;
  }

 private:
  const Rules& rules() const { return shapes_.rules(); }

  // A first run tells the results' shapes.
  void AddUpstream(Input& input) {
    if (rules().contract().gradients.empty()) return;
    const Case ones;
    const Outcome first = trial_.Run(input, {.ignore_races = true, .upstream = &ones});
    if (!first.upstream_contract) return;
    const Rules upstream(*first.upstream_contract);
    input.upstream =
        MakeInput(upstream, OrdinaryCase(upstream, {}, {}, Floats::kUniform)).arguments;
  }

  Sight Look(const Input& input, const Configs& configs = {}, int calls = 1) {
    if (keeps_state_) trial_.runner().Discard();
    const TrialOptions options = {
        .pinned_configs = configs, .thorough = true, .ignore_races = true};
    for (; calls > 1; --calls) trial_.Run(input, options);
    const Sight sight = SightOf(trial_.Run(input, options));
    saw_wrong_ |= sight.wrong == true;
    return sight;
  }

  Sight LookAt(const Failure& failure, const Input& input) {
    return Look(input, failure.configs, failure.calls);
  }

  void TrySchedules(const Failure& failure, Input standard) {
    Input own = failure.input;
    for (uint32_t seed = 1; seed <= kSchedules && !saw_wrong_; ++seed) {
      own.platform.schedule_seed = standard.platform.schedule_seed = seed;
      LookAt(failure, own);
      Look(standard);
    }
  }

  // Makes the standard input more like the failure's, one respect at a time, until the test fails.
  // Empty if it never does.
  std::string WhatItNeeds(const Failure& failure, const Sight& own) {
    // Where the numbers cannot be had, the test is at least near once it meets the fault.
    const auto shows = [&](const Sight& sight) { return sight.detected != false; };

    const Input& witness = failure.input;
    const Contract& contract = rules().contract();
    Sizes sizes;
    Types types;
    for (const Dim& dim : contract.dims) sizes.push_back(witness.dims.at(dim.name));
    for (const TypeVariable& type : contract.types) types.push_back(witness.types.at(type.name));
    const auto at_its_sizes = [&](const Types& chosen) {
      Input input = UniformInput(rules(), sizes, chosen);
      AddUpstream(input);
      return input;
    };
    const bool other_types = types != types_;
    if (other_types && rules().Allow(sizes, types_) && shows(Look(at_its_sizes(types_)))) {
      return "it needs other sizes";
    }
    Input input = at_its_sizes(types);
    if (shows(Look(input))) return other_types ? "it needs another dtype" : "it needs other sizes";
    CopyLayouts(witness.arguments, input.arguments);
    CopyLayouts(witness.upstream, input.upstream);
    if (shows(Look(input))) return "it needs a layout that is not dense";
    input.platform = witness.platform;
    input.earlier_calls = witness.earlier_calls;
    input.interleaved = witness.interleaved;
    input.second_backward = witness.second_backward;
    if (!shows(LookAt(failure, input))) return shows(own) ? "it needs other values" : "";
    const bool later =
        failure.calls > 1 || !witness.earlier_calls.empty() || witness.second_backward;
    return later ? "it needs an earlier call" : "it needs another config, schedule or SM count";
  }

  Shapes shapes_;
  Trial trial_;
  // One call leaves something behind for the next, so each look needs a process of its own.
  bool keeps_state_ = false;
  bool saw_wrong_ = false;  // In any look so far.
  Types types_;
};

}  // namespace

Input StandardInput(const Contract& contract) {
  const Shapes shapes(contract);
  const Types types = StandardTypes(shapes);
  return UniformInput(shapes.rules(), StandardSizes(shapes, types), types);
}

StandardTest RunStandardTest(const Contract& contract, const Backend& backend,
                             const Failure* failure) {
  return Tester(contract, backend).Run(failure);
}

}  // namespace kwitness::inline corpus
