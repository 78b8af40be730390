"""One warp loads tiles into two buffers, while the others double them."""

import torch
import triton
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import fence_async_shared, mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

ROWS, COLUMNS = gl.constexpr(8), gl.constexpr(16)
async_load = getattr(tma, "async_load", tma.async_copy_global_to_shared)  # Its name before Triton 3.9.


def reference(x):
    return 2 * x


@gluon.jit
def load_tiles(x, tiles, full, empty, n):
    for step in range(gl.cdiv(n, COLUMNS)):
        stage = step % 2
        mbarrier.wait(empty.index(stage), step // 2 & 1 ^ 1)
        mbarrier.expect(full.index(stage), x.block_type.nbytes)
        at = [gl.program_id(0) * ROWS, step * COLUMNS]
        async_load(x, at, full.index(stage), tiles.index(stage))


@gluon.jit
def double_tiles(y_ptr, tiles, full, empty, m, n):
    layout: gl.constexpr = gl.BlockedLayout([1, 1], [2, 16], [4, 1], [1, 0])
    row = gl.program_id(0) * ROWS + gl.arange(0, ROWS, layout=gl.SliceLayout(1, layout))[:, None]
    for step in range(gl.cdiv(n, COLUMNS)):
        stage = step % 2
        mbarrier.wait(full.index(stage), step // 2 & 1)
        mbarrier.arrive(empty.index(stage), count=1)
        values = tiles.index(stage).load(layout)
        fence_async_shared()
        column = step * COLUMNS + gl.arange(0, COLUMNS, layout=gl.SliceLayout(0, layout))[None, :]
        gl.store(y_ptr + row * n + column, 2 * values, mask=(row < m) & (column < n))


@gluon.jit(do_not_specialize=["m", "n"])
def double(x, y_ptr, m, n):
    tiles = gl.allocate_shared_memory(x.dtype, [2, ROWS, COLUMNS], x.layout)
    full = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    empty = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    for stage in gl.static_range(2):
        mbarrier.init(full.index(stage), count=1)
        mbarrier.init(empty.index(stage), count=1)
    gl.warp_specialize(
        [(double_tiles, (y_ptr, tiles, full, empty, m, n)), (load_tiles, (x, tiles, full, empty, n))], [1], [24]
    )


# kwitness: run
#   in  x: f32[M, N] contiguous aligned(16)
#   N % 4 == 0 and M <= 16384 and N <= 16384
#   ref reference
def run(x):
    y = torch.empty_like(x)
    layout = gl.NVMMASharedLayout(swizzle_byte_width=64, element_bitwidth=32, rank=2)
    tiles = TensorDescriptor(x, list(x.shape), [x.shape[1], 1], [ROWS.value, COLUMNS.value], layout)
    double[(triton.cdiv(x.shape[0], ROWS.value),)](tiles, y, *x.shape)
    return y
