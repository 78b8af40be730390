// Which conflicts between the threads of a Triton program are its author's fault.
//
// Shared memory is the compiler's own, and a warp never diverges, so neither gives a race. And
// where a block has fewer lanes than the program has threads, the spare threads load copies that
// they never use. So, as in LLVM's memory model, a racing read only gives a poisoned value. The
// race is a fault if that value is stored, and a warning if it decides a branch or an address. This
// needs the write to run first, so a case is run with its warps in both orders.
#pragma once

#include "engine/core/findings/races.h"
#include "engine/machine/ptx/memory/footprint.h"
#include "engine/machine/ptx/memory/thread_order.h"

namespace kwitness::ptx {

// An access of one lane, and an earlier one that nothing orders before it.
struct Conflict {
  int lane = 0;
  findings::Touch now = findings::Touch::kRead;
  AccessId earlier = 0;
  findings::Touch then = findings::Touch::kRead;
};

// Throws Fault, poisons the read that is under way, or does nothing.
void JudgeTritonConflict(const Footprint& footprint, const Conflict& conflict,
                         const std::function<findings::Race()>& describe);

// Gives the lanes of a load the poison that their conflicts have left.
void PoisonRacingReads(const Footprint& footprint, Payload& loaded);
// Throws Fault if a lane would write the value of a racing read to global memory.
void RefuseRacingValues(const Footprint& footprint, const Payload& stored);

}  // namespace kwitness::ptx
