#include "engine/runner/cuda/host_overflow.h"

#include <fmt/core.h>

namespace kwitness::cuda {
namespace {

Fault Overflow(const std::string& claim, Mark mark) {
  return Fault(
      {.kind = Kind::kIndexOverflow,
       .message = claim + ": 32-bit arithmetic in the launcher has wrapped",
       .marks = {std::move(mark)},
       .bug_class = "index_overflow",
       .fix =
           "cast an operand to int64_t before multiplying sizes, and keep the result in 64 bits"});
}

}  // namespace

void RequirePositiveGrid(const Grid& grid, const SourceLocation& where) {
  // Nearer to 2^31, the count may be an honest one that is too large.
  constexpr int64_t kLeastNegative = int64_t{3} << 30;
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    if (grid[axis] < kLeastNegative) continue;
    throw Overflow(
        fmt::format("the grid has {} blocks on axis {}", static_cast<int32_t>(grid[axis]), axis),
        {where, "this launch fails"});
  }
}

void RequirePositiveSize(size_t bytes, const SourceLocation& where) {
  if (static_cast<int64_t>(bytes) >= 0) return;
  throw Overflow(fmt::format("CUDA is given a size of {} bytes", static_cast<int64_t>(bytes)),
                 {where, "this call fails"});
}

}  // namespace kwitness::cuda
