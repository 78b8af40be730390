"""A product of two steps in Gluon for sm_100. Each `bad_` launcher skips a wait, which the lines that name it need."""

import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell
from triton.experimental.gluon.language.nvidia.blackwell import mbarrier

BLOCKED = gl.constexpr(gl.BlockedLayout([1, 4], [8, 4], [4, 1], [1, 0]))


# `skips` is no constant, so that one compile serves every launcher.
@gluon.jit(do_not_specialize=["skips"])
def _square(x_ptr, y_ptr, skips):
    rows = gl.arange(0, 64, gl.SliceLayout(1, BLOCKED))[:, None]
    tile = gl.allocate_shared_memory(gl.float16, [64, 16], gl.NVMMASharedLayout(32, 16))
    sums = blackwell.allocate_tensor_memory(gl.float32, [64, 64], blackwell.TensorMemoryLayout((64, 64), col_stride=1))
    done = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(done, count=1)
    for step in range(2):
        values = gl.load(x_ptr + rows * 32 + step * 16 + gl.arange(0, 16, gl.SliceLayout(0, BLOCKED))[None, :])
        tile.store(values)  # <- bad_early_refill
        blackwell.fence_async_shared()
        blackwell.tcgen05_mma(tile, tile.permute((1, 0)), sums, use_acc=step > 0)  # <- bad_early_refill bad_early_read
        blackwell.tcgen05_commit(done)
        if skips != step:
            mbarrier.wait(done, step)
    result = sums.load()  # <- bad_early_read
    columns = gl.arange(0, 64, gl.SliceLayout(0, BLOCKED))[None, :]
    gl.store(y_ptr + rows * 64 + columns, gl.convert_layout(result, BLOCKED))


def square(x, skips):
    y = x.new_empty(64, 64, dtype=torch.float32)
    _square[(1,)](x, y, skips)
    return y


# kwitness: good_square
#   in x: f16[64, 32] contiguous aligned(16) range(-4, 4)
#   out y: f32[64, 64] = x @ x.T
def good_square(x):
    return square(x, 2)


# kwitness: bad_early_refill
#   in x: f16[64, 32] contiguous aligned(16) range(-4, 4)
#   out y: f32[64, 64] = x @ x.T
def bad_early_refill(x):
    return square(x, 0)


# kwitness: bad_early_read
#   in x: f16[64, 32] contiguous aligned(16) range(-4, 4)
#   out y: f32[64, 64] = x @ x.T
def bad_early_read(x):
    return square(x, 1)
