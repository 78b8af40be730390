// Faults whose kind is their cause.
#include <algorithm>
#include <utility>

#include "engine/check/diagnose/rules.h"
#include "engine/core/append.h"

namespace kwitness::diagnose {
namespace {

// Also ends the diagnosis of findings that no further run could explain.
Answer NamedByTheChecker(Experiments& experiments) {
  const Finding& finding = experiments.finding;
  if (finding.cause == Cause::kAutotune) {
    Diagnosis diagnosis = {.why = "the same input passes when the autotuner acts otherwise"};
    const std::vector<TracedLaunch>& launches = experiments.witness().execution.launches;
    if (!launches.empty()) diagnosis.where = {{launches.back().where, "this launch is tuned"}};
    for (const Mark& mark : finding.marks) {
      if (!mark.label.empty()) diagnosis.where.push_back(mark);
    }
    return diagnosis;
  }
  // One stray lane or one race may be the sign of a wrong stride.
  const bool is_settled = finding.cause != Cause::kUnknown && finding.kind != Kind::kOutOfBounds &&
                          finding.kind != Kind::kRace;
  constexpr Kind kOpaque[] = {Kind::kHang,      Kind::kCrash,          Kind::kDeadlock,
                              Kind::kFalseHint, Kind::kWrongSignature, Kind::kResultModified};
  if (is_settled || experiments.failure.input.huge ||
      std::ranges::count(kOpaque, finding.kind) > 0) {
    return Diagnosis{};
  }
  return std::nullopt;
}

// The other rules change the input or the computation, which here would only change the compile.
Answer OnlyAsCompiled(Experiments& experiments) {
  const Failure& failure = experiments.failure;
  if (!failure.input.platform.ptx) return std::nullopt;
  // This run comes first, because a launcher may keep the kernel that it first compiles.
  std::vector<Finding> warnings = experiments.WarningsOf(failure.input);
  Input plain = failure.input;
  plain.platform.ptx = false;
  if (!experiments.Try("run as TTIR", plain).passes) return std::nullopt;
  Diagnosis diagnosis = {
      .why = "it passes as TTIR, where a program is one thread and hints do nothing"};
  if (failure.finding.kind == Kind::kRace) return diagnosis;

  Append(warnings, experiments.WarningsOf(plain));
  for (const Finding& warning : warnings) {
    if (warning.kind != Kind::kFalseHint && warning.kind != Kind::kRace) continue;
    diagnosis.cause = warning.kind == Kind::kRace ? Cause::kRace : Cause::kAlignment;
    diagnosis.where = warning.marks;
    diagnosis.what = warning.message;
    diagnosis.fix = warning.fix;
    return diagnosis;
  }
  if (IsWrongNumber(failure.finding.kind)) {
    diagnosis.why += ", so look for a reduction whose result depends on the order of its operands";
  }
  return diagnosis;
}

// The first read of memory that no argument and no kernel of this call has set.
void MarkReadOfKeptMemory(TracedRun& run, Diagnosis& diagnosis) {
  run.ForEachAccess([&](LaneRef at, uint64_t /*address*/) {
    if (!diagnosis.where.empty() || run.ArgumentIn(run.StorageOf(at))) return;
    if (run.execution.OpOf(at.event).kind == TracedOp::Class::kStore) return;
    if (run.lineage.SourcesOf(at).back().role == LaneSource::Role::kMemory) return;
    diagnosis.who = run.NameOf(at);
    diagnosis.where = {{run.PlaceOf(at), "reads memory that no kernel of this call has set"}};
  });
}

Answer StateLeftByOtherCall(Experiments& experiments) {
  const Finding& finding = experiments.finding;
  Input alone = experiments.failure.input;
  const bool twice = std::exchange(alone.second_backward, false);
  const bool interleaved = std::exchange(alone.interleaved, false);
  if ((!twice && alone.earlier_calls.empty()) || finding.cause == Cause::kAutotune) {
    return std::nullopt;
  }
  alone.earlier_calls.clear();
  if (!experiments.Try(twice ? "one backward pass" : "no other call", alone).passes) {
    return std::nullopt;
  }
  Diagnosis diagnosis = {.cause = Cause::kKeptState,
                         .why = "the same call passes when it is the only one in its process"};
  if (twice) {
    diagnosis.why = "the first backward pass is right, so it changes what the second needs";
    diagnosis.fix =
        "leave what the forward pass saved as it is; or, if no caller retains the graph, raise on "
        "a second pass or write `upstream once` in the contract";
  } else if (finding.kind == Kind::kResultModified) {
    return diagnosis;
  } else if (interleaved) {
    diagnosis.fix = "keep what the backward pass needs in `ctx`, in tensors of that call's own";
  } else {
    diagnosis.fix =
        "reset what the launcher keeps between calls, or key it on all that it depends on";
    if (finding.index) MarkReadOfKeptMemory(experiments.witness(), diagnosis);
  }
  Append(diagnosis.where, finding.marks);
  return diagnosis;
}

Answer StateLeftByLastCall(Experiments& experiments) {
  if (experiments.failure.calls == 1) return std::nullopt;
  constexpr const char* kWhy =
      "the first call in a process passes, and the second with the same input does not";
  if (experiments.finding.kind == Kind::kException) {
    return Diagnosis{.why = kWhy,
                     .fix = "look at what the launcher keeps between calls, such as a cache"};
  }
  Diagnosis diagnosis = {.cause = Cause::kReductionInit,
                         .what = "the call starts from what the last one left behind",
                         .why = kWhy,
                         .fix = "reset the counter or accumulator in every call"};
  MarkReadOfKeptMemory(experiments.witness(), diagnosis);
  if (diagnosis.where.empty()) return Diagnosis{.what = diagnosis.what, .why = kWhy};
  return diagnosis;
}

Answer Misalignment(Experiments& experiments) {
  if (experiments.finding.kind != Kind::kMisaligned) return std::nullopt;
  Diagnosis diagnosis = {.cause = Cause::kAlignment,
                         .why = "a wide access needs an address that is a multiple of its size"};
  if (experiments.finding.fix.empty()) {
    diagnosis.fix =
        "use the wide access only where the address allows it, and single elements "
        "elsewhere";
  }
  return diagnosis;
}

Answer UndefinedPadding(Experiments& experiments) {
  if (experiments.finding.kind != Kind::kUndefinedValue) return std::nullopt;
  return Diagnosis{.cause = Cause::kMaskLeak,
                   .why = "a lane that was left out has no defined value, and yet it is used"};
}

Answer UnorderedAccesses(Experiments& experiments) {
  const Finding& finding = experiments.finding;
  if (finding.kind != Kind::kRace) return std::nullopt;
  Diagnosis diagnosis = {.cause = Cause::kRace,
                         .why = "no barrier, fence, atomic or wait orders the two accesses"};
  if (finding.fix.empty()) {
    diagnosis.fix =
        "give each program its own elements, or update them with an atomic; one that "
        "hands data over needs sem=\"acq_rel\"";
  }
  return diagnosis;
}

}  // namespace

std::vector<Rule> FaultRules() {
  return {{100, StateLeftByOtherCall, Proof::kConclusive},
          {125, OnlyAsCompiled, Proof::kConclusive},
          {130, NamedByTheChecker, Proof::kConclusive},
          {140, StateLeftByLastCall, Proof::kConclusive},
          {150, Misalignment, Proof::kConclusive},
          {160, UndefinedPadding, Proof::kConclusive},
          {330, UnorderedAccesses, Proof::kConclusive}};
}

}  // namespace kwitness::diagnose
