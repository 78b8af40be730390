// How an access takes part in the memory model, in both interpreters.
//
// Follows PTX ISA 8.8, chapter 8, "Memory Consistency Model".
#pragma once

#include <cstdint>

#include "engine/core/op_semantics.h"

namespace kwitness::inline machine {

// All but the first make a strong access. For the model, volatile is the same as relaxed.
enum class Ordering : uint8_t { kPlain, kVolatile, kRelaxed, kAcquire, kRelease, kAcquireRelease };

constexpr bool Acquires(Ordering ordering) {
  return ordering == Ordering::kAcquire || ordering == Ordering::kAcquireRelease;
}
constexpr bool Releases(Ordering ordering) {
  return ordering == Ordering::kRelease || ordering == Ordering::kAcquireRelease;
}

enum class AccessRole : uint8_t {
  kData,

  // Plain loads.
  kPeek,         // Comes shortly before a kSwap or a kExtreme, which corrects a stale value.
  kUncached,     // Goes round the L1 cache, as ld.cg does.
  kNonCoherent,  // ld.global.nc, which is only for data that the launch does not write.

  // Strong loads whose value decides a branch.
  kWait,  // The branch ends a loop.
  kTest,

  // Atomics.
  kSwap,     // Compare and swap.
  kExtreme,  // Minimum or maximum.

  kMbarrier,   // Sets one up, or counts at it.
  kAsyncCopy,  // cp.async, but for its bulk form.

  // These run beside the thread that issues them. All but the first go through the async proxy.
  kRemoteStore,  // st.async or red.async.
  kBulkCopy,
  kProduct,  // wgmma.
};

struct AccessMode {
  Ordering ordering = Ordering::kPlain;
  ops::ThreadScope scope = ops::ThreadScope::kGpu;
  AccessRole role = AccessRole::kData;
  bool is_library_code : 1 = false;
  // A copy that ended at an mbarrier. Even its own thread has to wait for it there.
  bool is_detached : 1 = false;

  bool is_strong() const { return ordering != Ordering::kPlain; }
  bool is_asynchronous() const { return role >= AccessRole::kRemoteStore; }
  // Wherever in the grid they are.
  bool reaches_other_blocks() const { return scope >= ops::ThreadScope::kGpu; }
  // Whether a load finds what other blocks have written, on today's GPUs, with no acquire.
  bool avoids_l1() const { return is_strong() || role == AccessRole::kUncached; }
};

}  // namespace kwitness::inline machine
