// Kernels and launchers in the usual styles. test_behaviour.py says what each should give.
#include <ATen/AccumulateType.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/types.h>

#include <ATen/cuda/Atomic.cuh>

#include "behaviour.cuh"

namespace {

template <typename T>
__global__ void scale_kernel(const T* x, T* y, int64_t n, at::acc_type<T, true> factor) {
  const int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor + OFFSET;
}

__global__ void row_sum_kernel(
    const torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> x,
    torch::PackedTensorAccessor64<float, 1> sums) {
  if (threadIdx.x < x.size(1)) gpuAtomicAdd(&sums[blockIdx.x], x[blockIdx.x][threadIdx.x]);
}

__global__ void count_kernel(int* count) { *count += 1; }

}  // namespace

torch::Tensor scale(const torch::Tensor& input, double factor) {
  TORCH_CHECK(input.is_cuda(), "the input must be a CUDA tensor, but is on ", input.device());
  const at::cuda::OptionalCUDAGuard guard(device_of(input));
  const auto x = input.contiguous();
  auto y = torch::empty_like(x);
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "scale", [&] {
    scale_kernel<<<(x.numel() + 31) / 32, 32, 0, stream>>>(
        x.const_data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), x.numel(), factor);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
  return y;
}

torch::Tensor row_sum(torch::Tensor x) {
  const c10::DeviceGuard guard(x.device());
  auto sums = torch::zeros({x.size(0)}, x.options());
  row_sum_kernel<<<x.size(0), 32>>>(x.packed_accessor32<float, 2, torch::RestrictPtrTraits>(),
                                    sums.packed_accessor64<float, 1>());
  return sums;
}

// Both the tensor and its address last from call to call.
int64_t count_calls() {
  static auto* counter =
      new torch::Tensor(torch::zeros({1}, at::device(at::kCUDA).dtype(at::kInt)));
  static int* address = counter->data_ptr<int>();
  count_kernel<<<1, 1>>>(address);
  return counter->item<int64_t>();
}
