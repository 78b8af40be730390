// What a launch must know of Triton's PTX beyond its text. python/kwitness/standin/ptx.py adds it
// there, in comments that start with "// kwitness.".
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/machine/machine.h"
#include "engine/machine/ptx/memory/tensor_map.h"

namespace kwitness::ptx {

struct TritonInterface {
  // A tensor descriptor from the host. In TTIR it is its base, shape and strides, its flags, and
  // its shape and strides again. In PTX a tensor map stands for all but the last two.
  struct Descriptor {
    size_t argument = 0;
    size_t flags = 0;  // Whether it pads with NaN, and in later releases, rounds to tf32.
    TensorMap map;     // With its type, box and swizzle.
  };

  std::vector<Descriptor> descriptors;
  int64_t scratch_bytes = 0;  // In global memory, for each block.
  int64_t blocks = 1;         // For each program.
  uint32_t partitions = 0;    // As LaunchShape::gluon_partitions.
  bool is_only_code = false;
};

// Throws Unsupported.
TritonInterface ParseTritonInterface(std::string_view ptx);

// The parameters of one launch, and its scratch memory.
class TritonArguments {
 public:
  // `arguments` must outlive it. Throws Unsupported or TooCostly.
  TritonArguments(Machine& machine, const TritonInterface& triton, const Grid& grid,
                  std::span<const uint64_t> arguments, std::span<const size_t> parameter_sizes);
  TritonArguments(const TritonArguments&) = delete;
  ~TritonArguments();

  const void* const* pointers() const { return pointers_.data(); }

 private:
  Memory& memory_;
  std::vector<TensorMap> maps_;
  std::vector<const void*> pointers_;
  ZeroedMemory scratch_;
  Address scratch_address_ = 0;
};

}  // namespace kwitness::ptx
