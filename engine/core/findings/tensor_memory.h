// Words for Blackwell's tensor memory, and for the tcgen05 instructions that use it.
#pragma once

#include "engine/core/findings/races.h"

namespace kwitness::findings {

enum class TensorOp : uint8_t { kLoad, kStore, kProduct, kCopy, kRelease };

struct TensorUse {
  Actor by;  // The thread that issued it.
  TensorOp op = TensorOp::kLoad;
  bool writes = false;
};

Finding TensorMemoryRace(const TensorUse& now, const TensorUse& earlier, int column, bool is_gluon);
Finding UnallocatedColumn(const TensorUse& use, int column);
Finding ForeignLanes(const TensorUse& use, int first, int count, int first_own);

// `owner` is a block, at the place where it exits.
Finding TensorMemoryLeaked(const Actor& owner, const SourceLocation& allocated_at, int columns);
Finding ColumnsNeverFree(const Actor& thread, int wanted, int held);

// An instruction that the PTX ISA forbids.
enum class BadTensorOp : uint8_t {
  kColumnCount,
  kAfterRelinquish,
  kNoPair,
  kAddressVaries,
  kFirstLane,
  kShape,
  kTypes,
  kSwizzle,
};

Finding RefusedTensorOp(const Actor& thread, BadTensorOp why);

}  // namespace kwitness::findings
