"""Tests of ops.py, in as many styles as it has launchers."""

import os
import unittest

import numpy as np
import pytest
import torch
from shop import ops

DEVICE = "cuda"


def axpy_reference(first, second, factor):
    return (factor * first.float() + second.float()).to(first.dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(("rows", "cols", "a"), [(3, 50, 2.0), (8, 64, 0.5), (1 << 15, 1 << 15, 2.0)])
def test_axpy(rows, cols, a, dtype):
    x, y = (torch.randn(rows, cols, device=DEVICE, dtype=dtype) for _ in range(2))
    torch.testing.assert_close(ops.axpy(x, y, a=a), axpy_reference(x.clone(), y, a))


@pytest.mark.parametrize("n", [16, 40])
def test_in_place(n):
    total, x = torch.randn(n, device=DEVICE), torch.rand(n, device=DEVICE)
    expected = total + x
    ops.add_in_fours(total, x)
    assert (total - expected).abs().max() < 1e-5
    with pytest.raises(AssertionError):
        ops.add_in_fours(total[:3], x[:3])


class TestRelu(unittest.TestCase):
    def test_relu(self):
        for n in (64, 256):
            x = torch.randn(n, device=DEVICE)
            np.testing.assert_allclose(ops.relu_without_mask(x).cpu().numpy(), torch.relu(x).cpu().numpy())


def check(name, expected, actual):
    assert torch.allclose(expected, actual, atol=1e-4), name


@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize(("m", "n"), [(5, 24), (7, 130)])
def test_scale_rows(m, n, has_bias):
    x, w = torch.randn(m, n, device=DEVICE), torch.randn(n, device=DEVICE)
    b = torch.randn(n, device=DEVICE) if has_bias else None

    def plain(x, w, b):
        return x * w if b is None else x * w + b

    check("y", plain(x, w, b), ops.scale_rows(x, w, b))


class PlainGain(torch.nn.Module):
    def __init__(self, size, shift):
        super().__init__()
        self.weight, self.shift = torch.nn.Parameter(torch.ones(size)), shift

    def forward(self, x):
        return x * (self.weight + self.shift)


@pytest.mark.parametrize(("width", "offset"), [(12, 0.0), (33, 1.0)])
def test_module(width, offset):
    x = torch.randn(6, width, device=DEVICE)
    ours, theirs = ops.Gain(width, offset=offset).to(DEVICE), PlainGain(width, offset).to(DEVICE)
    x1, x2 = x.clone().requires_grad_(), x.clone().requires_grad_()
    y1, y2 = ours(x1), theirs(x2)
    check("y", y2, y1)
    y1.sum().backward()
    y2.sum().backward()
    check("dx", x2.grad, x1.grad)
    check("dw", theirs.weight.grad, ours.weight.grad)


@pytest.mark.parametrize(("vocab", "count"), [(50, 70), (20, 31)])
def test_lookup(vocab, count):
    table, ids = torch.randn(vocab, 16, device=DEVICE), torch.randint(0, vocab, (count,), device=DEVICE)
    ids[::3] = -1
    expected = table[ids]
    expected[ids < 0] = 0
    assert torch.equal(ops.lookup(table, ids)[0], expected)


@pytest.mark.parametrize("ends", [[0, 3, 3, 10], [0, 7, 9, 20, 22]])
def test_segments(ends):
    x = torch.randn(ends[-1], device=DEVICE)
    sums = ops.segment_sums(x, torch.tensor(ends, device=DEVICE, dtype=torch.int32))
    check("sums", torch.stack([x[a:b].sum() for a, b in zip(ends, ends[1:], strict=False)]), sums)


def test_transposed():
    height, width = 9, 14
    x, y = torch.randn(height, width, device=DEVICE), torch.randn(height, width, device=DEVICE)
    check("sum", x + y, ops.sum_of_columns(x.T, y.T).T)


@pytest.mark.parametrize("a", [3.0, 0.25])
def test_one_kernel_against_another(a):
    x, y = torch.randn(5, 21, device=DEVICE), torch.randn(5, 21, device=DEVICE)
    torch.testing.assert_close(ops.axpy_swapped(y, x, a), ops.axpy(x, y, a))


def test_that_crashes():
    os._exit(3)


@pytest.mark.parametrize("n", [9, 40])
def test_an_argument_cut_from_a_rounded_tensor(n):
    x, phases = torch.randn(n, device=DEVICE), (1000 * torch.rand(2, n, device=DEVICE)).half().float().cos()
    check("sum", (x + phases)[1], ops.sum_of_vectors(x, phases[1]))


@pytest.mark.parametrize(("ends", "width"), [([0, 3, 8, 14], 7), ([0, 9, 20, 22, 31], 12)])
def test_padded_rows(ends, width):
    ops.sums_of_padded(torch.randn(len(ends) - 1, width, device=DEVICE), torch.tensor(ends, device=DEVICE))


@pytest.mark.parametrize("n", [8, 32])
def test_tile(n):
    x = torch.randn(n, device=DEVICE)
    check("tile", 2 * x, ops.doubled_tile(x))
