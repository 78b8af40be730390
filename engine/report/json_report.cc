#include <algorithm>
#include <cmath>

#include "engine/core/paths.h"
#include "engine/report/json_text.h"
#include "engine/report/paragraphs.h"
#include "engine/report/reports.h"
#include "engine/report/task_reports.h"
#include "engine/witness/arch.h"
#include "engine/witness/json_layout.h"

namespace kwitness::inline report {
namespace {

constexpr int kReportVersion = 1;

Json PathOrNull(const std::string& path) { return path.empty() ? Json() : Json(DisplayPath(path)); }
Json KnownOrNull(int position) { return position > 0 ? Json(position) : Json(); }

Json PlaceJson(const SourceLocation& where) {
  return {{"file", PathOrNull(where.file)},
          {"line", KnownOrNull(where.line)},
          {"column", KnownOrNull(where.column)}};
}

Json MarkJson(const Mark& mark) {
  Json json = PlaceJson(mark.where);
  json["label"] = TextOrNull(mark.label);
  return json;
}

Json DiagnosisJson(const Diagnosis& diagnosis) {
  Json tried = Json::array();
  for (const Experiment& experiment : diagnosis.tried) {
    tried.push_back({{"change", experiment.change}, {"outcome", experiment.OutcomeText()}});
  }
  return {{"cause", TextOrNull(NameOf(diagnosis.cause))},
          {"where", ListOf(diagnosis.where, MarkJson)},
          {"who", TextOrNull(diagnosis.who)},
          {"what", TextOrNull(diagnosis.what)},
          {"why", TextOrNull(diagnosis.why)},
          {"fix", TextOrNull(diagnosis.fix)},
          {"tried", tried}};
}

Json FindingJson(const SavedFailure& saved) {
  const Failure& failure = saved.failure;
  const Finding& finding = failure.finding;
  const SourceLocation site = finding.marks.empty() ? SourceLocation{} : finding.marks[0].where;
  Json json = {
      {"kind", NameOf(finding.kind)},
      {"bug_class", TextOrNull(NameOf(finding.cause))},
      {"message", finding.message},
      {"file", PathOrNull(site.file)},
      {"line", KnownOrNull(site.line)},
      {"dims", failure.input.dims},
      {"elements", ElementCount(failure.input)},
      {"witness", PathOrNull(saved.witness)},
      {"index", finding.index ? Json(*finding.index) : Json()},
      {"expected", NumberJson(finding.expected)},
      {"actual", NumberJson(finding.actual)},
      {"fix", TextOrNull(finding.fix)},
      {"excluding_line", TextOrNull(saved.diagnosis.excluding_line)},
      {"tensor", TextOrNull(finding.tensor)},
      {"criterion",
       IsWrongNumber(finding.kind) && finding.index ? Json(NameOf(finding.criterion)) : Json()},
      {"confirmed_in", TextOrNull(failure.confirmed_in)},
      {"marks", ListOf(finding.marks, MarkJson)},
      {"diagnosis", DiagnosisJson(saved.diagnosis)}};
  if (!saved.tests.empty()) json["tests"] = saved.tests;
  if (failure.on_task_inputs) json["on_task_inputs"] = *failure.on_task_inputs;
  return json;
}

Json TallyJson(const Tally& tally) {
  Json lines = Json::array();
  for (const SourceLocation& where : tally.UnreachedLines()) {
    lines.push_back({{"file", PathOrNull(where.file)}, {"line", where.line}});
  }
  Json masks = Json::array();
  for (const Reach& reach : tally.UnreachedMasks()) {
    masks.push_back(PlaceJson(reach.where));
    masks.back()["states"] = MissingMaskStates(reach);
  }
  Json results = Json::object();
  for (const auto& [name, result] : tally.results) {
    const std::optional<double> sharpness = result.Sharpness();
    results[name] = {{"judged_share", result.judged_share()},
                     {"sharpness", sharpness ? Json(*sharpness) : Json()}};
  }
  return {{"judged", tally.judged},
          {"too_costly", tally.too_costly},
          {"launches", tally.launches},
          {"judged_elements", tally.judged_elements},
          {"unjudged_elements", tally.unjudged_elements},
          {"worst_ratio", NumberJson(tally.worst_ratio)},
          {"results", results},
          {"accuracy_tests", tally.accuracy_tests},
          {"worst_accuracy_ratio", NumberJson(tally.worst_accuracy_ratio)},
          {"largest_dims", tally.largest_dims},
          {"sampled", tally.sampled},
          {"unpassed", tally.unpassed},
          {"loose_ops", tally.loose_ops},
          {"variants", tally.compiled.variants},
          {"variants_measured", tally.compiled.variants_measured},
          {"ptx_cases", tally.compiled.ptx_cases},
          {"ptx_arch", TextOrNull(tally.compiled.other_capability == 0
                                      ? ""
                                      : ArchName(tally.compiled.other_capability))},
          {"ptx_skip", TextOrNull(tally.compiled.skip)},
          {"huge_inputs", tally.huge_inputs},
          {"huge_skip", TextOrNull(tally.huge_skip)},
          {"unreached_lines", lines},
          {"unreached_masks", masks}};
}

Json ResultJson(const Result& result) {
  const bool searched = result.replayed.empty() && !result.watched && result.tally.cases > 0;

  Json json = {{"target", TextOrNull(result.target)},
               {"verdict", NameOf(result.verdict)},
               {"reason", TextOrNull(LocatedReason(result))},
               {"values_checked", result.tally.values_checked},
               {"cases", result.tally.cases},
               {"seconds", std::round(result.seconds * 1000) / 1000},
               {"findings", ListOf(result.findings, FindingJson)},
               {"warnings", ListOf(result.warnings, FindingJson)},
               {"known", ListOf(result.known, FindingJson)},
               {"fixed", ListOf(result.fixed, DisplayPath)},
               {"seed", searched ? Json(result.seed) : Json()},
               {"replayed", PathOrNull(result.replayed)},
               {"tally", TallyJson(result.tally)}};
  if (const std::optional<Proof>& proof = result.proof) {
    json["proof"] = {{"bounds", NameOf(proof->bounds)},
                     {"races", NameOf(proof->races)},
                     {"overflow", NameOf(proof->overflow)}};
    json["assumes"] = proof->assumes;
    json["undecided"] = ListOf(proof->undecided, MarkJson);
  }
  if (const std::optional<TaskSummary>& task = result.task) {
    json["task"] = {{"problem", DisplayPath(task->problem)},
                    {"shapes", task->shapes},
                    {"own_shape", TextOrNull(task->own_shape)},
                    {"torch_ops", task->torch_ops},
                    {"own_weights", task->own_weights}};
  }
  if (result.resumed) json["resumed"] = true;
  if (result.campaign) {
    json["campaign"] = {{"earlier_cases", result.campaign->earlier_cases},
                        {"features", result.campaign->features},
                        {"kept_cases", result.campaign->kept_cases}};
  }
  return json;
}

Json ReportJson(std::span<const Result> results) {
  Json report = {{"version", kReportVersion}, {"results", ListOf(results, ResultJson)}};
  if (std::ranges::none_of(results, [](const Result& result) { return result.task.has_value(); }))
    return report;
  Json verdicts = Json::object();
  for (const Result& result : results) {
    const std::string name(NameOf(result.verdict));
    verdicts[name] = verdicts.value(name, 0) + 1;
  }
  Json causes = Json::object();
  for (const CauseCount& count : CountCauses(results)) causes[count.cause] = count.solutions;
  report["summary"] = {{"verdicts", verdicts}, {"causes", causes}};
  return report;
}

}  // namespace

std::string JsonReport(std::span<const Result> results) { return LayOut(ReportJson(results)); }

std::string JsonReport(std::span<const Result> results,
                       std::span<const std::filesystem::path> files) {
  Json report = ReportJson(results);
  report["files"] = ListOf(files, DisplayPath);
  return LayOut(report);
}

}  // namespace kwitness::inline report
