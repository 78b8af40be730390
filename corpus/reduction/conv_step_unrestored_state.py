import torch
import triton
import triton.language as tl


@triton.heuristics({"HAS_BIAS": lambda args: args["bias_ptr"] is not None})
@triton.autotune(configs=[triton.Config({"BLOCK": b}) for b in (32, 128)], key=["channels", "W"])
@triton.jit
def _step(
    x_ptr,
    state_ptr,
    w_ptr,
    bias_ptr,
    y_ptr,
    channels,
    sb,
    sc,
    sw,
    W: tl.constexpr,
    HAS_BIAS: tl.constexpr,
    BLOCK: tl.constexpr,
):
    pid = tl.program_id(0).to(tl.int64)
    tiles = tl.cdiv(channels, BLOCK)
    b, c = pid // tiles, pid % tiles * BLOCK + tl.arange(0, BLOCK)
    t = tl.arange(0, 4).to(tl.int64)[None, :]
    live = c < channels
    at = state_ptr + b * sb + c[:, None] * sc + t * sw
    x = tl.load(x_ptr + b * channels + c, mask=live, other=0.0)
    older = tl.load(at + sw, mask=live[:, None] & (t < W - 1), other=0.0)
    taps = tl.where(t == W - 1, x[:, None], older)
    w = tl.load(w_ptr + c[:, None] * W + t, mask=live[:, None] & (t < W), other=0.0)
    y = tl.sum(taps.to(tl.float32) * w.to(tl.float32), 1)
    if HAS_BIAS:
        y += tl.load(bias_ptr + c, mask=live, other=0.0).to(tl.float32)
    tl.debug_barrier()
    tl.store(at, taps, mask=live[:, None] & (t < W))
    tl.store(y_ptr + b * channels + c, y, mask=live)


def reference(x, state, w, bias):
    state.copy_(torch.cat([state[..., 1:], x[..., None]], -1))
    y = (state * w).sum(-1)
    return y if bias is None else y + bias


# kwitness: run
#   in x: T[B, C]
#   inout state: T[B, C, W]
#   in w: T[C, W]
#   in bias: T[C] optional
#   T in f16 bf16 f32
#   W in 2 3 4
#   ref reference
def run(x, state, w, bias):
    x, w = x.contiguous(), w.contiguous()
    bias = None if bias is None else bias.contiguous()
    batch, channels = x.shape
    y = x.new_empty(x.shape)
    _step[lambda meta: (batch * triton.cdiv(channels, meta["BLOCK"]),)](
        x, state, w, bias, y, channels, *state.stride(), W=w.shape[1]
    )
    return y
