import torch
import triton
import triton.language as tl


@triton.autotune(
    configs=[triton.Config({"ROWS": r, "COLUMNS": c}) for r, c in ((32, 64), (64, 32), (16, 128))],
    key=["m", "n"],
    reset_to_zero=["y_ptr"],
)
@triton.jit
def _column_sum(x_ptr, y_ptr, m, n, sm, sn, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    pid = tl.program_id(0).to(tl.int64)
    across = tl.cdiv(n, COLUMNS)
    row = pid // across * ROWS + tl.arange(0, ROWS)
    column = pid % across * COLUMNS + tl.arange(0, COLUMNS)
    live = (row[:, None] < m) & (column < n)
    x = tl.load(x_ptr + row[:, None] * sm + column * sn, mask=live, other=0.0)
    tl.atomic_add(y_ptr + column, tl.sum(x.to(tl.float32), 0), mask=column < n)


def reference(x):
    return x.sum(0)


# kwitness: run
#   in x: T[M, N]
#   T in f16 f32
#   ref reference
def run(x):
    m, n = x.shape
    y = torch.zeros(n, dtype=torch.float32, device=x.device)

    def grid(meta):
        return (triton.cdiv(m, 32) * triton.cdiv(n, meta["COLUMNS"]),)

    _column_sum[grid](x, y, m, n, *x.stride())
    return y
