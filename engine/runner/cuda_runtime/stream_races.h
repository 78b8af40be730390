// Finds work on two streams that touches the same bytes with no wait between.
//
// Work runs as it is queued, and each piece keeps the spans of bytes that it touched. A kernel's
// are read from shadow memory, but only once some work does not follow all that came before it, so
// one stream costs no such scan. As within a launch, atomics do not race with each other,
// and neither does a write of what is already there.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/core/findings/streams.h"
#include "engine/machine/machine.h"
#include "engine/runner/cuda_runtime/stream_order.h"

namespace kwitness::cuda {

using findings::BufferUse;
using findings::Queue;

// A run of bytes that is used by work which the host has not waited for.
struct PendingUse {
  findings::QueuedUse work;
  Ticket ticket;
  int64_t begin = 0;
  int64_t end = 0;
  bool may_be_flag = false;  // The kernel may be telling the host that it is done.
};

// The facts of a race between two pieces of work.
struct StreamConflict {
  struct Side {
    findings::QueuedUse work;
    AccessId access = 0;  // One of its own if it is a kernel, or else 0.
  };

  Place place;
  Side now;
  Side earlier;
};

findings::BufferByte ByteOf(const Allocation& allocation, int64_t offset);

struct KernelManner {
  bool may_signal_host = false;  // As in ptx::KernelTraits.
  bool may_overlap = false;      // A programmatic dependent launch.
};

class StreamRaces {
 public:
  StreamRaces(Machine& machine, StreamOrder& order) : machine_(machine), order_(order) {}

  // Each piece of work is begun, run and ended. `name` is what messages call it.
  void BeginKernel(Handle stream, const SourceLocation& where, KernelManner manner = {});
  Ticket Begin(Handle stream, const SourceLocation& where, std::string_view name);
  // Records an access by a copy or a fill. Accesses of one kind must come in order of address.
  void Note(const Place& place, size_t size, BufferUse use);
  // Throws Fault.
  void End();

  // Whole pieces of work. They throw Fault.
  void UseWhole(Handle stream, const Actor& call, Allocation* allocation, BufferUse use);
  // The launcher's caller writes its inputs, or reads its results.
  void CallerUses(Handle stream, const std::vector<Allocation*>& tensors, BufferUse use);

  bool is_checking() const {
    return !machine_.settings().huge && !machine_.settings().ignore_races;
  }
  // Cheap, and true at least if there are pending uses.
  bool MayHaveUsed(const Allocation& allocation) const {
    return allocation.shadow.cell_count != 0 || noted_.contains(&allocation);
  }
  std::vector<PendingUse> PendingUses(const Allocation& allocation);

  Queue queue = Queue::kStream;            // Of the work that is begun from now on.
  std::optional<StreamConflict> conflict;  // Behind the Fault that End has thrown.

 private:
  struct Span {
    int64_t begin = 0;
    int64_t end = 0;
    // Another stream writes the same, so a reader may follow either.
    bool is_repeated = false;
  };
  using Spans = std::vector<Span>;         // Sorted, and apart.
  using Footprint = std::array<Spans, 5>;  // By BufferUse.

  struct Work {
    Ticket ticket;
    SourceLocation where;
    std::string name;
    Queue queue = Queue::kStream;
    // A kernel's accesses, until they are turned into footprints.
    AccessId first_access = 0;
    AccessId end_access = 0;
    std::map<const Allocation*, Footprint> footprints;
    bool may_signal_host = false;

    findings::QueuedUse As(BufferUse use) const { return {{name, where}, use, queue}; }
    StreamConflict::Side AsSide(BufferUse use) const {
      return {As(use), end_access == first_access ? 0 : end_access - 1};
    }
  };

  static void Extend(Spans& spans, int64_t begin, int64_t end);
  void ReadFootprints();
  void ReadFootprints(const Allocation& allocation, AccessId first);
  void FollowFlags();
  void Compare(Work& earlier, BufferUse then, BufferUse now, const Allocation& allocation);
  int64_t FirstChange(const Allocation& allocation, int64_t begin, int64_t end) const;
  std::vector<Work*> Rivals();

  Machine& machine_;
  StreamOrder& order_;
  std::vector<Work> works_;
  size_t works_read_ = 0;
  std::set<const Allocation*> noted_;
  std::vector<Allocation*> inputs_;  // The read-only tensors that the caller has written.
  Ticket inputs_made_;

  // Of the newest work.
  bool is_kernel_ = false;
  bool has_rivals_ = false;
  uint64_t polls_before_ = 0;
  std::map<const Allocation*, std::vector<std::byte>> bytes_before_;
};

}  // namespace kwitness::cuda
