// Squares a tile into shared memory, from where the copy engine stores it.
constexpr int TILE = 128;

__global__ void bulk_square(const float* x, float* y, long n) {
  __shared__ __align__(16) float tile[TILE];
  long start = long(blockIdx.x) * TILE;
  int count = n - start < TILE ? n - start : TILE;
  if (threadIdx.x < count) tile[threadIdx.x] = x[start + threadIdx.x] * x[start + threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile(
        "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::"l"(y + start),
        "r"(unsigned(__cvta_generic_to_shared(tile))), "r"(4 * count)
        : "memory");
  }
}

// kwitness: run
//   in  x: f32[N]
//   out y: f32[N] = x * x
//   N % 4 == 0
//   call run(x, y, N)
void run(const float* x, float* y, long n) { bulk_square<<<(n + TILE - 1) / TILE, TILE>>>(x, y, n); }
