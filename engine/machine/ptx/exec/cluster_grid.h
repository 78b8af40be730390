// How a grid is divided into clusters. Blocks, clusters and ranks all count with x varying fastest.
#pragma once

#include "engine/machine/machine.h"

namespace kwitness::ptx {

inline constexpr int kMostClusterBlocks = 16;

struct ClusterGrid {
  Grid grid{1, 1, 1};
  Grid cluster{1, 1, 1};

  int size() const { return static_cast<int>(cluster[0] * cluster[1] * cluster[2]); }

  // The number of the block that has `rank` in the cluster of block `member`.
  int64_t PeerOf(int64_t member, int rank) const {
    if (size() == 1) return member;
    const Grid own = CoordinatesIn(grid, member);
    const Grid within = CoordinatesIn(cluster, rank);
    int64_t number = 0;
    for (int axis = 3; axis-- > 0;) {
      number = number * grid[axis] + own[axis] - own[axis] % cluster[axis] + within[axis];
    }
    return number;
  }

  bool AreTogether(int64_t a, int64_t b) const { return PeerOf(a, 0) == PeerOf(b, 0); }
};

}  // namespace kwitness::ptx
