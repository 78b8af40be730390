// The happens-before relation between the programs of a launch, for races.h.
//
// Vector clocks, as in Miri's src/concurrency/data_race.rs, would cost programs x lanes for every
// atomic add, since Triton's atomics acquire and release by default. Instead each release adds a
// point to a graph, with edges to the points that its program had acquired. The graph is searched
// only when two accesses conflict, and only as far as the answer needs.
#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>
#include <vector>

#include "engine/machine/memory/shadow.h"

namespace kwitness::inline machine {

// The accesses of this launch that ran before the running program's turn.
struct EarlierTurns {
  AccessId first = 1;
  AccessId count = 0;

  bool Contains(AccessId id) const { return id - first < count; }
};

class HappensBefore {
 public:
  void Clear();
  void BeginLaunch(AccessId next_access);
  void BeginTurn(int64_t program, AccessId next_access);

  // The only accesses that can race with the running program.
  EarlierTurns earlier_turns() const { return earlier_turns_; }

  // Whether access `id`, by `program` in this launch, is ordered before what runs now.
  bool Precedes(int64_t program, AccessId id);
  // Whether a fence would order it, by acquiring what the program's relaxed reads have found.
  bool WouldPrecede(int64_t program, AccessId id);

  // A point after the running program's accesses up to `last`, and after all that it has acquired.
  SyncPoint Release(AccessId last);
  void Acquire(SyncPoint point);
  // A point that is ordered after both `a` and `b`.
  SyncPoint Join(SyncPoint a, SyncPoint b);
  // The running program has read what atomic `id` wrote. That orders it after `id` alone.
  void Observe(AccessId id) { observed_.emplace(program_, id); }
  bool HasObserved(AccessId id) const { return observed_.contains({program_, id}); }

  // Until some program of the launch has made a strong access, none is ordered after another.
  bool may_synchronize = false;
  // The running program has waited for the kernel before. See launch_overlap.h.
  bool has_waited() const { return running_.has_waited; }
  void NoteWait() { running_.has_waited = true; }

  // A relaxed read acquires at the next fence, and a relaxed write releases what the last one saw.
  void ReadRelaxed(SyncPoint point);
  void Fence(AccessId last);
  SyncPoint last_fence() const { return running_.fence; }

 private:
  struct Point {
    SyncPoint parents[2] = {};
    AccessId last = 0;  // If not 0, this point follows `program`'s accesses up to `last`.
    uint32_t searched_in_turn[2] = {};  // By each search.
    int64_t program = 0;
  };
  struct ProgramState {
    SyncPoint acquired = 0;
    SyncPoint read_relaxed = 0;
    SyncPoint fence = 0;
    bool has_waited = false;
  };
  struct Known {
    uint32_t turn = 0;
    AccessId last = 0;
  };

  // A search back through the graph, as far as it has come in this turn.
  struct Search {
    std::vector<SyncPoint> unsearched;
    std::unordered_map<int64_t, Known> known;
  };
  enum From { kAcquired, kReadRelaxed };

  bool Finds(From from, int64_t program, AccessId id);
  SyncPoint Add(const Point& point);
  // Whether the point is of this launch. Earlier launches already precede everything in it.
  bool IsCurrent(SyncPoint point) const { return point >= first_point_; }

  std::vector<Point> points_{1};
  SyncPoint first_point_ = 1;
  EarlierTurns earlier_turns_;
  int64_t program_ = -1;
  ProgramState running_;
  std::unordered_map<int64_t, ProgramState> others_;  // Only those that have synchronised.

  std::set<std::pair<int64_t, AccessId>> observed_;

  uint32_t turn_ = 0;
  Search searches_[2];
};

}  // namespace kwitness::inline machine
