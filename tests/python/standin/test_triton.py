"""Triton's launch options, tensor descriptors, block pointers and Gluon."""

import contextvars
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
from kwitness import standin
from kwitness.standin import CaseEnded
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.tools.tensor_descriptor import TensorDescriptor


def matrix(rows=5, columns=12):
    return torch.arange(rows * columns, dtype=torch.float32, device="cuda").reshape(rows, columns)


@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["n"])})
@triton.jit
def _double(x_ptr, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(x_ptr + i, 2 * tl.load(x_ptr + i, mask=i < n, other=0.0), mask=i < n)


@pytest.mark.parametrize("options", [{"num_ctas": 2}, {"launch_pdl": True, "maxnreg": 64}])
def test_launch_options_do_not_change_the_result(gpu, options):
    x = matrix()
    _double[(1,)](x, x.numel(), **options)
    assert torch.equal(x, 2 * matrix())


def test_a_kernel_has_its_ptx_and_later_stages_are_not_modelled(gpu):
    kernel = _double[(1,)](matrix(), 60)
    assert "st.global" in kernel.asm["ptx"] and ".reqntid 128" in kernel.asm["ptx"]
    with pytest.raises(CaseEnded, match="sass.*not modelled"):
        kernel.asm["sass"]


class Shifted:
    def __init__(self, tensor, elements):
        self.dtype, self.data_ptr = tensor.dtype, lambda: tensor.data_ptr() + elements * tensor.element_size()


def test_anything_with_a_data_ptr_is_a_pointer_into_its_tensor(gpu):
    x = torch.ones(4, device="cuda")
    _double[(1,)](Shifted(x, 2), 2)
    assert x.tolist() == [1, 1, 2, 2]
    with pytest.raises(CaseEnded, match="out_of_bounds"):
        _double[(1,)](Shifted(x, 3), 2)


def test_a_compiled_kernel_takes_the_arguments_that_its_real_launcher_does(gpu):
    x = torch.ones(4, device="cuda")
    launch = _double[(1,)](x, 4)[(1, 1, 1)]
    launch(x, 4, 4)
    with pytest.raises(TypeError, match="takes 3 arguments, and is given 1"):
        launch(x)
    if triton.__version__.startswith("3.6"):
        with pytest.raises(TypeError):
            launch(x, 4)
    else:
        launch(x, 2)
        assert x.tolist() == [8, 8, 4, 4]


@triton.jit
def _threads():
    return tl.extra.cuda.num_threads()


@triton.jit
def _count_threads(y_ptr):
    tl.store(y_ptr, _threads())


def test_warps_and_stages_share_a_compile_unless_the_kernel_asks_for_them(gpu):
    y = torch.zeros(1, device="cuda")
    first, second = (_double[(1,)](y, 1, num_warps=count, num_stages=count) for count in (2, 4))
    assert first.hash == second.hash and (first.metadata.num_warps, second.metadata.num_warps) == (2, 4)
    for warps in (1, 8):
        _count_threads[(1,)](y, num_warps=warps)
        assert y.item() == 32 * warps


@triton.jit
def _read_tile(descriptor, y_ptr, column):
    tl.store(y_ptr + tl.arange(0, 8)[:, None] * 8 + tl.arange(0, 8), descriptor.load([0, column]))


@triton.jit
def _describe_and_read(x_ptr, y_ptr, rows, columns, stride, column):
    _read_tile(tl.make_tensor_descriptor(x_ptr, [rows, columns], [stride, 1], [8, 8]), y_ptr, column)


def read_on_host(x, column):
    y = torch.empty(8, 8, device="cuda")
    _read_tile[(1,)](TensorDescriptor.from_tensor(x, [8, 8]), y, column)
    return y


def read_on_device(x, column, allocator=lambda size, alignment, stream: torch.empty(size, device="cuda")):
    y = torch.empty(8, 8, device="cuda")
    context = contextvars.Context()  # Without the allocator that an earlier test left.
    if allocator:
        context.run(triton.set_allocator, allocator)
    context.run(_describe_and_read[(1,)], x, y, *x.shape, x.stride(0), column)
    return y


@pytest.mark.parametrize("read", [read_on_host, read_on_device])
def test_a_descriptor_pads_with_zeros(gpu, read):
    assert torch.equal(read(matrix(), 8), torch.nn.functional.pad(matrix()[:, 8:], (0, 4, 0, 3)))


@pytest.mark.parametrize("read", [read_on_host, read_on_device])
def test_the_last_offset_must_be_aligned(gpu, read):
    with pytest.raises(CaseEnded, match="misaligned: .* last offset"):
        read(matrix(), 2)


@pytest.mark.parametrize(("view", "part"), [(lambda: matrix()[:, 1:], "base"), (lambda: matrix(5, 6), "stride")])
def test_a_descriptor_must_be_aligned(gpu, view, part):
    with pytest.raises(AssertionError, match=part):
        read_on_host(view(), 0)
    with pytest.raises(CaseEnded, match=f"misaligned: .* {part}"):
        read_on_device(view(), 0)


def test_the_stride_of_a_single_row_is_free(gpu):
    assert read_on_device(matrix(1, 6), 4)[0].tolist() == [4, 5, 0, 0, 0, 0, 0, 0]


def test_a_descriptor_made_in_a_kernel_needs_an_allocator(gpu):
    with pytest.raises(RuntimeError, match="no allocator was set"):
        read_on_device(matrix(), 0, allocator=None)


@triton.jit
def _write_ones(descriptor, row, column, ADD: tl.constexpr):
    if ADD:
        descriptor.atomic_add([row, column], tl.full([2, 16], 1, descriptor.dtype))
    else:
        descriptor.store([row, column], tl.full([2, 16], 1, descriptor.dtype))


@pytest.mark.parametrize(("dtype", "add", "written"), [(torch.float32, False, 12), (torch.float16, True, 16)])
def test_a_descriptor_writes_whole_units_of_16_bytes(gpu, dtype, add, written):
    y = torch.zeros(2, 24, dtype=dtype, device="cuda")
    _write_ones[(1,)](TensorDescriptor.from_tensor(y[:1, :9], [2, 16]), 0, 0, add)
    assert y.tolist() == [[1] * written + [0] * (24 - written), [0] * 24]


def test_the_last_unit_may_pass_the_end_of_the_storage(gpu):
    y = torch.zeros(5, device="cuda")
    _write_ones[(1,)](TensorDescriptor(y, [1, 5], [8, 1], [2, 16]), 0, 0, False)
    assert y.tolist() == [1] * 5


@pytest.mark.parametrize(("row", "column"), [(-1, 0), (0, -4)])
def test_a_descriptor_cannot_write_at_a_negative_offset(gpu, row, column):
    assert read_on_host(matrix(), -4)[0, 4:].tolist() == [0, 1, 2, 3]
    with pytest.raises(CaseEnded, match="launch_error: .* negative offset"):
        _write_ones[(1,)](TensorDescriptor.from_tensor(matrix(), [2, 16]), row, column, False)


@triton.jit
def _residuals(x_ptr, y_ptr, trips):
    x = tl.load(x_ptr)
    square = x * x
    tl.store(y_ptr, square - square)
    for i in range(trips):
        tl.store(y_ptr + 1 + i, x * x - tl.load(x_ptr + 1 + i))


@pytest.mark.parametrize("fuses", [True, False])
def test_a_product_is_fused_unless_that_is_turned_off_or_it_leaves_its_loop(gpu, fuses):
    x, y = torch.tensor([1 + 2**-12, 1 + 2**-11, 1 + 2**-11], device="cuda"), torch.empty(3, device="cuda")
    _residuals[(1,)](x, y, 2, enable_fp_fusion=fuses)
    assert y.tolist() == [2**-24 * fuses, 0, 0]


@triton.jit
def _read_slab(descriptor, y_ptr):
    tl.store(y_ptr + tl.arange(0, 4)[:, None] * 4 + tl.arange(0, 4), descriptor.load([1, 0, 0]).reshape(4, 4))


def test_a_block_may_lose_its_leading_axis(gpu):
    x, y = matrix(8, 4).view(2, 4, 4), torch.empty(4, 4, device="cuda")
    _read_slab[(1,)](TensorDescriptor.from_tensor(x, [1, 4, 4]), y)
    assert torch.equal(y, x[1])


@triton.jit
def _read_block(x_ptr, y_ptr, CHECK: tl.constexpr):
    block = tl.make_block_ptr(x_ptr, (5, 12), (12, 1), (0, 0), (8, 8), (1, 0))
    tile = tl.load(tl.advance(block, (0, 8)), boundary_check=CHECK, padding_option="zero")
    tl.store(y_ptr + tl.arange(0, 8)[:, None] * 8 + tl.arange(0, 8), tile)


@pytest.mark.skipif("removed" in tl.make_block_ptr.__doc__, reason="this Triton has no block pointers")
def test_a_block_pointer_is_masked_only_on_the_axes_that_it_checks(gpu):
    y = torch.empty(8, 8, device="cuda")
    _read_block[(1,)](matrix(), y, (0, 1))
    assert torch.equal(y, read_on_host(matrix(), 8))
    with pytest.raises(CaseEnded, match="out_of_bounds"):
        _read_block[(1,)](matrix(), y, (1,))


@gluon.jit
def _row_sums(x_ptr, y_ptr, rows, columns, SHARED: gl.constexpr):
    layout: gl.constexpr = gl.BlockedLayout([1, 1], [2, 16], [4, 1], [1, 0])
    row = gl.arange(0, 8, layout=gl.SliceLayout(1, layout))
    total = gl.zeros([8, 8], gl.float32, layout)
    for start in range(0, columns, 8):
        column = start + gl.arange(0, 8, layout=gl.SliceLayout(0, layout))
        live = (row[:, None] < rows) & (column[None, :] < columns)
        total += gl.load(x_ptr + row[:, None] * columns + column[None, :], mask=live, other=0.0)
    if SHARED:
        plain: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
        total = gl.allocate_shared_memory(gl.float32, [8, 8], plain, total).load(layout)
    flat: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    i = gl.arange(0, 8, layout=flat)
    gl.store(y_ptr + i, gl.convert_layout(gl.sum(total, 1), flat), mask=i < rows)


@pytest.mark.parametrize("in_shared_memory", [False, True])
def test_gluon_runs(gpu, in_shared_memory):
    y = torch.empty(5, device="cuda")
    _row_sums[(1,)](matrix(), y, 5, 12, in_shared_memory)
    assert torch.equal(y, matrix().sum(1))


def test_another_release_of_triton_is_refused_by_name(tmp_path):
    (tmp_path / "triton.py").write_text('__version__ = "3.1.0"')
    path = os.pathsep.join([str(tmp_path), str(Path(standin.__file__).parents[2])])
    done = subprocess.run(
        [sys.executable, "-c", "import kwitness.standin"], env={"PYTHONPATH": path}, capture_output=True
    )
    assert b"Triton 3.1.0 is installed, and kwitness works with 3.6 to 3.9" in done.stderr
