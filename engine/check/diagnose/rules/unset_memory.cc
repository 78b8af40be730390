// Reads of memory that nothing has written yet.
#include <fmt/core.h>

#include <algorithm>

#include "engine/check/diagnose/rules.h"
#include "engine/core/append.h"

namespace kwitness::diagnose {
namespace {

using Class = TracedOp::Class;

// How many ops may lie between a load and the reduction that it feeds.
constexpr size_t kMostCopies = 8;

std::optional<LaneRef> FindUnsetRead(TracedRun& run) {
  std::optional<LaneRef> found;
  run.ForEachAccess([&](LaneRef at, uint64_t /*address*/) {
    const TracedOp& op = run.execution.OpOf(at.event);
    if (found || op.kind == Class::kStore || op.where != run.finding->marks.back().where) return;
    if (run.lineage.SourcesOf(at).back().role != LaneSource::Role::kMemory &&
        !run.ArgumentIn(run.StorageOf(at))) {
      found = at;
    }
  });
  return found;
}

bool IsWrittenBack(const TracedRun& run, LaneRef read) {
  const Execution& execution = run.execution;
  bool is_written = false;
  run.ForEachAccess([&](LaneRef at, uint64_t address) {
    is_written |= at.event >= read.event && execution.OpOf(at.event).kind != Class::kLoad &&
                  execution.events[at.event].strand == execution.events[read.event].strand &&
                  address == run.AddressOf(read);
  });
  return is_written;
}

// The sum, maximum or minimum that takes in what was read, as it is.
const TracedOp* FindReduction(const Execution& execution, EventId read) {
  std::vector<EventId> copies = {read};
  for (EventId event = read + 1; event < execution.events.size(); ++event) {
    const std::span<const EventId> operands = execution.OperandsOf(event);
    if (std::ranges::find_first_of(operands, copies) == operands.end()) continue;
    const Verb verb = VerbOf(execution.OpOf(event));
    if (verb == Verb::kAdd || verb == Verb::kMax || verb == Verb::kMin)
      return &execution.OpOf(event);
    if ((verb != Verb::kCopy && verb != Verb::kConvert) || copies.size() > kMostCopies) break;
    copies.push_back(event);
  }
  return nullptr;
}

Answer ReadBeforeWrite(Experiments& experiments) {
  if (experiments.finding.memory != MemoryState::kInFlight) return std::nullopt;
  return Diagnosis{
      .cause = Cause::kRace,
      .why = "nothing orders the asynchronous copy before the read of what it writes",
      .fix = "commit the copy, and wait until its group is no longer among those pending"};
}

Answer UnsetAccumulator(Experiments& experiments) {
  if (experiments.finding.kind != Kind::kUninitialized || !experiments.witness().finding)
    return std::nullopt;
  TracedRun& run = experiments.witness();
  const std::optional<LaneRef> read = FindUnsetRead(run);
  if (!read || run.StorageOf(*read) == nullptr) return std::nullopt;
  const TracedStorage& storage = *run.StorageOf(*read);
  const TracedOp* reduction = FindReduction(run.execution, read->event);
  if (reduction == nullptr && !IsWrittenBack(run, *read)) return std::nullopt;

  Diagnosis diagnosis = {
      .cause = Cause::kReductionInit,
      .where = {experiments.finding.marks.back()},
      .who = run.NameOf(*read),
      .why = reduction != nullptr ? fmt::format("what it finds there goes straight into a {}",
                                                NounOf(VerbOf(*reduction)))
                                  : "it updates that memory in place",
      .fix =
          fmt::format("give all of {} its start value first, such as 0 for a sum", storage.name)};
  std::optional<LaneRef> setter;
  run.ForEachAccess([&](LaneRef at, uint64_t /*address*/) {
    const bool stores = run.execution.OpOf(at.event).kind == Class::kStore;
    if (!setter && stores && at.event < read->event && run.StorageOf(at) == &storage) setter = at;
  });
  if (setter) diagnosis.where.push_back({run.PlaceOf(*setter), "this sets only some of it"});
  if (!setter && storage.scope == TracedStorage::Scope::kDevice) {
    diagnosis.where.push_back({run.LaunchOf(*read).where, "it is not set before this launch"});
    Append(diagnosis.where, LinesBehindMemory(run.LaunchOf(*read).where));
  }
  return diagnosis;
}

}  // namespace

std::vector<Rule> UnsetMemoryRules() {
  return {{270, ReadBeforeWrite, Proof::kConclusive}, {280, UnsetAccumulator}};
}

}  // namespace kwitness::diagnose
