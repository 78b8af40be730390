import torch
import triton
import triton.language as tl


def _holding_a_row(configs, arguments, **keywords):
    return [config for config in configs if config.kwargs["BLOCK"] >= arguments["n"]]


@triton.autotune(
    configs=[triton.Config({"BLOCK": b}) for b in (64, 256, 1024)],
    key=["m"],
    prune_configs_by={"early_config_prune": _holding_a_row},
)
@triton.jit
def _softmax(x_ptr, y_ptr, m, n, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0).to(tl.int64) * n + column
    x = tl.load(x_ptr + at, mask=column < n, other=-float("inf")).to(tl.float32)
    e = tl.exp(x - tl.max(x, 0))
    tl.store(y_ptr + at, e / tl.sum(e, 0), mask=column < n)


def reference(x):
    return torch.softmax(x, -1)


# kwitness: run
#   in x: T[M, N]
#   T in f16 f32
#   N <= 1024
#   ref reference
def run(x):
    x = x.contiguous()
    y = x.new_empty(x.shape)
    _softmax[(len(x),)](x, y, *x.shape)
    return y
