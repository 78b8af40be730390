// Reads and moves estimates where only a part of each node is held. See oracles/graph/part.h.
#pragma once

#include <span>

#include "oracles/bounds/enclosure.h"
#include "oracles/graph/part.h"

namespace kwitness::inline oracles {

// A copy of `wanted`, from the estimates of `held`, which is a part of the node under it.
Enclosure ReadPart(const ViewPart& wanted, const Part& held, const Enclosure& source);

// The held part of a gather or a scatter. `nodes` has the estimates of the parts before it.
Enclosure MovePart(const Graph& graph, NodeId id, const Parts& parts,
                   std::span<const Enclosure> nodes);

// Some elements of a tensor, as a vector.
Tensor ElementsAt(const Tensor& tensor, std::span<const int64_t> positions);

}  // namespace kwitness::inline oracles
