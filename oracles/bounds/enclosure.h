// The estimates of a whole node, and a way to read them through a view.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "oracles/bounds/estimate.h"
#include "oracles/graph/graph.h"

// Promises that a loop's stores do not feed its loads, which the compiler cannot prove of a Run.
#ifdef __clang__
#define KWITNESS_INDEPENDENT
#else
#define KWITNESS_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace kwitness::inline oracles {

// Consecutive estimates, held as three arrays so that loops over them vectorise.
struct Run {
  double* value = nullptr;
  double* lo = nullptr;
  double* hi = nullptr;
  int64_t size = 0;

  Estimate operator[](int64_t i) const { return {value[i], lo[i], hi[i]}; }
  void Set(int64_t i, Estimate x) const {
    value[i] = x.value;
    lo[i] = x.lo;
    hi[i] = x.hi;
  }
  Run Slice(int64_t first, int64_t count) const {
    return {value + first, lo + first, hi + first, count};
  }
};

// Owns a run. The estimates start out unset.
class Enclosure {
 public:
  Enclosure() = default;
  explicit Enclosure(int64_t size)
      : numbers_(std::make_unique_for_overwrite<double[]>(3 * size)), size_(size) {}

  int64_t size() const { return size_; }
  Run run() const { return {data(), data() + size_, data() + 2 * size_, size_}; }

  bool finite = false;  // No value or end is NaN or infinite.
  bool whole = false;   // The values are whole numbers by construction, however they are rounded.

 private:
  double* data() const { return numbers_.get(); }

  std::unique_ptr<double[]> numbers_;
  int64_t size_ = 0;
};

// Walks a view in row-major order, a piece at a time, so that a broadcast is never held in full.
class Cursor {
 public:
  Cursor(const Enclosure& source, const View& view);

  // The next `count` estimates: in place if they are adjacent, else in a copy that lasts until the
  // next call.
  Run Next(int64_t count);

  void Read(Run to);
  void Write(Run from);

 private:
  template <typename Visit>
  void Advance(int64_t count, Visit visit);

  Run source_;
  Shape shape_;  // With axes merged where they continue one another; never empty.
  Shape strides_;
  Shape index_;
  int64_t position_;
  Enclosure copy_;
};

// Reduces a row several elements at a time. One running total would wait for each step in turn.
// `join` must be associative and commutative. A short row is still taken from first to last.
inline double Fold(int64_t count, double neutral, auto element, auto join) {
  constexpr int kLanes = 8;
  double total = neutral;
  int64_t i = 0;
  if (count >= 2 * kLanes) {
    std::array<double, kLanes> lanes;
    lanes.fill(neutral);
    for (; i + kLanes <= count; i += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = join(lanes[lane], element(i + lane));
    }
    for (const double lane : lanes) total = join(total, lane);
  }
  for (; i < count; ++i) total = join(total, element(i));
  return total;
}

inline double Fold(const double* row, int64_t count, double neutral, auto join) {
  return Fold(
      count, neutral, [row](int64_t i) { return row[i]; }, join);
}

}  // namespace kwitness::inline oracles
