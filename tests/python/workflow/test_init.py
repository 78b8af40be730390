"""`kwitness init` as a command. test_drafts.py has what a Python launcher's draft says."""

import subprocess
import sys

import pytest

OPERATORS = {
    "magnitude": ("torch.abs(x)", "tl.abs(x)"),
    "blend": ("torch.where(a > 0, a * b, c) / 4 + F.relu(c)", "tl.where(a > 0, a * b, c) / 4 + tl.maximum(c, 0)"),
    "spelt": ("torch.clamp( x,min=-float('inf'),max=1E20 )**2 # remark", "libdevice.pow(x, 2.0)" + " + 0 * x" * 12),
}

CUDA = """\
#define SCALE(x) \\
  void run(float* macro) {
namespace ops { namespace {
template <typename T, int kBlock = 256>
__global__ void __launch_bounds__(kBlock) twice(const T* __restrict__ x, T* y, int n) { if (n) { y[0] = '}'; } }
} /* void run(int comment) { */
void run(const __half* x, const std::int64_t* ids, float* y, int rows, size_t cols, int x_stride, float eps,
         cudaStream_t stream = 0);
void run(const __half* x, const std::int64_t* ids, float* y, int rows, size_t cols, int x_stride, float eps,
         cudaStream_t stream) { puts("}"); }
}
extern "C" {
void gemm(int M, int N, int K, float* A, float* B, float* C) {}
}
void bound(torch::Tensor x) {}
void total(const float* x, float* y, int m, int n) {}
"""


def without_remarks(file):
    return [text for line in file.read_text().splitlines() if (text := line.partition("#")[0].strip())]


def test_scaffolded_operators_pass_ruff_and_a_strict_check(kwitness, session, tmp_path):
    for name, (reference, body) in OPERATORS.items():
        done = kwitness.run("init", "--op", name, "--reference", reference, "--body", body, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    for command in (["check"], ["format", "--check"]):
        assert (
            subprocess.run([sys.executable, "-m", "ruff", *command, "--isolated", "-n"], cwd=tmp_path).returncode == 0
        )
    report = session.check(tmp_path / "magnitude.py", tmp_path / "blend.py", strict=True, seed=1, cases=60)
    assert report, str(report)


@pytest.mark.parametrize(
    ("name", "reference", "body", "cause"),
    [
        ("../up", "x", "x", "lower-case Python name"),
        ("class", "x", "x", "lower-case Python name"),
        ("copy", "x", "x", "would hide"),
        ("abs", "abs(x)", "tl.abs(x)", "would hide the abs()"),
        ("op", "torch.abs(x", "x", "not a Python expression"),
        ("op", "x", "x\nimport os", "not a Python expression"),
        ("op", "x", "x.__class__", "only arithmetic and calls"),
        ("op", "print(x)", "x", "calls 'print'"),
        ("op", "x", "torch.abs(x)", "cannot use 'torch'"),
        ("op", "x + y", "x", "does not use it"),
        ("op", "row", "row", "cannot be called 'row'"),
        ("op", "1", "1", "should name 1 to 8 inputs"),
    ],
)
def test_a_bad_operator_writes_nothing(kwitness, tmp_path, name, reference, body, cause):
    done = kwitness.run("init", "--op", name, "--reference", reference, "--body", body, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr, list(tmp_path.iterdir())) == (2, True, []), done.stderr


def test_no_file_is_overwritten(kwitness, tmp_path):
    (tmp_path / "kept.py").write_text("mine")
    (tmp_path / "link.py").symlink_to("nowhere.py")
    for name in ("kept", "link"):
        done = kwitness.run("init", "--op", name, "--reference", "x", "--body", "x", cwd=tmp_path)
        assert (done.returncode, "never overwrites" in done.stderr) == (2, True)
    assert (tmp_path / "kept.py").read_text() == "mine" and not (tmp_path / "nowhere.py").exists()


def test_cuda_drafts_need_no_python(kwitness, tmp_path):
    (tmp_path / "k.cu").write_bytes(b"\xef\xbb\xbf" + CUDA.replace("\n", "\r\n").encode())

    def init(*arguments):
        line = [kwitness.path, "init", *arguments, "-o", "out", "--python", "/bin/false"]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    assert "# guess: " in init("k.cu:run").stdout
    assert without_remarks(tmp_path / "out/k_run.kw") == [
        "kwitness: ../k.cu:ops::run",
        "in x: f16[ROWS, COLS]",
        "in ids: i64[ROWS, COLS] range(0, COLS - 1)",
        "in eps: float range(1e-6, 1e-3)",
        "out y: f32[ROWS, COLS] = todo()",
        "call ops::run(x, ids, y, ROWS, COLS, COLS, eps, stream)",
    ]
    init("k.cu:gemm", "--reference", "A @ B")
    assert without_remarks(tmp_path / "out/k_gemm.kw")[1:4] == [
        "in A: f32[M, K]",
        "in B: f32[K, N]",
        "out C: f32[M, N] = A @ B",
    ]
    init("k.cu:total", "--reference", "sum(x, -1)")
    assert "out y: f32[M] = sum(x, -1)" in without_remarks(tmp_path / "out/k_total.kw")
    init("k.cu:twice", "--reference", "2 * x")
    assert without_remarks(tmp_path / "out/k_twice.kw")[-2:] == [
        "T in f16 f32",
        "call ops::twice<<<(N + 255) / 256, 256>>>(x, y, N)",
    ]
    assert "never overwrites" in init("k.cu:run").stderr
    assert "did you mean 'gemm'" in init("k.cu:gem").stderr
    assert "k.cu:15: 'x' is neither a number nor a plain pointer" in init("k.cu:bound").stderr


def test_a_draft_from_tests_finds_a_bug_that_they_miss(kwitness, session, write_doubler, tmp_path):
    file = write_doubler(tmp_path / "k.py", mask="i <= n")
    (tmp_path / "test_k.py").write_text(
        "import pytest, torch\nfrom k import run as renamed\n\n"
        "@pytest.mark.parametrize('n', [8, 16, 1 << 21, 3])\n"
        "def test_it(n):\n    renamed(torch.ones(n, device='cuda'))\n"
    )
    source = file.read_text()
    options = ("--observe", "test_k.py", "--reference", "x + x", "-o", "contracts")
    line = [kwitness.path, "init", "k.py:run", *options, "--python", sys.executable, "--", "-k", "not 3"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    assert "from [8], [16], [2097152]\n" in done.stdout, done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"k.py", "test_k.py", "contracts"}
    assert file.read_text() == source
    report = session.check(tmp_path / "contracts", corpus=tmp_path / "w", seed=1, cases=20)
    assert report.results[0].findings[0].kind == "out_of_bounds"
