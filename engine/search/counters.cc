#include "engine/search/counters.h"

#include <cmath>

#include "engine/core/hash.h"

namespace kwitness {
namespace {

// Code without branches, such as tl.where(n == 1371, ...), differs only in how its comparisons end.
int Ending(const Comparison& comparison) {
  const double left = AsDouble(comparison.left);
  const double right = AsDouble(comparison.right);
  if (comparison.op == Comparison::Op::kRemainder && left > right) {
    return std::fmod(left, right) == 0 ? 3 : 4;
  }
  return left < right ? 0 : (left == right ? 1 : 2);
}

}  // namespace

bool Counters::Record(const Feedback& feedback) {
  const int64_t before = features_;
  for (const uint32_t feature : feedback.features) Hit(Mix(feature));
  for (const Comparison& comparison : feedback.comparisons) {
    Hit(Mix(comparison.site, Ending(comparison)));
  }
  return features_ > before;
}

void Counters::Hit(uint64_t feature) {
  const size_t slot = feature % kSlots;
  slots_[slot] = 1;
  if (!seen_[slot]) ++features_;
  seen_[slot] = true;
}

}  // namespace kwitness
