#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/feedback.h"

namespace kwitness {

// Folds a case's features into the counters that libFuzzer watches.
class Counters {
 public:
  static constexpr size_t kSlots = 1 << 16;

  // Returns the slots that no earlier case has hit.
  std::vector<uint16_t> Record(const Feedback& feedback);

  // An earlier search has hit these.
  void Remember(std::span<const uint16_t> slots);
  // Makes libFuzzer believe that the current case has just hit them, with no need to run it.
  void Show(std::span<const uint16_t> slots);

  // libFuzzer clears them before each case.
  std::span<uint8_t> watched() { return counters_; }
  int64_t features() const { return features_; }

 private:
  // libFuzzer clears and scans them all for each case, so slots get them in the order first hit.
  static constexpr size_t kCounters = 1 << 13;

  // Whether it is new.
  bool Register(uint16_t slot);

  std::vector<uint8_t> counters_ = std::vector<uint8_t>(kCounters);
  std::vector<int16_t> counter_of_ = std::vector<int16_t>(kSlots, -1);
  int64_t features_ = 0;
};

}  // namespace kwitness
