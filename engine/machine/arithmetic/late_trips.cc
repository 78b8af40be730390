#include "engine/machine/arithmetic/late_trips.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/machine/arithmetic/wraps.h"

namespace kwitness::inline machine {
namespace {

// A loop runs as it is for this many trips, and until it has used this share of the case's work.
constexpr int64_t kTripsAsTheyAre = 8;
constexpr uint64_t kLoopsPerCase = 128;
// A comparison's operands may be a trip older than the integers.
constexpr int64_t kTripsBeforeEnd = 2;

// A case that follows extents has to come to its end, however many loops it has. So all of them
// together get only an eighth of its work.
uint64_t WorkBeforeSkip(Machine& machine) {
  constexpr uint64_t kShares = 8;
  const uint64_t limit = machine.settings().work_limit;
  const Extents* extents = ExtentsOf(machine);
  if (extents == nullptr) return limit / kLoopsPerCase;
  if (extents->runs_all()) return UINT64_MAX;
  return machine.work() < limit / kShares ? limit / kLoopsPerCase : 0;
}

}  // namespace

bool LateTrips::Watches(Machine& machine, int64_t trips) {
  if (trips <= trips_ || trips_ == 0) {
    first_work_ = machine.work();
    seen_.clear();
  }
  trips_ = trips;
  return trips >= kTripsAsTheyAre && machine.work() - first_work_ >= WorkBeforeSkip(machine);
}

bool LateTrips::Skip(std::span<LoopLane> carried, std::span<const int64_t> gaps) {
  using Wide = __int128_t;
  std::vector<int64_t>& now = seen_.emplace_back();
  for (const LoopLane& lane : carried) now.push_back(lane.value);
  now.insert(now.end(), gaps.begin(), gaps.end());
  if (now.size() != seen_[0].size()) seen_.erase(seen_.begin(), seen_.end() - 1);
  if (seen_.size() < 3) return false;
  const std::vector<std::vector<int64_t>> seen = std::exchange(seen_, {});
  const auto steady_step = [&](size_t i) {
    const Wide step = Wide{seen[2][i]} - seen[1][i];
    return step == Wide{seen[1][i]} - seen[0][i] ? step : 0;
  };

  std::optional<Wide> trips;
  for (size_t i = 0; i < gaps.size(); ++i) {
    const Wide step = steady_step(carried.size() + i);
    if (step == 0 || -Wide{gaps[i]} / step < 0) continue;
    trips = std::min(trips.value_or(INT64_MAX), -Wide{gaps[i]} / step - kTripsBeforeEnd);
  }
  if (!trips) return false;
  for (size_t i = 0; i < carried.size(); ++i) {
    const Wide step = steady_step(i);
    if (step == 0 || carried[i].bits != 32) continue;
    trips = std::min(*trips, (Wide{step > 0 ? INT32_MAX : INT32_MIN} - carried[i].value) / step);
  }
  if (*trips <= 0) return false;
  for (size_t i = 0; i < carried.size(); ++i) {
    carried[i].value = static_cast<int64_t>(carried[i].value + *trips * steady_step(i));
  }
  return true;
}

}  // namespace kwitness::inline machine
