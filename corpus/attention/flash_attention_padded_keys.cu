// A thread for each query. Keys and values pass through shared memory, a tile at a time.
#include <cmath>

constexpr int QUERIES = 32, KEYS = 8;

template <int D>
__global__ void flash_attention(const float* q, const float* k, const float* v, float* y, int l,
                                int s) {
  __shared__ float keys[KEYS * D], values[KEYS * D];
  size_t head = blockIdx.y;
  k += head * s * D;
  v += head * s * D;
  int query = blockIdx.x * QUERIES + threadIdx.x;
  size_t row = (head * l + min(query, l - 1)) * D;

  float top = -INFINITY, sum = 0, mixed[D] = {};
  for (int start = 0; start < s; start += KEYS) {
    int count = min(KEYS, s - start);
    for (int i = threadIdx.x; i < KEYS * D; i += QUERIES) {
      keys[i] = i < count * D ? k[start * D + i] : 0;
      values[i] = i < count * D ? v[start * D + i] : 0;
    }
    __syncthreads();
    for (int j = 0; j < KEYS; ++j) {
      float score = 0;
      for (int d = 0; d < D; ++d) score += q[row + d] * keys[j * D + d];
      score *= rsqrtf(D);
      float higher = fmaxf(top, score), fade = expf(top - higher), weight = expf(score - higher);
      for (int d = 0; d < D; ++d) mixed[d] = mixed[d] * fade + weight * values[j * D + d];
      sum = sum * fade + weight;
      top = higher;
    }
    __syncthreads();
  }
  for (int d = 0; d < D && query < l; ++d) y[row + d] = mixed[d] / sum;
}

// kwitness: run
//   in  q: f32[H, L, D] range(-8, 8)
//   in  k: f32[H, S, D] range(-8, 8)
//   in  v: f32[H, S, D]
//   out y: f32[H, L, D] = softmax(q @ transpose(k, 1, 2) / sqrt(D), -1) @ v
//   D in 4 16
//   H <= 4096 and L <= 4096 and S <= 4096
//   call run<D>(q, k, v, y, H, L, S)
template <int D>
void run(const float* q, const float* k, const float* v, float* y, int h, int l, int s) {
  flash_attention<D><<<dim3((l + QUERIES - 1) / QUERIES, h), QUERIES>>>(q, k, v, y, l, s);
}
