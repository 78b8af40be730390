// Decides which case comes next, from what the earlier ones did.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <utility>

#include "engine/check/search/avoidance.h"
#include "engine/check/search/counters.h"
#include "engine/check/search/hill_climb.h"
#include "engine/check/search/memory.h"

namespace kwitness::inline search {

class Chooser {
 public:
  // The contract and the space must outlive it.
  Chooser(const Contract& contract, const CaseSpace& space, uint64_t seed);

  // Takes over from an earlier search, and hands over to a later one.
  void Resume(const SearchMemory& memory);
  void Leave(SearchMemory& memory);

  // `parent` is a kept case to mutate.
  Case Next(const std::optional<Case>& parent);
  // Small cases are chosen a batch at a time. If Next has just begun one, these are all its cases.
  std::vector<Case> TakeNewBatch() { return std::exchange(new_batch_, {}); }

  // A case for the accuracy test, whichever size class is due.
  Case NextOrdinary();

  // Reloads an earlier search's cases into libFuzzer, which keeps only what it has seen run. After
  // NextRemembered gives a case, PretendToRun sets its counters; after any other it returns false.
  std::optional<Case> NextRemembered();
  bool PretendToRun();

  // Learns from the outcome of the case that Next chose. `shows_known_bug` means it showed a known
  // bug.
  void Learn(const Case& source, const Outcome& outcome, bool shows_known_bug);
  // Counts the work of further runs that the same case has led to.
  void Charge(uint64_t work);

  Counters& counters() { return counters_; }
  std::vector<int64_t> constants() const { return dictionary_.Constants(); }
  uint64_t work() const { return work_; }

 private:
  struct Choice {
    Case source;
    size_t size_class;
  };

  Case Choose(const std::optional<Case>& parent);
  Case Fresh(size_t size_class);
  // Draws again while a case looks like those that show a known bug.
  Case Steer(const std::function<Case()>& draw);
  Case Vary(const std::optional<Case>& parent);

  const CaseSpace& space_;
  uint64_t seed_;
  Random random_;
  SizeSchedule sizes_;
  Counters counters_;
  Dictionary dictionary_;
  Avoidance avoidance_;
  HillClimb climb_{space_};

  std::vector<KeptCase> kept_;
  std::vector<Case> unchecked_;
  size_t to_offer_ = 0;  // How many of `kept_` libFuzzer has yet to be given.
  bool offering_ = false;

  std::deque<Case> parents_;  // The latest cases that libFuzzer picked for mutation.
  std::vector<Choice> gathered_;
  std::vector<Choice> batch_;  // In reverse order: the next case is at the back.
  std::vector<Case> new_batch_;

  int64_t cases_ = 0;
  uint64_t draws_ = 0;
  uint64_t work_ = 0;
  uint64_t work_on_leads_ = 0;
  bool on_lead_ = false;
  size_t size_class_ = 0;
};

}  // namespace kwitness::inline search
