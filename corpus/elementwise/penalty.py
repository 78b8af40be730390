import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": b}) for b in (128, 512)], key=["n"], restore_value=["x_ptr"])
@triton.jit
def _penalise(x_ptr, p_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n, other=0.0)
    p = tl.load(p_ptr + i, mask=i < n, other=1.0)
    tl.store(x_ptr + i, tl.where(x > 0, x / p, x * p), mask=i < n)


def reference(logits, penalty):
    logits.copy_(torch.where(logits > 0, logits / penalty, logits * penalty))


# kwitness: run
#   inout logits: f32[N] contiguous
#   in penalty: f32[N] contiguous range(1, 2)
#   ref reference
def run(logits, penalty):
    _penalise[lambda meta: (triton.cdiv(len(logits), meta["BLOCK"]),)](logits, penalty, len(logits))
