#include "engine/machine/memory/extents.h"

#include <algorithm>

#include "engine/core/errors.h"

namespace kwitness::inline machine {
namespace {

// Enough to bisect three axes.
constexpr size_t kMostSought = 80;
// As _UNREAD_SHARE in python/kwitness/tasks/gaps.py.
constexpr int64_t kBytesForEachUnread = 4096;

}  // namespace

void Extents::Note(Allocation& allocation, Intent intent, Extent extent, const Site& site) {
  if (allocation.storage.is_scratch) return;
  const Use use = {&allocation, intent};
  reached_.try_emplace(use, Reached{.site = &site}).first->second.extent.Add(extent);
  const auto [programs, is_new_to_launch] = by_program_.try_emplace(use);
  if (!runs_all_) programs->second[machine_.program()].Add(extent);
  // A write to an unbacked storage leaves no other trace.
  if (intent == Intent::kWrite && is_new_to_launch) {
    allocation.shadow.last_write = machine_.memory().Log(site, machine_.program());
  }
}

void Extents::NoteCall(const Place& place, int64_t bytes, Intent intent, const Site& site) {
  if (place.allocation == nullptr) return;
  if (bytes > 0) {
    reached_.try_emplace({place.allocation, intent}, Reached{.site = &site})
        .first->second.extent.Add({place.offset, place.offset + bytes});
  }
  if (intent == Intent::kWrite)
    place.allocation->shadow.last_write = machine_.memory().Log(site, 0);
}

void Extents::BeginLaunch() {
  by_program_.clear();
  first_work_ = machine_.work();
  next_ = 0;
}

// In a loop that strides by the grid, programs reach ever further up to the one that has the last
// element, and those after it fall back. So the search goes up from the best.
std::optional<int64_t> Extents::NextProgram(const std::set<int64_t>& taken) {
  if (runs_all_) return NextOfAll(taken);
  if (taken.size() >= kMostSought) return std::nullopt;
  for (const auto& entry : by_program_) {
    const Use& use = entry.first;
    const ByProgram& programs = entry.second;
    const auto size = static_cast<int64_t>(use.first->storage.size);
    const int64_t slack = use.second == Intent::kRead ? size / kBytesForEachUnread : 0;
    const Extent& whole = reached_.at(use).extent;
    const auto beyond_best = [&](auto score) {
      return Beyond(std::ranges::max_element(programs.rbegin(), programs.rend(), {}, score)->first,
                    taken);
    };
    std::optional<int64_t> next;
    if (whole.end < size - slack)
      next = beyond_best([](const auto& one) { return one.second.end; });
    if (!next && whole.first > slack)
      next = beyond_best([](const auto& one) { return -one.second.first; });
    if (next) return next;
  }
  return std::nullopt;
}

// Half way to the next program that has run, on the first axis that leaves room.
std::optional<int64_t> Extents::Beyond(int64_t program, const std::set<int64_t>& taken) const {
  const Grid& grid = machine_.grid();
  const Grid id = machine_.ProgramId(program);
  int64_t stride = 1;
  for (size_t axis = 0; axis < grid.size(); stride *= grid[axis++]) {
    int64_t limit = grid[axis];
    for (const int64_t neighbour : taken) {
      Grid other = machine_.ProgramId(neighbour);
      const int64_t place = std::exchange(other[axis], id[axis]);
      if (other == id && place > id[axis]) limit = std::min(limit, place);
    }
    if (limit - id[axis] >= 2) return program + (limit - id[axis]) / 2 * stride;
  }
  return std::nullopt;
}

std::optional<int64_t> Extents::NextOfAll(const std::set<int64_t>& taken) {
  const auto [nx, ny, nz] = machine_.grid();
  const int64_t count = nx * ny * nz;
  const auto each = static_cast<double>(machine_.work() - first_work_) / taken.size();
  if (next_ == 0 && each * count > static_cast<double>(machine_.settings().work_limit)) {
    throw TooCostly("its programs are too many to run");
  }
  while (taken.contains(next_)) ++next_;
  return next_ < count ? std::optional(next_++) : std::nullopt;
}

}  // namespace kwitness::inline machine
