import triton
import triton.language as tl


@triton.jit
def _scatter(x_ptr, slot_ptr, table_ptr, n, sm, sn, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    c = tl.arange(0, BLOCK).to(tl.int64)
    slot = tl.load(slot_ptr + row)
    x = tl.load(x_ptr + row * sm + c * sn, mask=c < n, other=0.0)
    tl.store(table_ptr + slot * n + c, x, mask=c < n)


def reference(x, slot, table):
    table[slot[slot >= 0]] = x[slot >= 0]


# kwitness: run
#   in x: f16[M, N]
#   in slot: i64[M] range(0, P - 1) allow(-1) unique contiguous
#   inout table: f16[P, N] contiguous
#   N <= 256
#   ref reference
def run(x, slot, table):
    m, n = x.shape
    _scatter[(m,)](x, slot, table, n, *x.stride(), BLOCK=256)
