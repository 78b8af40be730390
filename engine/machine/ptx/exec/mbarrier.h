// mbarriers: barriers in shared memory, which count threads and the bytes of bulk copies.
//
// Follows PTX ISA 8.8, section 9.7.13.15.
#pragma once

#include <vector>

#include "engine/machine/arithmetic/lane_builder.h"
#include "engine/machine/ptx/memory/async_copies.h"

namespace kwitness::ptx {

class Decoder;

// What one mbarrier orders. Its counts are in its own eight bytes.
struct MbarrierOrder {
  // cp.async.mbarrier.arrive: the phase lasts until these lanes' earlier copies have ended.
  struct HandOver {
    Warp* issuer;
    LaneMask lanes;
    AccessId before;
  };
  struct Phases {
    SyncPoint arrivals = 0;
    std::vector<HandOver> hand_overs;
    CopyQueue bulk_copies;
  };

  Phases open;
  Phases ended;  // Their copies stay in flight until a thread has waited.
};

void DecodeMbarrier(Decoder& decoder);

// Each adds a step that releases the barrier in operand `address`, and counts arrivals or bytes.
void AddArrival(Decoder& decoder, size_t address, LaneValue count);
void AddCompletion(Decoder& decoder, size_t address, LaneValue bytes);

}  // namespace kwitness::ptx
