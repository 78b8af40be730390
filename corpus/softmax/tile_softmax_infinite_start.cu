// Online softmax, with a cooperative group of 8 threads for each row.
#include <cooperative_groups.h>
#include <cuda_bf16.h>

#include <cmath>

namespace cg = cooperative_groups;

constexpr int TILE = 8, ROWS = 8;

struct Running {
  float top, sum;
};

__device__ Running merge(Running a, Running b) {
  float top = fmaxf(a.top, b.top);
  return {top, a.sum * __expf(a.top - top) + b.sum * __expf(b.top - top)};
}

__global__ void tile_softmax(const __nv_bfloat16* x, __nv_bfloat16* y, int m, int n) {
  auto tile = cg::tiled_partition<TILE>(cg::this_thread_block());
  size_t row = size_t(blockIdx.x) * ROWS + tile.meta_group_rank();
  if (row >= m) return;

  Running all = {-INFINITY, 0};
  for (int c = tile.thread_rank(); c < n; c += TILE) all = merge(all, {x[row * n + c], 1});
  for (int step = TILE / 2; step > 0; step /= 2) all = merge(all, tile.shfl_xor(all, step));
  for (int c = tile.thread_rank(); c < n; c += TILE) {
    y[row * n + c] = __expf(float(x[row * n + c]) - all.top) / all.sum;
  }
}

// kwitness: run
//   in  x: bf16[M, N]
//   out y: bf16[M, N] = softmax(x, -1)
//   call run(x, y, M, N)
void run(const __nv_bfloat16* x, __nv_bfloat16* y, int m, int n) {
  tile_softmax<<<(m + ROWS - 1) / ROWS, TILE * ROWS>>>(x, y, m, n);
}
