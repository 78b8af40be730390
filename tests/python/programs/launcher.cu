// A launcher with a contract that compiles its kernel with NVRTC, and launches it by the driver
// API.
#include <cuda.h>
#include <nvrtc.h>

#include <string>

constexpr const char* kSource = R"(
extern "C" __global__ void twice(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];  // <- twice
}
)";

CUfunction compile() {
  nvrtcProgram program;
  size_t size = 0;
  nvrtcCreateProgram(&program, kSource, "twice.cu", 0, nullptr, nullptr);
  nvrtcCompileProgram(program, 0, nullptr);
  nvrtcGetPTXSize(program, &size);
  std::string ptx(size, 0);
  nvrtcGetPTX(program, ptx.data());
  CUmodule module;
  CUfunction function;
  cuModuleLoadData(&module, ptx.data());
  cuModuleGetFunction(&function, module, "twice");
  return function;
}

// kwitness: good
//   in  x: f32[N]
//   out y: f32[N] = 2 * x
//   N < 100000
void good(const float* x, float* y, int n) {
  static const CUfunction kFunction = compile();
  void* arguments[] = {&x, &y, &n};
  cuLaunchKernel(kFunction, (n + 63) / 64, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr);
}

// kwitness: bad
//   in  x: f32[N]
//   out y: f32[N] = 2 * x
void bad(const float* x, float* y, int n) { good(x, y, n + 1); }
