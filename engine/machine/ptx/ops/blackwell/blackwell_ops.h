// The instructions that came with sm_100, which blackwell_ops.cc lists, and what they have in
// common.
#pragma once

#include <vector>

#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/exec/block.h"

namespace kwitness::ptx {

using findings::BadTensorOp;

void DecodeTensorLoad(Decoder& decoder);
void DecodeTensorStore(Decoder& decoder);
void DecodeCopyToTensorMemory(Decoder& decoder);
void DecodeTensorProduct(Decoder& decoder);
void DecodeLaunchControl(Decoder& decoder);

// An operand such as [%r1 + 8], as a 32-bit address in tensor memory.
LaneValue TensorPointer(Decoder& decoder, size_t operand);

// The blocks that an instruction is for: its own, or with .cta_group::2 its pair, even one first.
class BlockGroup {
 public:
  explicit BlockGroup(Decoder& decoder)
      : site_(&decoder.site()), size_(decoder.statement().Has("cta_group::2") ? 2 : 1) {}

  int size() const { return size_; }
  // Throws Fault.
  std::vector<Block*> Of(Warp& warp) const;

 private:
  const Site* site_;
  int size_;
};

[[noreturn]] void Refuse(const Warp& warp, const Site& site, BadTensorOp why);

}  // namespace kwitness::ptx
