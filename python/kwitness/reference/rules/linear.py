"""Matrix products, and the ops that are matrix products in disguise."""

from collections.abc import Sequence
from math import prod
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..tape import Op, check_size
from ..term import Operand, Term, gather
from .arithmetic import scaled
from .table import rule


def _plus(bias: Term, product: Term, beta: float = 1, alpha: float = 1) -> Operand:
    return scaled(product, alpha) if beta == 0 else scaled(product, alpha) + scaled(bias, beta)


@rule("mv")
def matrix_vector(matrix: Term, vector: Term) -> Term:
    return (matrix @ vector.reshape(vector.size, 1)).reshape(matrix.shape[0])


rule("mm bmm")(lambda a, b: a @ b)
rule("dot vdot")(lambda a, b: (a.reshape(1, a.size) @ b.reshape(b.size, 1)).reshape())
rule("addmm baddbmm")(lambda bias, a, b, **factors: _plus(bias, a @ b, **factors))
rule("addmv")(lambda bias, a, b, **factors: _plus(bias, matrix_vector(a, b), **factors))
rule("addr")(lambda bias, a, b, **factors: _plus(bias, a.reshape(a.size, 1) * b, **factors))
rule("addbmm")(lambda bias, a, b, **factors: _plus(bias, (a @ b).reduce(Op.SUM, 0, keep=False), **factors))


@rule("contracted_mul")
def contracted_product(a: Term, b: Term) -> Term:
    """Where the summed index has length 1, einsum only multiplies. The kernel still uses its matrix product."""
    product = a.reshape(*a.shape, 1, 1) @ b.reshape(*b.shape, 1, 1)
    return product.reshape(*product.shape[:-2])


def windows(
    shape: Sequence[int], size: Sequence[int], stride: Sequence[int], padding: Sequence[int], dilation: Sequence[int]
) -> Tensor:
    """Sliding windows over the last axes, as [..., *places, *size]. Elements count from 1, and padding is 0."""
    rank = len(size)
    stride, padding, dilation = [list(values) * (rank // len(values)) for values in (stride, padding, dilation)]
    numbers = torch.arange(1, prod(shape) + 1).view(*shape)
    numbers = F.pad(numbers, [pad for pad in reversed(padding) for _ in range(2)])
    for axis in range(rank):
        span = (size[axis] - 1) * dilation[axis] + 1
        numbers = numbers.unfold(len(shape) - rank + axis, span, stride[axis])[..., :: dilation[axis]]
    check_size(numbers.numel())
    return numbers


@rule("convolution")
def convolution(
    x: Term,
    weight: Term,
    bias: Term | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    _output_padding: Sequence[int],
    groups: int,
) -> Any:
    if transposed:
        return NotImplemented
    batch, filters, rank = x.shape[0], weight.shape[0], x.rank - 2
    numbers = windows(x.shape, weight.shape[2:], stride, padding, dilation)
    places = numbers.shape[2 : 2 + rank]
    depth = prod(weight.shape[1:])
    numbers = numbers.flatten(2, 1 + rank).movedim(2, -1).reshape(batch, groups, depth, prod(places))
    y = weight.reshape(groups, filters // groups, depth) @ gather([x.lift(0), x], numbers)
    y = y.reshape(batch, filters, *places)
    return y if bias is None else y + bias.reshape(filters, *[1] * rank)
