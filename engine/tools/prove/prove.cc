#include "engine/tools/prove/prove.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "engine/check/search/huge_probe.h"
#include "engine/check/trial/tuners.h"
#include "engine/core/paths.h"
#include "engine/os/clock.h"
#include "engine/tools/prove/leads.h"
#include "engine/tools/prove/obligations.h"

namespace kwitness::prove {
namespace {

using Status = Proof::Status;

// A place that is in doubt on one path mostly is on all, and each try may take seconds.
constexpr int kMostTriesPerPlace = 3;
constexpr size_t kMostPlacesShown = 8;
constexpr double kSecondsForHugeInputs = 5;
constexpr int kRunsToCrossCheck = 8;
constexpr int64_t kElementsToCrossCheck = 512;
// The wall clock stops only a launcher that sleeps, or that never finishes loading.
constexpr double kMostSlowdown = 10;
constexpr double kMostLoadSeconds = 120;

class Prover : public PathVisitor {
 public:
  Prover(const Contract& contract, const ProveOptions& options, ForkServer& server)
      : contract_(contract),
        options_(options),
        server_(server),
        solver_(FindZ3(server.python())),
        seconds_(options.check.seconds.value_or(kDefaultProofSeconds)) {}

  void Run(Result& result) {
    try {
      if (contract_.task) throw Unsupported("a solution to a task has no contract to prove");
      const CheckOptions& check = options_.check;
      const bool is_python = contract_.host == HostLanguage::kPython;
      if (is_python) server_.Start();
      const bool is_complete =
          is_python ? FollowPython(contract_, check.capability, server_, solver_, *this)
                    : FollowCuda(contract_, check.capability, check.nvcc, solver_, *this);
      is_cut_short_ |= !is_complete;
    } catch (const Unsupported& error) {
      // If the code has a mistake in it, this says so as `check` would.
      if (proof_.paths == 0 && !contract_.task) IfItRuns([&] { RunSmallest(); });
      NoteGap({{}, error.what()});
    }
    if (is_cut_short_ && !HasRejected()) {
      NoteGap({{}, fmt::format("time ran out after {} paths through the launcher", proof_.paths)});
    }
    if (proof_.launches == 0 && !HasRejected() && proof_.undecided.empty()) {
      NoteGap({{}, "no kernel was launched"});
    }
    Conclude();
    if (!failures_.empty() && !options_.check.corpus.empty())
      SaveBugs(contract_, options_.check, *backend_, failures_, result);
    const bool is_proved = proof_.bounds == Status::kProved && proof_.races == Status::kProved;
    result.verdict = HasRejected() ? Verdict::kReject
                     : is_proved   ? Verdict::kProved
                                   : Verdict::kUnknown;
    if (result.verdict == Verdict::kUnknown) result.reason = Reason();
    if (result.verdict == Verdict::kReject) proof_.undecided.clear();
    proof_.queries = solver_.queries();
    result.proof = proof_;
    result.seconds = OwnSeconds();
  }

  void Loaded(pid_t process) override {
    python_ = process;
    python_loading_ = python_seconds_ = ProcessorSeconds(process);
  }

  void Visit(const Launch& launch, const Path& path) override {
    if (options_.show_launch) options_.show_launch(ToText(launch));
    ++proof_.launches;
    proof_.accesses += std::ssize(launch.accesses);
    Obligations obligations(launch, solver_, [&](Property property, const SourceLocation& where) {
      const auto tries = tries_.find({property, where});
      return IsDone() || (tries != tries_.end() && tries->second >= kMostTriesPerPlace);
    });
    Pursue(obligations.Bounds(), path);
    Pursue(obligations.Races(), path);
    if (!has_doubt_[Property::kBounds]) Pursue(obligations.Wraps(limit_), path);
    grid_fits_ = grid_fits_ && limit_.bits == 0 && obligations.GridFits();
    for (auto bits = kLimitBits.rbegin(); *bits > 0 && *bits < least_bits_; ++bits) {
      const Term small = And(launch.facts, AllSmallerThan(launch, PowerOfTwo(*bits)));
      if (solver_.Check(small, 1) == Solver::Answer::kPossible) least_bits_ = *bits;
    }
  }

  void End(const Ending& ending, const Path& path) override {
    ++proof_.paths;
    if (options_.show_progress) options_.show_progress(proof_);
    for (const std::string& sentence : ending.assumptions) {
      if (std::ranges::count(assumed_, sentence) == 0) assumed_.push_back(sentence);
    }
    if (!ending.gap.label.empty()) NoteGap(ending.gap);
    if (ending.raised && raised_paths_++ < 2 * kMostTriesPerPlace) Follow(Truth(true), path, false);
  }

