// The four blocks of a cluster each sum a part of a row, and the first adds up their shares.
#include <cooperative_groups.h>

constexpr int BLOCKS = 4, THREADS = 32;

__global__ void __cluster_dims__(BLOCKS, 1, 1) cluster_row_sum(const float* x, float* y, int n) {
  __shared__ float share;
  auto cluster = cooperative_groups::this_cluster();
  long row = blockIdx.x / BLOCKS;
  float sum = 0;
  for (int i = cluster.thread_rank(); i < n; i += BLOCKS * THREADS) sum += x[row * n + i];
  for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0U, sum, by);
  if (threadIdx.x == 0) share = sum;
  cluster.sync();
  if (cluster.thread_rank() == 0) {
    for (int rank = 1; rank < BLOCKS; ++rank) sum += *cluster.map_shared_rank(&share, rank);
    y[row] = sum;
  }
}

// kwitness: run
//   in  x: f32[M, N]
//   out y: f32[M] = x.sum(-1)
//   M <= 65536 and N <= 1000000
//   call run(x, y, M, N)
void run(const float* x, float* y, int m, int n) {
  cluster_row_sum<<<m * BLOCKS, THREADS>>>(x, y, n);
}
