"""A product written as a sum is allowed tf32 only if the kernel multiplies matrices."""

SOURCE = """\
import triton
import triton.language as tl


@triton.jit
def _product(a_ptr, b_ptr, y_ptr):
    rows, columns = tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    y = tl.zeros((16, 16), tl.float32)
    {body}
    tl.store(y_ptr + rows * 16 + columns, y)


def reference(a, b):
    return (a[:, :, None] * b[None]).sum(1)


# kwitness: run
#   in a: f32[16, 16] contiguous
#   in b: f32[16, 16] contiguous
#   ref reference
def run(a, b):
    y = a.new_empty(16, 16)
    _product[(1,)](a, b, y)
    return y
"""
LOOP = "for k in range(16): y += tl.load(a_ptr + rows * 16 + k) * tl.load(b_ptr + k * 16 + columns)"
BODIES = {
    "dot": "y = tl.dot(tl.load(a_ptr + rows * 16 + columns), tl.load(b_ptr + rows * 16 + columns))",
    "loop": LOOP,
    "slightly_wrong_loop": LOOP + " * 1.0005",
}


def test_only_a_kernel_with_a_dot_may_be_as_coarse_as_tf32(kwitness, tmp_path):
    for name, body in BODIES.items():
        (tmp_path / f"{name}.py").write_text(SOURCE.format(body=body))
    _, results = kwitness.json("check", ".", "--seed", 1, "--cases", 100, cwd=tmp_path)
    verdicts = {name: results[f"{name}.py:run"]["verdict"] for name in BODIES}
    assert verdicts == {"dot": "accept", "loop": "accept", "slightly_wrong_loop": "reject"}