  // Whatever has been skipped for want of time leaves the proof incomplete.
  bool IsDone() override {
    is_cut_short_ = is_cut_short_ || HasRejected() || IsOutOfTime();
    return is_cut_short_;
  }

 private:
  // Processor time, without that of loading, so that a busy machine gets the same answer.
  double OwnSeconds() {
    if (python_ != 0) python_seconds_ = std::max(python_seconds_, ProcessorSeconds(python_));
    return ProcessorSeconds(getpid()) - engine_before_ + solver_.seconds() + python_seconds_ -
           python_loading_ + (trial_ ? trial_->runner().own_seconds() : 0);
  }

  bool IsOutOfTime() {
    return OwnSeconds() > seconds_ ||
           SecondsSince(began_) > kMostSlowdown * seconds_ + kMostLoadSeconds;
  }

  Trial& trial() {
    if (!trial_) {
      const CheckOptions& check = options_.check;
      backend_ = MakeBackend(contract_, DeviceKind::kCpu, check.capability, check.nvcc, server_);
      trial_.emplace(contract_, *backend_);
    }
    return *trial_;
  }

  // For runs that the proof does not rest on.
  static void IfItRuns(const std::function<void()>& run) {
    try {
      run();
    } catch (const Unsupported&) {
    } catch (const TooCostly&) {
    }
  }

  void RunSmallest() {
    const CaseSpace space(contract_);
    trial().Run(space.Materialize(space.Smallest()));
  }

  bool HasRejected() const {
    return std::ranges::any_of(
        failures_, [&](const Failure& failure) { return Rejects(failure, options_.check); });
  }

  void NoteUndecided(const Mark& mark) {
    const bool is_new = std::ranges::none_of(proof_.undecided, [&](const Mark& other) {
      return other.where == mark.where && (mark.where.line > 0 || other.label == mark.label);
    });
    if (is_new && proof_.undecided.size() < kMostPlacesShown) proof_.undecided.push_back(mark);
  }

  void NoteGap(const Mark& gap) {
    has_gap_ = true;
    NoteUndecided(gap);
  }

  std::optional<Failure> Follow(Term lead, const Path& path, bool as_ptx) {
    const auto out_of_time = [&] { return IsOutOfTime(); };
    std::optional<Failure> failure =
        LeadFollower(contract_, trial(), solver_, out_of_time).Follow(lead, path, as_ptx);
    const auto is_same = [&](const Failure& other) {
      return SameFinding(other.finding, failure->finding);
    };
    if (!failure || std::ranges::any_of(failures_, is_same)) return failure;
    BlameTuner(contract_, trial(), *failure);
    return failures_.emplace_back(*failure);
  }

  void Pursue(const std::vector<Doubt>& doubts, const Path& path) {
    for (const Doubt& doubt : doubts) {
      has_doubt_[doubt.property] = true;
      ++tries_[{doubt.property, doubt.where}];
      NoteUndecided({doubt.where, "it is not proved that " + doubt.what});
      for (const Term lead : doubt.leads) {
        if (IsDone()) break;
        const std::optional<Failure> failure = Follow(lead, path, doubt.needs_threads);
        if (!failure) continue;
        // An access to a gap or an input, or an index that wraps, shows as a finding of many kinds.
        const Kind kind = failure->finding.kind;
        if (doubt.property == Property::kOverflow) proof_.overflow = Status::kRefuted;
        if (doubt.property == Property::kBounds &&
            (kind == Kind::kInputModified || kind == Kind::kUninitialized)) {
          proof_.bounds = Status::kRefuted;
        }
        break;
      }
    }
  }

  // Some real runs, in case the launcher does something that the proof has no eyes for.
  void CrossCheck() {
    const CaseSpace space(contract_);
    Random random(0);
    for (int run = 0; run < kRunsToCrossCheck && !IsOutOfTime(); ++run) {
      const Case source = run == 0 ? space.Smallest() : space.Draw(random, {kElementsToCrossCheck});
      const Outcome outcome = RunOnFittingConfigs(trial(), space.Materialize(source), {});
      for (const Finding& finding : outcome.findings) {
        if (finding.kind != Kind::kOutOfBounds && finding.kind != Kind::kRace) continue;
        return NoteGap({finding.marks.empty() ? SourceLocation{} : finding.marks[0].where,
                        "a run has failed here, against the proof; `check` looks for a witness"});
      }
    }
  }

