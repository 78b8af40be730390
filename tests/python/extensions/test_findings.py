"""`check` on `load_inline` solutions: each fault is found, and placed at its line of the Python file."""

import shutil

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")

# One extension holds every launcher, so that it is compiled once. It is an f-string, with an escape in it.
KERNELS = '''\
import torch
from torch.utils.cpp_extension import load_inline

THREADS = 64
source = f"""
#include <c10/cuda/CUDAStream.h>
#include <cublas_v2.h>
#define BLOCKS(n) \\
  (((n) + {THREADS} - 1) / {THREADS})

__global__ void twice(const float* x, float* y, int n, int end) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < end) y[i] = 2 * (i < n ? x[i] : 0);
}}

torch::Tensor run(torch::Tensor x, std::string fault) {{
  const int n = x.numel();
  auto y = torch::empty_like(x);
  cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  int end = n;
  if (fault == "overrun") end = n + 1;
  if (fault == "short" && n == 77) end = n - 1;
  if (fault == "check") TORCH_CHECK(n % 5 != 0, "x must be a CUDA tensor of another size");
  if (fault == "reads_gpu") end += x.data_ptr<float>()[0] > 1e30f;
  if (fault == "host_result") y = torch::zeros({{n}});
  if (fault == "side_stream") cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  if (fault == "other_stream") stream = 0;
  if (fault == "exits" && n > 3) exit(3);
  if (fault == "asserts") assert(n < 9);
  if (fault == "library") cublasSasum(nullptr, n, nullptr, 1, nullptr);
  const int threads = fault == "block" ? 2048 : {THREADS};
  twice<<<BLOCKS(end), threads, 0, stream>>>(x.data_ptr<float>(), y.data_ptr<float>(), n, end);
  return y;
}}
"""
extension = load_inline("faults", "torch::Tensor run(torch::Tensor, std::string);", source, functions="run")
'''
LAUNCHER = """

# kwitness: {0}
#   in  x: f32[N] contiguous
#   out y: f32[N] = 2 * x
def {0}(x):
    return extension.run(x, "{0}")
"""
# name: (kind, words of its line)
FAULTS = {
    "overrun": ("out_of_bounds", "if (i < end) y[i]"),
    "short": ("unwritten_output", ""),
    "check": ("exception", "TORCH_CHECK(n % 5"),
    "reads_gpu": ("crash", "x.data_ptr<float>()[0]"),
    "host_result": ("out_of_bounds", "if (i < end) y[i]"),
    "side_stream": ("race", ""),
    "other_stream": ("race", ""),
    "exits": ("crash", "exit(3)"),
    "asserts": ("exception", "assert(n < 9)"),
    "block": ("launch_error", "twice<<<"),
}

BROKEN = '''\
from torch.utils.cpp_extension import load_inline

source = """
torch::Tensor run(torch::Tensor x) {
  return x * factor;
}
"""


# kwitness: run
#   in x: f32[N]
def run(x):
    return load_inline("broken", source, functions=["run"]).run(x)
'''


@pytest.fixture(scope="module")
def checked(kwitness, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inline")
    text = KERNELS + "".join(map(LAUNCHER.format, ["correct", "library", *FAULTS]))
    (folder / "kernels.py").write_text(text, newline="\r\n")
    (folder / "broken.py").write_text(BROKEN)
    _, results = kwitness.json("check", "kernels.py", "broken.py", "--seed", 1, "--cases", 250, cwd=folder)
    return folder, text.splitlines(), results


def test_a_correct_launcher_is_accepted(checked):
    result = checked[2]["kernels.py:correct"]
    assert (result["verdict"], result["warnings"]) == ("accept", []), result["reason"]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_rejected_at_its_line(checked, name):
    _, lines, results = checked
    assert results[f"kernels.py:{name}"]["verdict"] == "reject"
    finding = results[f"kernels.py:{name}"]["findings"][0]
    assert (finding["kind"], finding["file"]) == (FAULTS[name][0], "kernels.py")
    assert FAULTS[name][1] in lines[finding["line"] - 1]


def test_a_call_that_is_not_modelled_is_unknown(checked):
    result = checked[2]["kernels.py:library"]
    assert result["verdict"] == "unknown"
    assert "cublasSasum" in result["reason"]


def test_a_compile_error_is_placed_even_if_the_launcher_meets_it(checked):
    result = checked[2]["broken.py:run"]
    assert result["verdict"] == "error"
    assert "broken.py:5" in result["reason"] and "'factor' was not declared" in result["reason"]
