import torch
import triton
import triton.language as tl


@triton.jit
def _bias_gelu(x_ptr, bias_ptr, y_ptr, n, sm, sn, sb, BLOCK: tl.constexpr):
    pid = tl.program_id(0).to(tl.int64)
    tiles = tl.cdiv(n, BLOCK)
    row, c = pid // tiles, pid % tiles * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * n + c * sn, mask=c < n, other=0.0).to(tl.float32)
    bias = tl.load(bias_ptr + c * sb, mask=c < n, other=0.0).to(tl.float32)
    z = x + bias
    inner = 0.7978845608028654 * (z + 0.044715 * z * z * z)
    gate = tl.sigmoid(2.0 * inner)
    tl.store(y_ptr + row * n + c, z * gate, mask=c < n)


def reference(x, bias):
    return torch.nn.functional.gelu(x + bias, approximate="tanh")


# kwitness: run
#   in x: T[M, N]
#   in bias: T[N]
#   T in f16 bf16 f32
#   ref reference
def run(x, bias):
    m, n = x.shape
    y = x.new_empty(x.shape)
    _bias_gelu[(m * triton.cdiv(n, 128),)](x, bias, y, n, *x.stride(), bias.stride(0), BLOCK=128)
    return y
