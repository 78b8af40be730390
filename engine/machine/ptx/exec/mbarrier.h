// mbarriers: barriers in shared memory, which count threads and the bytes of bulk copies.
//
// Follows PTX ISA 8.8, section 9.7.13.15.
#pragma once

#include <vector>

#include "engine/core/findings/asynchrony.h"
#include "engine/machine/arithmetic/lane_builder.h"
#include "engine/machine/ptx/memory/async_copies.h"
#include "engine/machine/ptx/memory/flights.h"

namespace kwitness::ptx {

class Decoder;
class TensorPipeline;

// What one mbarrier orders. Its counts are in its own eight bytes.
struct MbarrierOrder {
  // cp.async.mbarrier.arrive: the phase lasts until these lanes' earlier copies have ended.
  struct HandOver {
    Warp* issuer;
    LaneMask lanes;
    AccessId before;
  };
  // tcgen05.commit: the phase lasts until so many of a thread's batches have ended.
  struct Commit {
    TensorPipeline* pipeline;
    size_t batches;
  };
  struct Phases {
    SyncPoint arrivals = 0;
    std::vector<HandOver> hand_overs;
    std::vector<Commit> commits;
    std::vector<Flight> flights;

    // For reports.
    int64_t expected_bytes = 0;
    int64_t brought_bytes = 0;
    const Site* expected_at = nullptr;
    const Site* brought_at = nullptr;
  };

  findings::OpenPhase Describe() const;

  Phases open;
  Phases ended;         // Their copies stay in flight until a thread has waited.
  uint64_t counts = 0;  // As its eight bytes last were.
  const Site* set_up_at = nullptr;
};

void DecodeMbarrier(Decoder& decoder);

// Adds a step that arrives at the barrier in operand `address`.
void AddArrival(Decoder& decoder, size_t address, LaneValue count);
// A copy that the lane has issued ends at the barrier, and counts its bytes there.
void CompleteAt(Warp& warp, int lane, const Site& site, Address barrier, uint32_t bytes,
                Flight flight);
// The same for a tcgen05.commit, which counts as one arrival.
void CommitAt(Warp& warp, int lane, const Site& site, Address barrier,
              MbarrierOrder::Commit commit);

}  // namespace kwitness::ptx
