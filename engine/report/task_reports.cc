#include "engine/report/task_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/core/paths.h"
#include "engine/report/paragraphs.h"
#include "engine/report/reports.h"

namespace kwitness::inline report {
namespace {

std::string FewOf(std::span<const std::string> names) {
  constexpr size_t kMostNames = 12;
  const size_t shown = std::min(names.size(), kMostNames);
  return fmt::format("{}{}", fmt::join(names.first(shown), ", "),
                     shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

}  // namespace

std::string TaskRows(const Result& result) {
  if (!result.task) return "";
  const TaskSummary& task = *result.task;
  std::string out = Row("task", DisplayPath(task.problem));
  if (result.verdict == Verdict::kAccept && !task.shapes.empty()) {
    out += Row("shapes", fmt::format("{}", fmt::join(task.shapes, ", ")));
  }
  if (!task.own_shape.empty()) out += Row("full", "the task's own shape was " + task.own_shape);
  if (!task.torch_ops.empty())
    out += Row("torch", "the solution leaves it " + FewOf(task.torch_ops));
  if (!task.own_weights.empty()) {
    out += Row("weights", "not generated, but as the task sets them: " + FewOf(task.own_weights));
  }
  return out;
}

std::string TaskInputsText(const Failure& failure) {
  if (!failure.on_task_inputs || IsWarning(failure.finding)) return "";
  return *failure.on_task_inputs ? "the task's own inputs and weights show it too"
                                 : "the task's own inputs and weights do not show it";
}

std::vector<CauseCount> CountCauses(std::span<const Result> results) {
  std::map<std::string, CauseCount> by_cause;
  for (const Result& result : results) {
    if (!result.task || result.findings.empty()) continue;
    const Failure& failure = result.findings[0].failure;
    CauseCount& count = by_cause[TitleOf(failure.finding)];
    count.cause = TitleOf(failure.finding);
    ++count.solutions;
    if (failure.on_task_inputs.value_or(false)) ++count.on_task_inputs;
  }
  std::vector<CauseCount> counts;
  counts.reserve(by_cause.size());
  for (auto& [cause, count] : by_cause) counts.push_back(std::move(count));
  std::ranges::stable_sort(counts, std::greater(), &CauseCount::solutions);
  return counts;
}

std::string CauseTable(std::span<const Result> results) {
  std::string out;
  for (const CauseCount& count : CountCauses(results)) {
    out += fmt::format("  {:>5} {:<18} {} on the task's own inputs\n", count.solutions, count.cause,
                       count.on_task_inputs);
  }
  return out;
}

}  // namespace kwitness::inline report
