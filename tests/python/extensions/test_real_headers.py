"""What only torch's real headers can compile. These take minutes, so `make test-extensions` runs them."""

import os

import pytest

pytestmark = pytest.mark.skipif(
    not os.environ.get("KWITNESS_TEST_REAL_HEADERS"), reason="it takes minutes; `make test-extensions` runs it"
)

KERNEL = """
__global__ void twice(const float* x, float* y, int n, int end) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < end) y[i] = 2 * (i < n ? x[i] : 0);
}
"""
CONTRACTS = """

# kwitness: right
#   in  x: f32[N] contiguous
#   out y: f32[N] = 2 * x
def right(x):
    return run(x, 0)


# kwitness: wrong
#   in  x: f32[N] contiguous
#   out y: f32[N] = 2 * x
def wrong(x):
    return run(x, 1)
"""
STABLE = f'''\
import torch
from torch.utils.cpp_extension import load_inline

source = """
#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
{KERNEL}
using torch::stable::Tensor;

Tensor run(Tensor x, int64_t extra) {{
  STD_TORCH_CHECK(x.is_cuda(), "x must be on the GPU");
  const torch::stable::accelerator::DeviceGuard guard(x.get_device_index());
  void* stream;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(x.get_device_index(), &stream));
  Tensor y = torch::stable::empty_like(x);
  const int n = x.numel();
  twice<<<n / 64 + 1, 64, 0, cudaStream_t(stream)>>>((float*)x.data_ptr(), (float*)y.data_ptr(), n, n + extra);
  return y;
}}

STABLE_TORCH_LIBRARY(stable, m) {{ m.def("run(Tensor x, int extra) -> Tensor"); }}
STABLE_TORCH_LIBRARY_IMPL(stable, CUDA, m) {{ m.impl("run", TORCH_BOX(&run)); }}
"""
load_inline("stable", "", source, extra_cuda_cflags=["-DUSE_CUDA"], no_implicit_headers=True, is_python_module=False)
run = torch.ops.stable.run
'''
# The light headers have no py::class_.
WITH_CLASS = f'''\
from torch.utils.cpp_extension import load_inline

source = """
{KERNEL}
void launch(const float* x, float* y, int n, int end) {{ twice<<<n / 64 + 1, 64>>>(x, y, n, end); }}
"""
host = """
#include <torch/extension.h>
void launch(const float*, float*, int, int);

struct Doubler {{
  torch::Tensor run(torch::Tensor x, int extra) {{
    auto y = torch::empty({{x.numel()}}, x.options());
    launch(x.data_ptr<float>(), y.data_ptr<float>(), x.numel(), x.numel() + extra);
    return y;
  }}
}};

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{
  py::class_<Doubler>(m, "Doubler").def(py::init()).def("run", &Doubler::run);
}}
"""
run = load_inline("with_class", host, source, no_implicit_headers=True).Doubler().run
'''


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("text", [STABLE, WITH_CLASS], ids=["stable_abi", "class"])
def test_an_extension_that_needs_them_is_checked(kwitness, tmp_path, monkeypatch, text, device):
    monkeypatch.delenv("KWITNESS_TORCH_HEADERS", raising=False)
    (tmp_path / "a.py").write_text(text + CONTRACTS)
    _, results = kwitness.json("check", "a.py", "--seed", 1, "--cases", 100, "--device", device, cwd=tmp_path)
    assert results["a.py:right"]["verdict"] == "accept", results["a.py:right"]["reason"]
    [finding] = results["a.py:wrong"]["findings"]
    assert finding["kind"] == "out_of_bounds"
    assert device == "cuda" or "if (i < end)" in text.splitlines()[finding["line"] - 1]
