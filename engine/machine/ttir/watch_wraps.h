// Makes integer arithmetic taint what wraps, as wrap_rules.h says. Only for huge cases.
#pragma once

#include "engine/machine/ttir/decoder.h"

namespace kwitness::ttir {

// The op's result with the taints that the rules give it, or as it is if the op only moves lanes.
Value WatchWraps(const Op& op, const Value& result);

}  // namespace kwitness::ttir
