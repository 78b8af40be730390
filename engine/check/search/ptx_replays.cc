#include "engine/check/search/ptx_replays.h"

#include <fmt/core.h>

#include <algorithm>

namespace kwitness::inline search {
namespace {

// A case that adds no coverage is kept only while there is room.
constexpr size_t kRoomForGroups = 256;
constexpr size_t kRoomInGroup = 12;
// PTX runs up to 30 times slower, so only cheap cases are kept.
constexpr uint64_t kMostWorkAsTtir = 20'000'000;

constexpr int kLeastGroups = 2;
constexpr size_t kMostRunsOfGroup = 64;
constexpr uint64_t kWorkForRunsOfGroup = 100'000'000;

// What makes a group worth its compile, in features of coverage.
constexpr int64_t kWorthOfChoice = 10;
constexpr int64_t kWorthOfFalseHint = 1000;
constexpr int kMostFalseHints = 4;

template <typename Set>
int64_t CountNew(const Set& items, const Set& known) {
  return std::ranges::count_if(items, [&](const auto& item) { return !known.contains(item); });
}

}  // namespace

void PtxReplays::Note(const Case& source, const Outcome& outcome) {
  const Feedback& feedback = outcome.feedback;
  if (outcome.builds.specializations.empty() || source.sampled) return;
  least_work_ = std::min(least_work_, feedback.work);
  if (feedback.work > kMostWorkAsTtir + 2 * least_work_) return;

  const size_t seen = seen_.size();
  seen_.insert(feedback.features.begin(), feedback.features.end());
  const bool has_false_hint =
      std::ranges::count(outcome.findings, Kind::kFalseHint, &Finding::kind) > 0;
  const bool is_news = seen_.size() > seen;
  auto known = by_specializations_.find(outcome.builds.specializations);
  if (known == by_specializations_.end()) {
    if (!is_news && groups_.size() >= kRoomForGroups * (has_false_hint ? 2 : 1)) return;
    known = by_specializations_.emplace(outcome.builds.specializations, groups_.size()).first;
    groups_.emplace_back();
  }

  Group& group = groups_[known->second];
  // Once a hint has been false, only such cases are of interest.
  if (has_false_hint && !std::exchange(group.has_false_hint, true)) group.cases.clear();
  if (!is_news && (group.cases.size() >= kRoomInGroup || has_false_hint != group.has_false_hint)) {
    return;
  }
  group.cases.push_back(source);
  group.features.insert(feedback.features.begin(), feedback.features.end());
  for (size_t i = 0; i < source.types.size(); ++i) {
    group.choices.insert(fmt::format("{} {}", i, NameOf(source.types[i])));
  }
  for (const auto& [kernel, config] : outcome.tuning.winners) group.choices.insert(kernel + config);
}

std::optional<uint64_t> PtxReplays::Replay(std::span<const Case> cases, const Recheck& recheck,
                                           Random& random) const {
  uint64_t compiling = 0;
  uint64_t running = 0;
  for (size_t run = 0; run < kMostRunsOfGroup && running < kWorkForRunsOfGroup; run += 2) {
    // The latest cases are the largest, so they go first.
    Case source = cases[cases.size() - 1 - run / 2 % cases.size()];
    if (run / 2 >= cases.size()) {
      const Case other = space_.Redraw(source, random);
      for (size_t i = 0; i < source.operands.size(); ++i) {
        source.operands[i].recipe = other.operands[i].recipe;
        source.operands[i].patches = other.operands[i].patches;
      }
      source.ordinary = false;
    }
    source.platform.ptx = true;
    source.platform.cold_tuner = false;
    // The lowest bit reverses the order of warps, and a racing read counts only after the write.
    for (int order = 0; order < 2; ++order, source.platform.schedule_seed ^= 1) {
      const Outcome* outcome = recheck(source);
      if (outcome == nullptr) return std::nullopt;
      compiling += outcome->builds.work;
      running += outcome->feedback.work;
      if (outcome->builds.ptx_launches == 0) return compiling + running;
    }
  }
  return compiling + running;
}

void PtxReplays::Run(const Recheck& recheck, uint64_t work, uint64_t seed) const {
  Random random(seed);
  std::vector<const Group*> left;
  left.reserve(groups_.size());
  for (const Group& group : groups_) left.push_back(&group);

  Group covered;
  int false_hints = 0;
  const auto worth = [&](const Group* group) {
    return CountNew(group->features, covered.features) +
           kWorthOfChoice * CountNew(group->choices, covered.choices) +
           (group->has_false_hint && false_hints < kMostFalseHints ? kWorthOfFalseHint : 0);
  };
  uint64_t used = 0;
  const auto replay = [&](std::span<const Case> cases) {
    const std::optional<uint64_t> taken = Replay(cases, recheck, random);
    used += taken.value_or(0);
    return taken.has_value();
  };
  for (int groups = 1; !left.empty() && (groups < kLeastGroups || used < work); ++groups) {
    const auto best = std::ranges::max_element(left, {}, worth);
    const Group& group = **best;
    left.erase(best);
    // Production's shapes go first, so that a kernel which the launcher keeps assumes the most.
    if (groups == 1 && !replay({{AlignedTwin(space_, group.cases.back())}})) return;
    if (!replay(group.cases)) return;
    covered.features.insert(group.features.begin(), group.features.end());
    covered.choices.insert(group.choices.begin(), group.choices.end());
    false_hints += group.has_false_hint ? 1 : 0;
  }
}

}  // namespace kwitness::inline search
