#include "engine/check/diagnose/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/check/diagnose/exclusion.h"
#include "engine/check/diagnose/rules.h"
#include "engine/check/runner_client/python_backend.h"
#include "engine/core/append.h"
#include "engine/os/subprocess.h"

namespace kwitness::inline diagnosis {
namespace {

using namespace diagnose;

// Only a backstop: the experiments' budget of work ends a diagnosis long before, on a busy machine
// too.
constexpr int kMostMilliseconds = 1'800'000;

// Whether a rule may have found nothing only because a run was not judged, or a trace was cut off.
bool LacksEvidence(Experiments& experiments, Experiments& relative, size_t tried_before) {
  return relative.is_spent() ||
         !std::ranges::all_of(std::span(relative.tried()).subspan(tried_before),
                              &Experiment::judged) ||
         (experiments.witness().slice() != nullptr && relative.witness().slice() == nullptr);
}

// Whether the rule finds the same cause in most of the other failing inputs. The fix stays only if
// one of them calls for it too.
bool HoldsForRelatives(Experiments& experiments, const diagnose::Rule& rule, Diagnosis& diagnosis) {
  int agreeing = 0;
  int refuting = 0;
  bool shares_fix = false;
  for (Experiments& relative : experiments.relatives()) {
    if ((agreeing >= 2 && shares_fix) || refuting >= 2) break;
    const size_t tried_before = relative.tried().size();
    const diagnose::Answer theirs = rule.apply(relative);
    const bool agrees = theirs && theirs->cause == diagnosis.cause;
    if (!agrees && LacksEvidence(experiments, relative, tried_before)) continue;
    ++(agrees ? agreeing : refuting);
    shares_fix |= agrees && theirs->fix == diagnosis.fix;
    const std::string sizes = Describe(relative.failure.input);
    experiments.Note({fmt::format("another failing input{}, without the {} cause",
                                  sizes.empty() ? "" : " (" + sizes + ")", NameOf(diagnosis.cause)),
                      agrees ? std::nullopt : std::optional(relative.finding.kind)});
  }
  if (agreeing > 0 && !shares_fix) diagnosis.fix.clear();
  return refuting == 0 || agreeing > refuting;
}

auto IsOnLineOf(const Mark& mark) {
  return [&where = mark.where](const Mark& other) {
    return other.where.line == where.line && other.where.file == where.file;
  };
}

// Fills in what a rule left out from the finding, and keeps one mark for each line.
Diagnosis Completed(Diagnosis diagnosis, const Finding& finding) {
  // That a stray lane lacks a mask is only the checker's guess.
  const bool is_guess = finding.kind == Kind::kOutOfBounds && finding.cause == Cause::kMaskLeak;
  if (diagnosis.cause == Cause::kUnknown && !is_guess) diagnosis.cause = finding.cause;
  if (diagnosis.what.empty()) diagnosis.what = finding.message;
  const bool has_other_cause = finding.cause != Cause::kUnknown && diagnosis.cause != finding.cause;
  if (diagnosis.fix.empty() && !has_other_cause) diagnosis.fix = finding.fix;
  std::vector<Mark> marks;
  for (Mark& mark : std::exchange(diagnosis.where, {})) {
    if (mark.where.line > 0 && std::ranges::none_of(marks, IsOnLineOf(mark))) {
      marks.push_back(std::move(mark));
    }
  }
  diagnosis.where = marks.empty() ? finding.marks : marks;
  return diagnosis;
}

std::vector<diagnose::Rule> RankedRules() {
  std::vector<diagnose::Rule> rules;
  for (const auto family :
       {BoundsRules, CompileErrorRules, ConstantRules, CoverageRules, ExponentialRules, FaultRules,
        HardwareRules, LoadRules, NarrowingRules, OperationRules, PaddingRules, PrecisionRules,
        SizeRules, StartValueRules, StrideRules, UnsetMemoryRules}) {
    Append(rules, family());
  }
  std::ranges::stable_sort(rules, {}, &diagnose::Rule::rank);
  return rules;
}

Diagnosis ApplyRules(const Contract& contract, const Backend& backend, const Failure& failure) {
  Experiments experiments(contract, backend, failure);
  diagnose::Answer best;
  // The other rules vary the input, and only a contract can say which inputs are fair.
  for (const diagnose::Rule& rule : contract.launch ? FaultRules() : RankedRules()) {
    if (best && !best->where.empty() && rule.proof == Proof::kCircumstantial) continue;
    diagnose::Answer answer = rule.apply(experiments);
    if (!answer) continue;
    const bool is_final = rule.proof == Proof::kConclusive;
    if (!is_final && answer->cause == Cause::kUnknown) {
      // What it has seen stands, unless a later rule finds a cause.
      if (!best) best = std::move(answer);
    } else if (is_final || HoldsForRelatives(experiments, rule, *answer)) {
      best = std::move(answer);
      break;
    }
  }
  Diagnosis diagnosis = best.value_or(Diagnosis{});
  if (diagnosis.where.empty()) diagnosis.where = MarkWrongValue(experiments);
  diagnosis.tried = experiments.tried();
  if (!contract.launch) diagnosis.excluding_line = ExcludingLine(experiments);
  return diagnosis;
}

// A GPU gives no trace. So the interpreters stand in for it, if the witness fails there too.
Diagnosis Investigate(const Contract& contract, const Backend& backend, const Failure& failure) {
  if (backend.device() == DeviceKind::kCpu) return ApplyRules(contract, backend, failure);
  const auto* python = dynamic_cast<const PythonBackend*>(&backend);
  ForkServer server(python == nullptr ? std::filesystem::path() : python->server().python());
  const std::unique_ptr<Backend> interpreted =
      MakeBackend(contract, DeviceKind::kCpu, backend.capability(), backend.flags(), server);
  Trial trial(contract, *interpreted);
  const Outcome outcome = trial.Run(failure.input, {.pinned_configs = failure.configs});
  std::optional<Failure> twin;
  if (!outcome.findings.empty() && !IsWarning(outcome.findings[0])) {
    twin = trial.Confirm(failure.input, outcome.findings[0], failure.configs);
  }
  if (!twin) return ApplyRules(contract, backend, failure);
  return Completed(ApplyRules(contract, *interpreted, *twin), twin->finding);
}

Diagnosis AskChild(const Contract& contract, const Backend& backend, const Failure& failure) {
  const Subprocess child([&](const Descriptor& socket) {
    const Bytes bytes = ToBytes(Investigate(contract, backend, failure));
    WriteAll(socket, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  });
  const std::string reply = ReadToEnd(child.socket(), kMostMilliseconds);
  return FromBytes<Diagnosis>(std::as_bytes(std::span(reply)));
}

}  // namespace

Diagnosis Diagnose(const Contract& contract, const Backend& backend, const Failure& failure) {
  try {
    return Completed(AskChild(contract, backend, failure), failure.finding);
  } catch (const std::exception&) {
    return Completed({.why = "the diagnosis did not finish"}, failure.finding);
  }
}

Diagnosis Undiagnosed(const Finding& finding) { return Completed({}, finding); }

void Annotate(Finding& finding, const Diagnosis& diagnosis) {
  finding.cause = diagnosis.cause;
  finding.fix = diagnosis.fix;
  // Unless a finding is about one element, its first mark is what tells it from other bugs.
  std::vector<Mark> marks;
  if (!finding.index) marks = finding.marks;
  for (const Mark& mark : diagnosis.where) {
    if (std::ranges::none_of(marks, IsOnLineOf(mark))) marks.push_back(mark);
  }
  finding.marks = std::move(marks);
}

}  // namespace kwitness::inline diagnosis
