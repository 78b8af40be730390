// One job's search of one contract: choose a case, try it, and shrink and confirm what fails.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>

#include "engine/core/errors.h"
#include "engine/search/counters.h"
#include "engine/search/dictionary.h"
#include "engine/search/earlier_call.h"
#include "engine/search/size_schedule.h"
#include "engine/trial/tally.h"
#include "engine/trial/trial.h"

namespace kwitness {

struct SearchOptions {
  std::optional<double> seconds;
  std::optional<int64_t> cases;
  uint64_t seed = 0;
  bool guided = true;
  bool strict = false;  // A warning ends the search, as any other finding does.
  bool probes_huge = false;
  // Findings to pass over, if it is set.
  std::function<bool(const Input&, const Finding&)> is_known;
};

// Lives in memory that the engine shares with the searcher.
struct SearchStatus {
  enum class Stage : uint8_t { kLoading, kSearching, kShrinking, kConfirming };

  std::atomic<Stage> stage;
  std::atomic<int64_t> cases;
  std::atomic<int64_t> features;
  std::atomic<int64_t> elements;  // Of the failing input, while it shrinks.
  std::atomic<bool> cancelled;    // Set by the engine.
};

struct SearchReport {
  Tally tally;
  double seconds = 0;
  std::vector<Failure> failures;  // Warnings too.
  std::string doubt;              // Why finding nothing would not mean `accept`.
  std::string last_skip;          // Why the latest case that was not judged was not.
  std::optional<Mark> error;      // A UserError: its place and cause.

  static auto Fields(auto& self) {
    return std::tie(self.tally, self.seconds, self.failures, self.doubt, self.last_skip,
                    self.error);
  }
};

class Searcher {
 public:
  Searcher(const Contract& contract, Trial& trial, const SearchOptions& options,
           SearchStatus& status);

  // Calls `finish`, which must end the process: libFuzzer cannot be left any other way.
  [[noreturn]] void Run(const std::function<void(const SearchReport&)>& finish);

 private:
  using Clock = std::chrono::steady_clock;

  // A failing case, and the upstream gradients that it came to when it ran.
  struct Failing {
    Case source;
    std::vector<Argument> upstream;
  };

  Case Fresh(size_t size_class);
  Case Next(const std::optional<Case>& parent);
  // False once the search is over.
  bool Step(const Case& source);
  void Try(const Case& source);
  void TryAfterAnother(const Case& source);
  Input InputOf(const Case& source) const;
  Input InputOf(const Failing& failing) const;
  void Pursue(const Case& source, const Outcome& outcome, const Finding& finding);
  Failing Minimize(const Case& source, const Outcome& outcome, const Finding& finding);
  bool IsKnown(const Input& input, const Finding& finding) const;
  void MinimizeEarlier(const Failing& later, const Finding& finding);
  void ProbeHuge();
  double Seconds() const;
  double SecondsForgiven() const;

  const Contract& contract_;
  Trial& trial_;
  SearchOptions options_;
  SearchStatus& status_;
  CaseSpace space_;
  Random random_;
  SizeSchedule sizes_;
  Counters counters_;
  Dictionary dictionary_;

  SearchReport report_;
  std::vector<Finding> pursued_;
  Variation earlier_;  // Set while a case is tried after another call.
  Clock::time_point start_;
  double seconds_in_pursuit_ = 0;
  uint64_t draws_ = 0;
  int64_t unsupported_ = 0;
  uint64_t work_ = 0;
  uint64_t work_on_leads_ = 0;
  bool on_lead_ = false;
  size_t size_class_ = 0;
  // Whether this runner has had a case cut short, which can leave the launcher's state half made.
  bool interrupted_ = false;
  bool rejected_ = false;
};

}  // namespace kwitness
