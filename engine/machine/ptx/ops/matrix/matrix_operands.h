// What the rules for matrix instructions have in common.
#pragma once

#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/ops/matrix/tensor_core.h"

namespace kwitness::ptx {

// The suffixes of mma and wmma, in their order.
struct MatrixSuffixes {
  // Throws Unsupported if there is one besides these, `.sync.aligned` and `others`.
  MatrixSuffixes(const Statement& statement, std::initializer_list<std::string_view> others);

  MatmulShape shape;
  std::vector<const ElementFormat*> formats;
  std::vector<bool> is_column_major;
};

// The fragment layout of matrix 'a', 'b' or 'c'. The result d is laid out as 'c'.
std::string LayoutOf(const Statement& statement, const MatmulShape& shape, char matrix,
                     const ElementFormat& format);

LaneValues ReadFragment(Decoder& decoder, size_t operand, const Fragment& fragment);

// Adds an instruction that a whole warp runs as one.
void AddAligned(Decoder& decoder, const LaneValues& reads, const LaneValues& writes,
                std::function<void(Warp&)> run);
// For one that may then wait, and so has to be added by itself.
inline void RequireWholeWarp(Decoder& decoder) {
  AddAligned(decoder, {}, {}, [](Warp& /*warp*/) {});
}
// As AddAligned, for one whose `results`, if any, go to the first operand.
void AddWarpWide(Decoder& decoder, const LaneValues& reads, const Fragment* results,
                 std::function<void(Warp&, const LaneValues& results)> run);

void DecodeProduct(Decoder& decoder);

}  // namespace kwitness::ptx
