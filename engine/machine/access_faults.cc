#include "engine/machine/access_faults.h"

#include <fmt/core.h>

#include <cstdlib>

namespace kwitness {
namespace {

const char* VerbOf(Intent intent) { return intent == Intent::kRead ? "reads" : "writes"; }

struct Verb {
  const char* present;
  const char* past;
};

Verb VerbOf(Touch touch) {
  constexpr Verb kVerbs[] = {
      {"reads", "read"}, {"writes", "wrote"}, {"atomically updates", "atomically updated"}};
  return kVerbs[static_cast<int>(touch)];
}

// "element 3 of x", counting from the start of the storage.
std::string ElementName(const Place& place, int size) {
  const int64_t element = place.offset / size - (place.offset % size < 0 ? 1 : 0);
  return fmt::format("element {} of {}", element, place.allocation->name());
}

bool IsLive(const Access& access, int64_t lane) {
  return access.live == nullptr || access.live[lane] != 0;
}

std::string CountStrays(Memory& memory, const Access& access) {
  int64_t live = 0;
  int64_t outside = 0;
  for (int64_t lane = 0; lane < access.lanes; ++lane) {
    if (!IsLive(access, lane)) continue;
    ++live;
    if (!memory.Locate(access.addresses[lane]).Holds(access.size)) ++outside;
  }
  if (live == 1) return access.lanes == 1 ? "out of bounds" : "the one live lane is out of bounds";
  return fmt::format("{} of {} live lanes {} out of bounds", outside, live,
                     outside == 1 ? "is" : "are");
}

// Whether the lanes walk off the end, rather than jump there as they do with a wrong stride.
bool RunsOffTheEnd(const Access& access, const Place& place, int64_t lane) {
  if (lane == 0 || place.offset < 0 || !IsLive(access, lane - 1)) return false;
  const Address step = access.addresses[lane] - access.addresses[lane - 1];
  return access.live == nullptr || step == static_cast<Address>(access.size);
}

}  // namespace

Finding OutOfBounds(Machine& machine, const Access& access, Intent intent, int64_t lane) {
  // From this far out, a pointer may as well have come from the next window.
  constexpr int64_t kFar = int64_t{1} << 42;
  const Place place = machine.memory().Locate(access.addresses[lane]);
  Finding finding{.kind = Kind::kOutOfBounds,
                  .message = fmt::format("{} {} ", machine.ProgramName(), VerbOf(intent)),
                  .marks = {{access.site->where, CountStrays(machine.memory(), access)}}};
  if (place.allocation == nullptr || std::abs(place.offset) > kFar) {
    finding.message += access.addresses[lane] == 0 ? "through a null pointer or an empty tensor"
                                                   : "an address that is in no tensor";
    return finding;
  }
  if (const auto& freed_at = place.allocation->storage.freed_at) {
    finding.message += place.allocation->name() + " after it was freed";
    finding.marks = {{access.site->where, "uses freed memory"}, {*freed_at, "freed here"}};
    return finding;
  }
  const size_t elements = place.allocation->storage.size / access.size;
  finding.message +=
      fmt::format("{}, whose storage has {} element{}", ElementName(place, access.size), elements,
                  elements == 1 ? "" : "s");
  finding.tensor = place.allocation->storage.name;
  if (RunsOffTheEnd(access, place, lane)) {
    finding.bug_class = "mask_leak";
    finding.fix = access.live == nullptr ? "add a mask that turns off the lanes past the end"
                                         : "tighten the mask: it leaves lanes past the end live";
  }
  return finding;
}

Finding Misaligned(Machine& machine, const Access& access, Intent intent, const Place& place) {
  return {.kind = Kind::kMisaligned,
          .message = fmt::format("{} {} {} bytes at byte {} of {}, which is not a multiple of {}",
                                 machine.ProgramName(), VerbOf(intent), access.size, place.offset,
                                 place.allocation->name(), access.size),
          .marks = {{access.site->where, "misaligned"}},
          .tensor = place.allocation->storage.name};
}

Finding IllegalWrite(Machine& machine, const Access& access, const Place& place) {
  const Storage& storage = place.allocation->storage;
  Finding finding{.kind = Kind::kInputModified, .tensor = storage.name};
  if (storage.read_only) {
    finding.message = fmt::format("{} writes {}, which is an input", machine.ProgramName(),
                                  ElementName(place, access.size));
    finding.marks = {{access.site->where, "writes to an input"}};
    finding.fix = "if that is intended, declare it `inout` or `overwritten` in the contract";
  } else {
    finding.message =
        fmt::format("{} writes {}'s storage, which is a gap between the tensor's elements",
                    machine.ProgramName(), ElementName(place, access.size));
    finding.marks = {{access.site->where, "writes to memory that belongs to someone else"}};
  }
  return finding;
}

Finding Race(Machine& machine, const Access& access, const Place& place, Touch now,
             AccessId earlier, Touch then) {
  const LoggedAccess& other = machine.memory().logged(earlier);
  const std::string self = machine.ProgramName();
  const std::string rival = machine.ProgramName(other.program);
  return {.kind = Kind::kRace,
          .message = fmt::format("{} {} {}, which {} {}, and nothing orders the two", self,
                                 VerbOf(now).present, ElementName(place, access.size), rival,
                                 VerbOf(then).past),
          .marks = {{access.site->where, fmt::format("{} {} it", self, VerbOf(now).present)},
                    {other.site->where, fmt::format("{} {} it", rival, VerbOf(then).present)}},
          .tensor = place.allocation->storage.name,
          .bug_class = "race"};
}

}  // namespace kwitness
