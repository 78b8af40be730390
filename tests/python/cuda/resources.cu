// Launchers near what a GPU has of registers, clusters and room for blocks.
#include <cooperative_groups.h>

#include "choice.cuh"

// kwitness: chosen
//   in  x: f32[N] range(1, 8)
//   out y: f32[N] = 2 * x
//   N <= 20000
//   call chosen(x, y, N, 0)

__device__ void double_all(const float* x, float* y, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = 2 * x[i];
}

// The branch that is never taken needs all the registers that it may have.
__global__ void __maxnreg__(96) hungry(const float* __restrict__ x, float* y, int n) {
  if (n > 0) return double_all(x, y, n);
  float held[128], top = 0;
#pragma unroll
  for (int i = 0; i < 128; ++i) top = fmaxf(top, held[i] = x[i * n + threadIdx.x]);
#pragma unroll
  for (int i = 0; i < 128; ++i) y[i * n + threadIdx.x] = held[i] - top;
}

__global__ void plain(const float* x, float* y, int n) { double_all(x, y, n); }

__global__ void __cluster_dims__(2, 1, 1) paired(const float* x, float* y, int n) {
  double_all(x, y, n);
}

__global__ void cooperates(const float* x, float* y, int n) {
  cooperative_groups::this_grid().sync();
  double_all(x, y, n);
}

__global__ void meets(const float* x, float* y, int n, int* arrived) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < gridDim.x) continue;  // <- meets_in_too_large_a_grid
  }
  __syncthreads();
  double_all(x, y, n);
}

__global__ void follows(const float* x, float* y, int n, int* done) {
  if (threadIdx.x == 0) {
    while (atomicAdd(done, 0) < blockIdx.x) continue;
    atomicAdd(done, 1);
  }
  double_all(x, y, n);
}

static int sm_count() {
  int count;
  cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0);
  return count;
}

// So much shared memory leaves room for one block on each SM.
static void launch_alone(decltype(meets) kernel, int blocks, const float* x, float* y, int n) {
  constexpr int kShared = 200 << 10;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kShared);
  cudaMemset(kept().middle, 0, 4);
  kernel<<<blocks, 32, kShared>>>(x, y, n, (int*)kept().middle);
}

// Those with a mistake.

LAUNCHER(takes_too_many_registers) {
  int blocks, threads = n < 1024 ? n : 1024;
  if (right) cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, hungry);
  hungry<<<1, threads>>>(x, y, n);  // <- takes_too_many_registers
}

LAUNCHER(splits_a_cluster) {
  paired<<<right ? 4 : 3, 32>>>(x, y, n);  // <- splits_a_cluster
}

LAUNCHER(asks_for_a_large_cluster) {
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {16, 1, 1};
  const cudaLaunchConfig_t config = {16, 32, 0, 0, &cluster, 1};
  cudaFuncSetAttribute(plain, cudaFuncAttributeNonPortableClusterSizeAllowed, right);
  cudaLaunchKernelEx(&config, plain, x, y, n);  // <- asks_for_a_large_cluster
}

LAUNCHER(cooperates_too_widely) {
  int blocks = 3;
  void* arguments[] = {&x, &y, &n};
  if (right) cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, cooperates, 1024, 0);
  blocks *= right ? min(sm_count(), 2) : sm_count();
  cudaLaunchCooperativeKernel(cooperates, blocks, 1024, arguments);  // <- cooperates_too_widely
}

LAUNCHER(meets_in_too_large_a_grid) {
  const int blocks = (n + 31) / 32;
  launch_alone(meets, right ? min(blocks, sm_count()) : blocks, x, y, n);
}

// Those with none.

LAUNCHER(meets_in_a_fixed_grid) { launch_alone(meets, sm_count() > 0 ? 100 : 1, x, y, n); }

LAUNCHER(waits_for_lower_blocks) { launch_alone(follows, 300, x, y, n); }
