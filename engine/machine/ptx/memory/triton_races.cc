#include "engine/machine/ptx/memory/triton_races.h"

#include "engine/machine/ptx/exec/block.h"

namespace kwitness::ptx {

void JudgeTritonConflict(const Footprint& footprint, const Conflict& conflict,
                         const std::function<findings::Race()>& describe) {
  using findings::Touch;
  if (footprint.region.space != Space::kGlobal || conflict.then == Touch::kRead) return;
  Launch& launch = footprint.warp.launch;
  Memory& memory = launch.machine.memory();
  const Thread other = launch.order.ThreadOf(conflict.earlier);
  const bool is_same_store =
      conflict.now != Touch::kRead && conflict.earlier + kIdsPerAccess >= memory.next_access();
  if (other.warp == footprint.warp.order.warp && !is_same_store) return;

  const bool in_one_program = other.block() == footprint.warp.block.number();
  const auto race = [&] {
    return findings::RaceOfTritonThreads(describe(), in_one_program, is_same_store);
  };
  if (conflict.now != Touch::kRead) throw Fault(race());
  const TaintOrigin origin = {findings::Source::kRacingRead, footprint.transfer.site,
                              footprint.region.allocation->name()};
  const TaintCode poison = memory.origins().CodeOf(origin);
  // The first spare thread may not be the one that uses its value, but both lines are the same.
  if (memory.origins().RaceBehind(poison) == nullptr) memory.origins().NoteRace(poison, race());
  launch.racing_lanes |= MaskOf(conflict.lane);
  launch.racing_poison = poison;
}

void PoisonRacingReads(const Footprint& footprint, Payload& loaded) {
  Launch& launch = footprint.warp.launch;
  for (int lane : EachLane(std::exchange(launch.racing_lanes, 0))) {
    for (int element = 0; element < footprint.transfer.count; ++element) {
      loaded.SetTaint(element, lane, launch.racing_poison);
    }
  }
}

void RefuseRacingValues(const Footprint& footprint, const Payload& stored) {
  if (!stored.is_tainted || footprint.region.space != Space::kGlobal) return;
  const TaintOrigins& origins = footprint.warp.launch.machine.memory().origins();
  for (int element = 0; element < footprint.transfer.count; ++element) {
    for (int lane : EachLane(footprint.lanes)) {
      if (const Finding* race = origins.RaceBehind(stored.taints[element][lane]))
        throw Fault(*race);
    }
  }
}

}  // namespace kwitness::ptx
