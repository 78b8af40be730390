#include "engine/machine/memory/runs.h"

#include <algorithm>
#include <cstring>

#include "engine/core/vectorize.h"
#include "engine/machine/arithmetic/wraps.h"
#include "engine/machine/memory/access_faults.h"

namespace kwitness::inline machine {
namespace {

// The first lane from `lane` on whose mask is `wanted`, or access.lanes.
int64_t NextLane(const Access& access, int64_t lane, uint8_t wanted) {
  if (access.all_live) return wanted != 0 ? lane : access.lanes;
  const void* found = std::memchr(access.live + lane, wanted, access.lanes - lane);
  return found == nullptr ? access.lanes : static_cast<const uint8_t*>(found) - access.live;
}

// How many of at most `limit` addresses are `stride` apart.
KWITNESS_VECTORIZED int64_t EvenlySpaced(const Address* addresses, Address stride, int64_t limit) {
  constexpr int kChunk = 16;
  int64_t count = 0;
  for (; count + kChunk <= limit; count += kChunk) {
    Address expected = addresses[0] + count * stride;
    Address differs = 0;
    for (int i = 0; i < kChunk; ++i, expected += stride) differs |= addresses[count + i] ^ expected;
    if (differs != 0) break;
  }
  // Rows tend to end where a chunk does, so this seldom takes a second trip.
  while (count < limit && addresses[count] == addresses[0] + count * stride) ++count;
  return count;
}

// The longest legal run that starts at `lane` and ends by `end`.
LaneRun RunAt(Machine& machine, const Access& access, Intent intent, int64_t lane, int64_t end) {
  const Address* addresses = access.addresses + lane;
  const Place place = machine.memory().Locate(addresses[0]);
  if (!place.Holds(access.size)) {
    machine.wraps().ReportStray(machine, *access.site, place);
    throw Fault(OutOfBounds(machine, access, intent, lane));
  }
  if ((place.offset & (access.size - 1)) != 0) {
    throw Fault(Misaligned(machine, access, intent, place));
  }
  LaneRun run{place.allocation, place.offset, access.size, lane, 1};
  if (lane + 1 == end) return run;
  const auto stride = static_cast<int64_t>(addresses[1] - addresses[0]);
  const auto size = static_cast<int64_t>(place.allocation->storage.size);
  if (stride <= -size || stride >= size || (stride & (access.size - 1)) != 0) return run;
  run.stride = stride;
  run.count = EvenlySpaced(addresses, stride, end - lane);
  if (!run.PlaceOf(run.count - 1).Holds(access.size)) {
    const int64_t room = stride > 0 ? size - access.size - run.offset : -run.offset;
    run.count = room / stride + 1;
  }
  return run;
}

void CheckWritable(Machine& machine, const Access& access, const LaneRun& run) {
  const auto& [storage, shadow] = *run.allocation;
  if (storage.read_only) throw Fault(IllegalWrite(machine, access, run.PlaceOf(0)));
  if (!storage.elements || shadow.taint.cells() == nullptr) return;
  for (int64_t i = 0; i < run.count; ++i) {
    const TaintCode* cells = shadow.taint.cells() + (run.PlaceOf(i).offset >> shadow.shift);
    for (int cell = 0; cell < access.size >> shadow.shift; ++cell) {
      if (cells[cell] == kGap) throw Fault(IllegalWrite(machine, access, run.PlaceOf(i)));
    }
  }
}

}  // namespace

std::span<const LaneRun> CheckedRuns(Machine& machine, const Access& access, Intent intent) {
  constexpr int kWorkPerRun = 12;
  std::vector<LaneRun>& runs = machine.runs();
  runs.clear();
  for (int64_t lane = NextLane(access, 0, 1); lane < access.lanes;) {
    for (const int64_t end = NextLane(access, lane, 0); lane < end; lane += runs.back().count) {
      runs.push_back(RunAt(machine, access, intent, lane, end));
    }
    lane = NextLane(access, lane, 1);
  }
  for (const LaneRun& run : runs) {
    run.allocation->shadow.Resolve(access.size, run.allocation->storage.size);
    if (intent == Intent::kWrite) CheckWritable(machine, access, run);
  }
  if (Extents* extents = ExtentsOf(machine)) {
    for (const LaneRun& run : runs) {
      const auto [low, high] = std::minmax({run.offset, run.PlaceOf(run.count - 1).offset});
      extents->Note(*run.allocation, intent, {low, high + access.size}, *access.site);
    }
  }
  machine.Spend(runs.size() * kWorkPerRun);
  return runs;
}

}  // namespace kwitness::inline machine
