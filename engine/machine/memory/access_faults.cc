#include "engine/machine/memory/access_faults.h"

#include <cstdlib>

#include "engine/core/findings/accesses.h"

namespace kwitness::inline machine {
namespace {

findings::Access FactsOf(const Machine& machine, const Access& access, Intent intent,
                         const Place& place) {
  return {machine.ProgramAt(*access.site), intent == Intent::kWrite, place.allocation->name(),
          place.allocation->storage.name};
}

int64_t ElementAt(const Place& place, int size) {
  return place.offset / size - (place.offset % size < 0 ? 1 : 0);
}

bool IsLive(const Access& access, int64_t lane) {
  return access.live == nullptr || access.live[lane] != 0;
}

findings::LaneCounts CountLanes(Memory& memory, const Access& access) {
  findings::LaneCounts lanes = {.all = access.lanes, .masked = access.live != nullptr};
  for (int64_t lane = 0; lane < access.lanes; ++lane) {
    if (!IsLive(access, lane)) continue;
    ++lanes.live;
    if (!memory.Locate(access.addresses[lane]).Holds(access.size)) ++lanes.outside;
  }
  return lanes;
}

bool WalksOffTheEnd(const Access& access, const Place& place, int64_t lane) {
  if (lane == 0 || place.offset < 0 || !IsLive(access, lane - 1)) return false;
  const Address step = access.addresses[lane] - access.addresses[lane - 1];
  return access.live == nullptr || step == static_cast<Address>(access.size);
}

}  // namespace

Finding OutOfBounds(Machine& machine, const Access& access, Intent intent, int64_t lane) {
  // From this far out, a pointer may as well have come from the next window.
  constexpr int64_t kFar = int64_t{1} << 42;
  const Place place = machine.memory().Locate(access.addresses[lane]);
  const findings::LaneCounts lanes = CountLanes(machine.memory(), access);
  if (place.allocation == nullptr || std::abs(place.offset) > kFar) {
    return findings::LanesInNoTensor({machine.ProgramAt(*access.site), intent == Intent::kWrite},
                                     lanes, access.addresses[lane] == 0);
  }
  const findings::Access facts = FactsOf(machine, access, intent, place);
  const Storage& storage = place.allocation->storage;
  if (storage.freed_at) return findings::UseAfterFree(facts, *storage.freed_at);
  return findings::LanesOutOfBounds(
      facts, lanes,
      {ElementAt(place, access.size), static_cast<int64_t>(storage.size / access.size),
       WalksOffTheEnd(access, place, lane)});
}

Finding Misaligned(Machine& machine, const Access& access, Intent intent, const Place& place) {
  return findings::Misaligned(FactsOf(machine, access, intent, place), access.size, place.offset);
}

Finding IllegalWrite(Machine& machine, const Access& access, const Place& place) {
  const findings::Access facts = FactsOf(machine, access, Intent::kWrite, place);
  const int64_t element = ElementAt(place, access.size);
  return place.allocation->storage.read_only
             ? findings::WriteToInput(facts, element, /*is_triton=*/true)
             : findings::WriteToGap(facts, element);
}

Finding Race(Machine& machine, const Access& access, const Place& place, Touch now,
             AccessId earlier, Touch then, Gap gap) {
  const LoggedAccess& other = machine.memory().logged(earlier);
  return findings::RaceOfPrograms(
      {.now = {machine.ProgramAt(*access.site), now},
       .earlier = {{gap == Gap::kNoGridWait ? "an earlier kernel"
                                            : machine.ProgramName(other.program),
                    other.site->where},
                   then},
       .position = ElementAt(place, access.size),
       .storage = place.allocation->name(),
       .tensor = place.allocation->storage.name,
       .gap = gap});
}

}  // namespace kwitness::inline machine
