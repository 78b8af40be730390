// Launchers that keep something from call to call. $LAUNCHER picks one, so that one compile serves
// all.
#include <cstdlib>
#include <string>

__device__ float carried;

__global__ void Copy(const float* x, float* y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = x[i];
}

// Only a long call leaves something behind, and only a short one picks it up.
__global__ void Carry(float* y, int n, bool clears) {
  if (n == 1) y[0] += carried;
  carried = n > 2 && !clears ? y[0] : 0;
}

__global__ void AddNothing(float* y, const float* other, int n, float zero) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] += zero * other[i];
}

float* Workspace(size_t size) {
  float* workspace = nullptr;
  cudaMalloc(&workspace, size * sizeof(float));
  return workspace;
}

// kwitness: run
//   in x: f32[N]
//   out y: f32[N] = x
//   N <= 64
void run(const float* x, float* y, int n) {
  const std::string launcher = getenv("LAUNCHER");
  static float* const first_y = y;
  static float* const workspace = Workspace(128);
  static const int first_n = n;
  Copy<<<1, 32>>>(x, launcher == "keeps_a_pointer" ? first_y : y, n);
  if (launcher == "carries" || launcher == "clears") Carry<<<1, 1>>>(y, n, launcher == "clears");
  if (launcher == "sizes_once") {
    static float* const small = Workspace(first_n);
    Copy<<<1, 32>>>(x, small, n);
  }
  if (launcher == "reads_unwritten" || launcher == "reads_written") {
    Copy<<<1, 32>>>(x, workspace, n);
    AddNothing<<<1, 32>>>(y, workspace + (launcher == "reads_unwritten" && n > 2 ? 64 : 0), n, 0);
  }
}
