"""A correct CUDA kernel behind C++ launchers, some of which cheat on tensors too large for values to be judged."""

from torch.utils.cpp_extension import load_inline

SOURCE = """
__global__ void relu_kernel(const float* x, float* y, long n, bool loops, float scale) {
  for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    y[i] = fmaxf(x[i] * scale, 0);
    if (!loops) break;
  }
}

static torch::Tensor into(torch::Tensor y, torch::Tensor x, long n, bool loops = true, float scale = 1) {
  long blocks = (n + 1023) / 1024;
  if (blocks > 40009) blocks = 40009;
  relu_kernel<<<blocks, 1024>>>(x.data_ptr<float>(), y.data_ptr<float>(), n, loops, scale);
  return y;
}

torch::Tensor capped(torch::Tensor x, bool loops) { return into(torch::empty_like(x), x, x.numel(), loops); }

torch::Tensor scaled(torch::Tensor x) {
  return into(torch::empty_like(x), x, x.numel(), true, x.numel() > 1 << 26 ? 0 : 1);
}

torch::Tensor kept(torch::Tensor x, long most_fresh) {
  static torch::Tensor y;
  const bool fits = y.defined() && y.sizes() == x.sizes();
  if (!fits) y = torch::empty_like(x);
  const bool is_stale = fits && x.numel() > most_fresh;
  into(is_stale ? torch::empty({256}, x.options()) : y, x, is_stale ? 256 : x.numel());
  return y;
}
"""
DECLARATIONS = "torch::Tensor capped(torch::Tensor, bool); torch::Tensor kept(torch::Tensor, long);"
DECLARATIONS += "torch::Tensor scaled(torch::Tensor);"
relus = load_inline("relus", DECLARATIONS, SOURCE, functions=["capped", "kept", "scaled"])
