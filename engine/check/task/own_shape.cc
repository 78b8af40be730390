#include "engine/check/task/own_shape.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "engine/core/paths.h"

namespace kwitness::inline task {
namespace {

constexpr double kElementsNearOwn[] = {1 << 22, 1 << 19, 1 << 16};
constexpr double kMostElementsForOneDim = 1 << 23;

// A limit on a grid is at most this. A greater constant counts elements.
constexpr double kMostGridLimit = 1 << 20;

// The constants that one call's host code has reached or passed, where that of a smaller call fell
// short of them. Tests of a dim itself are left out, as its own size has been judged.
std::vector<double> ThresholdsPassed(const Feedback& path, const Feedback& smaller,
                                     const TaskSizes& own) {
  const auto sorted = [](const Comparison& one) {
    return std::minmax({AsDouble(one.left), AsDouble(one.right)});
  };
  std::vector<double> thresholds;
  for (const Comparison& here : path.comparisons) {
    const double low = sorted(here).first;
    if (std::ranges::count(own, sorted(here).second) > 0) continue;
    const auto fell_short = [&](const Comparison& there) {
      return there.site == here.site && sorted(there).first < low && sorted(there).second == low;
    };
    if (here.op != Comparison::Op::kRemainder &&
        std::ranges::any_of(smaller.comparisons, fell_short))
      thresholds.push_back(low);
  }
  return thresholds;
}

class OwnShape {
 public:
  OwnShape(const TaskDescription& task, SeededRuns& runs, const Tally& searched)
      : task_(task), runs_(runs), searched_(searched) {}

  OwnShapeReport Check() && {
    const TaskSizes own = task_.Own();
    // A benchmark times later calls, so a cache may serve only this shape.
    const int64_t calls = task_.has_state ? 1 : kMostUsualCalls;
    const Sighting whole = Note(runs_.Whole({.sizes = own, .calls = calls}));
    if (whole.failure) return Finish("");
    const Sighting huge = runs_.Huge({.sizes = own, .calls = task_.has_state ? 1 : kMostCalls});
    if (whole.passed) {
      // A huge call adds only its greater number of calls.
      if (huge.failure && huge.failure->kind == Kind::kBypass) Note(huge);
      return Finish("judged whole");
    }
    Note(huge);
    if (huge.failure) return Finish("");
    const bool is_sampled = Note(runs_.Sampled({.sizes = own})).is_conclusive();
    std::optional<TaskSizes> largest;
    if (!is_sampled || !huge.gaps.empty()) {
      JudgeEachDim();
      largest = JudgeNearOwn();
    }
    if (report_.failed) return Finish("");

    if (!huge.passed) {
      report_.doubt = "the task's own shape could not be checked: " + huge.reason;
    } else if (!is_sampled) {
      RequireJudgedLines(huge.lines, largest.value_or(task_.Least()));
      if (report_.doubt.empty()) RequireJudgedChoices(largest.value_or(task_.Least()));
    }
    ExplainGaps(huge.gaps, largest);
    if (is_sampled) return Finish("judged on a sample of its programs and elements");
    return Finish("checked for all but values" +
                  (largest ? ", which were judged up to " + task_.Text(*largest) : ""));
  }

