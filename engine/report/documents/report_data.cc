#include "engine/report/documents/report_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/check/bugs/built.h"
#include "engine/check/trial/earlier_calls.h"
#include "engine/check/trial/poison.h"
#include "engine/check/trial/writable.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/report/printable.h"

namespace kwitness::inline report {
namespace {

// The reply to the witness's last call. If the launcher does not get to its end, it has only the
// reference's recording.
Reply Observe(const Contract& contract, const Backend& backend, const Failure& failure,
              bool& returned) {
  Trial trial(contract, backend);
  const TrialOptions options = {.pinned_configs = failure.configs};
  const Input& input = failure.input;
  Request request = {.input = input,
                     .fill = kFills[input.platform.schedule_seed % kFills.size()],
                     .work_limit = options.work_limit,
                     .pinned_configs = failure.configs};
  NameWritable(contract, request);
  for (int call = 1; call < failure.calls; ++call) trial.Run(input, options);

  returned = failure.finding.kind != Kind::kHang;  // Replay has waited for it already.
  try {
    Outcome unused;
    if (returned) MakeEarlierCalls(trial.runner(), request, options.launcher_seconds, unused);
  } catch (const Unsupported&) {
    returned = false;
  }
  Reply reply = returned ? trial.runner().Run(request, options.launcher_seconds) : Reply{};
  returned &= !reply.stop;
  if (returned) return reply;
  trial.runner().Discard();
  request.run_launcher = false;
  reply = trial.runner().Run(request, options.launcher_seconds);
  if (reply.stop) throw Unsupported(reply.stop->finding.message);
  return reply;
}

// A reproducer has neither a wide run nor an accuracy test, and the intervals allow what those two
// find. So the element that they name is held to half its error.
void Tighten(const Finding& finding, AllowedResult& allowed) {
  if (finding.criterion == Criterion::kInterval || finding.tensor != allowed.name ||
      !finding.index || !finding.expected || !finding.actual ||
      finding.index->size() != allowed.shape.size()) {
    return;
  }
  const auto flat = static_cast<size_t>(Flatten(*finding.index, allowed.shape));
  if (flat >= allowed.elements.size()) return;
  const double expected = AsDouble(*finding.expected);
  const double half_way = std::midpoint(expected, AsDouble(*finding.actual));
  (half_way > expected ? allowed.elements[flat].high : allowed.elements[flat].low) = half_way;
}

std::vector<ShownResult> ResultsOf(const Contract& contract, const Backend& backend,
                                   const Failure& failure) {
  if (!ChecksValues(contract)) throw Unsupported("the contract has no reference");
  bool returned = false;
  const Reply reply = Observe(contract, backend, failure, returned);
  std::vector<AllowedResult> all =
      AllowedResults(contract, failure.input, reply.recording, reply.results,
                     returned ? std::optional(reply.observed) : std::nullopt);
  // A contract may say nothing of what the launcher returns.
  const size_t skipped =
      contract.reference || !contract.outputs.empty() ? 0 : reply.results.returned.size();
  const bool aligned = returned && reply.results.size() == skipped + all.size();
  std::vector<ShownResult> results;
  for (AllowedResult& allowed : all) {
    Tighten(failure.finding, allowed);
    std::optional<Tensor> actual;
    if (aligned && allowed.type) actual = reply.results.At(skipped + allowed.number);
    if (actual && actual->shape != allowed.shape) actual.reset();
    results.push_back({std::move(allowed), std::move(actual)});
  }
  return results;
}

bool OnlyWarns(const ReportData& data) {
  const Verdict verdict = data.replay.verdict;
  return data.fails_today && verdict != Verdict::kReject && verdict != Verdict::kError;
}

const SavedFailure* TodaysFailure(const Result& replay, const Finding& recorded) {
  for (const std::vector<SavedFailure>* list : {&replay.findings, &replay.warnings}) {
    for (const SavedFailure& saved : *list) {
      if (SameFinding(saved.failure.finding, recorded) || list == &replay.findings) return &saved;
    }
  }
  return replay.warnings.empty() ? nullptr : replay.warnings.data();
}

}  // namespace

std::vector<int64_t> ShownResult::WrongElements() const {
  std::vector<int64_t> wrong;
  for (int64_t flat = 0; actual && flat < actual->size(); ++flat) {
    if (!allowed.elements[flat].Admits(actual->Get(flat))) wrong.push_back(flat);
  }
  return wrong;
}

ReportData MakeReportData(const std::filesystem::path& witness, const ReplayOptions& options,
                          ForkServer& server) {
  ReportData data;
  const auto inspect = [&](const Contract& contract, const Backend& backend,
                           const Failure& recorded, const Result& replay) {
    const SavedFailure* today = TodaysFailure(replay, recorded.finding);
    data.fails_today = today != nullptr;
    data.saved = today != nullptr ? *today : SavedFailure{recorded, witness};
    if (today == nullptr) data.saved->built = BuiltArguments(contract, backend, recorded.input);
    data.contract = contract;
    data.capability = backend.capability();
    data.nvcc = backend.flags();
    if (recorded.input.huge) return;
    Result attempt;
    CatchInto(attempt, [&] { data.results = ResultsOf(contract, backend, data.failure()); });
    data.no_results = attempt.reason;
  };
  data.replay = Replay(witness, options, server, inspect);
  if (!data.saved) {
    // If this fails too, the replay has said why.
    ErrorOf(witness, [&] { data.saved = {ReadWitness(witness).failure, witness}; });
  }
  return data;
}

std::string_view StatusOf(const ReportData& data) {
  switch (data.replay.verdict) {
    case Verdict::kReject:
      return "fails";
    case Verdict::kError:
      return "error";
    default:
      if (data.fails_today) return "warns";
      return data.replay.verdict == Verdict::kUnknown ? "unknown" : "fixed";
  }
}

std::string StatusSummary(std::span<const ReportData> all_data) {
  std::vector<std::string> counts;
  for (std::string_view status : {"fails", "warns", "fixed", "unknown", "error"}) {
    const auto count = std::ranges::count(all_data, status, StatusOf);
    if (count > 1 && status.ends_with('s')) status.remove_suffix(1);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, status));
  }
  if (all_data.empty()) return "no witnesses";
  return fmt::format("{} witness{}: {}", all_data.size(), all_data.size() == 1 ? "" : "es",
                     fmt::join(counts, ", "));
}

std::vector<std::pair<std::string_view, std::string>> DiagnosisRows(const ReportData& data) {
  const Diagnosis& diagnosis = data.saved.value().diagnosis;
  std::vector<std::string> tried;
  tried.reserve(diagnosis.tried.size());
  for (const Experiment& experiment : diagnosis.tried) {
    tried.push_back(fmt::format("{}: {}", experiment.change, experiment.OutcomeText()));
  }
  std::vector<std::pair<std::string_view, std::string>> rows = {
      {"Who", diagnosis.who},
      {"What", diagnosis.what == data.finding().message ? "" : diagnosis.what},
      {"Why", diagnosis.why},
      {"Tried", fmt::format("{}", fmt::join(tried, "; "))},
      {"Fix", data.fails_today ? data.finding().fix : ""},
      {"Or exclude it", diagnosis.excluding_line}};
  std::erase_if(rows, [](const auto& row) { return row.second.empty(); });
  return rows;
}

std::string ReplayCommandOf(const ReportData& data) {
  const std::string file = DisplayPath(data.replay.replayed);
  return "kwitness replay " + ShellWord(file.starts_with('-') ? "./" + file : file) +
         (OnlyWarns(data) ? " --strict" : "");
}

}  // namespace kwitness::inline report
