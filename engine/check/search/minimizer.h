// From a case that failed to a failure: shrinks it, and confirms it in a fresh runner.
#pragma once

#include <functional>
#include <optional>
#include <unordered_set>

#include "engine/check/search/rapidcheck.h"
#include "engine/check/search/sequence.h"
#include "engine/check/search/status.h"
#include "engine/check/trial/tally.h"
#include "engine/check/trial/trial.h"

namespace kwitness::inline search {

// About half a second: one case may not use up much of a default search.
inline constexpr uint64_t kWorkPerCase = 500'000'000;

// The timeout once a launcher is known to hang, since each further hang takes all of it.
inline constexpr double kKnownHangSeconds = 1;

// A case that has failed once.
struct FailingCase {
  Case source;
  Outcome outcome;
  Finding finding;  // One of the outcome's.
  Sequence sequence;
};

class Minimizer {
 public:
  struct Bounds {
    // Failing cases that shrinking may not move to.
    std::function<bool(const Case&, const Input&, const Finding&)> excludes;
    std::function<bool()> give_up;
  };

  Minimizer(const CaseSpace& space, Trial& trial, SearchStatus& status, Tally& tally,
            FailingCase suspect, Bounds bounds);

  // The smallest input that shrinking finds with the same kind and site of finding.
  Input Shrink();

  // Confirms the shrunk input in a fresh runner. If it passes there, the failure rested on what
  // earlier calls left behind. Those are then sought in `history`, the cases that came before it,
  // and all is shrunk again with a fresh runner for each try. The finding may change on the way.
  std::optional<Failure> Confirm(std::span<const Case> history);

  const Finding& finding() const { return suspect_.finding; }
  // The calls that Confirm has left the runner with.
  std::span<const Case> last_confirmed() const { return last_confirmed_; }
  uint64_t work() const { return work_; }

 private:
  struct Failing {
    Case source;
    Sequence sequence;
    // The gradients that were drawn for it when it ran, and from which contract.
    std::vector<Argument> upstream;
    std::optional<Contract> upstream_contract;
    bool robust = false;
  };
  using GiveUp = std::function<bool()>;

  Failing Original() const;
  Input InputOf(const Failing& failing) const;
  GiveUp NewBudget() const;
  TrialOptions Options() const;
  void LeaveNoState();
  Outcome Run(const Input& input, const TrialOptions& options);

  bool IsRobust(const Input& input);
  // Empty unless it fails as the suspect does, and the bounds allow it.
  std::optional<Failing> Retry(const Case& source, Sequence sequence);
  bool MoveTo(const Case& source, Sequence sequence);

  PassList PassesFor(bool keeps_values) const;
  void ShrinkFrom(Failing start, const GiveUp& give_up);
  void SeekRobustStart(const GiveUp& give_up);
  void ShrinkLastCall(bool others_follow, const GiveUp& give_up);
  void ShrinkSequence(const GiveUp& give_up);

  std::optional<Outcome> FailureAfter(std::span<const Case> calls);
  bool Reproduce(std::span<const Case> history, const GiveUp& give_up);

  const CaseSpace& space_;
  Trial& trial_;
  SearchStatus& status_;
  Tally& tally_;
  FailingCase suspect_;
  Bounds bounds_;
  Failing smallest_;
  bool isolated_ = false;                // Each run gets a fresh runner.
  std::unordered_set<uint64_t> passed_;  // Hashes of the inputs that such a run has ruled out.
  std::vector<Case> last_confirmed_;
  uint64_t work_ = 0;
};

}  // namespace kwitness::inline search
