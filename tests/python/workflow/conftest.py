import pytest
from kwitness import Session

SOURCE = """\
import triton
import triton.language as tl


@triton.jit
def _double(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n, other=0.0)
    tl.store(y_ptr + i, {value}, mask={mask})


def reference(x):
    return 2 * x


# kwitness: run
#   in x: f32[N] contiguous range(-4, 4)
#   N <= 12
#   ref reference
def run(x):
    y = x.new_empty(x.shape)
    {prologue}
    _double[(triton.cdiv(len(x), 4),)](x, y, len(x), BLOCK=4)
    return y
"""


@pytest.fixture(scope="session")
def write_doubler():
    """Writes a kernel that doubles a vector. Each keyword can put one bug into it."""

    def write(path, *, value="2 * x", mask="i < n", prologue="pass", above=""):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(above + SOURCE.format(value=value, mask=mask, prologue=prologue))
        return path

    return write


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    with Session(tmp_path_factory.mktemp("session")) as shared:
        yield shared
