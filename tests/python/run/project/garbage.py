"""More of the library's tests, named as in suite.py. They take memory that was never written through torch."""

import numpy
import ops
import pytest
import torch
from torch.testing import assert_close


def on_gpu(make, *args, **options):
    return make(*args, device="cuda", **options)


def half_written(dtype):
    """The right values, and a copy of only the first half of them."""
    x = on_gpu(torch.ones, 128, dtype=dtype)
    return x, ops.copy(x, 64)


def first_half():
    return on_gpu(torch.arange, 128) < 64


USES = {
    "host": lambda x, y: assert_close(y.cpu(), x.cpu()),
    "numpy": lambda x, y: numpy.testing.assert_allclose(y.cpu().numpy(), 1),
    "joined": lambda x, y: torch.cat([x, y]).sum().item(),
    "assigned": lambda x, y: torch.empty_like(x).copy_(y)[100].item(),
    "hidden": lambda x, y: y.nan_to_num().max().item(),
    "shape": lambda x, y: (y != x).nonzero(),
}
IDIOMS = {
    "sliced": lambda x, y: numpy.testing.assert_allclose((2 * y).cpu().numpy()[:64], 2),
    "masked": lambda x, y: assert_close(y.masked_fill_(~first_half(), 1), x),
    "excused": lambda x, y: ((y == x) | ~first_half()).all().item(),
    "mended": lambda x, y: assert_close((y + 0).index_fill_(0, on_gpu(torch.arange, 64, 128), 1), x),
    "rows": lambda x, y: y.view(2, 64).cumsum(1)[0].sum().item(),
    "zeroed": lambda x, y: (y.nan_to_num() * first_half()).sum().item(),
}
TYPES = pytest.mark.parametrize("dtype", [torch.float32, torch.int32])


@TYPES
@pytest.mark.parametrize("use", USES)
def test_failed_use(use, dtype):
    USES[use](*half_written(dtype))


@TYPES
@pytest.mark.parametrize("idiom", IDIOMS)
def test_passed_idiom(idiom, dtype):
    IDIOMS[idiom](*half_written(dtype))


def given_back(tensor):
    size = tensor.untyped_storage().nbytes()
    tensor.untyped_storage().resize_(0).resize_(size)
    return tensor


ACCUMULATORS = {
    "resized": lambda: on_gpu(torch.zeros, 8).resize_(64),
    "given_back": lambda: given_back(on_gpu(torch.zeros, 64)),
    "new": lambda: on_gpu(torch.zeros, 1).new(64),
    "legacy": lambda: torch.Tensor(64).cuda(),
    "aten": lambda: on_gpu(torch.ops.aten.empty, [64]),
    "joined": lambda: torch.cat([on_gpu(torch.zeros, 32), on_gpu(torch.empty, 32)]),
}


@pytest.mark.parametrize("made", ACCUMULATORS)
def test_failed_accumulator(made):
    ops.accumulate(on_gpu(torch.ones, 64), ACCUMULATORS[made]()).sum().item()


def test_passed_after_resizing_what_a_kernel_has_seen():
    for size in range(65, 75):
        y = ops.double(on_gpu(torch.ones, 64))
        head = y[:8]
        ops.copy(on_gpu(torch.ones, size), size, y.resize_(size))
        assert y.sum() == size and head.sum() == 8


class HalfGradient(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, upstream):
        return ops.copy(upstream.contiguous(), 64)


def test_failed_behind_torchs_own_backward_op():
    x = on_gpu(torch.ones, 128, requires_grad=True)
    HalfGradient.apply(x.sin()).sum().backward()
    x.grad.sum().item()


def test_failed_in_a_graph():
    x, graph = on_gpu(torch.ones, 128), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = ops.copy(x, 64) * 2
    graph.replay()
    y.sum().item()


def test_passed_with_a_warning_of_a_write_past_its_view():
    ops.copy(on_gpu(torch.ones, 64), 64, on_gpu(torch.zeros, 2, 50)[0])
