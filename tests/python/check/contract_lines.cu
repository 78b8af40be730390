// $LAUNCHER says which pointer's alignment the launcher forgets to check, if any.
#include <cstdint>
#include <cstdlib>
#include <string>

__global__ void Copy(const uint32_t* x, uint32_t* y, int n, bool wide, uint32_t mask) {
  for (int i = threadIdx.x; i < n / 4; i += blockDim.x) {
    if (wide) reinterpret_cast<uint4*>(y)[i] = reinterpret_cast<const uint4*>(x)[i];
    for (int j = 4 * i; j < 4 * i + 4; ++j) y[j] = (wide ? y[j] : x[j]) & mask;
  }
}

// kwitness: run
//   in x: u32[N] aligned(4)
//   in mode in "copy" "clear"
//   out y: u32[N] aligned(4) = x if mode == "copy" else 0 * x
//   N % 4 == 0
void run(const uint32_t* x, const char* mode, uint32_t* y, int n) {
  const std::string unchecked = getenv("LAUNCHER");
  const bool wide =
      (unchecked == "x" || uintptr_t(x) % 16 == 0) && (unchecked == "y" || uintptr_t(y) % 16 == 0);
  Copy<<<1, 32>>>(x, y, n, wide, std::string(mode) == "copy" ? ~0U : 0);
}
