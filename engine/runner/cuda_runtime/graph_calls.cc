// The runtime's calls that capture, build, change and launch graphs.
#include <algorithm>
#include <span>

#include "engine/core/errors.h"
#include "engine/runner/cuda_runtime/calls.h"
#include "engine/runner/cuda_runtime/last_error.h"

namespace kwitness::cuda {
namespace {

using findings::BadCall;

// A node's handle is its graph's, followed by its index.
constexpr int kNodeBits = 24;

Handle NodeHandle(Handle graph, size_t index) { return graph << kNodeBits | index; }
Handle GraphHandleOf(Handle node) { return node >> kNodeBits; }
size_t NodeIndexOf(Handle node) { return node % (1 << kNodeBits); }

// cudaKernelNodeParams, cudaMemsetParams, cudaMemcpy3DParms and cudaHostNodeParams.

struct KernelNode {
  const void* stub;
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes;
  void** arguments;
  void** extra;
};

struct FillNode {
  Rows to;
  uint32_t value;
  uint32_t value_size;
  size_t width;
  size_t height;
};

struct CopyNode {
  struct Side {
    const void* array;
    size_t x, y, z;
    Rows rows;
    size_t width, height;

    Rows Start() const { return {rows.first + (z * height + y) * rows.pitch + x, rows.pitch}; }
  };

  Side from;
  Side to;
  size_t width, height, depth;
  Direction direction;
};

struct HostNode {
  void (*function)(void*);
  void* data;
};

Operation OperationOf(Runtime& runtime, const KernelNode& node) {
  if (node.extra != nullptr) throw Unsupported("it gives a kernel node its arguments in `extra`");
  return LaunchOf(runtime, {node.stub, node.grid, node.block, node.arguments, node.shared_bytes});
}

Operation OperationOf(Runtime& runtime, const FillNode& node) {
  if (node.value_size != 1 && node.value_size != 2 && node.value_size != 4) {
    throw Refusal(runtime, BadCall::kOddFill);
  }
  return FillOf(runtime, {"a memset node", node.to, node.width * node.value_size, node.height},
                node.value, node.value_size);
}

Operation OperationOf(Runtime& runtime, const CopyNode& node) {
  if (node.from.array != nullptr || node.to.array != nullptr || node.depth != 1) {
    throw Unsupported("it copies in three dimensions, which kwitness does not model");
  }
  return CopyOf(runtime, {"a memcpy node", node.to.Start(), node.width, node.height},
                node.from.Start(), node.direction);
}

Operation OperationOf(Runtime& /*runtime*/, const HostNode& node) {
  return CallOf(node.function, node.data);
}

Operation OperationOf(Runtime& /*runtime*/, Operation operation) { return operation; }

CopyNode LineCopy(Address to, Address from, size_t size, Direction direction) {
  return {{.rows = {from}}, {.rows = {to}}, size, 1, 1, direction};
}

Graph& GraphAt(Runtime& runtime, Handle graph) {
  const auto found = runtime.graphs.find(graph);
  if (found == runtime.graphs.end()) throw Refusal(runtime, BadCall::kNoSuchGraph);
  return found->second;
}

Runtime::Executable& ExecutableAt(Runtime& runtime, Handle executable) {
  const auto found = runtime.executables.find(executable);
  if (found == runtime.executables.end()) throw Refusal(runtime, BadCall::kNoSuchGraph);
  return found->second;
}

size_t IndexIn(Runtime& runtime, Handle handle, const Graph& graph, Handle node) {
  if (GraphHandleOf(node) != handle || NodeIndexOf(node) >= graph.nodes.size()) {
    throw Refusal(runtime, BadCall::kNoSuchNode);
  }
  return NodeIndexOf(node);
}

Operation& OperationAt(Runtime& runtime, Handle node) {
  Graph& graph = GraphAt(runtime, GraphHandleOf(node));
  return graph.nodes[IndexIn(runtime, GraphHandleOf(node), graph, node)].operation;
}

Error AddNode(Handle* node, Handle handle, const Handle* after, size_t count, const auto& content) {
  return Serve([&](Runtime& runtime) {
    Graph& graph = GraphAt(runtime, handle);
    NodeSet earlier;
    for (const Handle one : std::span(after, count))
      earlier.insert(IndexIn(runtime, handle, graph, one));
    *node = NodeHandle(handle, graph.Add(OperationOf(runtime, content), std::move(earlier)));
  });
}

void Replace(Runtime& runtime, Operation& operation, Operation other) {
  if (other.type != operation.type) throw Refusal(runtime, BadCall::kNoSuchNode);
  other.launch.shape.cooperative = operation.launch.shape.cooperative;
  // The user may still hold the pointers that cudaGraphKernelNodeGetParams gave.
  if (other.launch.stub == operation.launch.stub) {
    operation.launch.arguments = other.launch.arguments;
    other.launch.arguments.swap(operation.launch.arguments);
    other.launch.pointers.swap(operation.launch.pointers);
  }
  operation = std::move(other);
}

Error SetNode(Handle node, const auto& content) {
  return Serve([&](Runtime& runtime) {
    Replace(runtime, OperationAt(runtime, node), OperationOf(runtime, content));
  });
}

Error SetNode(Handle executable, Handle node, const auto& content) {
  return Serve([&](Runtime& runtime) {
    auto& [source, graph] = ExecutableAt(runtime, executable);
    Replace(runtime, graph.nodes[IndexIn(runtime, source, graph, node)].operation,
            OperationOf(runtime, content));
  });
}

Error DestroyIn(auto Runtime::*table, Handle handle) {
  Error error = kSuccess;
  Serve([&](Runtime& runtime) {
    if (handle == 0) {
      error = SetLastError(kInvalidValue, Refusal(runtime, BadCall::kNoSuchGraph).finding);
    } else if ((runtime.*table).erase(handle) == 0) {
      throw Refusal(runtime, BadCall::kNoSuchGraph);
    }
  });
  return error;
}

// cudaGraphExecUpdateResultInfo
struct UpdateResult {
  enum Result : int { kUpdated, kTopologyChanged = 2, kNodeTypeChanged };

