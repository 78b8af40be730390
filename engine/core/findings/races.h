// Words for two accesses that nothing orders.
#pragma once

#include "engine/core/finding.h"

namespace kwitness::findings {

// An update is an atomic.
enum class Touch : uint8_t { kRead, kWrite, kUpdate };

// What keeps two accesses in one launch from being ordered.
enum class Gap : uint8_t {
  kNoOrder,
  kNarrowScope,
  kNoAcquire,
  kVolatile,
  kNonCoherent,
  kCopyInFlight,
  kNoProxyFence,
  kNoTensorMapFence,
  kRelaxedBarrier,
  kNoGridWait,  // The earlier access is by the launch before.
  // The rest are warnings: today's GPUs give the right result.
  kLockstep,
  kUncachedRead,
  kPeek,
  kSameValue,
  kWarpgroupInStep,
  kProxyAfterCopy,
  kProxyOverwrite,
};

constexpr bool IsWarning(Gap gap) { return gap >= Gap::kLockstep; }

struct Race {
  struct Side {
    Actor by;
    Touch touch = Touch::kRead;
  };

  Side now;
  Side earlier;
  int64_t position = 0;  // An element of the storage.
  std::string storage;   // "x", "a tensor" or "the shared variable `tile`".
  std::string tensor;    // The storage's name, if it has one and is in global memory.
  Gap gap = Gap::kNoOrder;
};

// The smallest group that has two threads in it.
enum class Distance : uint8_t { kThread, kWarp, kBlock, kGrid };

Finding RaceOfPrograms(const Race& race);
Finding RaceOfThreads(const Race& race, Distance distance);
Finding RaceOfTritonThreads(const Race& race, bool in_one_program, bool in_one_store);

// For a wrong result on a real GPU that other runs of the same input get right.
void BlameTiming(Finding& finding);

}  // namespace kwitness::findings
