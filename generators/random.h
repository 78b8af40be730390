#pragma once

#include <cstdint>
#include <iterator>

#include "engine/core/hash.h"

namespace kwitness {

// A seeded stream that is the same on every platform, which <random>'s distributions are not.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(Mix(seed)) {}

  uint64_t Next() { return Mix(state_++); }

  // Both ends included.
  int64_t Between(int64_t low, int64_t high) {
    const uint64_t span = static_cast<uint64_t>(high) - static_cast<uint64_t>(low) + 1;
    return static_cast<int64_t>(static_cast<uint64_t>(low) + (span == 0 ? Next() : Next() % span));
  }

  // In [0, 1).
  double Unit() { return static_cast<double>(Next() >> 11) * 0x1p-53; }
  bool Chance(double probability) { return Unit() < probability; }

  // `items` is not empty.
  const auto& Pick(const auto& items) { return std::data(items)[Next() % std::size(items)]; }

 private:
  uint64_t state_;
};

}  // namespace kwitness
