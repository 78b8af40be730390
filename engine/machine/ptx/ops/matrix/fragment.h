// How a matrix is spread over the registers of a warp.
//
// mma's layouts follow the PTX ISA's sections "Matrix Fragments for mma.m16n8k8" and the like.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/machine/ptx/exec/warp.h"

namespace kwitness::ptx {

// Elements side by side, each with zeros above its bits.
struct Tile {
  static constexpr int kMaxElements = 16 * 256;

  std::array<uint64_t, kMaxElements> bits;
  std::array<TaintCode, kMaxElements> taints;   // Unset unless `is_tainted`.
  std::array<uint32_t, kMaxElements> residues;  // Set only in a wide run.
  bool is_tainted = false;

  // Makes the first `count` elements exact zeros.
  void Clear(int64_t count) {
    std::fill_n(bits.begin(), count, 0);
    std::fill_n(residues.begin(), count, 0);
    is_tainted = false;
  }
  void TrackTaints(int64_t count) {
    if (!std::exchange(is_tainted, true)) std::fill_n(taints.begin(), count, kClean);
  }
};

// A layout is a string with a letter for each bit of a lane's number (capitals) and of an element's
// number within its lane (lower case), lowest first. The letter names the coordinate whose next bit
// that is: R the row, C the column, B the matrix if there are several, '-' none (a copy). So
// "cCCRRRr" is column = 2 * (lane % 4) + element % 2, and row = lane / 4 + 8 * (element / 2).
//
// In the usual layout, each four lanes share a line of a tile of eight lines, with `run` adjacent
// elements each. Further elements come from further tiles.
struct Tiling {
  int run = 2;
  bool lines_are_rows = true;
  bool second_tile_is_across = true;  // In the next eight lines, rather than further along.
};
std::string UsualLayout(int rows, int columns, const Tiling& tiling);

class Fragment {
 public:
  Fragment(std::string_view layout, int element_bits, bool column_major = false);

  size_t size() const { return size_; }
  size_t register_count() const { return places_.size() / kWarpSize / per_register_; }
  DType register_type() const { return bits_ == 64 ? DType::kI64 : DType::kI32; }

  void Collect(const Warp& warp, const LaneValues& registers, Tile& tile) const;
  // Writes the tile to registers. Each gets its elements' gravest taint (`leniently`: mildest).
  void Deal(Warp& warp, const Tile& tile, const LaneValues& registers, bool leniently) const;

 private:
  int bits_;
  int per_register_;
  size_t size_ = 1;
  std::vector<uint16_t> places_;  // In the tile, by element and then by lane.
};

}  // namespace kwitness::ptx
