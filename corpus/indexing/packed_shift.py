import triton
import triton.language as tl


@triton.jit
def _shift(x_ptr, mix_ptr, cu_ptr, y_ptr, dim, BT: tl.constexpr, BD: tl.constexpr):
    pid = tl.program_id(0).to(tl.int64)
    tiles = tl.cdiv(dim, BD)
    seq, c = pid // tiles, pid % tiles * BD + tl.arange(0, BD)[None, :]
    begin = tl.load(cu_ptr + seq).to(tl.int64)
    length = tl.load(cu_ptr + seq + 1).to(tl.int64) - begin
    for start in range(0, length, BT):
        t = start + tl.arange(0, BT).to(tl.int64)[:, None]
        live = (t < length) & (c < dim)
        at = (begin + t) * dim + c
        x = tl.load(x_ptr + at, mask=live, other=0.0).to(tl.float32)
        before = tl.load(x_ptr + at - dim, mask=live & (t > 0), other=0.0).to(tl.float32)
        mix = tl.load(mix_ptr + begin + t, mask=t < length, other=0.0)
        tl.store(y_ptr + at, (1.0 - mix) * x + mix * before, mask=live)


def reference(x, mix, cu):
    before = x.roll(1, 0)
    before[cu[cu < x.shape[0]].long()] = 0
    return (1 - mix[:, None]) * x + mix[:, None] * before


# kwitness: run
#   in x: T[TOTAL, D]
#   in mix: f32[TOTAL] range(0, 1)
#   in cu: i32[B + 1] offsets(TOTAL)
#   T in f16 bf16 f32
#   ref reference
def run(x, mix, cu):
    x, mix, cu = x.contiguous(), mix.contiguous(), cu.contiguous()
    y = x.new_empty(x.shape)
    _shift[((cu.shape[0] - 1) * triton.cdiv(x.shape[1], 64),)](x, mix, cu, y, x.shape[1], BT=16, BD=64)
    return y
