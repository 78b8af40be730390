"""Launchers that span files or sit beside torch's code, and contracts that share a compile."""

import shutil

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")

# Both kernels have one name, and both their files have one too.
KERNEL = """\
static __device__ float amount = {amount};
static __global__ void step(float* y, int n) {{
  if (threadIdx.x {below} n) y[threadIdx.x] += amount;
}}
void {name}(float* y, int n) {{ step<<<1, 64>>>(y, n); }}
"""
ENTRY = """\
#define N "a macro that the contracts' N must hide"
#define COUNT M
void add_one(float*, int), add_two(float*, int);
int count(int);

// kwitness: right
//   inout y: f32[N] = y + 1
//   N <= 64
//   sources one/step.cu, two/step.cu count.cpp entry.cu
void right(float* y, int n) { add_one(y, count(n)); }

// kwitness: wrong
//   inout y: f32[M] = y + 2
//   M <= 64
//   call wrong(y, COUNT + sizeof N - sizeof N)
//   sources one/step.cu, two/step.cu count.cpp entry.cu
void wrong(float* y, int n) { add_two(y, n); }
"""
BESIDE_TORCH = """\
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

template <typename T>
__global__ void twice(const T* x, T* y, int n) {
  if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] * 2;
}

// kwitness: launch
//   in  x: f16[N]
//   out y: f16[N] = 2 * x
//   N <= 64
//   call launch((const at::Half*)x, (at::Half*)y, N)
template <typename T>
void launch(const T* x, T* y, int n) {
  TORCH_CHECK(n <= 64, "too long");
  twice<<<1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(x, y, n);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

// kwitness: with_tensors
//   inout y: f32[N]
void with_tensors(float* y, int n) { torch::zeros({n}); }

void entry(torch::Tensor x) { launch(x.data_ptr<float>(), x.data_ptr<float>(), x.numel()); }
TORCH_LIBRARY(beside, m) { m.def("entry", entry); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("entry", &entry); }
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_sources_are_linked_and_contracts_share_one_compile(kwitness, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    files = {"entry.cu": ENTRY, "count.cpp": "int count(int n) { return n; }"}
    files["one/step.cu"] = KERNEL.format(amount=1, below="<", name="add_one")
    files["two/step.cu"] = KERNEL.format(amount=2, below="<=", name="add_two")
    write(tmp_path, files)
    _, results = kwitness.json("check", "entry.cu", "--seed", 1, "--cases", 50, cwd=tmp_path)
    assert results["entry.cu:right"]["verdict"] == "accept", results["entry.cu:right"]["reason"]
    [finding] = results["entry.cu:wrong"]["findings"]
    assert (finding["kind"], finding["file"], finding["line"]) == ("out_of_bounds", "two/step.cu", 3)
    assert len(list((tmp_path / "cache").rglob("shim.so"))) == 1


def test_a_call_that_does_not_compile_spoils_no_other(kwitness, tmp_path):
    contract = "// kwitness: clear\n//   out y: f32[N] = 0\n//   call {}\n\n"
    calls = contract.format("clear(y, N)") + contract.format("clear(y)").replace(": clear", ": other")
    write(tmp_path, {"a.cu": calls + "void clear(float* y, int n) { cudaMemset(y, 0, 4 * n); }\n"})
    _, results = kwitness.json("check", "a.cu", "--seed", 1, "--cases", 20, cwd=tmp_path)
    assert results["a.cu:clear"]["verdict"] != "error"
    assert "a.cu:7" in results["a.cu:other"]["reason"]


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("a.cu", "// kwitness: f\n//   out y: f32[N]\n//   sources gone.cu\n", "a.cu:3:14: there is no file gone.cu"),
        ("a.cu", "// kwitness: f\n//   out y: f32[N]\n//   sources b.cu notes.txt\n", "a.cu:3:19: expected a file"),
        ("a.py", "# kwitness: f\n#   in x: f32[N]\n#   sources b.cu\n", "is for a CUDA launcher"),
    ],
)
def test_a_bad_sources_line_is_an_error(kwitness, tmp_path, file, text, words):
    write(tmp_path, {file: text})
    done = kwitness.run("check", file, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stdout + done.stderr


def test_a_raw_launcher_beside_torch_needs_no_stubs(kwitness, tmp_path):
    write(tmp_path, {"a.cu": BESIDE_TORCH})
    _, results = kwitness.json("check", "a.cu", "--seed", 1, "--cases", 50, cwd=tmp_path)
    assert results["a.cu:launch"]["verdict"] == "accept", results["a.cu:launch"]["reason"]
    assert results["a.cu:with_tensors"]["verdict"] == "unknown"
    assert "from Python" in results["a.cu:with_tensors"]["reason"]
