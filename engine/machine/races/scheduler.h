// Decides whose turn it is. A program runs until it ends, waits or is interrupted.
//
// Every program gets a first turn, in the order that the schedule seed gives. Those that waited are
// then resumed in rounds, lowest first, which resolves a chain of waits on lower programs in one.
// In a huge or a sampled case, program_sample.h chooses which programs start.
//
// Only so many programs are resident at once. The seed orders just that first wave, and each later
// program starts, lowest first, when another has ended. GPUs do the same, and CUB's scan needs it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "engine/machine/races/program_sample.h"

namespace kwitness::inline machine {

class Scheduler {
 public:
  // For the launch that the machine has begun, of which `resident` programs fit the GPU at once.
  // Throws TooCostly.
  explicit Scheduler(Machine& machine, int64_t resident = INT64_MAX);

  struct Turn {
    int64_t program = 0;
    bool resumes = false;
  };

  // Begins the next turn on the machine. Empty once every program has ended. Throws Fault if the
  // rest can never end.
  std::optional<Turn> Next();

  // The running program gives up its turn in the loop at `site`. If it is `stuck`, it would do the
  // same again until memory changes.
  void Wait(const Site& site, bool stuck);

 private:
  struct Waiter {
    const Site* site = nullptr;
    std::optional<uint64_t> stuck_at;  // If stuck: Activity::changes at that time.
  };

  std::optional<int64_t> NextListed();
  std::optional<int64_t> NextToStart();
  Finding Deadlock() const;

  Machine& machine_;
  int64_t count_;
  int64_t resident_;
  int64_t first_wave_;
  int64_t started_ = 0;
  int64_t next_ = 0;
  int64_t step_ = 1;  // Coprime with first_wave_, so that stepping visits all of it.
  std::optional<FarPrograms> far_;
  std::optional<ProgramSample> sample_;
  std::map<int64_t, Waiter> waiting_;
  int64_t last_resumed_ = -1;
  bool has_waited_ = false;
};

}  // namespace kwitness::inline machine
