// Instructions that a warp's lanes run together: shuffles, votes, matrix operations.
#pragma once

#include <functional>
#include <optional>

#include "engine/machine/ptx/exec/warp.h"

namespace kwitness::ptx {

struct Collective {
  // Lanes at different instructions take part in one collective if their `spelling` is equal.
  // Without `members`, all lanes must come to the same instruction.
  std::string_view spelling;
  const Site* site = nullptr;
  std::optional<LaneValue> members;
  std::optional<LaneValue> value;  // Put in the exchange, for other lanes to read.
  // Writes the results of the warp's active lanes.
  std::function<void(Warp&)> finish;
  bool orders_memory = false;  // Only __syncwarp promises to.
};

// The active lanes arrive. They finish now, or once their members have all arrived or exited.
void Meet(Warp& warp, const Collective& collective);

// Makes ready the waiting lanes that can now finish. False if there are none.
bool FinishCollectives(Warp& warp);

}  // namespace kwitness::ptx
