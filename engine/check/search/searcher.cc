#include "engine/check/search/searcher.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "engine/check/runner_client/runner_process.h"
#include "engine/check/search/huge_probe.h"
#include "engine/check/search/libfuzzer.h"
#include "engine/check/search/rapidcheck.h"
#include "engine/check/trial/describe.h"
#include "engine/check/trial/tuners.h"
#include "engine/core/heap.h"
#include "engine/os/clock.h"

namespace kwitness::inline search {
namespace {

using Stage = SearchStatus::Stage;
using Ending = SearchReport::Ending;

// Until one case has been judged, the kernel may simply be heavy at any size.
constexpr uint64_t kWorkForFirstCase = 10 * kWorkPerCase;
// With this many unsupported cases and none judged, more would be no different.
constexpr int64_t kMostUnsupported = 50;
// A reference may well refuse all the tiny cases that come first.
constexpr int64_t kMostRefused = 200;

// A known bug may shrink further from another case. These limit how often that is tried, and how
// much other work must come first.
constexpr int kMostSecondLooks = 8;
constexpr uint64_t kWorkBeforeSecondLook = 200'000'000;

constexpr double kMostCompileSeconds = 60;

// The extra time for huge inputs, as a share of the search's. Only compiling uses much of it.
constexpr double kHugeShare = 0.25;
constexpr double kLeastHugeSeconds = 5;

// PTX gets this share of the search's work. A campaign's later slices have it only once they are
// long.
constexpr uint64_t kWorkForOneOfPtx = 5;
constexpr double kShareForCompiler = 0.25;  // Of a check's time.
constexpr uint64_t kWorkOfLongSlice = 4'000'000'000;

// The long cases come after this many, by which most bugs have shown on a smaller input.
constexpr int64_t kCasesBeforeLong = 160;
constexpr double kShareOfLong = 0.4;
constexpr int64_t kMostTriedElements = 1 << 29;
// Each step in shrinking a long case is slow, and the first few gain the most.
constexpr uint64_t kWorkToShrinkLong = 3'000'000'000;

// A search that has less than one long case's work to spare runs only its `try` lines.
uint64_t WorkForLongCases(const SearchOptions& options) {
  constexpr double kWorkPerSecond = 1e9;
  constexpr double kWorkPerSmallCase = 2e6;
  constexpr double kMostWork = 1e11;
  double work = std::min(kMostWork, kWorkPerSecond * options.seconds.value_or(HUGE_VAL));
  if (options.cases) work = std::min(work, kWorkPerSmallCase * static_cast<double>(*options.cases));
  if (options.work) work = std::min(work, static_cast<double>(*options.work));
  const auto share = static_cast<uint64_t>(kShareOfLong * work);
  return share > kWorkPerCase ? share : 0;
}

std::string WithInput(const std::string& message, const Input& input) {
  const std::string text = Describe(input);
  return text.empty() ? message : message + " (with " + text + ")";
}

}  // namespace

void SearchReport::Merge(const SearchReport& other) {
  tally.Merge(other.tally);
  if (doubt.empty()) doubt = other.doubt;
  if (last_skip.empty()) last_skip = other.last_skip;
  if (!error) error = other.error;
  if (!refusal) refusal = other.refusal;
}

Searcher::Searcher(const Contract& contract, Trial& trial, SearchOptions options,
                   SearchStatus& status)
    : contract_(contract),
      trial_(trial),
      options_(std::move(options)),
      status_(status),
      space_(contract),
      chooser_(contract, space_, options_.seed),
      sequences_(contract, space_, options_.seed),
      production_(contract, space_.Smallest(), options_.seed, WorkForLongCases(options_)),
      least_elements_(ElementCount(space_.Materialize(space_.Smallest()))),
      symptoms_(contract, trial.runner().backend()) {
  if (!options_.history) return;
  report_.memory = std::move(options_.history->memory);
  chooser_.Resume(report_.memory);
  triage_.emplace(contract, space_, trial, symptoms_, options_.history->bugs,
                  report_.memory.aliases);
}

void Searcher::Run(const std::function<void(const SearchReport&)>& finish) {
  KeepFreedMemory();
  trial_.runner().Start();
  start_ = Clock::now();
  own_seconds_at_start_ = OwnSeconds();
  status_.stage = Stage::kSearching;

  const auto run = [&](const std::optional<Case>& source) {
    if (chooser_.PretendToRun()) return;
    Attempt(source ? *source : chooser_.Next(std::nullopt));
    const int64_t due = std::min(kCasesBeforeLong, options_.cases.value_or(INT64_MAX) / 2);
    if (!had_long_cases_ && report_.tally.cases >= due) RunLongCases();
    if (!IsOver()) return;
    FinishFloor();
    // The search may since have met a constant that is longer than any dim has been.
    RunLongCases();
    if (options_.probes_huge && production_.HasLinesLeft() && report_.doubt.empty())
      report_.doubt = "the search ended before each `try` line had run";
    report_.tally.unpassed = production_.Unpassed(report_.tally, chooser_.constants());
    report_.seconds_beside += SecondsForgiven();
    AskCompiler();
    ProbeHuge();
    report_.seconds = Seconds();
    if (triage_) chooser_.Leave(report_.memory);
    finish(report_);
  };
  if (options_.guided) {
    const auto next = [this](const std::optional<Case>& parent) {
      const std::optional<Case> remembered = chooser_.NextRemembered();
      return remembered ? *remembered : chooser_.Next(parent);
    };
    RunLibFuzzer({run, next}, chooser_.counters().watched(), options_.seed);
  }
  while (true) run(std::nullopt);
}

void Searcher::AskCompiler() {
  if (contract_.task && contract_.task->other_shapes) return;
  if (survey_.size() == 0 ||
      (triage_ && !options_.probes_huge && chooser_.work() < kWorkOfLongSlice))
    return;
  const double began = Seconds();
  const double beside = report_.seconds_beside;
  Outcome outcome;
  const Recheck recheck = [&](const Case& source) -> const Outcome* {
    if (settled_ || status_.cancelled) return nullptr;
    Attempt(source, [&] {
      const Input input = space_.Materialize(source);
      outcome = trial_.Run(input, {.work_limit = kWorkPerCase,
                                   .check_resources = true,
                                   .by_transcript = true,
                                   .upstream = &source,
                                   .runs_wide = false});
      report_.tally.compiled.Count(outcome);
      MinimizeFindings(source, input, outcome);
    });
    return &outcome;
  };
  survey_.Run(recheck, report_.tally.compiled);
  // The launcher may have kept kernels that were compiled with no regard to alignment.
  trial_.runner().Discard();
  calls_.Clear();
  ptx_replays_.Run(recheck, chooser_.work() / kWorkForOneOfPtx, options_.seed);
  report_.seconds_beside = beside + Seconds() - began;
}

void Searcher::RunLongCases() {
  had_long_cases_ = true;
  if (!options_.probes_huge || report_.tally.judged == 0) return;
  const std::vector<int64_t> constants = chooser_.constants();
  // Steps take longer on some machines, and the rest of the search needs its time too.
  const double deadline = OwnSeconds() + kShareOfLong * options_.seconds.value_or(HUGE_VAL);
  while (GoesOn()) {
    if (OwnSeconds() > deadline) production_.Hurry();
    const std::optional<ProductionSizes::Step> step = production_.Next(report_.tally, constants);
    if (!step) return;
    TryLong(*step);
  }
}

// A long case that cannot be judged is no reason for doubt, unless the contract asks for it.
void Searcher::TryLong(const ProductionSizes::Step& step) {
  const Case& source = step.source;
  Input input;
  Outcome outcome;
  try {
    if (space_.Elements(source) > kMostTriedElements) throw TooCostly("its tensors are too large");
    input = space_.Materialize(source);
    outcome = RunOnFittingConfigs(
        trial_, input,
        {.work_limit = step.work_limit, .upstream = step.backward ? &source : nullptr});
  } catch (const std::exception& error) {
    outcome = {.status = Outcome::Status::kTooCostly, .reason = error.what()};
  }
  report_.tally.Count(outcome, input.dims);
  production_.Learn(outcome);
  if (outcome.returned && !Fails(outcome)) survey_.Note(source, outcome);
  interrupted_ |= !outcome.returned;
  Attempt(source, [&] { MinimizeFindings(source, input, outcome); });
  if (Fails(outcome) && outcome.judgement.sampled && GoesOn() && !triage_ &&
      !IsKnown(input, outcome.findings[0])) {
    report_.doubt = WithInput(
        "a sample of the programs gives a wrong result, which a run of all "
        "of them could not confirm",
        input);
  }
  if (step.line == nullptr || Fails(outcome) || outcome.status == Outcome::Status::kJudged) return;
  if (step.backward && !contract_.gradients.empty() && GoesOn()) {
    // The report then says that the gradients fell short.
    TryLong({source, step.work_limit, /*backward=*/false, step.line});
  } else if (outcome.findings.empty()) {
    report_.doubt = fmt::format("the `try` on line {} could not be judged: {}",
                                step.line->where.line, outcome.reason);
  }
}

void Searcher::ProbeHuge() {
  if (contract_.task) return;  // Its own shape is its only huge one.
  if (!options_.probes_huge || settled_ || status_.cancelled || report_.tally.launches == 0) return;
  const double began = Seconds();
  const double deadline =
      OwnSeconds() + std::max(kLeastHugeSeconds, kHugeShare * options_.seconds.value_or(HUGE_VAL));
  try {
    ProbeHugeInputs(
        contract_, trial_, options_, [&] { return status_.cancelled || OwnSeconds() > deadline; },
        report_);
  } catch (const std::exception& error) {
    report_.tally.huge_skip = error.what();
  }
  report_.seconds_beside += Seconds() - began;
  if (report_.ending == Ending::kAsAsked) report_.ending = Ending::kProbedHuge;
}

double Searcher::Seconds() const { return SecondsSince(start_); }

double Searcher::OwnSeconds() const {
  return ProcessorSeconds(getpid()) + trial_.runner().own_seconds() - own_seconds_at_start_;
}

// Time that does not count against the budget. With a cold cache, compiles would leave a heavy
// kernel only a few dozen cases, and for a real GPU each takes most of a second.
double Searcher::SecondsForgiven() const {
  const RunnerClient& target = trial_.runner();
  return target.reload_seconds() +
         std::min(target.compile_seconds(),
                  target.on_gpu() ? kMostCompileSeconds : options_.seconds.value_or(0));
}

bool Searcher::IsKnown(const Input& input, const Finding& finding) const {
  return options_.is_known && options_.is_known(input, finding);
}

bool Searcher::OutOfTime() const {
  if (!options_.seconds) return false;
  const double reserve = survey_.size() == 0 || triage_ ? 0 : kShareForCompiler * *options_.seconds;
  return Seconds() - report_.seconds_beside - SecondsForgiven() >= *options_.seconds - reserve;
}

bool Searcher::HasMetFloor() const {
  return !options_.floor ||
         options_.floor->MayEnd({report_.tally.cases, chooser_.work(), OwnSeconds(),
                                 report_.seconds_beside + SecondsForgiven()});
}

bool Searcher::HasRunItsCases() const {
  return options_.cases && report_.tally.cases >= *options_.cases;
}

bool Searcher::GoesOn() const {
  return !settled_ && !status_.cancelled && report_.ending == Ending::kAsAsked && !HasRunItsCases();
}

// Runs the accuracy tests and large cases that the floor demands and a short search has lacked.
void Searcher::FinishFloor() {
  if (!options_.floor || !GoesOn()) return;
  report_.shortfall = WorkFloor::Shortfall(report_.tally.cases);
  if (!report_.shortfall.empty()) return;
  const Tally& tally = report_.tally;
  for (int64_t tests = tally.accuracy_tests;
       tests < WorkFloor::LeastAccuracyTests(tally.worst_accuracy_ratio) &&
       tally.HasNarrowResults() && GoesOn();
       ++tests) {
    Attempt(chooser_.NextOrdinary());
  }
  if (!options_.floor->LacksLargeCases()) return;
  for (int draw = 0; draw < WorkFloor::kLeastLargeCases && GoesOn(); ++draw) {
    Attempt(DrawCase(space_, {WorkFloor::ElementsOfDraw(draw)}, ~options_.seed, draw));
  }
}

bool Searcher::IsOver() {
  const Tally& tally = report_.tally;
  status_.cases = tally.cases;
  status_.features = chooser_.counters().features();
  if (tally.judged == 0 && (unsupported_ >= kMostUnsupported || refused_ >= kMostRefused)) {
    report_.ending = Ending::kHopeless;
  }
  return settled_ || status_.cancelled || report_.ending != Ending::kAsAsked ||
         (OutOfTime() && HasMetFloor()) || HasRunItsCases() ||
         (options_.work && chooser_.work() >= *options_.work);
}

void Searcher::Attempt(const Case& source) {
  Attempt(source, [&] { Try(source); });
}

void Searcher::Attempt(const Case& source, const std::function<void()>& step) {
  const int killed = KilledRunners();
  try {
    const std::string doubt = report_.doubt;
    step();
    if (KilledRunners() == killed || settled_) return;
    // Only a case that gets its runner killed twice has anything to do with it.
    report_.doubt = doubt;
    step();
  } catch (const UserError& error) {
    report_.error = {error.where(), WithInput(error.what(), space_.Materialize(source))};
    settled_ = true;
    if (KilledRunners() != killed) report_.ending = Ending::kCutShort;
  } catch (const std::exception& error) {
    report_.doubt = fmt::format("a fault in kwitness itself: {}", error.what());
    settled_ = true;
    report_.ending = Ending::kCutShort;
  }
}

Input Searcher::InputFor(const Case& source, const TrialOptions& options) {
  if (std::vector<Case> cases = chooser_.TakeNewBatch(); !cases.empty()) {
    std::vector<Input> inputs;
    inputs.reserve(cases.size());
    for (const Case& next : cases) inputs.push_back(space_.Materialize(next));
    trial_.Expect(inputs, options);
    batch_.clear();
    for (size_t i = 0; i < cases.size(); ++i) {
      batch_.emplace_back(std::move(cases[i]), std::move(inputs[i]));
    }
  }
  if (batch_.empty() || batch_.front().first != source) return space_.Materialize(source);
  Input input = std::move(batch_.front().second);
  batch_.pop_front();
  return input;
}

void Searcher::Try(const Case& source) {
  TrialOptions options = {.work_limit = report_.tally.judged > 0 ? kWorkPerCase : kWorkForFirstCase,
                          .by_transcript = true,
                          .upstream = &source};
  if (triage_) options.launcher_seconds = triage_->launcher_seconds();
  const Input input = InputFor(source, options);
  const Outcome outcome = RunOnFittingConfigs(trial_, input, options);
  report_.tally.Count(outcome, input.dims);
  if (!outcome.reason.empty()) report_.last_skip = outcome.reason;
  if (options_.floor) options_.floor->NoteCase(space_.Elements(source));
  if (outcome.refusal && refused_++ == 0) {
    report_.refusal = {outcome.refusal->where, WithInput(outcome.refusal->label, input)};
  }
  if (outcome.status == Outcome::Status::kUnsupported) {
    if (unsupported_++ == 0 || report_.doubt.empty()) report_.doubt = outcome.reason;
  }
  chooser_.Learn(source, outcome, triage_ && Fails(outcome));

  if (outcome.returned && !Fails(outcome)) {
    survey_.Note(source, outcome);
    ptx_replays_.Note(source, outcome);
  }
  MinimizeFindings(source, input, outcome);
  if (!outcome.returned || Fails(outcome) || source.sampled || settled_ || HasRunItsCases()) return;
  if (const auto choice = sequences_.After(source, outcome)) TrySequence(*choice, outcome, options);
}

void Searcher::MinimizeFindings(const Case& source, const Input& input, const Outcome& outcome) {
  for (const Finding& finding : outcome.findings) {
    const auto same = [&](const Finding& other) { return SameFinding(finding, other); };
    if (!settled_ && !IsKnown(input, finding) && std::ranges::none_of(minimized_, same)) {
      Minimize({source, outcome, finding});
    }
  }
  interrupted_ |= !outcome.returned;
  if (outcome.returned && !source.sampled) calls_.Add(source);
}

void Searcher::TrySequence(const SequenceChooser::Choice& choice, const Outcome& first,
                           TrialOptions options) {
  if (choice.needs_fresh_runner) {
    const double began = Seconds();
    trial_.runner().Discard();
    trial_.runner().Start();
    report_.seconds_beside += Seconds() - began;
    calls_.Clear();
    interrupted_ = false;
  }
  options.upstream = &choice.source;
  const Input input = InputOf(space_, choice.source, choice.sequence);
  const Outcome outcome = RunOnFittingConfigs(trial_, input, options);
  chooser_.Charge(outcome.feedback.work);
  report_.tally.NoteReach(outcome.feedback.reach);
  sequences_.Learn(first, outcome);

  const bool is_news = Fails(outcome) && !IsKnown(input, outcome.findings[0]);
  // The last call may be wrong by itself, and triage must then see it as any other.
  const Outcome alone =
      is_news ? trial_.Run(space_.Materialize(choice.source), options) : Outcome{};
  if (is_news && FindSameFinding(alone, outcome.findings[0]) == nullptr) {
    Minimize({choice.source, outcome, outcome.findings[0], choice.sequence});
  } else {
    for (const Case& earlier : choice.sequence.earlier_calls) calls_.Add(earlier);
    if (is_news) Minimize({choice.source, alone, alone.findings[0]});
  }
  interrupted_ |= !outcome.returned;
  if (outcome.returned) calls_.Add(choice.source);
}

void Searcher::Minimize(FailingCase suspect) {
  if (triage_) {
    MinimizeIfNew(std::move(suspect), *triage_, report_.memory);
  } else {
    const double began = Seconds();
    const uint64_t most_work = suspect.source.sampled ? kWorkToShrinkLong : UINT64_MAX;
    Minimizer minimizer(space_, trial_, status_, report_.tally, std::move(suspect),
                        {[&](const Case& /*source*/, const Input& input, const Finding& finding) {
                           return IsKnown(input, finding);
                         },
                         [&] { return status_.cancelled || minimizer.work() > most_work; }});
    minimizer.Shrink();
    if (!status_.cancelled) Confirm(minimizer, began);
  }
  status_.stage = Stage::kSearching;
}

// A campaign that is interrupted stops shrinking, but still confirms what it has.
void Searcher::MinimizeIfNew(FailingCase suspect, Triage& triage, SearchMemory& memory) {
  const double began = Seconds();
  const Triage::Ruling ruling = triage.Examine(suspect);
  chooser_.Charge(ruling.work);
  if (ruling.bug != nullptr) {
    const bool could_end_lower = ruling.bug->elements > least_elements_ &&
                                 ruling.bug->symptom.finding.kind == suspect.finding.kind;
    const bool affordable = memory.second_looks < kMostSecondLooks &&
                            chooser_.work() > kWorkBeforeSecondLook + 10 * work_on_known_;
    // Each of these costs a runner, or a wait.
    const bool slow = suspect.finding.kind == Kind::kHang || suspect.finding.kind == Kind::kCrash;
    if (!could_end_lower || !affordable || slow) return;
    ++memory.second_looks;
  }

  const auto slips = triage.Slips(ruling, suspect);
  const auto excludes = [&](const Case& source, const Input& input, const Finding& finding) {
    return IsKnown(input, finding) || slips(source, input);
  };
  Minimizer minimizer(
      space_, trial_, status_, report_.tally, std::move(suspect),
      {excludes, [&] { return status_.cancelled || (ruling.bug != nullptr && OutOfTime()); }});
  const Input shrunk = minimizer.Shrink();
  work_on_known_ += minimizer.work() + kWorkBeforeSecondLook / 10;
  // Shrinking that was cut short may leave layouts that are not needed, and so look like news.
  if (ruling.bug != nullptr && (OutOfTime() || status_.cancelled)) return;
  if (triage.NoteShrunk(ruling.symptom, shrunk, minimizer.finding())) Confirm(minimizer, began);
}

void Searcher::Confirm(Minimizer& minimizer, double began) {
  const Finding& finding = minimizer.finding();
  if (std::optional<Failure> failure = minimizer.Confirm(calls_.calls())) {
    settled_ = triage_ || options_.strict || !IsWarning(failure->finding);
    report_.failures.push_back(std::move(*failure));
    // An unconfirmed failure counts as search time, or a flaky launcher would never let it end.
    report_.seconds_beside += Seconds() - began;
  } else if (!interrupted_ && !IsWarning(finding)) {
    report_.doubt = fmt::format(
        "a case failed ({}), but not again in a fresh runner, even after up to {} of the calls "
        "before it; does the launcher count its calls, or depend on the time?",
        finding.message, kMostEarlierCalls);
  }
  if (IsWarning(finding)) minimized_.push_back(finding);
  calls_.Clear();
  for (const Case& call : minimizer.last_confirmed()) calls_.Add(call);
  interrupted_ = false;
}

}  // namespace kwitness::inline search
