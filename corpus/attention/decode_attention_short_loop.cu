// One query for each head. A thread first scores a key, and then mixes a column of the values.
#include <cmath>

constexpr int THREADS = 64;

__global__ void decode_attention(const float* q, const float* k, const float* v, float* y, int s,
                                 int d) {
  __shared__ float scores[THREADS], inverse;
  int t = threadIdx.x;
  size_t head = blockIdx.x;
  float top = -INFINITY, sum = 0, mixed = 0;
  for (int start = 0; start + t < s; start += THREADS) {
    float score = 0;
    for (int c = 0; c < d && start + t < s; ++c) {
      score += q[head * d + c] * k[(head * s + start + t) * d + c];
    }
    scores[t] = score * rsqrtf(d);
    __syncthreads();
    for (int j = 0; j < min(THREADS, s - start) && t < d; ++j) {
      float higher = fmaxf(top, scores[j]);
      float fade = expf(top - higher), weight = expf(scores[j] - higher);
      mixed = mixed * fade + weight * v[(head * s + start + j) * d + t];
      sum = sum * fade + weight;
      top = higher;
    }
    __syncthreads();
  }
  if (t == 0) inverse = 1 / sum;
  __syncthreads();
  if (t < d) y[head * d + t] = mixed * inverse;
}

// kwitness: run
//   in  q: f32[H, 1, D] range(-8, 8)
//   in  k: f32[H, S, D] range(-8, 8)
//   in  v: f32[H, S, D]
//   out y: f32[H, 1, D] = softmax(q @ transpose(k, 1, 2) / sqrt(D), -1) @ v
//   D <= 64
//   call run(q, k, v, y, H, S, D)
void run(const float* q, const float* k, const float* v, float* y, int h, int s, int d) {
  decode_attention<<<h, THREADS>>>(q, k, v, y, s, d);
}
