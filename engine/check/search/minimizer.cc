#include "engine/check/search/minimizer.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "engine/check/trial/tuners.h"
#include "engine/core/append.h"

namespace kwitness::inline search {
namespace {

// Shrinking stops at a local minimum, or else at one of these limits.
constexpr uint64_t kShrinkWork = 15'000'000'000;
constexpr std::chrono::seconds kShrinkTime(45);
constexpr int kMostShrinks = 4;
// What a fresh runner counts as, which allows 150 of them.
constexpr uint64_t kRunnerWork = 100'000'000;
// The error over limit that shrinking preserves. A barely wrong input might pass on a GPU.
constexpr double kClearRatio = 1.5;
// A short resampling, so that shrinking does not follow luck. The final input gets the full one.
constexpr int kLeadWhileShrinking = 2;
constexpr int64_t kLeastInaccurateElements = 64;

constexpr Arithmetic::Mode kVariations[] = {Arithmetic::Mode::kAbove, Arithmetic::Mode::kBelow};
constexpr int kMostMutations = 48;

// Leaves out halves of the calls, then quarters and so on, as in Zeller's delta debugging.
void DropCalls(std::vector<Case> calls, const std::function<bool(const std::vector<Case>&)>& fails,
               const std::function<bool()>& give_up) {
  for (size_t chunk = std::bit_floor(calls.size()); chunk > 0; chunk /= 2) {
    for (size_t start = 0; start < calls.size() && !give_up();) {
      std::vector<Case> fewer = calls;
      fewer.erase(fewer.begin() + start, fewer.begin() + std::min(start + chunk, calls.size()));
      if (fails(fewer)) {
        calls = std::move(fewer);
        continue;
      }
      start += chunk;
      // Each chunk that stays has a call that is needed, and a witness holds only so many.
      if (start / chunk > kMostEarlierCalls) return;
    }
  }
}

}  // namespace

Minimizer::Minimizer(const CaseSpace& space, Trial& trial, SearchStatus& status, Tally& tally,
                     FailingCase suspect, Bounds bounds)
    : space_(space),
      trial_(trial),
      status_(status),
      tally_(tally),
      suspect_(std::move(suspect)),
      bounds_(std::move(bounds)) {}

Input Minimizer::Shrink() {
  ShrinkFrom(Original(), NewBudget());
  // Shrinking may end on a config that is too large for the GPU. The runner then avoids that one.
  const bool tuned = !suspect_.outcome.tuning.winners.empty();
  for (int shrinks = 1; tuned && shrinks < kMostShrinks; ++shrinks) {
    const Outcome fitted = trial_.Run(InputOf(smallest_), {.check_resources = true});
    if (!fitted.tuning.narrowed || FindSameFinding(fitted, finding()) != nullptr) break;
    ShrinkFrom(Original(), NewBudget());
  }
  return InputOf(smallest_);
}

std::optional<Failure> Minimizer::Confirm(std::span<const Case> history) {
  const auto confirm = [this](const Failing& failing) {
    status_.stage = SearchStatus::Stage::kConfirming;
    last_confirmed_ = failing.sequence.earlier_calls;
    last_confirmed_.push_back(failing.source);
    return trial_.Confirm(InputOf(failing), finding());
  };
  if (std::optional<Failure> failure = confirm(smallest_)) return failure;

  isolated_ = true;
  const GiveUp give_up = NewBudget();
  // If the shrunk case fails here, it is the thorough look that has cleared it, and not the runner.
  if (!Retry(smallest_.source, smallest_.sequence) && Reproduce(history, give_up)) {
    // What the first round of shrinking came to is likely to be near the end of this one.
    const Case guess = smallest_.source;
    smallest_ = Original();
    if (!MoveTo(guess, Following(space_, suspect_.sequence, suspect_.source, guess))) {
      MoveTo(guess, suspect_.sequence);
    }
    ShrinkFrom(smallest_, give_up);
    if (std::optional<Failure> failure = confirm(smallest_)) return failure;
  }
  const bool is_shrunk =
      smallest_.source != suspect_.source || smallest_.sequence != suspect_.sequence;
  return is_shrunk ? confirm(Original()) : std::nullopt;
}

Minimizer::Failing Minimizer::Original() const {
  return {suspect_.source, suspect_.sequence, suspect_.outcome.upstream,
          suspect_.outcome.upstream_contract};
}

Input Minimizer::InputOf(const Failing& failing) const {
  Input input = kwitness::InputOf(space_, failing.source, failing.sequence);
  input.upstream = failing.upstream;
  input.ordinary = IsInaccuracy(finding());
  return input;
}

Minimizer::GiveUp Minimizer::NewBudget() const {
  return [this, most_work = work_ + kShrinkWork,
          deadline = std::chrono::steady_clock::now() + kShrinkTime] {
    return work_ > most_work || std::chrono::steady_clock::now() > deadline || bounds_.give_up();
  };
}

TrialOptions Minimizer::Options() const {
  TrialOptions options = {.work_limit = std::max(kWorkPerCase, 2 * suspect_.outcome.feedback.work),
                          .by_transcript = true};
  options.lead = kLeadWhileShrinking;
  options.check_resources = finding().kind == Kind::kLaunchError;
  if (finding().kind == Kind::kHang) options.launcher_seconds = kKnownHangSeconds;
  return options;
}

void Minimizer::LeaveNoState() {
  if (!isolated_) return;
  trial_.runner().Discard();
  work_ += kRunnerWork;
}

Outcome Minimizer::Run(const Input& input, const TrialOptions& options) {
  Outcome outcome = trial_.Run(input, options);
  work_ += outcome.feedback.work;
  tally_.NoteReach(outcome.feedback.reach);
  return outcome;
}

// Whether a wrong number stays wrong with other last bits and orders of adding, as on a GPU.
bool Minimizer::IsRobust(const Input& input) {
  if (!IsWrongNumber(finding().kind) || IsInaccuracy(finding()) || trial_.runner().on_gpu() ||
      isolated_ || input.sampled) {
    return true;
  }
  TrialOptions options = Options();
  return std::ranges::all_of(kVariations, [&](Arithmetic::Mode mode) {
    options.arithmetic = {mode};
    return FindSameFinding(Run(input, options), finding()) != nullptr;
  });
}

std::optional<Minimizer::Failing> Minimizer::Retry(const Case& source, Sequence sequence) {
  Failing failing = {source, std::move(sequence)};
  Input input = InputOf(failing);
  if (IsInaccuracy(finding()) && ElementCount(input) < kLeastInaccurateElements)
    return std::nullopt;
  TrialOptions options = Options();
  if (smallest_.upstream_contract) options.upstream = &source;
  // Many cases stand for one input, and a runner costs too much to find that out again.
  const uint64_t hash = isolated_ ? Fingerprint(input, source.upstream, source.upstream_seed) : 0;
  if (isolated_ && !passed_.insert(hash).second) return std::nullopt;
  LeaveNoState();
  Outcome outcome = Run(input, options);
  input.upstream = std::move(outcome.upstream);

  const double least_ratio = finding().kind == Kind::kMismatch
                                 ? std::min(suspect_.outcome.judgement.worst_ratio, kClearRatio)
                                 : 0;
  if (FindSameFinding(outcome, finding()) == nullptr ||
      outcome.judgement.worst_ratio < least_ratio || bounds_.excludes(source, input, finding())) {
    return std::nullopt;
  }
  passed_.erase(hash);
  failing.robust = IsRobust(input);
  failing.upstream = std::move(input.upstream);
  failing.upstream_contract = std::move(outcome.upstream_contract);
  return failing;
}

bool Minimizer::MoveTo(const Case& source, Sequence sequence) {
  std::optional<Failing> failing = Retry(source, std::move(sequence));
  if (!failing || (smallest_.robust && !failing->robust)) return false;
  smallest_ = *std::move(failing);
  status_.elements = ElementCount(space_.Materialize(source));
  return true;
}

PassList Minimizer::PassesFor(bool keeps_values) const {
  PassList passes = space_.ShrinkPasses(keeps_values);
  if (isolated_) std::erase_if(passes, std::mem_fn(&CaseSpace::ShrinkPass::is_long_shot));
  return passes;
}

void Minimizer::ShrinkFrom(Failing start, const GiveUp& give_up) {
  status_.stage = SearchStatus::Stage::kShrinking;
  status_.elements = ElementCount(space_.Materialize(start.source));
  smallest_ = std::move(start);
  SeekRobustStart(give_up);
  ShrinkLastCall(/*others_follow=*/true, give_up);
  if (smallest_.sequence == Sequence{}) return;
  ShrinkSequence(give_up);
  // After a smaller call, a smaller one may fail.
  ShrinkLastCall(/*others_follow=*/false, give_up);
}

// Shrinking never leaves the robust failures, but would seldom find its way into them.
void Minimizer::SeekRobustStart(const GiveUp& give_up) {
  smallest_.robust = IsRobust(InputOf(smallest_));
  Random random(0);
  const SizeLimit room = {4 * space_.Elements(smallest_.source)};
  for (int i = 0; i < kMostMutations && !smallest_.robust && !give_up(); ++i) {
    const Case mutant = space_.Mutate(smallest_.source, random, room);
    std::optional<Failing> failing =
        Retry(mutant, Following(space_, smallest_.sequence, smallest_.source, mutant));
    if (failing && failing->robust) smallest_ = *std::move(failing);
  }
}

void Minimizer::ShrinkLastCall(bool others_follow, const GiveUp& give_up) {
  const auto fails = [&](const Case& candidate) {
    return MoveTo(candidate,
                  others_follow ? Following(space_, smallest_.sequence, smallest_.source, candidate)
                                : smallest_.sequence);
  };
  const bool keeps_values = IsInaccuracy(finding());
  const PassList passes = PassesFor(keeps_values);
  Case best = kwitness::Shrink(passes, smallest_.source, fails, give_up);
  while (smallest_.upstream_contract && !keeps_values &&
         ShrinkUpstream(*smallest_.upstream_contract, best, fails, give_up)) {
    best = kwitness::Shrink(passes, best, fails, give_up);
  }
}

void Minimizer::ShrinkSequence(const GiveUp& give_up) {
  const Case last = smallest_.source;
  const auto fails_with = [&](const auto& edit) {
    Sequence sequence = smallest_.sequence;
    edit(sequence);
    return sequence != smallest_.sequence && MoveTo(last, std::move(sequence));
  };
  if (fails_with([](Sequence& sequence) { sequence = {}; })) return;
  fails_with([](Sequence& sequence) { sequence.interleaved = false; });
  for (size_t i = 0; i < smallest_.sequence.earlier_calls.size(); ++i) {
    const auto fails = [&](const Case& candidate) {
      return fails_with([&](Sequence& sequence) { sequence.earlier_calls[i] = candidate; });
    };
    Case start = smallest_.sequence.earlier_calls[i];
    // An earlier call runs on the platform of the last, and has gradients of its own.
    start = {.dims = start.dims, .types = start.types, .operands = start.operands};
    // Its values seldom matter, and plain ones leave the passes less to try.
    Case plain = start;
    for (Operand& operand : plain.operands) {
      operand = {.absent = operand.absent, .scalar = operand.scalar};
    }
    for (const double value : {0, 1}) {
      for (Operand& operand : plain.operands) operand.recipe.center = value;
      if (!space_.Simpler(plain, start) || !fails(plain)) continue;
      start = plain;
      break;
    }
    kwitness::Shrink(PassesFor(/*keeps_values=*/false), start, fails, give_up);
  }
}

// The suspect's outcome in a fresh runner that has made these calls, if it fails there in any way.
std::optional<Outcome> Minimizer::FailureAfter(std::span<const Case> calls) {
  LeaveNoState();
  Failing failing = Original();
  const size_t held = std::min(calls.size(), kMostEarlierCalls);
  for (const Case& call : calls.first(calls.size() - held)) {
    Input input = space_.Materialize(call);
    input.platform = failing.source.platform;
    if (!trial_.CallUnjudged(input, Options())) return std::nullopt;
  }
  failing.sequence.earlier_calls.assign(calls.end() - static_cast<ptrdiff_t>(held), calls.end());
  const Input input = InputOf(failing);
  Outcome outcome = Run(input, Options());
  if (!Fails(outcome)) {
    std::erase_if(outcome.findings,
                  [&](const Finding& warning) { return !SameFinding(warning, finding()); });
  }
  if (outcome.findings.empty() || bounds_.excludes(failing.source, input, outcome.findings[0])) {
    return std::nullopt;
  }
  return outcome;
}

// Makes the suspect one that fails in a fresh runner, after as few calls as it can.
bool Minimizer::Reproduce(std::span<const Case> history, const GiveUp& give_up) {
  std::vector<Case> needed;
  std::optional<Outcome> failure;
  const auto fails = [&](const std::vector<Case>& calls) {
    std::optional<Outcome> outcome = FailureAfter(calls);
    if (!outcome) return false;
    failure = std::move(outcome);
    needed = calls;
    return true;
  };
  // The latest calls are the likeliest to be at fault, so it goes back ever further.
  for (size_t count = 0; !failure; count = std::min(4 * count + 1, history.size())) {
    std::vector<Case> calls(history.end() - static_cast<ptrdiff_t>(count), history.end());
    Append(calls, suspect_.sequence.earlier_calls);
    if (!fails(calls) && (count == history.size() || give_up())) return false;
    if (suspect_.sequence.interleaved) break;
  }
  if (!failure) return false;
  DropCalls(needed, fails, give_up);
  if (needed.size() > kMostEarlierCalls) return false;

  suspect_.sequence.earlier_calls = std::move(needed);
  suspect_.finding = failure->findings[0];
  passed_.clear();
  suspect_.outcome.judgement = std::move(failure->judgement);
  return true;
}

}  // namespace kwitness::inline search
