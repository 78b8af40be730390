// A factor of a wgmma, read from shared memory through its matrix descriptor.
//
// Follows PTX ISA 8.8, section 9.7.15.5.1.2, and CUTLASS's make_gmma_desc.
#pragma once

#include "engine/machine/ptx/memory/parcel.h"
#include "engine/machine/ptx/ops/matrix/fragment.h"

namespace kwitness::ptx {

// A line is a row of A or a column of B. It has 32 bytes.
inline constexpr int kLineBytes = 32;

class SharedMatrix {
 public:
  struct Form {
    int element_bits = 16;
    bool is_transposed = false;  // Elements of neighbouring lines are side by side in memory.
  };

  // Reads `count` lines from `first` on, both multiples of 8. Throws Fault.
  SharedMatrix(Departure& product, uint64_t descriptor, Form form, int first, int count,
               bool stays_in_flight);

  // Puts `count` of those lines in a row-major tile, as its rows or as its columns.
  void Fill(Tile& tile, int first, int count, bool as_rows);

 private:
  Form form_;
  Parcel parcel_;
};

}  // namespace kwitness::ptx
