"""Launchers that run CuTe DSL's kernels on torch's tensors. Each `bad_` one is wrong on the line that names it."""

import functools

import cutlass
import torch
from cutlass import cute
from cutlass.cute.nvgpu import cpasync
from cutlass.cute.runtime import from_dlpack


@cute.kernel
def double(x: cute.Tensor, y: cute.Tensor):
    i = cute.arch.block_idx()[0] * 32 + cute.arch.thread_idx()[0]
    if i < cute.size(x):
        y[i] = x[i] * 2


@cute.kernel
def double_too_far(x: cute.Tensor, y: cute.Tensor):
    i = cute.arch.block_idx()[0] * 32 + cute.arch.thread_idx()[0]
    if i <= cute.size(x):
        y[i] = x[i] * 2  # <- bad_cutlass


@cute.jit
def over_blocks(kernel: cutlass.Constexpr, x: cute.Tensor, y: cute.Tensor):
    kernel(x, y).launch(grid=(cute.ceil_div(cute.size(x), 32), 1, 1), block=(32, 1, 1))


def views(*tensors):
    return [from_dlpack(tensor).mark_layout_dynamic(0) for tensor in tensors]


@functools.cache
def compiled(kernel):
    return cute.compile(over_blocks, kernel, *views(*torch.empty(2, 8, device="cuda")))


def launch(kernel, x):
    y = torch.empty_like(x)
    compiled(kernel)(*views(x, y))
    return y


# kwitness: good_cutlass
#   in x: f32[N] contiguous
#   out y: f32[N] = 2 * x
def good_cutlass(x):
    return launch(double, x)


# kwitness: bad_cutlass
#   in x: f32[N] contiguous
#   out y: f32[N] = 2 * x
def bad_cutlass(x):
    return launch(double_too_far, x)


@functools.cache
def compiled_for_tvm_ffi():
    tensor = cute.runtime.make_fake_compact_tensor(cutlass.Float32, (cute.sym_int(),))
    return cute.compile(over_blocks, double, tensor, tensor, options="--enable-tvm-ffi")


# kwitness: good_tvm_ffi
#   in x: f32[N] contiguous
#   out y: f32[N] = 2 * x
def good_tvm_ffi(x):
    y = torch.empty_like(x)
    compiled_for_tvm_ffi()(x, y)
    return y


@cute.kernel
def copy_rows(atom: cute.CopyAtom, x: cute.Tensor, y: cute.Tensor, layout: cute.ComposedLayout):
    thread, block = cute.arch.thread_idx()[0], cute.arch.block_idx()[0]
    allocator = cutlass.utils.SmemAllocator()
    tile = allocator.allocate_tensor(cutlass.Float32, layout.outer, 1024, layout.inner)
    barrier = allocator.allocate_array(cutlass.Int64, 1)
    if thread == 0:
        cute.arch.mbarrier_init(barrier, 1)
        cute.arch.mbarrier_arrive_and_expect_tx(barrier, 8 * 32 * 4)
    cute.arch.barrier()
    rows = cute.group_modes(cute.local_tile(x, (8, 32), (block, 0)), 0, 2)
    target, source = cpasync.tma_partition(atom, 0, cute.make_layout(1), cute.group_modes(tile, 0, 2), rows)
    cute.copy(atom, source, target, tma_bar_ptr=barrier)
    cute.arch.mbarrier_wait(barrier, 0)
    for row in range(8):
        y[block * 8 + row, thread] = tile[row, thread]


@cute.jit
def through_tensor_map(x: cute.Tensor, y: cute.Tensor):
    layout = cute.make_composed_layout(cute.make_swizzle(3, 4, 3), 0, cute.make_layout((8, 32), stride=(32, 1)))
    atom, coordinates = cpasync.make_tiled_tma_atom(cpasync.CopyBulkTensorTileG2SOp(), x, layout, (8, 32))
    copy_rows(atom, coordinates, y, layout).launch(grid=(2, 1, 1), block=(32, 1, 1))


@functools.cache
def compiled_copy():
    return cute.compile(through_tensor_map, *(from_dlpack(one, 16) for one in torch.empty(2, 16, 32, device="cuda")))


# kwitness: good_tensor_map
#   in x: f32[16, 32] contiguous aligned(16)
#   out y: f32[16, 32] = x
def good_tensor_map(x):
    y = torch.empty_like(x)
    compiled_copy()(from_dlpack(x, 16), from_dlpack(y, 16))
    return y
