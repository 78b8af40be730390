// Which programs of a launch run, where not all of them can.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>

#include "engine/machine/machine.h"

namespace kwitness::inline machine {

// For a huge case: the programs that may reach furthest. They are those at the ends and in the
// middle of each axis, and in a grid that ends in idle programs, the last that writes anything.
class FarPrograms {
 public:
  explicit FarPrograms(Machine& machine);

  std::optional<int64_t> Next();

 private:
  void Queue(const Grid& id);
  std::optional<int64_t> Bisect();

  Machine& machine_;
  std::deque<int64_t> queued_;
  std::set<int64_t> taken_;
  std::set<int64_t> busy_;  // Those that wrote something.
  std::optional<int64_t> running_;
  Machine::Activity before_;  // When that one began.
  int axis_ = 0;              // The one being bisected.
};

// For a sampled case: all programs if the first few show that there is time for that, and else the
// last, the first, and some in between.
class ProgramSample {
 public:
  explicit ProgramSample(Machine& machine);

  // When it leaves some out, it also overwrites what they might have written with the fill.
  std::optional<int64_t> Next();
  // For a launch whose programs wait for each other.
  void TakeAll() { takes_all_ = true; }

 private:
  bool HasEnough();
  void BlankUnwritten();

  Machine& machine_;
  const int64_t count_;
  const uint64_t first_work_;
  const AccessId first_access_;
  std::set<int64_t> taken_;
  bool takes_all_ = false;
  bool has_ended_ = false;
  int64_t next_ = 0;  // Once it takes all.
};

}  // namespace kwitness::inline machine
