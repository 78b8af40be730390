// What the rules for memory instructions have in common.
#pragma once

#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/memory/transfer.h"

namespace kwitness::ptx {

// An operand such as [%r1+8].
class Pointer {
 public:
  Pointer(Decoder& decoder, size_t operand, StateSpace space);
  // In the statement's first state space.
  Pointer(Decoder& decoder, size_t operand)
      : Pointer(decoder, operand, decoder.statement().space()) {}

  LaneValue base() const { return base_; }
  int64_t offset() const { return offset_; }
  // Generic addresses, for every lane. Reports a taint in an active one.
  PerLane<Address> Addresses(const Warp& warp) const;

 private:
  const Site* site_;
  LaneValue base_;
  int64_t offset_;
  bool is_local_;
  bool is_own_shared_;
};

// The transfer that the suffixes describe, without lanes. `by_default` if they name no ordering.
Transfer TransferOf(Decoder& decoder, Ordering by_default);

// The registers that an operand names, as a Payload holds them, and the way back.
LaneValues ReadElements(Decoder& decoder, size_t operand, const Transfer& transfer);
LaneValues NewElements(Decoder& decoder, const Transfer& transfer);
void WriteElements(Decoder& decoder, size_t operand, const LaneValues& elements);

void Pack(const Warp& warp, const LaneValues& elements, Payload& payload);
void Unpack(Warp& warp, Payload& payload, const LaneValues& elements);

// Tells the warp what a load or an atomic in a loop saw. The rest is as in Warp::Poll.
void Poll(Warp& warp, const Transfer& transfer, Payload& seen,
          const MbarrierOrder* mbarrier = nullptr, bool only_waits = false);

// Decodes a plain load if it is speculated in this way, and returns whether it was.
bool DecodeSpeculatedLoad(Decoder& decoder, const Transfer& shape);

}  // namespace kwitness::ptx
