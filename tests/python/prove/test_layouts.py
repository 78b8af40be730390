"""The symbolic views and results, given plain sizes, must agree with torch's on every element's place."""

import random

import pytest
import torch
from kwitness.prove import paths, views
from kwitness.prove.computed import COMPUTED, Call, Ranked
from kwitness.prove.tensors import CUDA, Storage, SymbolicTensor, View, allocate_like


@pytest.fixture(autouse=True)
def path():
    paths.running = paths.Path(None, [], {})
    yield
    paths.running = None


def draw_layout(draw):
    shape = [draw.choice((1, 1, 2, 3, 4, 6)) for _ in range(draw.randint(1, 4))]
    order = draw.sample(range(len(shape)), len(shape)) if draw.random() < 0.5 else range(len(shape))
    strides, extent = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = extent * draw.choice((1, 1, 1, 1, 2, 0))
        extent = max(extent, strides[axis] * shape[axis])
    real = torch.empty(extent).as_strided(shape, strides)
    return real, View(Storage("x", 4, tuple(shape), tuple(strides)), real.dtype, tuple(shape), tuple(strides))


def draw_sizes(draw, count):
    sizes = []
    for _ in range(draw.randint(0, 3)):
        sizes.append(draw.choice([factor for factor in range(1, count + 1) if count % factor == 0]))
        count //= sizes[-1]
    return [*sizes, draw.choice((count, -1))]


def steps(shape, strides):
    return [(size, stride if size > 1 else None) for size, stride in zip(shape, strides, strict=True)]


def test_reshape_makes_a_view_exactly_when_torch_does():
    draw, copies = random.Random(1), 0
    for _ in range(1500):
        real, ours = draw_layout(draw)
        sizes = draw_sizes(draw, real.numel())
        try:
            expected = real.view(sizes)
        except RuntimeError:
            copies += 1
            with pytest.raises(RuntimeError):
                views.view(ours, sizes)
        else:
            found = views.view(ours, sizes)
            assert steps(found.shape, found.strides) == steps(expected.shape, expected.stride()), (real.stride(), sizes)
    assert 100 < copies < 1400


def test_subscripts_agree():
    draw = random.Random(2)
    for _ in range(500):
        real, ours = draw_layout(draw)
        ends = (None, 0, 1, 2, -1, -2, 9, -9)
        parts = (0, -1, None, slice(draw.choice(ends), draw.choice(ends), draw.choice((1, 2, 3))))
        index = (
            *([...] if draw.random() < 0.3 else []),
            *(draw.choice(parts) for _ in range(draw.randint(1, real.ndim))),
        )
        expected, found = real[index], views.subscript(ours, index)
        assert steps(found.shape, found.strides) == steps(expected.shape, expected.stride())
        assert expected.numel() == 0 or found.offset == 4 * expected.storage_offset()


def test_a_copy_keeps_the_order_that_torch_gives_it():
    draw, known = random.Random(3), 0
    for _ in range(500):
        real, ours = draw_layout(draw)
        found = allocate_like(ours, real.dtype, CUDA)
        if all(type(stride) is int for stride in found.strides):
            known += 1
            assert steps(found.shape, found.strides) == steps(real.shape, torch.empty_like(real).stride())
    assert known > 200


# The op, and its arguments after the first, given one of its axes and a tensor of indices of its rank.
COMPUTATIONS = {
    "sum": lambda axis, index: (axis, True),
    "var": lambda axis, index: (axis,),
    "max": lambda axis, index: (axis,),
    "argmin": lambda axis, index: (axis, True),
    "sort": lambda axis, index: (axis,),
    "topk": lambda axis, index: (1, axis),
    "cumsum": lambda axis, index: (axis,),
    "flip": lambda axis, index: ((axis,),),
    "roll": lambda axis, index: (1, axis),
    "gather": lambda axis, index: (axis, index),
    "index_select": lambda axis, index: (axis, index.flatten()),
    "repeat_interleave": lambda axis, index: (2, axis),
    "mul": lambda axis, index: (index,),
}


@pytest.mark.filterwarnings("ignore:var")
@pytest.mark.parametrize("name", COMPUTATIONS)
def test_a_result_has_the_layout_that_torch_gives_it(name):
    draw, known, function = random.Random(4), 0, getattr(torch, name)
    for _ in range(100):
        real, ours = draw_layout(draw)
        rest = COMPUTATIONS[name](draw.randrange(-1, real.ndim), torch.zeros(real.shape, dtype=torch.int64))
        wanted, result = function(real, *rest), COMPUTED[name](Call(function, (SymbolicTensor(ours), *rest), {}))
        pairs = zip(wanted, result, strict=True) if isinstance(result, Ranked) else [(wanted, result)]
        for expected, found in pairs:
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            if all(type(stride) is int for stride in found.strides):
                known += 1
                assert steps(found.shape, found.strides) == steps(expected.shape, expected.stride()), real.stride()
    assert known > 20


def test_movedim_agrees():
    real = torch.empty(2, 3, 4, 5)
    ours = View(Storage("x", 4, tuple(real.shape), real.stride()), real.dtype, tuple(real.shape), real.stride())
    for source, destination in ((0, -1), (-1, 1), ((0, 3), (2, 0))):
        assert views.movedim(ours, source, destination).strides == real.movedim(source, destination).stride()
