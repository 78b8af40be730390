// clusterlaunchcontrol, by which a cluster takes over the work of one that has not started.
//
// Follows PTX ISA 9.1, sections 9.7.13.17 and 9.7.13.18.
#include <cstring>

#include "engine/machine/ptx/exec/cluster.h"
#include "engine/machine/ptx/ops/blackwell/blackwell_ops.h"
#include "engine/machine/ptx/ops/hopper/bulk_copy.h"

namespace kwitness::ptx {
namespace {

// How we keep a response in its 16 bytes, which are opaque to the program: the coordinates of the
// cancelled cluster's first block, and whether there is one.
using CancelResponse = std::array<uint32_t, 4>;

void TryToCancel(Decoder& decoder) {
  const Pointer target(decoder, 0, StateSpace::kSharedCluster);
  const Pointer barrier(decoder, 1, StateSpace::kSharedCluster);
  const AccessMode mode = {.role = AccessRole::kRemoteStore,
                           .is_library_code = decoder.line().is_library_code(),
                           .is_detached = true};
  const auto run = [=, is_for_all = decoder.statement().Has("multicast"),
                    &site = decoder.site()](Warp& warp) {
    Launch& launch = warp.launch;
    const PerLane<Address> targets = target.Addresses(warp);
    const PerLane<Address> barriers = barrier.Addresses(warp);
    const LaneMask ranks =
        is_for_all ? MaskOf(launch.clusters.size()) - 1 : MaskOf(warp.block.rank());
    for (int lane : EachLane(warp.active())) {
      CancelResponse response{};
      if (const std::optional<int64_t> block = warp.block.cluster.CancelAnother()) {
        std::ranges::copy(CoordinatesIn(launch.shape.grid, *block), response.begin());
        response.back() = 1;
      }
      Parcel parcel(launch.machine, site, sizeof response, 4);
      std::memcpy(parcel.bytes(), response.data(), sizeof response);
      for (int rank : EachLane(ranks)) {
        Departure store(warp, lane, site, mode, 4);
        const Address to = AtRank(targets[lane], rank);
        Deliver(store, parcel, 0,
                store.Locate(to, sizeof response, Intent::kWrite, sizeof response), {});
        CompleteAt(warp, lane, site, AtRank(barriers[lane], rank), sizeof response,
                   std::move(store.flight));
      }
    }
  };
  decoder.Add({run, {target.base(), barrier.base()}});
}

void QueryResponse(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  LaneValues words;
  for (const LaneValue half : decoder.HalvesOf(statement.name(1))) {
    for (const LaneValue word : decoder.Split(half, DType::kI32, 2)) words.push_back(word);
  }
  const std::vector<std::string_view>& names = statement.operand(0).names;
  const size_t first = statement.Has("is_canceled")          ? 3
                       : statement.Has("get_first_ctaid::z") ? 2
                       : statement.Has("get_first_ctaid::y") ? 1
                                                             : 0;
  RequireWellFormed(first + names.size() <= words.size());
  if (statement.Has("is_canceled")) {
    const LaneValue zero = decoder.out.Constant(DType::kI32, int64_t{0});
    words[first] = IntegerTest(decoder.out, "ne", words[first], zero);
  }
  for (size_t i = 0; i < names.size(); ++i) decoder.Write(names[i], words[first + i]);
}

}  // namespace

void DecodeLaunchControl(Decoder& decoder) {
  decoder.AllowOnly({"try_cancel", "async", "shared", "mbarrier", "multicast", "b128",
                     "query_cancel", "is_canceled", "get_first_ctaid", "v4"});
  (decoder.statement().Has("try_cancel") ? TryToCancel : QueryResponse)(decoder);
}

}  // namespace kwitness::ptx
