#include "engine/check/bugs/discovery.h"

#include "engine/check/bugs/built.h"
#include "engine/check/bugs/replay.h"

namespace kwitness::inline bugs {
namespace {

// A task's call that makes its own tensors, whose size only its dims show.
bool IsLargeSeededCall(const Input& input) {
  constexpr double kMostTracedElements = 1 << 16;
  double elements = 1;
  for (const auto& [name, size] : input.dims) elements *= static_cast<double>(size);
  return input.huge || (ElementCount(input) == 0 && elements > kMostTracedElements);
}

}  // namespace

Discovery Identify(Failure failure, const Backend& backend, SymptomReader& symptoms) {
  Symptom symptom = symptoms.ReadNeeds(failure.input, failure.finding);
  return {{std::move(failure)}, std::move(symptom), backend.capability()};
}

std::vector<Discovery> Rediscover(const StoredWitness& stored, const Contract& contract,
                                  Trial& trial, SymptomReader& symptoms) {
  std::vector<Discovery> discoveries;
  for (SavedFailure& today : FailuresToday(contract, trial, stored.failure)) {
    Discovery& discovery = discoveries.emplace_back(
        Identify(std::move(today.failure), trial.runner().backend(), symptoms));
    discovery.shown.witness = stored.file;
    discovery.replaceable = discovery.shown.failure.finding.kind == stored.failure.finding.kind;
  }
  return discoveries;
}

void Explain(SavedFailure& saved, const Contract& contract, const Backend& backend,
             std::optional<Diagnosis> known) {
  saved.built = BuiltArguments(contract, backend, saved.failure.input);
  Finding& finding = saved.failure.finding;
  // Nothing in a kernel explains these, and a task's large calls are too slow to trace.
  if (finding.kind == Kind::kBypass || finding.kind == Kind::kShapeSpecific ||
      (contract.task && IsLargeSeededCall(saved.failure.input))) {
    known = Undiagnosed(finding);
  }
  saved.diagnosis = known ? *std::move(known) : Diagnose(contract, backend, saved.failure);
  Annotate(finding, saved.diagnosis);
}

}  // namespace kwitness::inline bugs
