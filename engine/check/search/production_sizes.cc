#include "engine/check/search/production_sizes.h"

#include <algorithm>

namespace kwitness::inline search {
namespace {

// Sizes lie this far past a power of two: by more than a small block, and in the middle of one.
constexpr int64_t kPast = 67;
constexpr int64_t kFirstSize = 4096 + kPast;
// Ordinary draws cover the sizes below this well, and a smaller constant is no chunk's length.
constexpr int64_t kShortSize = 512;
constexpr int64_t kLeastConstant = 16;
// A greater constant is taken for a limit or a hash's factor, and a greater bound for none.
constexpr int64_t kMostConstant = 1 << 22;
constexpr int64_t kMostBound = 1 << 25;

constexpr uint64_t kWorkForLine = 10'000'000'000;
constexpr uint64_t kWorkForForward = 600'000'000;
constexpr uint64_t kWorkForBackward = 1'500'000'000;
constexpr uint64_t kWorkToMakeElement = 20;

}  // namespace

ProductionSizes::ProductionSizes(const Contract& contract, const Case& smallest, uint64_t seed,
                                 uint64_t work)
    : contract_(contract),
      cases_(contract),
      types_(smallest.types),
      random_(seed),
      work_left_(work) {
  for (const bool backward : {false, true}) {
    for (size_t dim = 0; dim < contract.dims.size(); ++dim) {
      if (cases_.CanGrow(dim) && (!backward || !contract.gradients.empty()))
        ladders_.push_back({dim, backward});
    }
  }
}

int64_t ProductionSizes::Top(size_t dim, std::span<const int64_t> constants) const {
  const int64_t bound = contract_.dims[dim].max;
  if (bound <= kMostBound) return bound;
  int64_t top = kLongestDrawn;
  for (const int64_t constant : constants) {
    if (constant <= kMostConstant) top = std::max(top, constant + kPast);
  }
  return top;
}

// Cost is taken to grow as the size does, which sampling makes nearly true.
std::optional<int64_t> ProductionSizes::NextSize(const Ladder& ladder, int64_t top) const {
  if (!ladder.highest) {
    if (ladder.refused == INT64_MAX) return std::min(top, kFirstSize);
    const int64_t lower = (ladder.refused - kPast) / (ladder.backward ? 2 : 4) + kPast;
    return lower > kShortSize && !hurries_ ? std::optional(lower) : std::nullopt;
  }
  const auto is_behind = [&](const Ladder& other) { return other.steps == 0; };
  const auto share = static_cast<double>(work_left_) /
                     static_cast<double>(2 + std::ranges::count_if(ladders_, is_behind));
  for (const int64_t factor : {4, 2}) {
    int64_t size = (ladder.asked - kPast) * factor + kPast;
    if (size + size / 4 >= top) size = top;
    const double work = static_cast<double>(ladder.work) * size / ladder.asked;
    if (size > ladder.asked && size < ladder.refused && work <= share && !hurries_) return size;
  }
  return std::nullopt;
}

std::optional<ProductionSizes::Step> ProductionSizes::Climb(Ladder& ladder, int64_t top) {
  const uint64_t limit =
      std::max(ladder.backward ? kWorkForBackward : kWorkForForward, 8 * ladder.work);
  while (const std::optional<int64_t> size = NextSize(ladder, top)) {
    std::optional<Case> source = cases_.WithDim(ladder.dim, *size, types_, random_);
    if (!source) {
      ladder.refused = *size;
    } else if (ladder.highest && source->dims[ladder.dim] <= ladder.highest->dims[ladder.dim]) {
      ladder.asked = *size;
    } else {
      asking_ = *size;
      return Step{*std::move(source), std::min(limit, work_left_), ladder.backward};
    }
  }
  if (!ladder.highest || ladder.had_lone_end || ladder.work > work_left_ || hurries_)
    return std::nullopt;
  ladder.had_lone_end = true;
  asking_ = 0;
  return Step{cases_.WithLoneEnd(*ladder.highest, random_), limit, ladder.backward};
}

std::optional<ProductionSizes::Step> ProductionSizes::Next(const Tally& tally,
                                                           std::span<const int64_t> constants) {
  climbing_ = nullptr;
  if (lines_tried_ < contract_.tries.size()) {
    const TryLine& line = contract_.tries[lines_tried_++];
    return Step{cases_.Of(line, random_), kWorkForLine, true, &line};
  }
  std::vector<Ladder*> by_turn;
  by_turn.reserve(ladders_.size());
  for (Ladder& ladder : ladders_) by_turn.push_back(&ladder);
  std::ranges::stable_sort(by_turn, {}, &Ladder::steps);
  for (Ladder* ladder : by_turn) {
    const int64_t top = Top(ladder->dim, constants);
    const auto largest = tally.largest_dims.find(contract_.dims[ladder->dim].name);
    if (top <= kShortSize && largest != tally.largest_dims.end() && largest->second == top) {
      ladder->steps = std::max(ladder->steps, 1);
    } else if (std::optional<Step> step = work_left_ > 0 ? Climb(*ladder, top) : std::nullopt) {
      climbing_ = ladder;
      return step_ = *std::move(step);
    }
  }
  return std::nullopt;
}

void ProductionSizes::Learn(const Outcome& outcome) {
  if (climbing_ == nullptr) return;
  Ladder& ladder = *climbing_;
  ++ladder.steps;
  uint64_t work = outcome.feedback.work + kWorkToMakeElement * cases_.Elements(step_.source);
  // Rounding may swamp these values at a size where the lone end still shows an error.
  const Judgement& judgement = outcome.judgement;
  const bool ran = !outcome.values_checked ? outcome.status == Outcome::Status::kJudged
                   : ladder.backward
                       ? std::ranges::any_of(judgement.results, &ResultCoverage::is_gradient)
                       : judgement.judged + judgement.unjudged > 0;
  if (outcome.status == Outcome::Status::kTooCostly) work = std::max(work, step_.work_limit / 2);
  work_left_ -= std::min(work, work_left_);
  if (asking_ == 0) return;
  if (!ran) {
    ladder.refused = asking_;
    return;
  }
  ladder.asked = asking_;
  ladder.highest = step_.source;
  ladder.work = work;
}

std::map<std::string, int64_t> ProductionSizes::Unpassed(const Tally& tally,
                                                         std::span<const int64_t> constants) const {
  std::map<std::string, int64_t> unpassed;
  for (const Ladder& ladder : ladders_) {
    const Dim& dim = contract_.dims[ladder.dim];
    const auto largest = tally.largest_dims.find(dim.name);
    for (const int64_t constant : constants) {
      if (constant < kLeastConstant || constant > kMostConstant || constant >= dim.max) continue;
      if (largest != tally.largest_dims.end() && constant >= largest->second)
        unpassed[dim.name] = std::max(unpassed[dim.name], constant);
    }
  }
  return unpassed;
}

}  // namespace kwitness::inline search
