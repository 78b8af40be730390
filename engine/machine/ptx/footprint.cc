#include "engine/machine/ptx/footprint.h"

#include <fmt/core.h>

#include <cstdlib>

#include "engine/core/vectorize.h"
#include "engine/machine/ptx/warp.h"
#include "engine/machine/wraps.h"

namespace kwitness::ptx {
namespace {

// The lanes whose `size` bytes are aligned and within `bytes` of `base`. The others' offsets are 0.
KWITNESS_VECTORIZED LaneMask FindOffsets(const Address* __restrict addresses, Address base,
                                         int64_t bytes, int size, int64_t* __restrict offsets) {
  const Address last = bytes - size;
  Address signs = 0;
  Address low_bits = 0;
  for (int i = 0; i < kWarpSize; ++i) {
    const Address offset = addresses[i] - base;
    offsets[i] = static_cast<int64_t>(offset);
    signs |= offset | (last - offset);
    low_bits |= addresses[i];
  }
  if (signs >> 63 == 0 && (low_bits & (size - 1)) == 0) return kAllLanes;
  if (bytes < size) return 0;
  PerLane<uint8_t> legal;
  for (int i = 0; i < kWarpSize; ++i) {
    const bool is_legal = (addresses[i] - base <= last) & ((addresses[i] & (size - 1)) == 0);
    legal[i] = is_legal;
    offsets[i] = is_legal ? offsets[i] : 0;
  }
  return MaskOfBools(legal.data());
}

int ElementSize(const Footprint& footprint) {
  const std::optional<MemoryView>& view = footprint.region.allocation->storage.elements;
  return view ? view->element_size : footprint.transfer.element_size;
}

Finding Describe(const Footprint& footprint, int lane, Kind kind, std::string_view claim,
                 std::string label) {
  const Allocation* allocation = footprint.region.allocation;
  const bool is_tensor = allocation != nullptr && footprint.region.space == Space::kGlobal;
  return {.kind = kind,
          .message = fmt::format("{} {}", footprint.warp.NameOf(lane), claim),
          .marks = {{footprint.transfer.site->where, std::move(label)}},
          .tensor = is_tensor ? allocation->storage.name : ""};
}

Finding Stray(const Footprint& footprint, int lane, std::string_view verb) {
  // From this far out, a pointer may as well have come from the next window.
  constexpr int64_t kFar = int64_t{1} << 42;
  const Region& region = footprint.region;
  const Address* addresses = footprint.transfer.addresses;
  const int size = footprint.transfer.size();
  const auto offset = static_cast<int64_t>(addresses[lane] - region.base);
  if (region.allocation == nullptr || offset > kFar || offset < -kFar) {
    const char* what = region.space == Space::kShared ? "shared memory that is in no variable"
                       : addresses[lane] < (1 << 20)  ? "through a null pointer"
                                                      : "an address that is in no device memory";
    return Describe(footprint, lane, Kind::kOutOfBounds, fmt::format("{} {}", verb, what),
                    "out of bounds");
  }
  if (const std::optional<SourceLocation>& freed_at = region.allocation->storage.freed_at) {
    Finding finding =
        Describe(footprint, lane, Kind::kOutOfBounds,
                 fmt::format("{} {} after it was freed", verb, region.allocation->name()),
                 "uses freed memory");
    finding.marks.push_back({*freed_at, "freed here"});
    return finding;
  }
  if (offset >= 0 && offset + size <= region.size) {
    return Describe(footprint, lane, Kind::kMisaligned,
                    fmt::format("{} {} bytes at byte {} of {}, which is not a multiple of {}", verb,
                                size, offset, region.allocation->name(), size),
                    "misaligned");
  }
  const int64_t elements = region.size / ElementSize(footprint);
  const bool straddles = offset >= 0 && offset <= region.size;
  Finding finding = Describe(footprint, lane, Kind::kOutOfBounds,
                             fmt::format("{} {}, which has {} element{}", verb,
                                         footprint.ElementName(straddles ? region.size : offset),
                                         elements, elements == 1 ? "" : "s"),
                             "out of bounds");
  // Lanes that walk off the end lack a test. With a wrong stride they would jump there.
  if (straddles && lane > 0 && Contains(footprint.transfer.lanes, lane - 1) &&
      addresses[lane] - addresses[lane - 1] == static_cast<Address>(size)) {
    finding.bug_class = "mask_leak";
    finding.fix = "keep the threads that are past the end from this access";
  }
  return finding;
}

Finding WriteToInput(const Footprint& footprint, int lane) {
  Finding finding = Describe(
      footprint, lane, Kind::kInputModified,
      fmt::format("writes {}, which is an input", footprint.ElementName(footprint.offsets[lane])),
      "writes to an input");
  finding.fix = "if that is intended, declare it `inout` in the contract";
  return finding;
}

}  // namespace

std::string Footprint::ElementName(int64_t offset) const {
  const int size = ElementSize(*this);
  return fmt::format("element {} of {}", offset / size - (offset % size < 0 ? 1 : 0),
                     region.allocation->name());
}

void Locate(Footprint& footprint, LaneMask lanes, Intent intent) {
  const Transfer& transfer = footprint.transfer;
  const int first = FirstLane(lanes);
  const Region& region = footprint.region = RegionAt(footprint.warp, transfer.addresses[first]);
  footprint.lanes = lanes & FindOffsets(transfer.addresses, region.base, region.size,
                                        transfer.size(), footprint.offsets.data());
  if (!Contains(footprint.lanes, first)) {
    Machine& machine = footprint.warp.launch.machine;
    if (region.space == Space::kGlobal) {
      machine.wraps().ReportStray(machine, *transfer.site,
                                  machine.memory().Locate(transfer.addresses[first]));
    }
    throw Fault(Stray(footprint, first, intent == Intent::kRead ? "reads" : "writes"));
  }
  if (intent == Intent::kWrite && region.allocation->storage.read_only) {
    throw Fault(WriteToInput(footprint, first));
  }
  if (region.space != Space::kLocal) return;
  for (int lane = 0; lane < kWarpSize; ++lane) footprint.offsets[lane] += lane * region.size;
}

}  // namespace kwitness::ptx
