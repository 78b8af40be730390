// The calls around a case. A launcher may keep state, such as a workspace, a cache or an
// autotuner's choice, with which one call breaks another.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/check/trial/trial.h"
#include "generators/case_space.h"

namespace kwitness::inline search {

// Its members are as in Input.
struct Sequence {
  std::vector<Case> earlier_calls;
  bool interleaved = false;
  bool second_backward = false;

  bool operator==(const Sequence&) const = default;
};

Input InputOf(const CaseSpace& space, const Case& source, const Sequence& sequence);

// The sequence for `to`, given that for `from`: what an earlier call shares with `from`, it then
// shares with `to`. A cache that is keyed on a shape needs that shape to shrink in both calls.
Sequence Following(const CaseSpace& space, Sequence sequence, const Case& from, const Case& to);

// The cases that a runner has run to their end, oldest first.
class CallHistory {
 public:
  void Add(const Case& source);
  void Clear() { calls_.clear(); }
  std::span<const Case> calls() const { return calls_; }

 private:
  std::vector<Case> calls_;
};

// Every case of a search follows thousands of others in its runner, which shows most state by
// chance. This draws the sequences that chance does not give.
class SequenceChooser {
 public:
  struct Choice {
    Case source;
    Sequence sequence;
    bool needs_fresh_runner = false;
  };

  // The contract and the space must outlive it.
  SequenceChooser(const Contract& contract, const CaseSpace& space, uint64_t seed);

  // Now and then, a sequence to try after this case, which has passed.
  std::optional<Choice> After(const Case& source, const Outcome& outcome);

  // `first` is the outcome that After was given, and `outcome` that of its choice.
  void Learn(const Outcome& first, const Outcome& outcome);

 private:
  Case WithOtherValues(const Case& from);
  Case WithOtherSize(const Case& from);
  Case Neighbour(const Case& from);
  Case LargeFirstCall();

  const Contract& contract_;
  const CaseSpace& space_;
  const SizeLimit limit_;
  Random random_;
  uint64_t cases_ = 0;
  uint64_t backward_passes_ = 0;
  bool keeps_state_ = false;
  int restarts_ = 0;
};

}  // namespace kwitness::inline search
