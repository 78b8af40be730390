// The numbers that stand for streams, events and graphs. A launcher may keep one between cases.
#pragma once

#include <vector>

#include "engine/runner/cuda_runtime/abi.h"

namespace kwitness::cuda {

inline constexpr Handle kLegacyStream = 0;
inline constexpr Handle kPerThreadStream = 2;  // cudaStreamPerThread
inline constexpr Handle kHostStream = 3;       // Ours, for what the host does at once.

// A blocking stream and the legacy stream wait for each other.
constexpr bool IsBlocking(Handle stream) { return stream % 2 == 0; }

class Handles {
 public:
  static constexpr Handle kFirst = 1 << 24;

  Handle New(bool blocking = false) {
    destroyed_.push_back(false);
    return kFirst + 2 * (destroyed_.size() - 1) + (blocking ? 0 : 1);
  }
  bool WasMade(Handle handle) const { return IndexOf(handle) < destroyed_.size(); }
  bool IsLive(Handle handle) const { return WasMade(handle) && !destroyed_[IndexOf(handle)]; }
  void Destroy(Handle handle) { destroyed_.at(IndexOf(handle)) = true; }

 private:
  static size_t IndexOf(Handle handle) { return (handle - kFirst) / 2; }

  std::vector<bool> destroyed_;
};

}  // namespace kwitness::cuda
