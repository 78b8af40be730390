// What a CUDA runner needs beside a Request, since it cannot read the contract. The message for
// a case is the Request, then this.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/core/tensor.h"

namespace kwitness::inline protocol {

struct CudaOutput {
  std::string name;
  DType type = DType::kF32;
  Shape shape;
  int64_t offset = 0;  // Of its first element, in its buffer.

  static auto Fields(auto& self) { return std::tie(self.name, self.type, self.shape, self.offset); }
};

// The shim's entry point takes the variant and one slot for each argument, output and dim, in
// that order. It returns the launcher's cudaError_t, or 0.
struct CudaCall {
  uint32_t variant = 0;
  std::vector<CudaOutput> outputs;
  std::vector<int64_t> dims;

  static auto Fields(auto& self) { return std::tie(self.variant, self.outputs, self.dims); }
};

// The files in the folder of a compiled target.
inline constexpr const char* kCudaLibraryFile = "shim.so";
inline constexpr const char* kCudaPtxFile = "shim.ptx";
// What ptxas -v says of the PTX.
inline constexpr const char* kCudaResourcesFile = "shim.resources";
inline constexpr const char* kCudaStubsFile = "stubs.so";
// For a real GPU: the toolkit's libraries that the shim calls, one on each line.
inline constexpr const char* kCudaLibrariesFile = "shim.libraries";
// Rows of "OFFSET LINE PATH", each valid up to the next OFFSET. Line 0 marks code not the user's.
inline constexpr const char* kCudaLinesFile = "shim.lines";
// The name that the shim's own lines go by. It counts as a library folder.
inline constexpr const char* kShimName = "/kwitness-shim";

}  // namespace kwitness::inline protocol
