"""Gluon's copies, products and partitions, and Triton's own code for sm_90."""

import pytest
import torch
import triton
import triton.language as tl
from kwitness import standin
from kwitness.standin import CaseEnded
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

# Triton 3.9 renames these.
tma_load = getattr(tma, "async_load", tma.async_copy_global_to_shared)
tma_store = getattr(tma, "async_store", tma.async_copy_shared_to_global)


def whole_numbers(*shape):
    return torch.randint(-4, 5, shape, device="cuda").half()


# `skips` is no constant, so that one compile serves every test.
@gluon.jit(do_not_specialize=["skips"])
def _square(x, y, skips):
    tile = gl.allocate_shared_memory(x.dtype, [64, 16], x.layout)
    barrier = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(barrier, count=1)
    mbarrier.expect(barrier, x.block_type.nbytes)
    tma_load(x, [0, 0], barrier, tile)
    if skips != 1:
        mbarrier.wait(barrier, 0)
    layout: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16])
    sums = hopper.warpgroup_mma(tile, tile.permute((1, 0)), gl.zeros([64, 64], gl.float32, layout), is_async=True)
    result = gl.allocate_shared_memory(y.dtype, [64, 64], y.layout)
    result.store(hopper.warpgroup_mma_wait(0, deps=(sums,)).to(y.dtype))
    hopper.fence_async_shared()
    tma_store(y, [0, 0], result)
    if skips == 2:
        result.store(gl.zeros([64, 64], y.dtype, layout))
    tma.store_wait(0)


def square(x, skips):
    y = x.new_empty(len(x), len(x))
    blocks = [(x, [64, 16]), (y, [64, 64])]
    layouts = [gl.NVMMASharedLayout.get_default_for(block, gl.float16) for _, block in blocks]
    _square[(1,)](
        *(TensorDescriptor.from_tensor(*one, layout) for one, layout in zip(blocks, layouts, strict=True)), skips
    )
    return y


def test_gluon_multiplies_tiles_from_descriptors(gpu):
    x = whole_numbers(40, 8)
    assert torch.equal(square(x, 0), x @ x.T)


@pytest.mark.parametrize(
    ("skips", "missing"), [(1, "no wait at that copy's mbarrier"), (2, "wait_group for that copy")]
)
def test_a_missing_wait_is_named(gpu, skips, missing):
    with pytest.raises(CaseEnded, match=missing):
        square(whole_numbers(40, 8), skips)


@gluon.jit
def _produce(box, ready, skips):
    box.store(gl.arange(0, 32, layout=gl.BlockedLayout([1], [32], [1], [0])))
    mbarrier.arrive(ready, count=1)


@gluon.jit
def _consume(box, ready, skips, y_ptr):
    layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    if skips == 0:
        mbarrier.wait(ready, 0)
    gl.store(y_ptr + gl.arange(0, 32, layout=layout), box.load(layout))


@gluon.jit(do_not_specialize=["skips"])
def _hand_over(y_ptr, skips):
    box = gl.allocate_shared_memory(gl.int32, [32], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    ready = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(ready, count=1)
    gl.warp_specialize([(_consume, (box, ready, skips, y_ptr)), (_produce, (box, ready, skips))], [1], [24])


def test_partitions_need_an_mbarrier_between_them(gpu):
    y = torch.empty(32, dtype=torch.int32, device="cuda")
    _hand_over[(1,)](y, 0)
    assert y.tolist() == list(range(32))
    with pytest.raises(CaseEnded, match="nothing orders the two"):
        _hand_over[(1,)](y, 1)


@triton.jit
def _product(a_ptr, b_ptr, c_ptr, k):
    a = tl.make_tensor_descriptor(a_ptr, [100, k], [k, 1], [128, 32])
    b = tl.make_tensor_descriptor(b_ptr, [24, k], [k, 1], [32, 32])
    c = tl.make_tensor_descriptor(c_ptr, [100, 24], [24, 1], [128, 32])
    sums = tl.zeros([128, 32], tl.float32)
    for start in range(0, k, 32):
        sums = tl.dot(a.load([0, start]), b.load([0, start]).T, sums)
    c.store([0, 0], sums)


@pytest.mark.parametrize("blocks", [1, 2])
def test_triton_runs_as_its_own_code_for_sm_90(blocks):
    if blocks == 2 and triton.__version__.startswith("3.6."):
        pytest.skip("Triton 3.6 finds no layout for this kernel on two blocks")
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    with standin.session(ptx=True) as session:
        a, b, c = whole_numbers(100, 136), whole_numbers(24, 136), torch.empty(100, 24, device="cuda")
        _product[(1,)](a, b, c, 136, num_ctas=blocks)
        assert torch.equal(c, a.float() @ b.float().T)
    assert (session.warnings, session.ptx_launches, session.ptx_skip) == ([], 1, "")
