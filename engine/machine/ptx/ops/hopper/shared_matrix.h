// A factor of a wgmma or a tcgen05.mma, read from shared memory through its matrix descriptor.
//
// Follows PTX ISA 9.1, sections 9.7.15.5.1.2, 9.7.16.3 and 9.7.16.4.1, and CUTLASS's make_gmma_desc
// and make_umma_desc.
#pragma once

#include "engine/machine/ptx/memory/parcel.h"
#include "engine/machine/ptx/ops/matrix/fragment.h"

namespace kwitness::ptx {

class Decoder;

// A line is a row of A or a column of B. It has 32 bytes, in two chunks.
inline constexpr int kLineBytes = 32;

// That of the reads of the statement being decoded.
AccessMode ProductMode(const Decoder& decoder);

class SharedMatrix {
 public:
  struct Form {
    int element_bits = 16;
    bool is_transposed = false;  // Elements of neighbouring lines are side by side in memory.
    bool is_padded = false;      // Each chunk starts with 16 elements of under 8 bits.
    int chunks = 2;              // tcgen05.cp may take only the first of each line.
  };

  // Reads `count` lines from `first` on. Both are multiples of 8, and if transposed, of the
  // elements in a chunk. Throws Fault.
  SharedMatrix(Departure& product, const Block& owner, uint64_t descriptor, Form form, int first,
               int count, bool stays_in_flight = true);

  // Puts `count` of those lines in a row-major tile, as its rows or as its columns.
  void Fill(Tile& tile, int first, int count, bool as_rows);

 private:
  Form form_;
  int per_chunk_;  // Elements.
  Parcel parcel_;
};

}  // namespace kwitness::ptx
