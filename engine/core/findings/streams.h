// Words for work on CUDA's streams and in its graphs that nothing orders.
#pragma once

#include "engine/core/finding.h"

namespace kwitness::findings {

// An update is an atomic or a volatile write.
enum class BufferUse : uint8_t { kRead, kWrite, kUpdate, kAllocate, kFree };

enum class Queue : uint8_t {
  kStream,
  kGraph,
  kHost,    // The host does it at once.
  kCaller,  // The launcher's caller does it, on the `stream` of the `call` line.
};

struct QueuedUse {
  Actor by;  // "a kernel" or "cudaMemcpy"
  BufferUse use = BufferUse::kRead;
  Queue queue = Queue::kStream;
};

struct BufferByte {
  int64_t offset = 0;
  std::string storage;  // "x" or "a tensor"
  std::string tensor;   // The storage's name, if it has one.
};

Finding RaceOfStreams(const QueuedUse& now, const QueuedUse& earlier, const BufferByte& byte);

// Host code meets work that it has not waited for, in pinned or managed memory. A use is seen as it
// happens, and a change only afterwards.
Finding HostUsesTooEarly(const SourceLocation& use, const QueuedUse& work, const BufferByte& byte);
Finding HostChangesTooEarly(const QueuedUse& work, const BufferByte& byte);

}  // namespace kwitness::findings
