// Launchers that are given their caller's stream, most of which make graphs.
#include "choice.cuh"

// kwitness: chosen
//   in  x: f32[N] range(1, 8)
//   out y: f32[N] = 2 * x
//   N <= 500
//   call chosen(x, y, N, stream)

template <typename Work>
static cudaGraph_t capture(cudaStream_t stream, Work work,
                           cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaGraph_t graph;
  cudaStreamBeginCapture(stream, mode);
  work();
  cudaStreamEndCapture(stream, &graph);  // <- leaves_a_branch_unjoined
  return graph;
}

static void launch_once(cudaGraph_t graph, cudaStream_t stream) {
  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph);
  cudaGraphDestroy(graph);
  cudaGraphLaunch(executable, stream);
  cudaGraphExecDestroy(executable);
}

struct Scaling {
  const float* x;
  float* y;
  int n;
  float by;
  int step = 1;
  void* arguments[5] = {&x, &y, &n, &by, &step};
  cudaKernelNodeParams node = {(void*)scale, 1, 32, 0, arguments};
};

// Those with a mistake.

LAUNCHER(ignores_the_stream) {
  scale<<<1, 32, 0, right ? stream : 0>>>(x, y, n, 2);  // <- ignores_the_stream
}

LAUNCHER(forks_and_does_not_join) {
  KEPT;
  order(stream, a);
  scale<<<1, 32, 0, a>>>(x, y, n, 2);  // <- forks_and_does_not_join
  if (right) order(a, stream);
}

LAUNCHER(joins_a_branch_too_late) {
  cudaStream_t side = kept().apart;
  float* middle = kept().middle;
  const auto work = [&] {
    order(stream, side);
    scale<<<1, 32, 0, side>>>(x, middle, n, 1);
    if (right) order(side, stream);
    scale<<<1, 32, 0, stream>>>(middle, y, n, 2);  // <- joins_a_branch_too_late
    order(side, stream);
  };
  launch_once(capture(stream, work), stream);
}

LAUNCHER(leaves_a_branch_unjoined) {
  cudaStream_t side = kept().apart;
  const auto work = [&] {
    order(stream, side);
    scale<<<1, 32, 0, side>>>(x, y, n, 2);
    if (right) order(side, stream);
  };
  launch_once(capture(stream, work), stream);
}

LAUNCHER(captures_the_legacy_stream) {
  cudaStream_t own = right ? cudaStreamPerThread : 0;
  cudaGraph_t graph;
  cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal);  // <- captures_the_legacy_stream
  scale<<<1, 32, 0, own>>>(x, y, n, 2);
  cudaStreamEndCapture(own, &graph);
  launch_once(graph, stream);
}

LAUNCHER(allocates_in_a_capture) {
  const auto work = [&] {
    void* unused;
    cudaMallocHost(&unused, 4);  // <- allocates_in_a_capture
    cudaFreeHost(unused);
    scale<<<1, 32, 0, stream>>>(x, y, n, 2);
  };
  launch_once(
      capture(stream, work, right ? cudaStreamCaptureModeRelaxed : cudaStreamCaptureModeGlobal),
      stream);
}

LAUNCHER(waits_in_a_capture) {
  const auto work = [&] {
    scale<<<1, 32, 0, stream>>>(x, y, n, 2);
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    if (right) cudaStreamIsCapturing(stream, &status);
    if (!status) cudaStreamSynchronize(stream);  // <- waits_in_a_capture
  };
  launch_once(capture(stream, work, cudaStreamCaptureModeRelaxed), stream);
}

LAUNCHER(clears_beside_a_capture) {
  cudaStream_t own = right ? kept().apart : kept().a;
  const auto work = [&] {
    cudaMemset(kept().middle, 0, 4);  // <- clears_beside_a_capture
    scale<<<1, 32, 0, own>>>(x, y, n, 2);
  };
  launch_once(capture(own, work), stream);
}

LAUNCHER(waits_for_an_outside_event) {
  cudaEvent_t event = kept().event;
  cudaEventRecord(event, stream);
  const auto work = [&] {
    const unsigned flags = right ? cudaEventWaitExternal : 0;
    cudaStreamWaitEvent(stream, event, flags);  // <- waits_for_an_outside_event
    scale<<<1, 32, 0, stream>>>(x, y, n, 2);
  };
  launch_once(capture(stream, work), stream);
}

LAUNCHER(omits_an_edge) {
  float* middle = kept().middle;
  cudaGraph_t graph;
  cudaGraphNode_t copy, kernel;
  Scaling scaling = {middle, y, n, 2};
  cudaGraphCreate(&graph, 0);
  cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &scaling.node);
  const cudaMemcpyKind kind = cudaMemcpyDefault;
  cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, middle, x, n * 4, kind);  // <- omits_an_edge
