// The arithmetic of tensor cores, as an sm_90 GPU does it.
//
// Products are exact. A block of them and the sum so far are lined up with the greatest exponent
// among them, cut to 25 bits after the point, and added. That sum is cut to an f32, or rounded to
// an f16. Other generations have shorter blocks and keep fewer bits. So does wgmma for 8-bit
// floats: it keeps 13 bits after the point, also in the f32 that it gives.
#pragma once

#include "engine/machine/arithmetic/matmul.h"
#include "engine/machine/ptx/ops/matrix/fragment.h"

namespace kwitness::ptx {

struct ElementFormat {
  std::string_view name;
  int bits;
  LaneFunction to_doubles;       // From a tile's bits.
  double min_normal = 0;         // Or 0 for an integer.
  std::optional<DType> held_as;  // For floats of up to 32 bits.
};

// Null if there is none.
const ElementFormat* ElementFormatNamed(std::string_view name);

inline constexpr int kMostDepth = 64;  // Of a block of products.

// d = a b + c
struct TileProduct {
  MatmulShape shape;
  const ElementFormat* d = nullptr;
  const ElementFormat* a = nullptr;
  const ElementFormat* b = nullptr;
  const ElementFormat* c = nullptr;
  int block = 1;  // Products added at once. With 1, a sum is a chain of fused multiply-adds.
  bool adds_c_last = false;  // Add c afterwards, as when the GPU has no single instruction.
  bool saturates = false;
  bool has_short_sums = false;      // As in wgmma for 8-bit floats.
  bool negates = false;             // d = c - a b
  bool counts_differences = false;  // Bits are combined by xor rather than multiplied.

  // Tiles are row-major. An element is tainted by its row of a, its column of b and its own of c.
  void Run(const Tile& a_tile, const Tile& b_tile, const Tile& c_tile, Tile& d_tile) const;
  // For floats of up to 32 bits in a wide run. False if it has lost a wide value.
  bool RunWide(const Tile& a_tile, const Tile& b_tile, const Tile& c_tile, Tile& d_tile) const;
  // Either of those on a, b, c and d, of which any may have taints. It counts the work.
  void RunOn(Machine& machine, std::array<Tile, 4>& tiles, bool is_wide) const;
};

}  // namespace kwitness::ptx