  // The search's own probe says whether a wrap that is assumed away is there, and whether it
  // rejects.
  void ProbeHuge() {
    SearchReport report;
    const double deadline = std::max(OwnSeconds() + kSecondsForHugeInputs, seconds_);
    const auto is_late = [&] { return OwnSeconds() > deadline; };
    IfItRuns([&] {
      ProbeHugeInputs(contract_, trial(), {.strict = options_.check.strict}, is_late, report);
    });
    failures_.insert(failures_.end(), report.failures.begin(), report.failures.end());
  }

  void Conclude() {
    if (limit_.bits > 0 && limit_.bits < least_bits_ && !is_cut_short_) {
      NoteGap({limit_.where, "an index here may wrap on the smallest input"});
    }
    const bool never_wraps = limit_.bits == 0 && grid_fits_;
    // All else is about the addresses that the IR gives, which must be the machine's.
    const auto is_sound = [&] {
      return !has_gap_ && !is_cut_short_ && !has_doubt_[Property::kBounds] &&
             !has_doubt_[Property::kOverflow] && !HasRejected();
    };
    if (is_sound() && !has_doubt_[Property::kRaces]) IfItRuns([&] { CrossCheck(); });
    // CUDA's own build may wrap where the one that was read has widened an index.
    if (is_sound() && (!never_wraps || contract_.host == HostLanguage::kCuda)) ProbeHuge();
    if (is_sound()) {
      proof_.bounds = Status::kProved;
      if (!has_doubt_[Property::kRaces]) proof_.races = Status::kProved;
      if (never_wraps) proof_.overflow = Status::kProved;
      ListAssumptions();
    }
    for (const Failure& failure : failures_) {
      const Kind kind = failure.finding.kind;
      if (kind == Kind::kOutOfBounds) proof_.bounds = Status::kRefuted;
      if (kind == Kind::kRace) proof_.races = Status::kRefuted;
      if (kind == Kind::kIndexOverflow) proof_.overflow = Status::kRefuted;
    }
  }

  void ListAssumptions() {
    if (limit_.bits > 0) {
      proof_.assumes.push_back(
          fmt::format("Each tensor, with its gaps, and each stride is smaller than 2^{} elements. "
                      "Past that, an index at {}:{} may wrap.",
                      limit_.bits, DisplayPath(limit_.where.file), limit_.where.line));
    }
    proof_.assumes.emplace_back(
        "The arguments share no memory, and the files and settings that the launcher reads are "
        "as they are now.");
    proof_.assumes.insert(proof_.assumes.end(), assumed_.begin(), assumed_.end());
  }

  std::string Reason() const {
    if (proof_.undecided.empty()) return "a run has contradicted the proof";
    const Mark& first = proof_.undecided[0];
    if (first.where.line == 0) return first.label;
    return fmt::format("{}:{}: {}", DisplayPath(first.where.file), first.where.line, first.label);
  }

  const Contract& contract_;
  const ProveOptions& options_;
  ForkServer& server_;
  Solver solver_;
  double seconds_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  double engine_before_ = ProcessorSeconds(getpid());
  pid_t python_ = 0;
  double python_loading_ = 0;
  double python_seconds_ = 0;
  std::unique_ptr<Backend> backend_;
  std::optional<Trial> trial_;

  Proof proof_;
  std::vector<Failure> failures_;
  std::vector<std::string> assumed_;
  std::map<std::pair<Property, SourceLocation>, int> tries_;
  std::map<Property, bool> has_doubt_;
  SizeLimit limit_;
  int least_bits_ = 64;  // The lowest limit that some input is known to be within.
  int raised_paths_ = 0;
  bool grid_fits_ = true;
  bool has_gap_ = false;
  bool is_cut_short_ = false;
};

}  // namespace

Result Prove(const Contract& contract, const ProveOptions& options, ForkServer& server) {
  ForgetTerms();
  Result result = {.target = TargetName(contract), .seed = options.check.seed};
  result.tally.values_checked = false;
  CatchInto(result, [&] { Prover(contract, options, server).Run(result); });
  if (result.verdict != Verdict::kError && !result.proof) result.proof.emplace();
  return result;
}

void RequireSolver(const ForkServer& server) { FindZ3(server.python()); }

}  // namespace kwitness::prove
