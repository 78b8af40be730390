// One job's search of one contract: choose a case, try it, and shrink and confirm what fails.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <optional>

#include "engine/check/search/chooser.h"
#include "engine/check/search/production_sizes.h"
#include "engine/check/search/ptx_replays.h"
#include "engine/check/search/work_floor.h"
#include "engine/core/errors.h"

namespace kwitness::inline search {

// What a campaign's earlier searches pass on. The search skips these bugs, and ends at the first
// thing to save: another bug or warning, or a smaller input for one of these.
struct SearchHistory {
  std::vector<KnownBug> bugs;
  SearchMemory memory;

  static auto Fields(auto& self) { return std::tie(self.bugs, self.memory); }
};

struct SearchOptions {
  std::optional<double> seconds;
  std::optional<int64_t> cases;
  std::optional<uint64_t> work;
  std::optional<WorkFloor> floor;  // The least work to do, even once `seconds` have passed.
  uint64_t seed = 0;
  bool guided = true;
  bool strict = false;       // A warning ends the search, as any other finding does.
  bool probes_huge = false;  // It also runs the long cases.
  // Findings to pass over, if it is set.
  std::function<bool(const Input&, const Finding&)> is_known;
  std::optional<SearchHistory> history;
};

struct SearchReport {
  enum class Ending : uint8_t {
    kAsAsked,
    kProbedHuge,  // As asked, and with the huge inputs.
    kHopeless,    // No case can be judged.
    kCutShort,    // By a fault or a kill, which might not happen again.
  };

  Tally tally;
  double seconds = 0;
  double seconds_beside = 0;      // The part that is not search: shrinking a find, huge inputs.
  std::vector<Failure> failures;  // Warnings too.
  std::string doubt;              // If not empty, why finding nothing does not mean `accept`.
  std::string last_skip;          // The reason that the latest unjudged case gave.
  std::optional<Mark> error;      // A UserError: its place and cause.
  std::optional<Mark> refusal;    // The first time that the reference raised.
  std::string shortfall;          // Why it ended below its floor, if it did.
  Ending ending = Ending::kAsAsked;
  SearchMemory memory;  // If the search had a history.

  // Adds the tally, and the first doubt, error and refusal.
  void Merge(const SearchReport& other);

  static auto Fields(auto& self) {
    return std::tie(self.tally, self.seconds, self.seconds_beside, self.failures, self.doubt,
                    self.last_skip, self.error, self.refusal, self.shortfall, self.ending,
                    self.memory);
  }
};

class Searcher {
 public:
  Searcher(const Contract& contract, Trial& trial, SearchOptions options, SearchStatus& status);

  // Calls `finish`, which must end the process: libFuzzer cannot be left any other way.
  [[noreturn]] void Run(const std::function<void(const SearchReport&)>& finish);

  SymptomReader& symptoms() { return symptoms_; }

 private:
  using Clock = std::chrono::steady_clock;

  void Attempt(const Case& source);
  void Attempt(const Case& source, const std::function<void()>& step);
  void Try(const Case& source);
  Input InputFor(const Case& source, const TrialOptions& options);
  void TrySequence(const SequenceChooser::Choice& choice, const Outcome& first,
                   TrialOptions options);
  void MinimizeFindings(const Case& source, const Input& input, const Outcome& outcome);
  void Minimize(FailingCase suspect);
  void MinimizeIfNew(FailingCase suspect, Triage& triage, SearchMemory& memory);
  void Confirm(Minimizer& minimizer, double began);
  bool IsKnown(const Input& input, const Finding& finding) const;
  bool OutOfTime() const;
  bool HasMetFloor() const;
  bool HasRunItsCases() const;
  bool IsOver();
  bool GoesOn() const;
  void FinishFloor();
  void AskCompiler();
  void RunLongCases();
  void TryLong(const ProductionSizes::Step& step);
  void ProbeHuge();
  double Seconds() const;
  double OwnSeconds() const;
  double SecondsForgiven() const;

  const Contract& contract_;
  Trial& trial_;
  SearchOptions options_;
  SearchStatus& status_;
  CaseSpace space_;
  Chooser chooser_;
  VariantSurvey survey_{space_};
  PtxReplays ptx_replays_{space_};
  SequenceChooser sequences_;
  CallHistory calls_;
  ProductionSizes production_;
  int64_t least_elements_;
  SymptomReader symptoms_;
  std::optional<Triage> triage_;  // If there is a history.

  // The rest of the batch that the trial expects.
  std::deque<std::pair<Case, Input>> batch_;

  SearchReport report_;
  std::vector<Finding> minimized_;
  Clock::time_point start_;
  double own_seconds_at_start_ = 0;
  int64_t unsupported_ = 0;
  int64_t refused_ = 0;
  uint64_t work_on_known_ = 0;
  bool had_long_cases_ = false;
  // Whether this runner has had a case cut short, which can leave the launcher's state half made.
  bool interrupted_ = false;
  bool settled_ = false;
};

}  // namespace kwitness::inline search
