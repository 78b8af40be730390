// For a sampled input: which elements of a result to judge.
//
// Only those that the kernels computed can be, and of these only as many as the reference can be
// bounded for in a fraction of a second. They are spread over the result, and include both ends.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "oracles/graph/graph.h"

namespace kwitness::inline oracles {

// The fill of a sampled input. In a partial run, an element of such bytes was not computed.
inline constexpr std::byte kBlank{0xFF};

inline bool IsBlank(const Tensor& tensor, int64_t element) {
  const int size = SizeOf(tensor.type);
  const std::byte* bytes = &tensor.bytes[element * size];
  return std::all_of(bytes, bytes + size, [](std::byte byte) { return byte == kBlank; });
}

struct ResultSample {
  std::vector<int64_t> positions;  // In the whole result.
  Tensor actual;
  Expected expected;
};

// Empty if all of the result can be judged, and with no positions if none can. `partial` is as in
// Reply. Adds a node to the graph, which picks the sample from the result.
std::optional<ResultSample> TakeSample(Graph& graph, const Expected& expected, const Tensor& actual,
                                       bool partial);

}  // namespace kwitness::inline oracles
