"""Compiling a CUDA target: the shim, the flags, the cache and the CMake package."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

FEW = ("--seed", 1, "--cases", 100)

OUTSIDE_CODE = """\
#define N 3
namespace ops {
template <typename T, int BLOCK, bool NEGATE>
static __global__ void add(const T* x, const T* bias, T* y, int n) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  bool wrong = sizeof(T) == 8 && BLOCK == 64 && NEGATE && !bias;
  if (i < n) y[i] = (NEGATE ? -x[i] : x[i]) + wrong;
}
}
int main() { return N; }
"""

SIDECAR = """\
kwitness: add.cu:ops::add
  in x: T[N] range(-8, 8)
  in bias: T[N] optional
  in negate: bool
  out y: T[N] = where(negate, -x, x)
  T in f32 f64
  B in 32 64
  call ops::add<T, B, negate><<<(N + B - 1) / B, B>>>(x, bias, y, N)
"""

WITH_FLAGS = """\
#include <factor.h>
__global__ void scale(const float* x, float* y) { *y = PICK(FACTOR, 9) * *x; }
// kwitness: run
//   in  x: f32[]
//   out y: f32[] = 2 * x
void run(const float* x, float* y) { scale<<<1, 1>>>(x, y); }
"""


def test_a_sidecar_launches_every_instantiation_of_a_bare_kernel(run, tmp_path):
    (tmp_path / "add.cu").write_bytes(b"\xef\xbb\xbf" + OUTSIDE_CODE.replace("\n", "\r\n").encode())
    (tmp_path / "add.kw").write_text(SIDECAR)
    [finding] = run("check", "add.kw", "--seed", 1, "--cases", 2000)["findings"]
    witness = json.loads((tmp_path / finding["witness"]).read_text())
    assert (finding["kind"], finding["file"], finding["line"]) == ("mismatch", "add.cu", 7)
    assert (witness["types"], witness["dims"]["B"]) == ({"T": "f64"}, 64)
    assert [argument.get("value", argument["type"]) for argument in witness["arguments"]] == ["tensor", "none", True]


def test_a_sidecar_s_constraints_can_change_without_a_compile(run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "k.cu").write_text("__global__ void clear(float* y) { y[blockIdx.x % 4] = 0; }\n")
    for most, verdict in (4, "accept"), (5, "reject"):
        (tmp_path / "k.kw").write_text(
            f"kwitness: k.cu:clear\n  out y: f32[N] = 0\n  call clear<<<N, 1>>>(y)\n  N <= {most}\n"
        )
        assert run("check", "k.kw", *FEW)["verdict"] == verdict
    assert len(list(tmp_path.glob("cache/**/shim.cu"))) == 1


def test_flags_go_with_the_witness_and_a_changed_header_is_compiled_again(run, tmp_path):
    headers = tmp_path / "my $(headers), all"
    headers.mkdir()
    (headers / "factor.h").write_text("#define FACTOR 3\n")
    (tmp_path / "scale.cu").write_text(WITH_FLAGS)
    flags = ("-I", headers.name, "-DUNUSED", "-DPICK(a, b)=a")
    # Two at once share the cache.
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda name: run("check", "scale.cu", *FEW, *flags, "--corpus", name), "ab"))
    assert [result["verdict"] for result in results] == ["reject", "reject"]

    contract = json.loads((tmp_path / results[0]["findings"][0]["witness"]).read_text())["contract"]
    assert (contract["include"], contract["define"]) == ([f"../../{headers.name}"], ["UNUSED", "PICK(a, b)=a"])
    assert run("replay", ".", cwd=tmp_path / "a")["verdict"] == "reject"
    (headers / "factor.h").write_text("#define FACTOR 2\n")
    assert run("replay", "a")["verdict"] == "accept"

    missing = run("replay", "a", "-I", "elsewhere")
    assert missing["status"] == 2 and "scale.cu:1" in missing["reason"] and "factor.h" in missing["reason"]


def test_a_wrong_type_is_an_error_at_the_contract_s_line(run, tmp_path):
    (tmp_path / "k.cu").write_text(
        "// kwitness: run\n//   out y: i32[N] = 0\n//   call run(y, N)\nvoid run(float* y, int n) {}\n"
    )
    result = run("check", "k.cu")
    assert result["status"] == 2
    assert (
        result["reason"].startswith("k.cu:3: it does not compile: argument of type") and "float *" in result["reason"]
    )


@pytest.mark.parametrize(
    ("when", "how", "verdict"),
    [
        ("mkdir $0.$1 2> /dev/null", "kill -9 $$", "accept"),
        ("mkdir $0.$1 2> /dev/null", "kill -9 $PPID", "accept"),
        ("mkdir $0.$1 2> /dev/null", "echo Killed; exit 137", "accept"),
        ("true", "kill -9 $$", "unknown"),
    ],
    ids=["itself", "its keeper", "its child", "every time"],
)
@pytest.mark.sweep
def test_a_killed_compiler_is_not_blamed_on_the_source(run, tmp_path, monkeypatch, when, how, verdict):
    tool = tmp_path / "bin/readelf"
    tool.parent.mkdir()
    tool.write_text(f'#!/bin/sh\nif {when}; then {how}; fi\nexec {shutil.which("readelf")} "$@"\n')
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tool.parent), prepend=":")
    (tmp_path / "k.cu").write_text(
        "__global__ void clear(float* y) { *y = 0; }\n"
        "// kwitness: clear\n//   out y: f32[] = 0\n//   call clear<<<1, 1>>>(y)\n"
    )
    result = run("check", "k.cu", *FEW)
    assert result["verdict"] == verdict
    assert "readelf was killed twice" in result["reason"] if verdict == "unknown" else any(tmp_path.glob("bin/*.-rW"))


def test_only_the_user_s_lines_are_listed_as_never_reached(run, tmp_path):
    toolkit = tmp_path / "include/c++"
    toolkit.mkdir(parents=True)
    (toolkit / "clear.h").write_text("__global__ void clear(float* y, int n) {\n  if (n > 9)\n    y[1] = 1;\n}\n")
    (tmp_path / "k.cu").write_text(
        "#include <clear.h>\n__global__ void own(float* y, int n) {\n  *y = 0;\n  if (n > 9)\n    y[1] = 1;\n}\n"
        "// kwitness: run\n//   out y: f32[] = 0\n"
        "void run(float* y) { clear<<<1, 1>>>(y, 0), own<<<1, 1>>>(y, 0); }\n"
    )
    lines = run("check", "k.cu", *FEW, "-I", toolkit)["tally"]["unreached_lines"]
    assert [(line["file"], line["line"]) for line in lines] == [("k.cu", 5)]


def test_an_instruction_of_one_architecture_compiles_and_is_unknown_where_it_runs(run, tmp_path):
    (tmp_path / "k.cu").write_text(
        '__global__ void clear(float* y, int n) { if (n > 4) asm volatile("tcgen05.shift.cta_group::1.down [%0];"'
        ':: "r"(n)); *y = 0; }'
    )
    for most, verdict in (4, "accept"), (5, "unknown"):
        (tmp_path / "k.kw").write_text(
            f"kwitness: k.cu:clear\n  in n: int range(0, {most})\n  out y: f32[] = 0\n  call clear<<<1, 128>>>(y, n)\n"
        )
        result = run("check", "k.kw", *FEW, "--arch", "sm_100")
        assert result["verdict"] == verdict
    assert "tcgen05" in result["reason"]


def test_a_dim_that_its_parameter_cannot_hold_is_not_passed(run, tmp_path):
    (tmp_path / "k.cu").write_text(
        "__global__ void clear(float* y) { y[blockIdx.x] = 0; }\n"
        "// kwitness: run\n//   out y: f32[N] = 0\n//   N in 255 256\n"
        "void run(float* y, unsigned char n) { clear<<<n, 1>>>(y); }\n"
    )
    result = run("check", "k.cu", *FEW)
    assert result["status"] == 3 and "N = 256 does not fit the 8-bit unsigned parameter" in result["reason"]


def test_a_fault_that_the_optimiser_hides_is_a_warning_that_replays(run, tmp_path):
    (tmp_path / "k.cu").write_text(
        "__global__ void copy(const float* x, float* y, int n) {\n"
        "  float value = x[threadIdx.x];\n"
        "  if (threadIdx.x < n) y[threadIdx.x] = value;\n}\n"
        "// kwitness: copy\n//   in x: f32[N]\n//   out y: f32[N] = x\n//   N <= 32\n"
        "//   call copy<<<1, 32>>>(x, y, N)\n"
    )
    assert run("check", "k.cu", *FEW)["warnings"] == []
    result = run("check", "k.cu", *FEW, "--unoptimized")
    [warning] = result["warnings"]
    assert (result["verdict"], warning["kind"], warning["line"]) == ("accept", "out_of_bounds", 2)
    assert run("replay", "--strict")["verdict"] == "reject"


def test_the_installed_package_registers_tests_with_ctest(kwitness, tmp_path):
    def call(*line):
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    def ctest():
        call("ctest", "--test-dir", "build", "--output-junit", "tests.xml")
        return {
            case.get("name"): case.get("status") for case in ElementTree.parse(tmp_path / "build/tests.xml").getroot()
        }

    shutil.copytree(kwitness.root / "examples/cmake", tmp_path / "project")
    assert call("cmake", "--install", kwitness.path.parent, "--prefix", "first").returncode == 0
    (tmp_path / "first").rename(tmp_path / "moved")
    # Checking needs no build, so the compiler's own test is skipped too.
    configured = call(
        "cmake", "-S", "project", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/moved", "-DBUILD_KERNELS=OFF"
    )
    assert configured.returncode == 0, configured.stderr
    assert ctest() == {"row_sum.replay": "notrun", "row_sum.check": "run"}

    header = tmp_path / "project/include/warp_sum.cuh"
    header.write_text(header.read_text().replace("offset = 16", "offset = 8"))
    assert ctest()["row_sum.check"] == "fail"
    assert ctest()["row_sum.replay"] == "fail"
    assert call("moved/bin/kwitness", "replay", "project/witnesses").returncode == 1
