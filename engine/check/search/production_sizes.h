// Chooses the long cases of a search: each `try` line, and each dim in turn at rising sizes, up to
// its bound or for as long as the next size promises to fit the work that is left.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/check/trial/tally.h"
#include "engine/check/trial/trial.h"
#include "generators/long_cases.h"

namespace kwitness::inline search {

class ProductionSizes {
 public:
  struct Step {
    Case source;
    uint64_t work_limit = 0;
    bool backward = false;
    const TryLine* line = nullptr;
  };

  // The contract must outlive it. The `try` lines run whatever `work` is. `smallest` gives types.
  ProductionSizes(const Contract& contract, const Case& smallest, uint64_t seed, uint64_t work);

  // `constants` are the sizes that the code is known to compare or step with, so a later call may
  // have more to do.
  std::optional<Step> Next(const Tally& tally, std::span<const int64_t> constants);
  // Learns from the outcome of the step that Next gave.
  void Learn(const Outcome& outcome);
  // Leaves only the `try` lines, and the first size of each dim.
  void Hurry() { hurries_ = true; }

  bool HasLinesLeft() const { return lines_tried_ < contract_.tries.size(); }
  // As Tally::unpassed.
  std::map<std::string, int64_t> Unpassed(const Tally& tally,
                                          std::span<const int64_t> constants) const;

 private:
  // One dim's sizes. A backward pass costs far more, so it has a ladder of its own.
  struct Ladder {
    size_t dim = 0;
    bool backward = false;
    int steps = 0;
    int64_t asked = 0;            // The size that was last asked for and not refused.
    int64_t refused = INT64_MAX;  // The least that could not be run.
    std::optional<Case> highest;  // The longest that ran, and its work.
    uint64_t work = 0;
    bool had_lone_end = false;
  };

  int64_t Top(size_t dim, std::span<const int64_t> constants) const;
  std::optional<int64_t> NextSize(const Ladder& ladder, int64_t top) const;
  std::optional<Step> Climb(Ladder& ladder, int64_t top);

  const Contract& contract_;
  LongCases cases_;
  Types types_;
  Random random_;
  uint64_t work_left_;
  bool hurries_ = false;
  size_t lines_tried_ = 0;
  std::vector<Ladder> ladders_;

  // The step that is running, unless it is a `try` line.
  Ladder* climbing_ = nullptr;
  Step step_;
  int64_t asking_ = 0;
};

}  // namespace kwitness::inline search