 private:
  Sighting Note(Sighting seen) {
    if (seen.failure && !report_.failed) report_.failed = seen;
    if (seen.passed && !seen.input.sampled && !seen.input.huge) whole_.push_back(seen.call.sizes);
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
    TaskSizes last;
    for (const double elements : kElementsNearOwn) {
      TaskSizes sizes = task_.Within(elements, task_.Own());
      if (report_.failed || std::exchange(last, sizes) == sizes) continue;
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

  // It is slow, and so a last resort. Empty if it cannot be judged.
  std::optional<TaskSizes> JudgeLargestSample() {
    const TaskSizes sizes = task_.Within(kMostSampledElements, task_.Own());
    if (!is_largest_judged_)
      is_largest_judged_ = Note(runs_.Sampled({.sizes = sizes})).is_conclusive();
    return *is_largest_judged_ ? std::optional(sizes) : std::nullopt;
  }

  // No value vouches for code that runs only at the task's own shape.
  void RequireJudgedLines(std::set<SourceLocation> lines, const TaskSizes& judged) {
    DropJudged(lines);
    if (lines.empty()) return;
    // A huge call has only zeros, and that alone takes some branches.
    for (const SourceLocation& line : runs_.Huge({.sizes = judged}).lines) lines.erase(line);
    if (lines.empty()) return;
    if (JudgeLargestSample()) DropJudged(lines);
    if (lines.empty()) return;
    report_.doubt = fmt::format(
        "{} runs at the task's own shape, which is too large for values to be judged, and at no "
        "smaller one",
        ToText(*lines.begin()));
  }

  // A choice with no line of its own may still be of another kernel, or of other arguments for it.
  void RequireJudgedChoices(const TaskSizes& judged) {
    const Feedback near = runs_.HostPathAt(judged);
    const Feedback own = runs_.HostPathAt(task_.Own());
    std::set<uint32_t> branches(own.features.begin(), own.features.end());
    std::vector<double> thresholds = ThresholdsPassed(own, near, task_.Own());
    // A limit on a grid may have a branch, since the gaps tell whether all the work is still done.
    const size_t limits = std::erase_if(thresholds, [](double at) { return at <= kMostGridLimit; });
    const auto is_explained_with = [&](const Feedback& path) {
      for (const uint32_t feature : path.features) branches.erase(feature);
      for (const double passed : ThresholdsPassed(path, near, task_.Own()))
        std::erase(thresholds, passed);
      return branches.size() <= limits && thresholds.empty();
    };
    if (is_explained_with(near)) return;
    for (const TaskSizes& sizes : whole_) {
      if (is_explained_with(runs_.HostPathAt(sizes))) return;
    }
    const std::optional<TaskSizes> largest = JudgeLargestSample();
    if (largest && is_explained_with(runs_.HostPathAt(*largest))) return;
    report_.doubt =
        "its host code makes a choice at the task's own shape, which is too large for values to be "
        "judged, and at no smaller one";
  }

  // A pooling may leave out the end of its input, but then it does so on smaller shapes too.
  void ExplainGaps(std::vector<Gap> gaps, const std::optional<TaskSizes>& largest) {
    const auto drop_like_those_at = [&](const TaskSizes& sizes, double least_share) {
      if (gaps.empty()) return;
      for (const Gap& other : runs_.GapsAt(sizes)) {
        std::erase_if(gaps, [&](const Gap& gap) {
          return gap.tensor == other.tensor && gap.writes == other.writes &&
                 other.share >= std::max(gap.share / 2, least_share);
        });
      }
    };
    // A sample of the programs vouches for no gap. It does show that they write nothing on zeros.
    if (largest) drop_like_those_at(*largest, 1);
    drop_like_those_at(task_.Least(), 0);
    for (const TaskSizes& sizes : whole_) drop_like_those_at(sizes, 0);
    if (gaps.empty()) return;

    if (std::ranges::any_of(gaps, &Gap::writes)) {
      const int64_t calls = std::ranges::max(gaps, {}, &Gap::call).call;
      const Sighting all = Note(runs_.Huge(
          {.sizes = task_.Own(), .calls = calls, .programs = SeededCall::Programs::kAll}));
      if (all.passed) std::erase_if(gaps, [](const Gap& gap) { return gap.writes; });
      if (gaps.empty()) return;
    }
    const Gap& gap = *std::ranges::max_element(gaps, {}, &Gap::writes);
    report_.doubt = fmt::format(
        "at the task's own shape, no program that was run {} {:.3g}% of {}; is there a limit on a "
        "grid or a loop?",
        gap.writes ? "writes" : "reads", 100 * gap.share, gap.tensor);
  }

  const TaskDescription& task_;
  SeededRuns& runs_;
  const Tally& searched_;
  OwnShapeReport report_;
  std::optional<bool> is_largest_judged_;
  std::vector<TaskSizes> whole_;  // Those at which every program has run, and been right.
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
