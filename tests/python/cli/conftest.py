import pytest

# Doubles a vector. Each keyword of `kernel_source` can put one bug into it.
SOURCE = """\
import triton
import triton.language as tl


{tuner}
@triton.jit
def _double(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n, other=0.0)
    tl.store(y_ptr + i, {value}, mask={mask})


def reference(x):
    return 2 * x


# kwitness: run
#   in x: f32[N] contiguous
#   N <= {most}
#   ref reference
def run(x):
    {prologue}
    y = x.new_empty(x.shape)
    _double[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, y, len(x){block})
    return y
"""


@pytest.fixture(scope="session")
def write_kernel():
    def write(path, *, value="2 * x", mask="i < n", most=100, prologue="pass", blocks=None):
        configs = ", ".join(f"triton.Config(dict(BLOCK={block}))" for block in blocks or [])
        tuner = f"@triton.autotune([{configs}], key=[])" if blocks else ""
        block = "" if blocks else ", BLOCK=4"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SOURCE.format(tuner=tuner, value=value, mask=mask, most=most, prologue=prologue, block=block))

    return write
