// What four warps know of the wgmma instructions that they have issued.
//
// Each warp computes its own 16 rows as it issues one. But a wait ends the products of all four,
// since CUTLASS and others then let a single thread free the operands for the whole warpgroup.
#pragma once

#include <deque>
#include <vector>

#include "engine/machine/ptx/memory/flights.h"

namespace kwitness::ptx {

inline constexpr int kWarpsInGroup = 4;

// Groups of products are numbered from 0, in the order of their commits.
struct Warpgroup {
  struct Batch {
    std::vector<Flight> flights;
    SyncPoint issued = 0;
    int commits = 0;
  };

  Batch& Open(size_t number) {
    const size_t index = number - ended.size();
    if (index >= open.size()) open.resize(index + 1);
    return open[index];
  }

  std::vector<SyncPoint> ended;  // A point after each group that some warp has waited for.
  std::deque<Batch> open;        // The later ones.
};

// What a register has to do with products. A `mov` passes it on.
struct RegisterUse {
  uint32_t busy_until = 0;  // It is in flight until the warp has waited for this many groups.
  bool is_operand = false;
  const Site* site = nullptr;  // The product, or what has used the register since.
  uint32_t used_after = 0;     // If a use: how many fences the warp had run, plus 1.
};

struct WarpProducts {
  uint32_t committed = 0;
  uint32_t waited = 0;
  uint32_t fences = 0;
  bool has_fenced_since_wait = false;
  std::vector<RegisterUse> registers;  // Numbered by ProductRegisters.
};

}  // namespace kwitness::ptx