#if CUDART_VERSION >= 13000
  if (right) cudaGraphAddDependencies(graph, &copy, &kernel, nullptr, 1);
#else
  if (right) cudaGraphAddDependencies(graph, &copy, &kernel, 1);
#endif
  launch_once(graph, stream);
}

// A graph for each size, but the tensors move.
LAUNCHER(keeps_old_pointers) {
  static cudaGraphExec_t by_size[501];
  const cudaGraph_t graph = capture(stream, [&] { scale<<<1, 32, 0, stream>>>(x, y, n, 2); });
  cudaGraphExecUpdateResultInfo result;
  if (by_size[n] == nullptr) cudaGraphInstantiate(by_size + n, graph);
  if (right) cudaGraphExecUpdate(by_size[n], graph, &result);
  cudaGraphDestroy(graph);
  cudaGraphLaunch(by_size[n], stream);
}

// Those with none.

LAUNCHER(instantiates_again_if_an_update_fails) {
  static cudaGraphExec_t executable;
  const cudaGraph_t graph = capture(stream, [&] {
    if (n % 2 == 0) cudaMemsetAsync(y, 0, n * 4, stream);
    scale<<<1, 32, 0, stream>>>(x, y, n, 2);
  });
  cudaGraphExecUpdateResultInfo result;
  if (executable != nullptr && cudaGraphExecUpdate(executable, graph, &result) != cudaSuccess) {
    cudaGetLastError();
    cudaGraphExecDestroy(executable);
    executable = nullptr;
  }
  if (executable == nullptr) cudaGraphInstantiate(&executable, graph);
  cudaGraphDestroy(graph);
  cudaGraphLaunch(executable, stream);
}

LAUNCHER(edits_a_captured_node) {
  static const cudaGraph_t graph =
      capture(stream, [&] { scale<<<1, 32, 0, stream>>>(0, 0, 0, 2); });
  static cudaGraphExec_t executable;
  if (executable == nullptr) cudaGraphInstantiate(&executable, graph);
  cudaGraphNode_t node;
  cudaKernelNodeParams kernel;
  size_t count = 1;
  cudaGraphGetNodes(graph, &node, &count);
  cudaGraphKernelNodeGetParams(node, &kernel);
  void* arguments[] = {&x, &y, &n, kernel.kernelParams[3], kernel.kernelParams[4]};
  kernel.kernelParams = arguments;
  cudaGraphExecKernelNodeSetParams(executable, node, &kernel);
  cudaGraphLaunch(executable, stream);
}

LAUNCHER(replays_with_pool_memory) {
  const cudaGraph_t graph = capture(stream, [&] {
    float* pooled;
    cudaMallocAsync(&pooled, n * 4, stream);
    scale<<<1, 32, 0, stream>>>(y, pooled, n, 2);
    cudaMemcpyAsync(y, pooled, n * 4, cudaMemcpyDefault, stream);
    cudaFreeAsync(pooled, stream);
  });
  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph);
  scale<<<1, 32, 0, stream>>>(x, y, n, 0.25);
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, stream);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

__global__ void scale_by(const float* factor, float* y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] *= *factor;
}

LAUNCHER(builds_every_kind_of_node) {
  KEPT;
  cudaGraph_t graph;
  cudaGraphNode_t roots[2], joint, download, host, child;
  cudaGraphCreate(&graph, 0);
  cudaMemsetParams one = {middle, 0, 0x3f800000, 4, 1, 1};
  cudaGraphAddMemsetNode(roots, graph, nullptr, 0, &one);
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr((void*)x, n * 4, n, 1);
  copy.dstPtr = make_cudaPitchedPtr(y, n * 4, n, 1);
  copy.extent = make_cudaExtent(n * 4, 1, 1);
  copy.kind = cudaMemcpyDeviceToDevice;
  cudaGraphAddMemcpyNode(roots + 1, graph, nullptr, 0, &copy);
  cudaGraphAddEmptyNode(&joint, graph, roots, 2);
  cudaGraphAddMemcpyNode1D(&download, graph, &joint, 1, pinned, middle, 4, cudaMemcpyDefault);
  cudaHostNodeParams add_one = {[](void* value) { ++*static_cast<float*>(value); }, pinned};
  cudaGraphAddHostNode(&host, graph, &download, 1, &add_one);
  cudaGraph_t last = capture(stream, [&] { scale_by<<<1, 32, 0, stream>>>(kept().pinned, y, n); });
  cudaGraphAddChildGraphNode(&child, graph, &host, 1, last);
  cudaGraphDestroy(last);
  launch_once(graph, stream);
}
