#include "engine/check/task/specialization.h"

#include <algorithm>
#include <numeric>

namespace kwitness::inline task {
namespace {

// Most failures are plain bugs, which no size cures, so the calls that try are few and small.
constexpr double kMostElementsForSeveral = 1 << 19;
// Kernels commonly take a warp's worth of anything for granted.
constexpr int64_t kWarpSize = 32;
// An error that comes this near its limit may only be hidden, so other values must pass too.
constexpr double kSuspectRatio = 0.05;
constexpr int kSeedsForSuspect = 4;

int64_t RoundedUp(int64_t size, int64_t step) { return (size + step - 1) / step * step; }

class Cure {
 public:
  Cure(const TaskDescription& task, SeededRuns& runs, const Sighting& failed)
      : task_(task), runs_(runs), failed_(failed), finding_(failed.failure.value()) {}

  std::optional<std::vector<TaskDim>> Find() {
    if (finding_.kind == Kind::kBypass || ConfusesEqualDims()) return std::nullopt;
    std::optional<TaskSizes> sizes = AnyThatCures();
    if (!sizes) return std::nullopt;
    std::vector<TaskDim> dims = task_.dims;
    std::vector<size_t> order(dims.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return (*sizes)[i]; });
    std::vector<size_t> raised;
    for (const size_t i : order) {
      dims[i].step = Lower(i, *sizes);
      dims[i].least = RoundedUp(dims[i].least, dims[i].step);
      if (dims[i].step != task_.dims[i].step) raised.push_back(i);
    }
    const auto is_too_short = [&](size_t i) { return IsJustTooShort(i, dims[i].step, *sizes); };
    if (std::ranges::all_of(raised, is_too_short)) return std::nullopt;
    return dims;
  }

 private:
  const TaskSizes& start() const { return failed_.call.sizes; }

  // Empty if the call cannot tell.
  std::optional<bool> IsCuredAt(const TaskSizes& sizes) {
    if (sizes == start()) return false;
    SeededCall call = failed_.call;
    call.sizes = sizes;
    const bool is_fault = ShowsWithoutValues(finding_.kind);
    Sighting seen;
    if (!is_fault || task_.Elements(sizes) <= kMostElementsForSeveral) seen = runs_.Whole(call);
    if (!seen.is_conclusive() && is_fault) seen = runs_.Huge(call);
    const bool is_suspect = IsWrongNumber(finding_.kind) && seen.worst_ratio > kSuspectRatio;
    for (int more = kSeedsForSuspect; is_suspect && seen.passed && more > 0; --more) {
      call.seed = (call.seed + 1) % kSeeds;
      seen = runs_.Whole(call);
    }
    if (!seen.is_conclusive()) return std::nullopt;
    // Another bug may lie behind this fault. The next round will find it.
    return seen.passed || (is_fault && !SameFinding(*seen.failure, finding_));
  }

  // Two dims that the task happens to give one size are still two, and no divisibility ties them.
  bool ConfusesEqualDims() {
    SeededCall low = failed_.call;
    SeededCall high = failed_.call;
    for (size_t i = 0; i < start().size(); ++i) {
      for (size_t j = 0; j < start().size(); ++j) {
        if (task_.dims[i].own != task_.dims[j].own) continue;
        low.sizes[i] = std::min(low.sizes[i], start()[j]);
        high.sizes[i] = std::max(high.sizes[i], start()[j]);
      }
    }
    return low.sizes != start() && runs_.Whole(low).passed && runs_.Whole(high).passed;
  }

  // Each dim as a multiple of whatever part of `block` divides its own size.
  TaskSizes InBlocksOf(int64_t block) const {
    TaskSizes sizes = start();
    for (size_t i = 0; i < sizes.size(); ++i) {
      const TaskDim& dim = task_.dims[i];
      sizes[i] = RoundedUp(sizes[i], std::lcm(dim.step, std::gcd(dim.own, block)));
    }
    return sizes;
  }

