#include "engine/check/diagnose/experiments.h"

#include <algorithm>
#include <cmath>

#include "engine/check/trial/poison.h"
#include "engine/check/trial/writable.h"
#include "engine/core/errors.h"

namespace kwitness::diagnose {
namespace {

// In interpreter steps, of which a second has about a billion.
constexpr uint64_t kWorkPerRun = 500'000'000;
constexpr uint64_t kWork = 3'000'000'000;
constexpr size_t kMostRuns = 60;
constexpr uint64_t kTraceBytes = 48 << 20;
constexpr double kLauncherSeconds = 2;

constexpr size_t kMostRelatives = 3;
constexpr uint32_t kDraws = 24;
constexpr uint32_t kDrawsOfScalars = 4;
// For a failure that few values show, the witness's own are scaled by these.
constexpr double kScalings[] = {1.25, 0.875, 1.0625};
constexpr uint64_t kWorkForRelative = 1'000'000'000;
constexpr size_t kLeastUnlike = 2;
constexpr NodeId kMostNodesRemedied = 50'000;

}  // namespace

std::string Literal(const Experiments& experiments, double value) {
  if (!std::isinf(value)) return ToText(value, DType::kF32);
  return std::string(value < 0 ? "-" : "") +
         (experiments.is_in_ptx() ? "INFINITY" : "float(\"inf\")");
}

Experiments::Experiments(const Contract& contract, const Backend& backend, const Failure& failure)
    : contract(contract),
      failure(failure),
      finding(failure.finding),
      variants(contract, failure.input),
      own_trial_(std::make_unique<Trial>(contract, backend)),
      trial_(*own_trial_),
      most_work_(kWork) {}

Experiments::Experiments(Experiments& parent, const Failure& failure)
    : contract(parent.contract),
      failure(failure),
      finding(failure.finding),
      variants(contract, failure.input),
      trial_(parent.trial_),
      most_work_(kWorkForRelative),
      relatives_(std::make_unique<std::deque<Experiments>>()) {}

bool Experiments::is_spent() const { return work_ >= most_work_ || tried_.size() >= kMostRuns; }

Outcome Experiments::RunUnlisted(const Input& input, bool traced) {
  Outcome outcome = {.status = Outcome::Status::kUnjudged};
  const Case drawn_upstream = {.upstream_seed = 1};
  TrialOptions options = {.work_limit = kWorkPerRun,
                          .launcher_seconds = kLauncherSeconds,
                          .pinned_configs = failure.configs};
  if (input.upstream.empty() && !failure.input.upstream.empty()) options.upstream = &drawn_upstream;
  if (traced) options.trace = TraceRequest{.max_bytes = kTraceBytes};
  options.ignore_races = traced;
  if (!failure.input.earlier_calls.empty()) trial_.runner().Discard();
  try {
    outcome = trial_.Run(input, options);
  } catch (const UserError&) {
    // The reference fails on this input, which says nothing of the kernel.
  }
  if (outcome.status == Outcome::Status::kTooCostly) outcome.feedback.work = kWorkPerRun;
  // A run that was cut short may leave state behind, such as a lock that is held.
  if (!outcome.returned && contract.host == HostLanguage::kCuda) trial_.runner().Discard();
  return outcome;
}

std::vector<Finding> Experiments::WarningsOf(const Input& input) {
  std::vector<Finding> findings = RunUnlisted(input, /*traced=*/false).findings;
  std::erase_if(findings, [](const Finding& found) { return !IsWarning(found); });
  return findings;
}

Limits Experiments::LimitsFor(const Input& input) {
  if (!ChecksValues(contract)) return {};
  Request request = {.input = input,
                     .fill = kFills[input.platform.schedule_seed % kFills.size()],
                     .work_limit = kWorkPerRun,
                     .ignore_races = true,
                     .pinned_configs = failure.configs};
  NameWritable(contract, request);
  try {
    Reply reply = trial_.runner().Run(request, kLauncherSeconds);
    if (reply.stop) return {};
    std::vector<AllowedResult> all =
        AllowedResults(contract, input, reply.recording, reply.results, reply.observed);
    if (all.size() > reply.results.size()) return {};
    // A contract may say nothing of what the launcher returns, which comes first.
    Limits limits = {std::move(reply.results)};
    limits.allowed.resize(limits.actual.size() - all.size());
    for (AllowedResult& result : all) {
      const std::optional<Tensor>& actual = limits.actual.At(limits.allowed.size());
      if (!actual || actual->shape != result.shape) result.elements.clear();
      limits.allowed.push_back(std::move(result.elements));
    }
    return limits;
  } catch (const std::runtime_error&) {
    return {};
  }
}

std::optional<Input> Experiments::DrawRelative(uint32_t draw) const {
  Dims sizes = draw % 3 == 2 ? Dims{} : variants.UnequalSizes(draw / 3 % 3);
  if (draw % 3 == 0) {
    for (auto& [name, size] : sizes) {
      const int64_t own = failure.input.dims.at(name);
      size = own == 1 ? std::min<int64_t>(size, 3) : own + own / 2 + size;
    }
  }
  const auto is_dense = [&](size_t tensor) { return variants.IsDense(tensor); };
  const bool dense = draw % 4 == 0 || std::ranges::all_of(variants.Tensors(), is_dense);
  return draw < 2 ? variants.Mild(sizes, 3) : variants.Redrawn(sizes, draw, dense);
}

uint64_t Experiments::TryAsRelative(std::optional<Input> input) {
  if (!input || relatives_->size() == kMostRelatives) return 0;
  Outcome outcome = RunUnlisted(*input, false);
  if (const Finding* same = FindSameFinding(outcome, finding)) {
    if (input->upstream.empty()) input->upstream = std::move(outcome.upstream);
    other_failures_.push_back({*std::move(input), *same, failure.configs});
    relatives_->emplace_back(*this, other_failures_.back());
  }
  return outcome.feedback.work;
}

// Those that are least like the witness come first, since they are the likeliest to refute a guess.
std::deque<Experiments>& Experiments::relatives() {
  if (relatives_) return *relatives_;
  relatives_ = std::make_unique<std::deque<Experiments>>();
  uint64_t work = 0;
  for (uint32_t draw = 0; draw < kDraws && work < kWorkForRelative; ++draw) {
    if (relatives_->size() < kMostRelatives) work += TryAsRelative(DrawRelative(draw));
  }
  drawn_relatives_ = relatives_->size();
  for (uint32_t seed = 1; seed <= kDrawsOfScalars; ++seed) {
    TryAsRelative(variants.WithOtherScalars(seed));
  }
  if (const Dims sizes = variants.UnequalSizes(); !sizes.empty()) {
    TryAsRelative(variants.Repeated(sizes));
  }
  for (const double factor : kScalings) TryAsRelative(variants.Scaled(factor));
  return *relatives_;
}

std::vector<TracedRun*> Experiments::RunsForRemedies() {
  std::vector<TracedRun*> runs = {&witness()};
  size_t unlike = 0;
  const auto add = [&](TracedRun& run, bool is_unlike) {
    const bool is_usable = run.finding
                               ? run.slice() != nullptr && run.slice()->size() <= kMostNodesRemedied
                               : !run.execution.events.empty() && run.has_sample();
    if (is_usable) runs.push_back(&run);
    unlike += is_usable && is_unlike ? 1 : 0;
  };
  add(Watch("other values", variants.Mild({}, 1)), true);
  add(Watch("yet other values", variants.Mild({}, 2)), true);
  add(WatchSizes(variants.UnequalSizes()), true);
  for (size_t i = 0; i < relatives().size(); ++i)
    add(relatives()[i].witness(), i < drawn_relatives_);
  if (unlike < kLeastUnlike) runs.clear();
  return runs;
}

Outcome Experiments::Run(const std::string& change, const Input& input, bool traced) {
  if (is_spent()) return {.status = Outcome::Status::kUnjudged};
  Outcome outcome = RunUnlisted(input, traced);
  work_ += outcome.feedback.work;

  const auto [entry, is_new] = attempts_.try_emplace(change);
  Attempt& attempt = entry->second;
  if (const Finding* same = FindSameFinding(outcome, finding)) {
    attempt.finding = *same;
  } else if (!outcome.findings.empty() && !IsWarning(outcome.findings[0])) {
    attempt.finding = outcome.findings[0];
  }
  attempt.passes = !attempt.finding && outcome.status == Outcome::Status::kJudged;
  if (is_new && !change.empty()) {
    Experiment& tried = tried_.emplace_back(Experiment{change});
    if (attempt.finding) tried.failure = attempt.finding->kind;
    tried.judged = attempt.finding || attempt.passes;
  }
  return outcome;
}

Outcome Experiments::WithArithmetic(const Input& input, const Arithmetic& arithmetic) {
  return trial_.Run(input, {.pinned_configs = failure.configs,
                            .ignore_races = true,
                            .arithmetic = arithmetic,
                            .runs_wide = false,
                            .lead = 0});
}

const Attempt& Experiments::Try(const std::string& change, const std::optional<Input>& input) {
  if (input && !attempts_.contains(change)) Run(change, *input, false);
  return attempts_[change];
}

TracedRun& Experiments::WatchSizes(const Dims& sizes) {
  const char* caveat = finding.kind == Kind::kRace ? ", races ignored" : "";
  return Watch(SizesText(sizes) + caveat, sizes.empty() ? std::nullopt : variants.Mild(sizes));
}

TracedRun& Experiments::Watch(const std::string& change, const std::optional<Input>& input) {
  std::unique_ptr<TracedRun>& run = runs_[change];
  if (!run) {
    const Outcome outcome = input ? Run(change, *input, true) : Outcome{};
    Input whole = input.value_or(Input{});
    if (whole.upstream.empty()) whole.upstream = outcome.upstream;
    run = std::make_unique<TracedRun>(std::move(whole), attempts_[change].finding, outcome,
                                      [this](const Input& same) { return LimitsFor(same); });
  }
  return *run;
}

}  // namespace kwitness::diagnose
