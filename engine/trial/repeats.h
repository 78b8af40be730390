// On a real GPU one input can give other results at each run. Sums that are taken in another order
// are no bug, so each new result is judged like the first.
#pragma once

#include <functional>

#include "engine/protocol/messages.h"
#include "oracles/judge.h"

namespace kwitness {

// Enough to show a race that spoils one run in forty, 99 times in 100.
inline constexpr int kThoroughRepeats = 200;

struct Repeats {
  int count = 0;
  std::function<Reply()> run;
  std::function<Judgement(const Results&)> judge;
};

// `judgement` is that of `results`, and has no finding. If a run goes wrong, both become that run's
// and the answer is true.
bool RepeatUntilWrong(const Repeats& repeats, Results& results, Judgement& judgement);

// Says so in the finding if a later run is right, which no state that calls leave behind explains.
void BlameTiming(const Repeats& repeats, const Results& wrong, Finding& finding);

}  // namespace kwitness
