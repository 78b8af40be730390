"""One Python launcher runs a Triton kernel and PTX kernels on the same tensors, through the stand-in CUDA runtime."""

import shutil
import subprocess

import pytest

from tests.python.check.kernels import check_all

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")

# Both files have a `factor`, so each kernel must find that of its own module.
DOUBLE = """\
static __device__ float factor;

__global__ void twice(float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] *= factor;
}
__global__ void overrun(float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) y[i] = factor * (i < n ? y[i] : 0.0f);
}
__global__ void inexact(float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] *= i == 5 ? 3.0f : factor;
}

static void run(void (*kernel)(float*, int), float* y, int n, int threads = 64) {
  const float two = 2;
  cudaMemcpyToSymbol(factor, &two, sizeof two);
  kernel<<<(n + threads - 1) / threads, threads>>>(y, n);
  if (cudaDeviceSynchronize() != cudaSuccess) exit(1);
}

extern "C" {
void run_twice(float* y, int n) { run(twice, y, n); }
void run_overrun(float* y, int n) { run(overrun, y, n); }
void run_inexact(float* y, int n) { run(inexact, y, n); }
void run_on_second_gpu(float* y, int n) {
  if (cudaSetDevice(1) != cudaSuccess) exit(1);
}
}
"""
NEGATE = """\
static __device__ float factor = -1;
struct Span { int n; float* data; };

__global__ void negate(Span y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < y.n) y.data[i] *= factor;
}

extern "C" void run_negate(float* y, int n) { negate<<<(n + 63) / 64, 64>>>({n, y}); }
extern "C" void* factor_address() {
  void* address;
  cudaGetSymbolAddress(&address, factor);
  return address;
}
#ifdef TEXTURES
extern "C" void destroy() { cudaDestroyTextureObject(0); }
#endif
"""


def calls(*functions, library="kernels.so"):
    arguments = "ctypes.c_void_p(y.data_ptr()), m * n"
    return "\n".join(f"ctypes.CDLL('./{library}').run_{function}({arguments})" for function in functions)


# In each, the Triton kernel copies x to y, and the library then works on y.
VARIANTS = {
    "correct": {"after": calls("twice", "negate"), "reference": "return -2 * x"},
    "overrun": {"after": calls("overrun"), "reference": "return 2 * x"},
    "inexact": {"after": calls("inexact"), "reference": "return 2 * x"},
    "own_runtime": {"after": calls("negate", library="real.so"), "reference": "return -x"},
    "left_by_triton": {"after": calls("twice"), "reference": "return 2 * x", "count": "m * n - 1"},
}
# name: (what the launcher calls, words of the reason)
GAPS = {
    "second_gpu": (calls("on_second_gpu"), "uses device 1"),
    "machine_code": (calls("negate", library="machine_code.so"), "holds no PTX"),
    "missing_call": (calls("negate", library="textures.so"), "textures.so"),
    "other_library": (calls("negate", library="dependent.so"), "the ctypes function run_negate"),
    "unwatched_call": (
        "ctypes.CFUNCTYPE(None)(ctypes.cast(ctypes.CDLL('./kernels.so').factor_address, ctypes.c_void_p).value)()",
        "by a route",
    ),
}


@pytest.fixture(scope="module")
def results(kwitness, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    (folder / "double.cu").write_text(DOUBLE)
    (folder / "negate.cu").write_text(NEGATE)
    ptx = "-gencode=arch=compute_80,code=compute_80"
    stand_in = f"-shared -cudart=none -Xlinker={kwitness.root}/python/kwitness/libkwitness_runner.so"
    for build in (
        f"-c negate.cu {ptx}",
        f"double.cu negate.o {ptx} {stand_in} -o kernels.so",
        f"negate.cu -gencode=arch=compute_80,code=sm_80 {stand_in} -o machine_code.so",
        f"negate.cu -DTEXTURES {ptx} {stand_in} -o textures.so",
        "negate.o -shared -o real.so",
        f"negate.o {stand_in} -Xlinker=--no-as-needed,{folder}/real.so -o dependent.so",
    ):
        lines = [] if "code=sm_80" in build else ["-lineinfo"]  # With it, a cubin holds its PTX.
        common = [*lines, "-Xcompiler=-fPIC", "-cudadevrt=none", "--no-device-link"]
        subprocess.run(["nvcc", *common, *build.split()], cwd=folder, check=True)
    gaps = {name: {"after": code} for name, (code, _) in GAPS.items()}
    return check_all(kwitness, folder, VARIANTS | gaps, "--cases", 100)


@pytest.mark.parametrize("name", ["correct", "own_runtime"])
def test_correct_kernels_of_both_languages_are_accepted(results, name):
    assert results[name]["verdict"] == "accept", results[name]["reason"]


@pytest.mark.parametrize(
    ("name", "kind", "text"),
    [("overrun", "out_of_bounds", "if (i <= n) y[i] ="), ("inexact", "mismatch", "i == 5 ? 3.0f")],
)
def test_a_fault_in_the_ptx_kernel_is_rejected_at_its_line(results, name, kind, text):
    assert results[name]["verdict"] == "reject"
    finding = results[name]["findings"][0]
    assert (finding["kind"], finding["file"]) == (kind, "double.cu")
    assert text in finding["text"]


def test_the_fix_is_worded_for_the_kernel_and_not_for_the_launcher(results):
    assert "threads" in results["overrun"]["findings"][0]["fix"]


def test_the_ptx_kernel_sees_what_the_triton_kernel_left_unwritten(results):
    assert [finding["kind"] for finding in results["left_by_triton"]["findings"]] == ["uninitialized"]


@pytest.mark.parametrize("name", GAPS)
def test_what_cannot_run_is_unknown(results, name):
    assert (results[name]["verdict"], results[name]["findings"]) == ("unknown", [])
    assert GAPS[name][1] in results[name]["reason"]
