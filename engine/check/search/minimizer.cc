#include "engine/check/search/minimizer.h"

#include <algorithm>
#include <chrono>

#include "engine/check/search/rapidcheck.h"

namespace kwitness::inline search {
namespace {

// Shrinking stops at a local minimum, or else at one of these limits.
constexpr uint64_t kShrinkWork = 15'000'000'000;
constexpr std::chrono::seconds kShrinkTime(45);
constexpr int kMostShrinks = 4;
constexpr int kMostEarlierTried = 300;
// The error over limit that shrinking preserves. A barely wrong input might pass on a GPU.
constexpr double kClearRatio = 1.5;
// A short resampling, so that shrinking does not follow luck. The final input gets the full one.
constexpr int kLeadWhileShrinking = 2;
constexpr int64_t kLeastInaccurateElements = 64;

constexpr Arithmetic::Mode kVariations[] = {Arithmetic::Mode::kAbove, Arithmetic::Mode::kBelow};
constexpr int kMostMutations = 48;

}  // namespace

Input InputOf(const CaseSpace& space, const Case& source, const Variation& earlier) {
  Input input = space.Materialize(source);
  if (earlier) input.earlier_calls = {space.Materialize(earlier(source))};
  return input;
}

Minimizer::Minimizer(const CaseSpace& space, Trial& trial, SearchStatus& status, Tally& tally,
                     FailingCase suspect)
    : space_(space), trial_(trial), status_(status), tally_(tally), suspect_(std::move(suspect)) {}

Input Minimizer::InputOf(const Failing& failing) const {
  Input input = kwitness::InputOf(space_, failing.source, suspect_.earlier);
  input.upstream = failing.upstream;
  input.ordinary = IsInaccuracy(finding());
  return input;
}

Input Minimizer::Shrink(const Bounds& bounds) {
  status_.stage = SearchStatus::Stage::kShrinking;
  Minimize(bounds, {suspect_.source, suspect_.outcome.upstream});
  // Shrinking may end on a config that is too large for the GPU. The runner then avoids that one.
  const bool tuned = !suspect_.outcome.tuning.winners.empty();
  for (int shrinks = 1; tuned && shrinks < kMostShrinks; ++shrinks) {
    const Outcome fitted = trial_.Run(InputOf(smallest_), {.check_resources = true});
    if (!fitted.tuning.narrowed || FindSameFinding(fitted, finding()) != nullptr) break;
    Minimize(bounds, {suspect_.source, suspect_.outcome.upstream});
  }
  if (suspect_.earlier) {
    MinimizeEarlier();
    // After a smaller call, a smaller one may fail.
    Minimize(bounds, Failing(smallest_));
  }
  return InputOf(smallest_);
}

std::optional<Failure> Minimizer::Confirm() {
  status_.stage = SearchStatus::Stage::kConfirming;
  std::optional<Failure> failure = trial_.Confirm(InputOf(smallest_), finding());
  if (failure || smallest_.source == suspect_.source) return failure;
  return trial_.Confirm(InputOf({suspect_.source, suspect_.outcome.upstream}), finding());
}

// Whether a wrong number stays wrong with other last bits and orders of adding, as on a GPU.
bool Minimizer::IsRobust(const Input& input, TrialOptions options) {
  if (!IsWrongNumber(finding().kind) || IsInaccuracy(finding()) || trial_.runner().on_gpu())
    return true;
  options.upstream = nullptr;
  return std::ranges::all_of(kVariations, [&](Arithmetic::Mode mode) {
    options.arithmetic = {mode};
    const Outcome varied = trial_.Run(input, options);
    work_ += varied.feedback.work;
    return FindSameFinding(varied, finding()) != nullptr;
  });
}

void Minimizer::Minimize(const Bounds& bounds, const Failing& start) {
  const Outcome& outcome = suspect_.outcome;
  const Kind kind = finding().kind;
  TrialOptions options = {.work_limit = std::max(kWorkPerCase, 2 * outcome.feedback.work),
                          .by_transcript = true};
  options.lead = kLeadWhileShrinking;
  options.check_resources = kind == Kind::kLaunchError;
  const bool keeps_values = IsInaccuracy(finding());
  if (kind == Kind::kHang) options.launcher_seconds = kKnownHangSeconds;
  const double least_ratio =
      kind == Kind::kMismatch ? std::min(outcome.judgement.worst_ratio, kClearRatio) : 0;

  status_.elements = ElementCount(space_.Materialize(start.source));
  // The shrinker moves to each case that fails, so these two follow it.
  smallest_ = start;
  std::optional<Contract> upstream = outcome.upstream_contract;
  bool robust = IsRobust(InputOf(smallest_), options);
  bool seeks_robust = false;
  const auto fails = [&](const Case& candidate) {
    Input input = InputOf({candidate});
    if (keeps_values && ElementCount(input) < kLeastInaccurateElements) return false;
    options.upstream = upstream ? &candidate : nullptr;
    Outcome tried = trial_.Run(input, options);
    work_ += tried.feedback.work;
    tally_.NoteReach(tried.feedback.reach);
    input.upstream = std::move(tried.upstream);
    if (FindSameFinding(tried, finding()) == nullptr || tried.judgement.worst_ratio < least_ratio ||
        bounds.excludes(candidate, input)) {
      return false;
    }
    const bool is_robust = IsRobust(input, options);
    if (!is_robust && (robust || seeks_robust)) return false;
    robust = is_robust;
    status_.elements = ElementCount(input);
    smallest_ = {candidate, std::move(input.upstream)};
    upstream = std::move(tried.upstream_contract);
    return true;
  };
  const uint64_t most_work = work_ + kShrinkWork;
  const auto deadline = std::chrono::steady_clock::now() + kShrinkTime;
  const auto give_up = [&] {
    return work_ > most_work || std::chrono::steady_clock::now() > deadline || bounds.give_up();
  };
  seeks_robust = true;
  Random random(0);
  const SizeLimit room = {4 * space_.Elements(start.source)};
  for (int i = 0; i < kMostMutations && !robust && !give_up(); ++i) {
    fails(space_.Mutate(start.source, random, room));
  }
  seeks_robust = false;
  Case best = kwitness::Shrink(space_, smallest_.source, fails, give_up, keeps_values);
  while (upstream && !keeps_values && ShrinkUpstream(*upstream, best, fails, give_up)) {
    best = kwitness::Shrink(space_, best, fails, give_up);
  }
}

void Minimizer::MinimizeEarlier() {
  const Case earlier = suspect_.earlier(smallest_.source);
  int tried = 0;
  const auto fails = [&] {
    ++tried;
    const Outcome outcome = trial_.Run(InputOf(smallest_), {.work_limit = kWorkPerCase});
    return FindSameFinding(outcome, finding()) != nullptr;
  };
  const auto fails_after = [&](const Case& candidate) {
    suspect_.earlier = [candidate](const Case& /*later*/) { return candidate; };
    return fails();
  };
  suspect_.earlier = nullptr;
  if (fails()) return;
  fails_after(
      kwitness::Shrink(space_, earlier, fails_after, [&] { return tried > kMostEarlierTried; }));
}

}  // namespace kwitness::inline search
