// Takes a loop of a huge case to its late trips, which reach furthest.
//
// Once a loop has run for a while, three trips in a row show which of its integers grow by a steady
// step, and when a comparison that ends it will tip. The trips until then are skipped, by advancing
// those integers. A skip stops short of any trip on which a 32-bit one wraps, so that this is seen.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/machine/machine.h"

namespace kwitness::inline machine {

// One lane of an integer, sign-extended.
struct LoopLane {
  int64_t value = 0;
  int bits = 64;
};

inline constexpr int kWorkPerLoopLane = 4;

// The difference of two operands, which may wrap.
inline int64_t GapBetween(uint64_t left, uint64_t right) {
  return static_cast<int64_t>(left - right);
}

// For one run of a loop, by one program or warp.
class LateTrips {
 public:
  // Call it as each trip ends. Says whether Skip wants to see this one.
  bool Watches(Machine& machine, int64_t trips);

  // `carried` are the integers that the next trip starts from, and are advanced in place. `gaps`
  // are the differences between the operands of each comparison that may end the loop.
  // Returns whether it has skipped any.
  bool Skip(std::span<LoopLane> carried, std::span<const int64_t> gaps);

 private:
  int64_t trips_ = 0;
  uint64_t first_work_ = 0;
  std::vector<std::vector<int64_t>> seen_;  // For the latest trips: the integers, then the gaps.
};

}  // namespace kwitness::inline machine
