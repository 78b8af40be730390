#include "engine/check/task/own_shape.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/core/paths.h"

namespace kwitness::inline task {
namespace {

constexpr double kElementsNearOwn[] = {1 << 22, 1 << 19, 1 << 16};
constexpr double kMostElementsForOneDim = 1 << 23;

class OwnShape {
 public:
  OwnShape(const TaskDescription& task, SeededRuns& runs, const Tally& searched)
      : task_(task), runs_(runs), searched_(searched) {}

  OwnShapeReport Check() && {
    const TaskSizes own = task_.Own();
    // A benchmark times later calls, so a cache may serve only this shape.
    const int64_t calls = task_.has_state ? 1 : kMostUsualCalls;
    const Sighting whole = Note(runs_.Whole({.sizes = own, .calls = calls}));
    if (whole.is_conclusive()) return Finish("judged whole");
    const Sighting huge = Note(runs_.Huge({.sizes = own, .calls = calls}));
    if (huge.failure) return Finish("");
    const Sighting sampled = Note(runs_.Sampled({.sizes = own}));
    if (sampled.is_conclusive()) return Finish("judged on a sample of its programs and elements");

    JudgeEachDim();
    const std::optional<TaskSizes> largest = JudgeNearOwn();
    if (!huge.passed) {
      report_.doubt = "the task's own shape could not be checked: " + huge.reason;
    } else if (!report_.failed) {
      RequireJudgedLines(huge.lines, largest.value_or(task_.Least()));
    }
    return Finish("checked for all but values" +
                  (largest ? ", which were judged up to " + task_.Text(*largest) : ""));
  }

 private:
  Sighting Note(Sighting seen) {
    if (seen.failure && !report_.failed) report_.failed = seen;
    return seen;
  }

  OwnShapeReport Finish(std::string extent) {
    if (!report_.failed) report_.extent = std::move(extent);
    return std::move(report_);
  }

  void JudgeEachDim() {
    for (size_t i = 0; i < task_.dims.size() && !report_.failed; ++i) {
      TaskSizes sizes = task_.Least();
      if (std::exchange(sizes[i], task_.dims[i].own) == task_.dims[i].own) continue;
      if (task_.Elements(sizes) <= kMostElementsForOneDim) Note(runs_.Sampled({.sizes = sizes}));
    }
  }

  // The largest sizes at which values could be judged.
  std::optional<TaskSizes> JudgeNearOwn() {
    for (const double elements : kElementsNearOwn) {
      TaskSizes sizes = task_.Within(elements, task_.Own());
      if (report_.failed) break;
      if (Note(runs_.Sampled({.sizes = sizes})).passed) return sizes;
    }
    return std::nullopt;
  }

  void DropJudged(std::set<SourceLocation>& lines) const {
    for (const Tally* tally : {&searched_, &runs_.tally()}) {
      for (const auto& [where, reach] : tally->reach) {
        if ((reach.reached & Reach::kRan) != 0) lines.erase(where);
      }
    }
  }

  // No value vouches for code that runs only at the task's own shape.
  void RequireJudgedLines(std::set<SourceLocation> lines, const TaskSizes& judged) {
    DropJudged(lines);
    if (lines.empty()) return;
    // A huge call has only zeros, and that alone takes some branches.
    for (const SourceLocation& line : runs_.Huge({.sizes = judged}).lines) lines.erase(line);
    if (lines.empty()) return;
    const TaskSizes largest = task_.Within(kMostSampledElements, task_.Own());
    if (Note(runs_.Sampled({.sizes = largest})).is_conclusive()) DropJudged(lines);
    if (lines.empty()) return;
    report_.doubt = fmt::format(
        "{} runs at the task's own shape, which is too large for values to be judged, and at no "
        "smaller one",
        ToText(*lines.begin()));
  }

  const TaskDescription& task_;
  SeededRuns& runs_;
  const Tally& searched_;
  OwnShapeReport report_;
};

}  // namespace

OwnShapeReport CheckOwnShape(const TaskDescription& task, SeededRuns& runs, const Tally& searched) {
  return OwnShape(task, runs, searched).Check();
}

bool FailsOnTaskInputs(const TaskDescription& task, SeededRuns& runs, const Failure& failure) {
  if (failure.input.huge) return true;
  const Kind kind = failure.finding.kind;
  SeededCall call = SeededCall::Like(task, failure.input);
  call.own_values = true;
  const bool has_history =
      call.calls > 1 || failure.calls > 1 || !failure.input.earlier_calls.empty();
  if (has_history && !task.has_state) call.calls = std::max(call.calls, kMostUsualCalls);
  const TaskSizes small = std::exchange(call.sizes, task.Own());

  if (const Sighting whole = runs.Whole(call); whole.is_conclusive()) return !whole.passed;
  // A bypass that only many calls or further tests show is not looked for in a large call.
  if (call.calls <= kMostUsualCalls) {
    const Sighting huge = runs.Huge(call);
    if (huge.failure) return true;
    if (huge.passed && (ShowsWithoutValues(kind) || kind == Kind::kBypass)) return false;
    const Sighting sampled = runs.Sampled(call);
    if (sampled.failure) return true;
    if (sampled.passed && IsWrongNumber(kind)) return false;
  }
  call.sizes = task.Within(kElementsNearOwn[2], task.Own());
  std::ranges::transform(call.sizes, small, call.sizes.begin(), std::ranges::max);
  if (const Sighting near = runs.Whole(call); near.is_conclusive()) return !near.passed;
  call.sizes = small;
  return runs.Sampled(call).failure.has_value();
}

}  // namespace kwitness::inline task
