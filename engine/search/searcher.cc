#include "engine/search/searcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/search/huge_probe.h"
#include "engine/search/libfuzzer.h"
#include "engine/search/rapidcheck.h"
#include "engine/trial/describe.h"
#include "engine/trial/tuners.h"

namespace kwitness {
namespace {

using Stage = SearchStatus::Stage;

// About half a second: one case may not use up much of a default search.
constexpr uint64_t kWorkPerCase = 500'000'000;
// Until one case has been judged, the kernel may simply be heavy at any size.
constexpr uint64_t kWorkForFirstCase = 10 * kWorkPerCase;

// A search opens with tiny cases, which find most bugs, and then with fresh ones of every size.
constexpr int64_t kTinyCases = 40;
constexpr int64_t kSeedCases = 64;
constexpr double kShareOfLeads = 0.3;
constexpr double kShareAfterAnother = 0.4;
// With this many unsupported cases and none judged, more would be no different.
constexpr int64_t kMostUnsupported = 50;

// Shrinking stops at a local minimum, or failing that at one of these.
constexpr uint64_t kShrinkWork = 15'000'000'000;
constexpr double kShrinkSeconds = 45;
constexpr int kMostShrinks = 4;
constexpr int kMostEarlierTried = 300;
// A launcher that is known to hang gets less patience: every smaller hang costs this long.
constexpr double kHangSeconds = 1;
// Shrinking would otherwise end on an input that is only just wrong, and might pass on a GPU.
constexpr double kClearRatio = 1.5;

constexpr double kMostCompileSeconds = 60;

// After a timed search, huge inputs get this share of its time more. Only compiling comes near it.
constexpr double kHugeShare = 0.25;
constexpr double kLeastHugeSeconds = 5;

}  // namespace

Searcher::Searcher(const Contract& contract, Trial& trial, const SearchOptions& options,
                   SearchStatus& status)
    : contract_(contract),
      trial_(trial),
      options_(options),
      status_(status),
      space_(contract),
      random_(options.seed),
      sizes_(space_.Elements(space_.Smallest()), contract.dims.size()),
      dictionary_(contract, space_, sizes_) {}

void Searcher::Run(const std::function<void(const SearchReport&)>& finish) {
  trial_.target().Start();
  start_ = Clock::now();
  status_.stage = Stage::kSearching;

  const auto run = [&](const std::optional<Case>& source) {
    if (Step(source ? *source : Next(std::nullopt))) return;
    ProbeHuge();
    report_.seconds = Seconds();
    finish(report_);
  };
  if (options_.guided) {
    const auto next = [this](const std::optional<Case>& parent) { return Next(parent); };
    RunLibFuzzer({run, next}, counters_.slots(), options_.seed);
  }
  while (true) run(std::nullopt);
}

void Searcher::ProbeHuge() {
  if (!options_.probes_huge || rejected_ || report_.error || report_.tally.launches == 0) return;
  const double deadline =
      Seconds() + std::max(kLeastHugeSeconds, kHugeShare * options_.seconds.value_or(HUGE_VAL));
  try {
    ProbeHugeInputs(
        contract_, trial_, options_, [&] { return status_.cancelled || Seconds() > deadline; },
        report_);
  } catch (const std::exception& error) {
    report_.tally.huge_skip = error.what();
  }
}

double Searcher::Seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

// Compiling for a real GPU takes most of a second for each specialisation.
double Searcher::SecondsForgiven() const {
  const Target& target = trial_.target();
  return target.on_gpu() ? std::min(target.compile_seconds(), kMostCompileSeconds) : 0;
}

bool Searcher::IsKnown(const Input& input, const Finding& finding) const {
  return options_.is_known && options_.is_known(input, finding);
}

Case Searcher::Fresh(size_t size_class) {
  return DrawCase(space_, sizes_.DrawLimit(size_class, random_), options_.seed, draws_++);
}

Case Searcher::Next(const std::optional<Case>& parent) {
  on_lead_ = false;
  size_class_ = report_.tally.cases < kTinyCases ? 0 : sizes_.Due();
  if (report_.tally.cases == 0) return space_.Smallest();
  if (!parent || report_.tally.cases < kSeedCases) return Fresh(size_class_);

  if (static_cast<double>(work_on_leads_) < kShareOfLeads * static_cast<double>(work_)) {
    if (std::optional<Case> lead = dictionary_.NextLead(random_)) {
      on_lead_ = true;
      return *lead;
    }
  }
  const SizeLimit limit = sizes_.Ceiling(size_class_);
  const bool fits = sizes_.ClassOf(space_.Elements(*parent)) == size_class_;
  if (random_.Chance(0.15)) {
    if (auto applied = dictionary_.Apply(fits ? *parent : Fresh(0), random_, limit))
      return *applied;
  }
  return fits && random_.Chance(0.75) ? space_.Mutate(*parent, random_, limit) : Fresh(size_class_);
}

bool Searcher::Step(const Case& source) {
  try {
    Try(source);
  } catch (const UserError& error) {
    const std::string input = Describe(space_.Materialize(source));
    report_.error = {error.where(), error.what() + (input.empty() ? "" : " (with " + input + ")")};
  } catch (const std::exception& error) {
    report_.doubt = fmt::format("a fault in kwitness itself: {}", error.what());
    return false;
  }
  const Tally& tally = report_.tally;
  status_.cases = tally.cases;
  status_.features = counters_.features();
  const bool settled = rejected_ || report_.error || status_.cancelled;
  const bool out_of_cases = options_.cases && tally.cases >= *options_.cases;
  const bool out_of_time =
      options_.seconds && Seconds() - seconds_in_pursuit_ - SecondsForgiven() >= *options_.seconds;
  const bool hopeless = tally.judged == 0 && unsupported_ >= kMostUnsupported;
  return !settled && !out_of_cases && !out_of_time && !hopeless;
}

void Searcher::Try(const Case& source) {
  const Input input = space_.Materialize(source);
  const Outcome outcome = RunOnFittingConfigs(
      trial_, input,
      {.work_limit = report_.tally.judged > 0 ? kWorkPerCase : kWorkForFirstCase,
       .upstream = &source});
  report_.tally.Count(outcome, input.dims);
  if (!outcome.reason.empty()) report_.last_skip = outcome.reason;

  uint64_t work = outcome.feedback.work;
  if (outcome.status == Outcome::Status::kTooCostly) {
    sizes_.NoteTooCostly(source.dims);
    work = std::max(work, kWorkPerCase / 10);
  } else if (work < kWorkPerCase / 8) {
    sizes_.NoteCheap(source.dims);
  }
  work_ += work;
  if (on_lead_) {
    work_on_leads_ += work;
  } else {
    sizes_.Charge(size_class_, work);
  }
  if (outcome.status == Outcome::Status::kUnsupported && ++unsupported_ == 1) {
    report_.doubt = outcome.reason;
  }

  // A case that was not judged is a poor parent, so only its operands are kept.
  const bool novel = (outcome.status == Outcome::Status::kJudged || counters_.features() == 0) &&
                     counters_.Record(outcome.feedback);
  dictionary_.Learn(source, outcome.feedback.comparisons, novel);

  for (const Finding& finding : outcome.findings) {
    if (IsKnown(input, finding)) continue;
    const auto same = [&](const Finding& other) { return SameBug(finding, other); };
    if (!rejected_ && std::ranges::none_of(pursued_, same)) Pursue(source, outcome, finding);
  }
  interrupted_ |= !outcome.returned;
  if (outcome.tuning.narrowed && outcome.returned && !rejected_ &&
      random_.Chance(kShareAfterAnother)) {
    TryAfterAnother(source);
  }
}

void Searcher::TryAfterAnother(const Case& source) {
  earlier_ = DrawVariation(space_, source, {2 * sizes_.Ceiling(1).elements}, random_);
  const Outcome outcome = RunOnFittingConfigs(trial_, InputOf(source),
                                              {.work_limit = kWorkPerCase, .upstream = &source});
  work_ += outcome.feedback.work;
  sizes_.Charge(size_class_, outcome.feedback.work);
  if (!outcome.findings.empty() && !IsWarning(outcome.findings[0]) &&
      !IsKnown(InputOf(source), outcome.findings[0])) {
    Pursue(source, outcome, outcome.findings[0]);
  }
  interrupted_ |= !outcome.returned;
  earlier_ = nullptr;
}

Input Searcher::InputOf(const Case& source) const {
  Input input = space_.Materialize(source);
  if (earlier_) input.earlier_calls = {space_.Materialize(earlier_(source))};
  return input;
}

Input Searcher::InputOf(const Failing& failing) const {
  Input input = InputOf(failing.source);
  input.upstream = failing.upstream;
  return input;
}

void Searcher::Pursue(const Case& source, const Outcome& outcome, const Finding& finding) {
  const double began = Seconds();
  status_.stage = Stage::kShrinking;
  Failing smallest = Minimize(source, outcome, finding);
  // Shrinking may end on a config that is too large for the GPU. The runner then avoids that one.
  for (int shrinks = 1; shrinks < kMostShrinks && !outcome.tuning.winners.empty(); ++shrinks) {
    const Outcome fitted = trial_.Run(InputOf(smallest), {.check_resources = true});
    if (!fitted.tuning.narrowed || FindSameBug(fitted, finding) != nullptr) break;
    smallest = Minimize(source, outcome, finding);
  }
  if (earlier_) MinimizeEarlier(smallest, finding);
  if (status_.cancelled) return;

  status_.stage = Stage::kConfirming;
  std::optional<Failure> failure = trial_.Confirm(InputOf(smallest), finding);
  if (!failure && smallest.source != source) {
    failure = trial_.Confirm(InputOf(Failing{source, outcome.upstream}), finding);
  }

  if (failure) {
    rejected_ = options_.strict || !IsWarning(finding);
    report_.failures.push_back(std::move(*failure));
  } else if (!interrupted_ && !IsWarning(finding)) {
    report_.doubt = fmt::format(
        "a case failed ({}), but not again in a fresh runner; does the launcher keep state "
        "between calls?",
        finding.message);
  }
  if (IsWarning(finding)) pursued_.push_back(finding);
  interrupted_ = false;
  status_.stage = Stage::kSearching;
  // An unconfirmed failure counts as search time, or a flaky launcher would never let a search end.
  if (failure) seconds_in_pursuit_ += Seconds() - began;
}

Searcher::Failing Searcher::Minimize(const Case& source, const Outcome& outcome,
                                     const Finding& finding) {
  TrialOptions options = {.work_limit = std::max(kWorkPerCase, 2 * outcome.feedback.work)};
  if (finding.kind == Kind::kHang) options.launcher_seconds = kHangSeconds;
  const double least_ratio =
      finding.kind == Kind::kMismatch ? std::min(outcome.judgement.worst_ratio, kClearRatio) : 0;

  uint64_t work = 0;
  status_.elements = ElementCount(space_.Materialize(source));
  // The shrinker moves to each case that fails, so these two follow it.
  Failing smallest = {source, outcome.upstream};
  std::optional<Contract> upstream = outcome.upstream_contract;
  const auto fails = [&](const Case& candidate) {
    const Input input = InputOf(candidate);
    if (IsKnown(input, finding)) return false;
    options.upstream = upstream ? &candidate : nullptr;
    Outcome tried = trial_.Run(input, options);
    work += tried.feedback.work;
    report_.tally.NoteReach(tried.feedback.reach);
    if (FindSameBug(tried, finding) == nullptr || tried.judgement.worst_ratio < least_ratio) {
      return false;
    }
    smallest = {candidate, std::move(tried.upstream)};
    upstream = std::move(tried.upstream_contract);
    status_.elements = ElementCount(input);
    return true;
  };
  const double deadline = Seconds() + kShrinkSeconds;
  const auto give_up = [&] {
    return work > kShrinkWork || Seconds() > deadline || status_.cancelled;
  };
  Case best = Shrink(space_, source, fails, give_up);
  while (upstream && ShrinkUpstream(*upstream, best, fails, give_up)) {
    best = Shrink(space_, best, fails, give_up);
  }
  return smallest;
}

void Searcher::MinimizeEarlier(const Failing& later, const Finding& finding) {
  const Case earlier = earlier_(later.source);
  int tried = 0;
  const auto fails = [&] {
    ++tried;
    return FindSameBug(trial_.Run(InputOf(later), {.work_limit = kWorkPerCase}), finding) !=
           nullptr;
  };
  const auto fails_after = [&](const Case& candidate) {
    earlier_ = [candidate](const Case& /*later*/) { return candidate; };
    return fails();
  };
  earlier_ = nullptr;
  if (fails()) return;
  fails_after(Shrink(space_, earlier, fails_after, [&] { return tried > kMostEarlierTried; }));
}

}  // namespace kwitness
