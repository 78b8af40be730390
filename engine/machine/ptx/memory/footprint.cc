#include "engine/machine/ptx/memory/footprint.h"

#include <cstdlib>

#include "engine/core/findings/accesses.h"
#include "engine/core/vectorize.h"
#include "engine/machine/arithmetic/wraps.h"
#include "engine/machine/ptx/exec/cluster.h"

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

findings::Access FactsOf(const Footprint& footprint, int lane, Intent intent) {
  return {{footprint.warp.NameOf(lane), footprint.transfer.site->where},
          intent == Intent::kWrite,
          footprint.region.allocation != nullptr ? footprint.region.allocation->name() : "",
          footprint.TensorName()};
}

Finding Stray(const Footprint& footprint, int lane, Intent intent) {
  // From this far out, a pointer may as well have come from the next window.
  constexpr int64_t kFar = int64_t{1} << 42;
  const findings::Access access = FactsOf(footprint, lane, intent);
  const Region& region = footprint.region;
  const Address* addresses = footprint.transfer.addresses;
  const int size = footprint.transfer.size();
  const auto offset = static_cast<int64_t>(addresses[lane] - region.base);
  if (region.allocation == nullptr || offset > kFar || offset < -kFar) {
    return findings::ThreadInNoMemory(access, region.space == Space::kShared,
                                      /*is_null=*/addresses[lane] < (1 << 20));
  }
  if (const std::optional<SourceLocation>& freed_at = region.allocation->storage.freed_at) {
    return findings::UseAfterFree(access, *freed_at);
  }
  if (offset >= 0 && offset + size <= region.size)
    return findings::Misaligned(access, size, offset);
  const bool straddles = offset >= 0 && offset <= region.size;
  return findings::ThreadOutOfBounds(
      access, {.element = footprint.ElementAt(straddles ? region.size : offset),
               .elements = region.size / ElementSize(footprint),
               .walks_off = straddles && lane > 0 && Contains(footprint.transfer.lanes, lane - 1) &&
                            addresses[lane] - addresses[lane - 1] == static_cast<Address>(size)});
}

}  // namespace

int64_t Footprint::ElementAt(int64_t offset) const {
  const int size = ElementSize(*this);
  return offset / size - (offset % size < 0 ? 1 : 0);
}

std::string Footprint::TensorName() const {
  const bool is_tensor = region.allocation != nullptr && region.space == Space::kGlobal;
  return is_tensor ? region.allocation->storage.name : "";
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
    throw Fault(Stray(footprint, first, intent));
  }
  if (intent == Intent::kWrite && region.allocation->storage.read_only) {
    throw Fault(findings::WriteToInput(FactsOf(footprint, first, intent),
                                       footprint.ElementAt(footprint.offsets[first]),
                                       /*is_triton=*/false));
  }
  if (Warp& warp = footprint.warp; region.owner != nullptr && region.owner != &warp.block) {
    warp.block.cluster.NoteVisit(warp, footprint.lanes, *region.owner, *transfer.site);
  }
  if (Extents* extents = ExtentsOf(footprint.warp.launch.machine)) {
    Extent extent;
    for (int lane : EachLane(footprint.lanes))
      extent.Add({footprint.offsets[lane], footprint.offsets[lane] + transfer.size()});
    if (region.space == Space::kGlobal)
      extents->Note(*region.allocation, intent, extent, *transfer.site);
  }
  if (region.space != Space::kLocal) return;
  for (int lane = 0; lane < kWarpSize; ++lane) footprint.offsets[lane] += lane * region.size;
}

}  // namespace kwitness::ptx
