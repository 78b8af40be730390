// Checks what a Python launcher queues on torch's streams, by the model that CUDA's streams have.
//
// Python says what each piece of work has touched. For a kernel shadow memory knows better, but it
// keeps no reads of read-only tensors, so there a kernel is taken to read all that it is given.
#pragma once

#include <compare>
#include <vector>

#include "engine/runner/cuda_runtime/stream_races.h"

namespace kwitness::inline python_host {

enum class Worker : uint8_t {
  kKernel,
  kOp,     // One of torch's own, or the launcher's caller.
  kHost,   // The CPU, on pinned memory. It has no stream, and is done at once.
  kReuse,  // A write to a new tensor, as seen by the freed ones whose memory it may have.
};

class TorchStreams {
 public:
  explicit TorchStreams(Machine& machine) : machine_(machine), races_(machine, order_) {}

  cuda::StreamOrder& order() { return order_; }
  cuda::StreamRaces& races() { return races_; }
  Worker worker() const { return worker_; }

  // Each piece of work is begun, run and ended. `name` is what messages call it.
  void Begin(Worker worker, cuda::Handle stream, const SourceLocation& where, const char* name);
  // `chosen` has a row-major flag for each element, or is null if all are touched.
  void Note(MemoryView view, const bool* chosen, findings::BufferUse use);
  // Throws Fault.
  void End();

 private:
  struct Span {
    Allocation* allocation = nullptr;
    findings::BufferUse use = findings::BufferUse::kRead;
    int64_t begin = 0;
    int64_t end = 0;

    std::strong_ordering operator<=>(const Span&) const = default;
  };

  void HandOverSpans();

  Machine& machine_;
  cuda::StreamOrder order_;
  cuda::StreamRaces races_;

  // Of the newest work.
  Worker worker_ = Worker::kOp;
  std::vector<Span> spans_;
};

}  // namespace kwitness::inline python_host
