import triton
import triton.language as tl


@triton.jit
def _matmul(a_ptr, b_ptr, c_ptr, m, n, k, sam, sak, sbk, sbn, BLOCK: tl.constexpr):
    pid = tl.program_id(0).to(tl.int64)
    tiles = tl.cdiv(n, BLOCK)
    i = pid // tiles * BLOCK + tl.arange(0, BLOCK)[:, None]
    j = pid % tiles * BLOCK + tl.arange(0, BLOCK)[None, :]
    r = tl.arange(0, BLOCK).to(tl.int64)
    acc = tl.zeros((BLOCK, BLOCK), tl.float32)
    for _ in range(0, k, BLOCK):
        a = tl.load(a_ptr + i * sam + r[None, :] * sak, mask=(i < m) & (r[None, :] < k), other=0.0)
        b = tl.load(b_ptr + r[:, None] * sbk + j * sbn, mask=(r[:, None] < k) & (j < n), other=0.0)
        acc += tl.dot(a, b)
        r += BLOCK
    tl.store(c_ptr + i * n + j, acc, mask=(i < m) & (j < n))


def reference(a, b):
    return a @ b


# kwitness: run
#   in a: T[M, K]
#   in b: T[K, N]
#   T in f16 bf16 f32
#   ref reference
def run(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = a.new_empty((m, n))
    _matmul[(triton.cdiv(m, 32) * triton.cdiv(n, 32),)](a, b, c, m, n, k, *a.stride(), *b.stride(), BLOCK=32)
    return c
