// Host code sees no __CUDA_ARCH__, so the launcher's tile is smaller than the kernel's.
#if __CUDA_ARCH__ >= 700
constexpr int kTile = 8192;
#else
constexpr int kTile = 4096;
#endif

__global__ void mark(float* y) { y[blockIdx.x * kTile] = 1; }

// kwitness: hidden_by_arch
//   inout y: f32[N]
void hidden_by_arch(float* y, int n) { mark<<<(n + kTile - 1) / kTile, 1>>>(y); }