  std::optional<TaskSizes> AnyThatCures() {
    const TaskSizes own = task_.Own();
    if (const std::optional<bool> cured = IsCuredAt(own)) {
      return *cured ? std::optional(own) : std::nullopt;
    }
    for (int64_t block = 1024; block >= 8; block /= 2) {
      if (task_.Elements(InBlocksOf(block)) > kMostElementsForSeveral) continue;
      const std::optional<bool> cured = IsCuredAt(InBlocksOf(block));
      if (cured.value_or(false)) return InBlocksOf(block);
      if (cured) break;
    }
    // Each dim at its own size, and with it as many of the shortest others as there is room for.
    std::vector<size_t> by_size(own.size());
    std::iota(by_size.begin(), by_size.end(), 0);
    std::ranges::stable_sort(by_size, {}, [&](size_t i) { return own[i]; });
    std::vector<TaskSizes> tried;
    for (const size_t first : by_size) {
      TaskSizes alone = start();
      alone[first] = own[first];
      TaskSizes sizes = alone;
      for (const size_t i : by_size) {
        const int64_t before = std::exchange(sizes[i], own[i]);
        if (task_.Elements(sizes) > kMostElementsForSeveral) sizes[i] = before;
      }
      if (std::ranges::count(tried, sizes) > 0) continue;
      tried.push_back(sizes);
      const std::optional<bool> cured = IsCuredAt(sizes);
      if (cured.value_or(false)) return sizes;
      if (!cured && sizes != alone && IsCuredAt(alone).value_or(false)) return alone;
    }
    return std::nullopt;
  }

  // Lowers one of the sizes, which cure the failure, as far as they still do. Gives its step.
  int64_t Lower(size_t i, TaskSizes& sizes) {
    const TaskDim& dim = task_.dims[i];
    const auto size_at = [&](int64_t step) { return RoundedUp(start()[i], step); };
    if (sizes[i] == start()[i]) return dim.step;
    std::vector<int64_t> steps = {dim.step};
    for (int64_t step = 2 * dim.step; dim.own % step == 0 && size_at(step) < sizes[i]; step *= 2) {
      if (size_at(step) != size_at(steps.back())) steps.push_back(step);
    }
    const auto fails = [&](int64_t step) {
      TaskSizes lower = sizes;
      lower[i] = size_at(step);
      return !IsCuredAt(lower).value_or(false);
    };
    // Most dims have no part in it.
    const auto found = fails(dim.step)
                           ? std::ranges::partition_point(steps.begin() + 1, steps.end(), fails)
                           : steps.begin();
    if (found == steps.end()) return std::gcd(sizes[i], dim.own);
    sizes[i] = size_at(*found);
    return *found;
  }

  // A kernel that passes between two multiples of the step does not rely on it: a longer sum may
  // just hide its error. If it is silently wrong at half of the step, it is wrong on a shape that
  // keeps all the divisibility it needs.
  bool IsJustTooShort(size_t i, int64_t step, TaskSizes sizes) {
    const TaskDim& dim = task_.dims[i];
    if (!IsWrongNumber(finding_.kind) || step <= kWarpSize || step % (2 * dim.step) != 0)
      return false;
    sizes[i] = step / 2;
    if (IsCuredAt(sizes).value_or(true)) return false;
    sizes[i] = std::min(4 * step + dim.step, dim.own - dim.step);
    return IsCuredAt(sizes).value_or(false);
  }

  const TaskDescription& task_;
  SeededRuns& runs_;
  const Sighting& failed_;
  const Finding& finding_;
};

}  // namespace

std::optional<std::vector<TaskDim>> NarrowedDims(const TaskDescription& task, SeededRuns& runs,
                                                 const Sighting& failed) {
  return Cure(task, runs, failed).Find();
}

}  // namespace kwitness::inline task
