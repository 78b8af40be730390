#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/feedback.h"

namespace kwitness {

// Folds a case's features into the counters that libFuzzer watches.
class Counters {
 public:
  // True if the case has a feature that no earlier one had.
  bool Record(const Feedback& feedback);

  // libFuzzer clears them before each case.
  std::span<uint8_t> slots() { return slots_; }
  int64_t features() const { return features_; }

 private:
  static constexpr size_t kSlots = 1 << 16;

  void Hit(uint64_t feature);

  std::vector<uint8_t> slots_ = std::vector<uint8_t>(kSlots);
  std::vector<bool> seen_ = std::vector<bool>(kSlots);
  int64_t features_ = 0;
};

}  // namespace kwitness
