"""Long 16-bit sums in torch's own ops are as exact on the stand-in as they are on an H200."""

import pytest
import torch
import torch.nn.functional as F
from kwitness.standin import session

N = 3000
OPS = {
    "convolution": (F.conv2d, (N, 1, 1, 1), (1, 1, 1, 1), (1,)),
    "transposed": (F.conv_transpose2d, (N, 1, 1, 2), (1, 1, 1, 1)),
    "fold": (lambda x: F.fold(x, (1, 1199), (1, 600)), (1, 600, 600)),
    "embedding": (lambda w: F.embedding(torch.zeros(N, dtype=torch.long), w), (2, 2)),
    "bag": (lambda w: F.embedding_bag(torch.zeros(1, N, dtype=torch.long), w, mode="sum"), (2, 2)),
    "index": (lambda w: w[torch.zeros(N, dtype=torch.long)], (2, 2)),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, (4,), w, b), (N, 4), (4,), (4,)),
    "batch_norm": (lambda x, w, b: F.batch_norm(x, None, None, w, b, True), (N, 2), (2,), (2,)),
}


def with_gradients(function, inputs):
    leaves = [x.clone().requires_grad_() for x in inputs]
    result = function(*leaves)
    result.backward(torch.ones_like(result))
    return [result.detach(), *(leaf.grad for leaf in leaves)]


@pytest.mark.parametrize("name", OPS)
def test_a_result_and_its_gradients_are_rounded_once(name):
    function, *shapes = OPS[name]
    with session(), torch.device("cuda"):
        torch.manual_seed(0)
        inputs = [(1 + torch.rand(shape)).bfloat16() for shape in shapes]
        pairs = zip(
            with_gradients(function, inputs), with_gradients(function, [x.double() for x in inputs]), strict=True
        )
        for narrow, exact in pairs:
            assert narrow.dtype is torch.bfloat16
            assert (narrow - exact).abs().max() <= 0.02 * (1 + exact.abs().max())


def test_a_norm_still_updates_its_running_statistics():
    with session(), torch.device("cuda"):
        mean, variance = torch.zeros(1).half(), torch.ones(1).half()
        F.batch_norm(torch.full((4, 1), 8.0).half(), mean, variance, training=True, momentum=0.5)
        assert (mean.item(), variance.item()) == (4, 0.5)
