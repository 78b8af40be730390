// A library with a kernel. It calls CUDA as it loads, and its own function is named like CUDA's.
#ifdef __CUDACC_RDC__
__device__ float scaled(float x);
#else
__device__ float scaled(float x) { return 2 * x; }
#endif

namespace {

__device__ float table[2] = {1, 2};

__global__ void scale(float* y) {
  y[threadIdx.x] = scaled(table[threadIdx.x % 2]);  // <- library
}

float* const kept = [] {
  float* pointer = nullptr;
  cudaMalloc(&pointer, 32 * sizeof(float));
  return pointer;
}();

}  // namespace

extern "C" void cudaScale(int threads) {
  scale<<<1, threads>>>(kept);
  float second = 0;
  cudaMemcpy(&second, kept + 1, sizeof second, cudaMemcpyDeviceToHost);
  if (second != 4) exit(6);
}
