// Finds host code that uses pinned or managed memory while work that it has not waited for may be
// using it.
//
// While the user's code runs, a buffer that such work may have touched is closed: its pages fault.
// A fault on a byte that the work writes is a race. After any other, the buffer is open until the
// next CUDA call, as is one whose pages cannot be closed. In an open buffer the bytes that the work
// writes are inverted, so that reading them gives a wrong result, and changes are found afterwards.
#pragma once

#include <optional>
#include <vector>

#include "engine/runner/cuda_runtime/heap.h"
#include "engine/runner/cuda_runtime/stream_races.h"

namespace kwitness::cuda {

class HostWatch {
 public:
  HostWatch(Machine& machine, StreamOrder& order, StreamRaces& races)
      : machine_(machine), order_(order), races_(races) {}

  // Call it as the user's code gets control.
  void Arm(const Heap& heap, bool handles_page_faults);
  // Call it as the user's code gives control back. Returns the first race since Arm.
  std::optional<Finding> Disarm();

  // For the handler of SIGSEGV. Whether the fault is the watch's own, so that the access can go on.
  bool OpenAt(const std::byte* address, const SourceLocation& where);

 private:
  struct OpenBuffer {
    const Allocation* allocation = nullptr;
    std::vector<PendingUse> uses;
    int64_t first = 0;
    std::vector<std::byte> held;  // The true bytes, from `first` on.

    std::byte& at(int64_t offset) const { return allocation->storage.base[offset]; }
    std::byte truth(int64_t offset) const { return held[offset - first]; }
  };

  bool MayClose(const Allocation& allocation);
  void Open(const Allocation& allocation, std::vector<PendingUse> uses);
  // Puts the true bytes back.
  void Close(const OpenBuffer& buffer);
  void FindChange(const OpenBuffer& buffer, bool in_written);

  Machine& machine_;
  StreamOrder& order_;
  StreamRaces& races_;
  std::vector<const Allocation*> closed_;
  std::vector<OpenBuffer> open_;
  std::optional<Finding> race_;
};

}  // namespace kwitness::cuda
