// Words for illegal reads and writes. They never depend on host addresses.
#pragma once

#include "engine/core/finding.h"

namespace kwitness::findings {

struct Access {
  Actor by;
  bool writes = false;
  std::string storage;  // "x", "a tensor" or "the shared variable `tile`".
  std::string tensor;   // The storage's name, if it has one and is in global memory.
};

// An access that is near a storage, but outside it.
struct Overrun {
  int64_t element = 0;  // Counted from the start of the storage.
  int64_t elements = 0;
  // Adjacent lanes walk past the end, so they lack a mask. With a wrong stride they would jump.
  bool walks_off = false;
};

// The lanes of one Triton load or store.
struct LaneCounts {
  int64_t all = 0;
  int64_t live = 0;
  int64_t outside = 0;
  bool masked = false;
};

Finding LanesInNoTensor(const Access& access, const LaneCounts& lanes, bool is_null);
Finding LanesOutOfBounds(const Access& access, const LaneCounts& lanes, const Overrun& overrun);
Finding ThreadInNoMemory(const Access& access, bool is_shared, bool is_null);
Finding ThreadOutOfBounds(const Access& access, const Overrun& overrun);
Finding UseAfterFree(const Access& access, const SourceLocation& freed_at);

Finding Misaligned(const Access& access, int size, int64_t byte);
Finding MisalignedBulkCopy(const Actor& thread, int64_t size);
Finding MisalignedTile(const Actor& thread, int64_t stride, int multiple);
// `rule` is the text of the assertion with which the stand-in GPU checks a tensor descriptor.
Finding MisalignedDescriptor(const Actor& program, std::string_view rule);
Finding NegativeDescriptorOffset(const Actor& program);

Finding WriteToInput(const Access& access, int64_t element, bool is_triton);
Finding WriteToGap(const Access& access, int64_t element);

// By a call such as cudaMemcpy or cudaMemset.
Finding CopyThroughNull(const Access& access);
Finding CopyOfHostPointer(const Access& access);
Finding CopyAfterFree(const Access& access, const SourceLocation& freed_at);
Finding CopyOutOfBounds(const Access& access, size_t size, int64_t byte, size_t bytes);
Finding CopyToInput(const Access& access);

// These are seen only afterwards, in what memory holds.
Finding GuardOverwritten(const std::string& tensor, size_t bytes, bool past_end);
Finding GapChanged(const std::string& tensor);
Finding InputChanged(const std::string& tensor, const Tensor& before, const Tensor& after,
                     int64_t element);

}  // namespace kwitness::findings
