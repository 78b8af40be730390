#include "engine/check/campaign/schedule.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace kwitness::inline campaign {
namespace {

// Slices double in length, so that starting them costs little, up to what a kill may lose.
constexpr double kLongestSliceSeconds = 32;
constexpr double kStepsPerSecond = 1e9;

// A target gets at least this part of an even share, even if its coverage has stopped growing.
constexpr double kLeastPart = 0.5;
// What is left of a budget below this part of a share is not worth a slice.
constexpr double kNegligiblePart = 0.02;

double WeightOf(double growth) {
  constexpr double kBriskGrowth = 0.01;
  return growth >= kBriskGrowth ? 4 : (growth > 0 ? 2 : 1);
}

}  // namespace

Schedule::Schedule(size_t targets, const Budget& budget)
    : budget_(budget), accounts_(targets), pool_(static_cast<double>(targets) * Share()) {}

double Schedule::Share() const { return budget_.seconds.value_or(0) * budget_.jobs; }

double Schedule::SecondsFor(const Account& account) const {
  const double had = account.used.seconds + account.granted.seconds;
  if (budget_.cases) return Share() - had;
  return std::max(pool_ - granted_, kLeastPart * Share() - had);
}

bool Schedule::HasLeft(const Account& account) const {
  return !account.retired &&
         (!budget_.cases || account.used.cases + account.granted.cases < *budget_.cases) &&
         (!budget_.seconds || SecondsFor(account) > std::min(kNegligiblePart * Share(), 1.0));
}

std::optional<size_t> Schedule::Next(const std::function<bool(size_t)>& ready) const {
  std::optional<size_t> next;
  // Those that are short of their least share come first once the others have had all of theirs.
  const auto rank = [this](const Account& account) {
    const bool is_short = account.used.seconds + account.granted.seconds < kLeastPart * Share();
    const bool pool_is_low = pool_ < kLeastPart * Share() * static_cast<double>(accounts_.size());
    return std::tuple(account.slices > 0, !(is_short && pool_is_low),
                      account.weighted_seconds + account.granted.seconds);
  };
  for (size_t target = 0; target < accounts_.size(); ++target) {
    if (!HasLeft(accounts_[target]) || !ready(target)) continue;
    if (!next || rank(accounts_[target]) < rank(accounts_[*next])) next = target;
  }
  return next;
}

SliceLimits Schedule::Grant(size_t target, double under_way) {
  Account& account = accounts_[target];
  const int jobs_each = std::max<int>(1, budget_.jobs / static_cast<int>(accounts_.size()));
  const double length = std::min(
      std::ldexp(budget_.first_slice_seconds, account.slices++ / jobs_each), kLongestSliceSeconds);
  SliceLimits limits;
  if (budget_.cases) {
    const int64_t left = *budget_.cases - account.used.cases;
    limits.cases = std::min(left - account.granted.cases, (left + jobs_each - 1) / jobs_each);
    limits.work = static_cast<uint64_t>(length * kStepsPerSecond);
    if (budget_.seconds) limits.seconds = std::min(SecondsFor(account), *budget_.seconds);
  } else if (budget_.seconds) {
    // Slices stay short enough to be shared out, and for the jobs to end together.
    double most = *SecondsLeft(under_way);
    if (accounts_.size() > 1) most = std::min(most, Share() / jobs_each / 4);
    most = std::max(most, std::min(budget_.first_slice_seconds, *budget_.seconds));
    limits.seconds = std::min({length, most, SecondsFor(account)});
  } else {
    limits.seconds = length;
  }
  account.granted.cases += limits.cases.value_or(0);
  account.granted.seconds += limits.seconds.value_or(0);
  granted_ += limits.seconds.value_or(0);
  return limits;
}

void Schedule::Settle(size_t target, const SliceLimits& limits, const Use& use) {
  Account& account = accounts_[target];
  account.granted.cases -= limits.cases.value_or(0);
  account.granted.seconds -= limits.seconds.value_or(0);
  granted_ -= limits.seconds.value_or(0);
  account.used.cases += use.cases;
  account.used.seconds += use.seconds;
  account.weighted_seconds += use.seconds / WeightOf(use.growth);
  if (!account.retired) pool_ -= use.seconds;
  if (budget_.cases && account.used.cases >= *budget_.cases) Retire(target);
}

void Schedule::Retire(size_t target) {
  Account& account = accounts_[target];
  if (!std::exchange(account.retired, true)) pool_ -= std::max(0.0, Share() - account.used.seconds);
}

void Schedule::Restart(size_t target) {
  Account& account = accounts_[target];
  account.used.cases = 0;
  if (std::exchange(account.retired, false)) pool_ += std::max(0.0, Share() - account.used.seconds);
}

std::optional<double> Schedule::SecondsLeft(double under_way) const {
  if (!budget_.seconds) return std::nullopt;
  return std::max(0.0, pool_ - under_way) / budget_.jobs;
}

}  // namespace kwitness::inline campaign