  Result result;
  Handle node;
  Handle from_node;
};

UpdateResult::Result CompareGraphs(const Graph& old, const Graph& graph) {
  const auto type = [](const Graph::Node& node) { return node.operation.type; };
  if (!std::ranges::equal(old.nodes, graph.nodes, {}, &Graph::Node::after, &Graph::Node::after)) {
    return UpdateResult::kTopologyChanged;
  }
  return std::ranges::equal(old.nodes, graph.nodes, {}, type, type)
             ? UpdateResult::kUpdated
             : UpdateResult::kNodeTypeChanged;
}

}  // namespace

// It is here because it takes what a copy node does.
KWITNESS_EXPORT Error cudaMemcpy3DAsync(const CopyNode* copy, Handle stream) {
  if (copy->from.array != nullptr || copy->to.array != nullptr)
    return Lacks("cudaMemcpy3D on an array");
  Error error = kSuccess;
  CopyNode plane = *copy;
  for (size_t z = 0; z < copy->depth && error == kSuccess; ++z, ++plane.from.z, ++plane.to.z) {
    error = ServeCopy({"cudaMemcpy3D", plane.to.Start(), plane.width, plane.height},
                      plane.from.Start(), plane.direction, stream);
  }
  return error;
}
KWITNESS_ALIAS(cudaMemcpy3DAsync, _ptsz);
KWITNESS_EXPORT Error cudaMemcpy3D(const CopyNode* copy) {
  return cudaMemcpy3DAsync(copy, kSynchronous);
}
KWITNESS_ALIAS(cudaMemcpy3D, _ptds);

KWITNESS_EXPORT Error cudaStreamBeginCapture(Handle stream, Captures::Mode mode) {
  return Serve([&](Runtime& runtime) {
    runtime.streams->captures.Begin(runtime.StreamFor(stream), mode, runtime.handles.New());
  });
}
KWITNESS_ALIAS(cudaStreamBeginCapture, _ptsz);

KWITNESS_EXPORT Error cudaStreamEndCapture(Handle stream, Handle* graph) {
  return Serve([&](Runtime& runtime) {
    Captures::Capture capture = runtime.streams->captures.End(runtime.StreamFor(stream));
    if (!capture.unfreed.empty())
      throw Unsupported("a graph allocates memory that it does not free");
    runtime.graphs[*graph = capture.id] = std::move(capture.graph);
  });
}
KWITNESS_ALIAS(cudaStreamEndCapture, _ptsz);

// Releases differ in the parameters that come after these.
KWITNESS_EXPORT Error cudaStreamGetCaptureInfo(Handle stream, int* status, uint64_t* id,
                                               Handle* graph) {
  return Serve([&](Runtime& runtime) {
    const Captures::Capture* capture = runtime.streams->captures.Of(runtime.StreamFor(stream));
    *status = capture == nullptr ? 0 : 1;
    if (capture == nullptr) return;
    if (graph != nullptr) throw Unsupported("it asks for a graph in the middle of its capture");
    if (id != nullptr) *id = capture->id;
  });
}
KWITNESS_ALIAS(cudaStreamGetCaptureInfo, _ptsz);
KWITNESS_ALIAS(cudaStreamGetCaptureInfo, _v2);
KWITNESS_ALIAS(cudaStreamGetCaptureInfo, _v2_ptsz);

KWITNESS_EXPORT Error cudaStreamIsCapturing(Handle stream, int* status) {
  return cudaStreamGetCaptureInfo(stream, status, nullptr, nullptr);
}
KWITNESS_ALIAS(cudaStreamIsCapturing, _ptsz);

KWITNESS_EXPORT Error cudaThreadExchangeStreamCaptureMode(Captures::Mode* mode) {
  return Serve([&](Runtime& runtime) { std::swap(*mode, runtime.streams->captures.thread_mode); });
}

KWITNESS_EXPORT Error cudaGraphCreate(Handle* graph) {
  return Serve([&](Runtime& runtime) { runtime.graphs[*graph = runtime.handles.New()] = {}; });
}

KWITNESS_EXPORT Error cudaGraphClone(Handle* clone, Handle graph) {
  return Serve([&](Runtime& runtime) {
    runtime.graphs[*clone = runtime.handles.New()] = GraphAt(runtime, graph);
  });
}

KWITNESS_EXPORT Error cudaGraphDestroy(Handle graph) { return DestroyIn(&Runtime::graphs, graph); }

KWITNESS_EXPORT Error cudaGraphAddKernelNode(Handle* node, Handle graph, const Handle* after,
                                             size_t count, const KernelNode* kernel) {
  return AddNode(node, graph, after, count, *kernel);
}
KWITNESS_EXPORT Error cudaGraphAddMemsetNode(Handle* node, Handle graph, const Handle* after,
                                             size_t count, const FillNode* fill) {
  return AddNode(node, graph, after, count, *fill);
}
KWITNESS_EXPORT Error cudaGraphAddMemcpyNode(Handle* node, Handle graph, const Handle* after,
                                             size_t count, const CopyNode* copy) {
  return AddNode(node, graph, after, count, *copy);
}
KWITNESS_EXPORT Error cudaGraphAddMemcpyNode1D(Handle* node, Handle graph, const Handle* after,
                                               size_t count, Address to, Address from, size_t size,
                                               Direction direction) {
  return AddNode(node, graph, after, count, LineCopy(to, from, size, direction));
}
KWITNESS_EXPORT Error cudaGraphAddHostNode(Handle* node, Handle graph, const Handle* after,
                                           size_t count, const HostNode* call) {
  return AddNode(node, graph, after, count, *call);
}
KWITNESS_EXPORT Error cudaGraphAddEmptyNode(Handle* node, Handle graph, const Handle* after,
                                            size_t count) {
  return AddNode(node, graph, after, count, Operation{});
}
KWITNESS_EXPORT Error cudaGraphAddChildGraphNode(Handle* node, Handle graph, const Handle* after,
                                                 size_t count, Handle child) {
  Operation operation = {Operation::Type::kGraph};
  Serve([&](Runtime& runtime) {
    operation.step = std::bind_front(&Graph::Run, GraphAt(runtime, child));
  });
  return AddNode(node, graph, after, count, operation);
}

// CUDA 13 put a pointer to the edges' kinds before the count.
KWITNESS_EXPORT Error cudaGraphAddDependencies(Handle handle, const Handle* from, const Handle* to,
                                               uintptr_t fourth, size_t fifth) {
  return Serve([&](Runtime& runtime) {
    const bool has_kinds = runtime.build.toolkit >= 13000;
    if (has_kinds && fourth != 0)
      throw Unsupported("it gives the edges of a graph kinds of their own");
    Graph& graph = GraphAt(runtime, handle);
    for (size_t edge = 0; edge < (has_kinds ? fifth : fourth); ++edge) {
      graph.nodes[IndexIn(runtime, handle, graph, to[edge])].after.insert(
          IndexIn(runtime, handle, graph, from[edge]));
    }
  });
}

KWITNESS_EXPORT Error cudaGraphGetNodes(Handle graph, Handle* nodes, size_t* count) {
  return Serve([&](Runtime& runtime) {
    const size_t all = GraphAt(runtime, graph).nodes.size();
    for (size_t i = 0; nodes != nullptr && i < *count; ++i)
      nodes[i] = i < all ? NodeHandle(graph, i) : 0;
    *count = nodes == nullptr ? all : std::min(all, *count);
  });
}

KWITNESS_EXPORT Error cudaGraphNodeGetType(Handle node, Operation::Type* type) {
  return Serve([&](Runtime& runtime) { *type = OperationAt(runtime, node).type; });
}

KWITNESS_EXPORT Error cudaGraphKernelNodeGetParams(Handle node, KernelNode* kernel) {
  return Serve([&](Runtime& runtime) {
    Operation& operation = OperationAt(runtime, node);
    if (operation.type != Operation::Type::kKernel) throw Refusal(runtime, BadCall::kNoSuchNode);
    KernelLaunch& launch = operation.launch;
    launch.pointers.clear();
    for (Bytes& argument : launch.arguments) launch.pointers.push_back(argument.data());
    *kernel = {launch.stub, Dim3::Of(launch.shape.grid), Dim3::Of(launch.shape.block),
               static_cast<uint32_t>(launch.shape.dynamic_shared_bytes), launch.pointers.data()};
  });
}

KWITNESS_EXPORT Error cudaGraphKernelNodeSetParams(Handle node, const KernelNode* kernel) {
  return SetNode(node, *kernel);
}
KWITNESS_EXPORT Error cudaGraphMemsetNodeSetParams(Handle node, const FillNode* fill) {
  return SetNode(node, *fill);
}
KWITNESS_EXPORT Error cudaGraphMemcpyNodeSetParams(Handle node, const CopyNode* copy) {
  return SetNode(node, *copy);
}
KWITNESS_EXPORT Error cudaGraphMemcpyNodeSetParams1D(Handle node, Address to, Address from,
                                                     size_t size, Direction direction) {
  return SetNode(node, LineCopy(to, from, size, direction));
}

KWITNESS_EXPORT Error cudaGraphInstantiate(Handle* executable, Handle handle) {
  return Serve([&](Runtime& runtime) {
    const Graph& graph = GraphAt(runtime, handle);
    if (graph.Sorted().size() < graph.nodes.size()) throw Refusal(runtime, BadCall::kCircularGraph);
    runtime.executables[*executable = runtime.handles.New()] = {handle, graph};
  });
}
KWITNESS_ALIAS(cudaGraphInstantiate, WithFlags);

KWITNESS_EXPORT Error cudaGraphExecDestroy(Handle executable) {
  return DestroyIn(&Runtime::executables, executable);
}

KWITNESS_EXPORT Error cudaGraphUpload() { return kSuccess; }
KWITNESS_ALIAS(cudaGraphUpload, _ptsz);

KWITNESS_EXPORT Error cudaGraphLaunch(Handle executable, Handle stream) {
  return Serve([&](Runtime& runtime) {
    const Graph& graph = ExecutableAt(runtime, executable).graph;
    stream = runtime.StreamFor(stream);
    runtime.streams->captures.RequireUncapturedStream(stream);
    // Each launch of an executable graph follows its last, whatever their streams.
    runtime.streams->order.WaitForEvent(stream, executable);
    graph.Run(runtime, stream);
    runtime.streams->order.RecordEvent(executable, stream);
  });
}
KWITNESS_ALIAS(cudaGraphLaunch, _ptsz);

// An update that fails is no fault: the usual answer is to instantiate the graph afresh.
KWITNESS_EXPORT Error cudaGraphExecUpdate(Handle executable, Handle handle, UpdateResult* update) {
  constexpr Error kUpdateFailure = 910;
  Serve([&](Runtime& runtime) {
    Graph& old = ExecutableAt(runtime, executable).graph;
    const Graph& graph = GraphAt(runtime, handle);
    *update = {CompareGraphs(old, graph)};
    if (update->result == UpdateResult::kUpdated) old = graph;
  });
  return update->result == UpdateResult::kUpdated ? kSuccess : SetLastError(kUpdateFailure);
}

KWITNESS_EXPORT Error cudaGraphExecKernelNodeSetParams(Handle executable, Handle node,
                                                       const KernelNode* kernel) {
  return SetNode(executable, node, *kernel);
}
KWITNESS_EXPORT Error cudaGraphExecMemsetNodeSetParams(Handle executable, Handle node,
                                                       const FillNode* fill) {
  return SetNode(executable, node, *fill);
}
KWITNESS_EXPORT Error cudaGraphExecMemcpyNodeSetParams(Handle executable, Handle node,
                                                       const CopyNode* copy) {
  return SetNode(executable, node, *copy);
}
KWITNESS_EXPORT Error cudaGraphExecMemcpyNodeSetParams1D(Handle executable, Handle node, Address to,
                                                         Address from, size_t size,
                                                         Direction direction) {
  return SetNode(executable, node, LineCopy(to, from, size, direction));
}
KWITNESS_EXPORT Error cudaGraphExecHostNodeSetParams(Handle executable, Handle node,
                                                     const HostNode* call) {
  return SetNode(executable, node, *call);
}

}  // namespace kwitness::cuda
