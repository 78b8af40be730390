// Shares a campaign's budget among its targets, a slice at a time.
//
// Time is pooled. The next slice goes to the target that has had least, where a second that found
// new coverage counts for less. Cases are not pooled, and slices are then measured in steps, so
// that a seeded run repeats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>
#include <vector>

namespace kwitness::inline campaign {

struct Budget {
  std::optional<double> seconds;  // For each target and job, on average.
  std::optional<int64_t> cases;   // For each target.
  int jobs = 1;
  double first_slice_seconds = 1;
};

// The limits of one slice.
struct SliceLimits {
  std::optional<double> seconds;
  std::optional<int64_t> cases;
  std::optional<uint64_t> work;

  static auto Fields(auto& self) { return std::tie(self.seconds, self.cases, self.work); }
};

class Schedule {
 public:
  struct Use {
    double seconds = 0;
    int64_t cases = 0;
    double growth = 0;  // The share of the target's coverage that this slice added.
  };

  Schedule(size_t targets, const Budget& budget);

  // Empty if no target that is `ready` has anything left.
  std::optional<size_t> Next(const std::function<bool(size_t)>& ready) const;

  // `under_way` are the seconds that the running slices have used so far.
  SliceLimits Grant(size_t target, double under_way);
  void Settle(size_t target, const SliceLimits& limits, const Use& use);

  // The target gets no more slices, and its unused share is dropped.
  void Retire(size_t target);

  // For a target whose source has changed: resets its count of cases, and if it was retired gives
  // it back its unused share.
  void Restart(size_t target);

  // The wall-clock time that is left. Empty if there is no limit on time.
  std::optional<double> SecondsLeft(double under_way) const;

 private:
  struct Account {
    Use used;
    Use granted;  // To slices that are running.
    double weighted_seconds = 0;
    int slices = 0;
    bool retired = false;
  };

  double Share() const;
  double SecondsFor(const Account& account) const;
  bool HasLeft(const Account& account) const;

  Budget budget_;
  std::vector<Account> accounts_;
  double pool_ = 0;  // Seconds that are not yet used, granted ones included.
  double granted_ = 0;
};

// One of several campaigns that divide the same targets among them, with no word between them.
struct Shard {
  size_t index = 0;  // From 0.
  size_t count = 1;

  // Targets are dealt out in turn. With more shards than targets, several search the same one.
  bool Has(size_t target, size_t targets) const {
    return targets >= count ? target % count == index : index % targets == target;
  }
};

}  // namespace kwitness::inline campaign
