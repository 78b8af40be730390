import torch
import triton
import triton.language as tl


@triton.jit
def _split_max(x_ptr, partial_ptr, done_ptr, y_ptr, n, sm, sn, CHUNK: tl.constexpr, BLOCK: tl.constexpr):
    pid = tl.program_id(0).to(tl.int64)
    chunks = tl.cdiv(n, CHUNK)
    row, chunk = pid // chunks, pid % chunks
    r = tl.arange(0, BLOCK)
    width = tl.minimum(n - chunk * CHUNK, CHUNK)
    x = tl.load(x_ptr + row * sm + (chunk * CHUNK + r) * sn, mask=r < width, other=-float("inf"))
    partials = partial_ptr
    tl.store(partials + chunk, tl.max(x.to(tl.float32), 0))
    tl.debug_barrier()
    done = tl.atomic_add(done_ptr + row, 1, sem="acq_rel")
    if done == chunks - 1:
        top = tl.full((BLOCK,), -float("inf"), tl.float32)
        for start in range(0, chunks, BLOCK):
            top = tl.maximum(top, tl.load(partials + start + r, mask=start + r < chunks, other=-float("inf")))
        tl.store(y_ptr + row, tl.max(top, 0))


def reference(x):
    return x.amax(-1)


# kwitness: run
#   in x: T[M, N]
#   T in f16 bf16 f32
#   ref reference
def run(x):
    m, n = x.shape
    chunks = triton.cdiv(n, 61)
    partial = x.new_empty((m, chunks), dtype=torch.float32)
    done = x.new_zeros(m, dtype=torch.int32)
    y = x.new_empty(m)
    _split_max[(m * chunks,)](x, partial, done, y, n, *x.stride(), CHUNK=61, BLOCK=64)
    return y
