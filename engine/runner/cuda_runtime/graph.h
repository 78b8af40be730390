// CUDA graphs, and their capture from streams.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "engine/core/findings/launches.h"
#include "engine/runner/cuda_runtime/handles.h"
#include "engine/runner/cuda_runtime/operation.h"

namespace kwitness::cuda {

using NodeSet = std::set<size_t>;

struct Graph {
  struct Node {
    Operation operation;
    NodeSet after;
  };

  size_t Add(Operation operation, NodeSet after);
  // Each node after all that it depends on. Too short if they depend on each other in a circle.
  std::vector<size_t> Sorted() const;

  // Each branch runs as a stream of its own, so nodes with no path between them may race.
  void Run(Runtime& runtime, Handle stream) const;

  std::vector<Node> nodes;
  // What its nodes allocate. Such memory keeps its address as long as any copy of the graph lives.
  std::vector<std::shared_ptr<void>> allocations;
};

// The captures that have begun and not ended. The rules are those of the CUDA Programming Guide's
// "Creating a Graph Using Stream Capture", as an H200 applies them.
class Captures {
 public:
  // A call that breaks a rule throws this.
  struct Broken {
    findings::BadCall rule;
  };

  // As cudaStreamCaptureMode.
  enum class Mode : int { kGlobal, kThreadLocal, kRelaxed };

  struct Capture {
    Handle origin = 0;
    Mode mode = Mode::kGlobal;
    Handle id = 0;
    Graph graph;
    std::map<Handle, NodeSet> last_nodes;  // For each stream that takes part.
    std::set<Address> unfreed;
  };

  bool empty() const { return captures_.empty(); }
  Capture* Of(Handle stream);

  void Begin(Handle stream, Mode mode, Handle id);
  Capture End(Handle stream);

  // These return whether the capture took the call, which then has no effect on the device.
  bool RecordEvent(Handle event, Handle stream);
  bool WaitForEvent(Handle stream, Handle event);

  void RequireUsable(Handle stream) const;
  void RequireUncapturedStream(Handle stream);
  void RequireUncapturedEvent(Handle event) const;
  // For a call that allocates, frees or waits, which only a relaxed capture allows.
  void RequireRelaxed() const;

  Mode thread_mode = Mode::kGlobal;

 private:
  struct Recording {
    Handle capture = 0;  // 0 if it was made outside any.
    NodeSet nodes;
  };

  std::list<Capture> captures_;
  std::map<Handle, Recording> events_;
};

}  // namespace kwitness::cuda
