#include "engine/machine/races/happens_before.h"

#include <algorithm>
#include <utility>

#include "engine/core/errors.h"

namespace kwitness::inline machine {

void HappensBefore::Clear() {
  points_.resize(1);
  turn_ = 0;
  BeginLaunch(1);
}

void HappensBefore::BeginLaunch(AccessId next_access) {
  first_point_ = static_cast<SyncPoint>(points_.size());
  earlier_turns_ = {next_access, 0};
  program_ = -1;
  running_ = {};
  // Clearing costs as much as the table was ever large.
  if (!others_.empty()) others_.clear();
  for (Search& search : searches_) {
    if (!search.known.empty()) search.known.clear();
  }
  observed_.clear();
  may_synchronize = false;
}

void HappensBefore::BeginTurn(int64_t program, AccessId next_access) {
  if ((running_.acquired | running_.read_relaxed | running_.fence) != 0 || running_.has_waited) {
    others_[program_] = running_;
  }
  const auto resumed = others_.find(program);
  running_ = resumed == others_.end() ? ProgramState{} : resumed->second;
  program_ = program;
  earlier_turns_.count = next_access - earlier_turns_.first;
  ++turn_;
  searches_[kAcquired].unsearched = {running_.acquired};
  searches_[kReadRelaxed].unsearched = {running_.read_relaxed};
}

bool HappensBefore::Precedes(int64_t program, AccessId id) {
  return program == program_ || Finds(kAcquired, program, id);
}

bool HappensBefore::WouldPrecede(int64_t program, AccessId id) {
  return Finds(kReadRelaxed, program, id);
}

bool HappensBefore::Finds(From from, int64_t program, AccessId id) {
  auto& [unsearched, known_by_program] = searches_[from];
  const Known& known = known_by_program[program];
  while (known.turn != turn_ || known.last < id) {
    if (unsearched.empty()) return false;
    Point& point = points_[unsearched.back()];
    unsearched.pop_back();
    if (std::exchange(point.searched_in_turn[from], turn_) == turn_) continue;
    if (point.last != 0) {
      Known& entry = known_by_program[point.program];
      entry = {turn_, entry.turn == turn_ ? std::max(entry.last, point.last) : point.last};
    }
    for (SyncPoint parent : point.parents) {
      if (parent != 0) unsearched.push_back(parent);
    }
  }
  return true;
}

SyncPoint HappensBefore::Release(AccessId last) {
  return Add({.parents = {running_.acquired}, .last = last, .program = program_});
}

void HappensBefore::Acquire(SyncPoint point) {
  std::vector<SyncPoint>& unsearched = searches_[kAcquired].unsearched;
  if (!IsCurrent(point) || (!unsearched.empty() && unsearched.back() == point)) return;
  running_.acquired = Join(running_.acquired, point);
  unsearched.push_back(point);
}

SyncPoint HappensBefore::Join(SyncPoint a, SyncPoint b) {
  if (!IsCurrent(a)) return IsCurrent(b) ? b : 0;
  if (!IsCurrent(b) || a == b || points_[a].parents[1] == b) return a;
  // The lanes of one atomic tend to ask for the same join.
  const Point& newest = points_.back();
  if (newest.parents[0] == a && newest.parents[1] == b) return points_.size() - 1;
  return Add({.parents = {a, b}});
}

void HappensBefore::ReadRelaxed(SyncPoint point) {
  const SyncPoint before = running_.read_relaxed;
  running_.read_relaxed = Join(before, point);
  if (running_.read_relaxed != before) searches_[kReadRelaxed].unsearched.push_back(point);
}

void HappensBefore::Fence(AccessId last) {
  Acquire(running_.read_relaxed);
  running_.fence = Release(last);
}

SyncPoint HappensBefore::Add(const Point& point) {
  constexpr size_t kMaxPoints = size_t{1} << 23;  // 256 MB.
  if (points_.size() == kMaxPoints) throw TooCostly("too many atomic operations");
  points_.push_back(point);
  return static_cast<SyncPoint>(points_.size() - 1);
}

}  // namespace kwitness::inline machine
