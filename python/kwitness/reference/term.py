"""A recorded tensor: a strided view of one node. Arithmetic on terms appends nodes and computes nothing."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, prod

import torch

from .tape import Op, Shape, Tape, encode_tensor


def row_major(shape: Sequence[int]) -> Shape:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return tuple(strides)


def broadcast(a: Shape, b: Shape) -> Shape:
    if a == b or not b:
        return a
    if len(a) < len(b):
        a, b = b, a
    b = (1,) * (len(a) - len(b)) + b
    if any(m != n and m != 1 and n != 1 for m, n in zip(a, b, strict=True)):
        raise ValueError(f"shapes {a} and {b} do not broadcast")
    return tuple([n if m == 1 else m for m, n in zip(a, b, strict=True)])


class Term:
    __slots__ = ("tape", "node", "shape", "strides", "offset")

    def __init__(self, tape: Tape, node: int, shape: Shape, strides: Shape | None = None, offset: int = 0) -> None:
        self.tape = tape
        self.node = node
        self.shape = shape
        self.strides = row_major(shape) if strides is None else strides
        self.offset = offset

    @property
    def words(self) -> Shape:
        return (self.node, self.offset, len(self.shape), *self.shape, *self.strides)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    # Views.

    def view(self, shape: Sequence[int], strides: Sequence[int]) -> Term:
        return Term(self.tape, self.node, tuple(shape), tuple(strides), self.offset)

    def permute(self, axes: Sequence[int]) -> Term:
        return self.view([self.shape[axis] for axis in axes], [self.strides[axis] for axis in axes])

    def expand(self, shape: Shape) -> Term:
        if shape == self.shape:
            return self
        if broadcast(self.shape, shape) != shape:
            raise ValueError(f"shape {self.shape} does not expand to {shape}")
        kept = [0 if extent == 1 else stride for extent, stride in zip(self.shape, self.strides, strict=True)]
        return self.view(shape, [0] * (len(shape) - self.rank) + kept)

    def narrow(self, axis: int, start: int, length: int) -> Term:
        shape = list(self.shape)
        shape[axis] = length
        return Term(self.tape, self.node, tuple(shape), self.strides, self.offset + start * self.strides[axis])

    def dense(self) -> Term:
        """The same values, adjacent and in row-major order."""
        wanted = row_major(self.shape)
        if self.strides == wanted or all(
            extent == 1 or have == want for extent, have, want in zip(self.shape, self.strides, wanted, strict=True)
        ):
            return self
        return self.apply(Op.COPY)

    def reshape(self, *shape: int) -> Term:
        if prod(shape) != self.size:
            raise ValueError(f"shape {self.shape} does not reshape to {shape}")
        # Adding or dropping axes of length 1 works with any strides.
        long_axes = [axis for axis, extent in enumerate(self.shape) if extent != 1]
        if [self.shape[axis] for axis in long_axes] == [extent for extent in shape if extent != 1]:
            axes = iter(long_axes)
            return self.view(shape, [0 if extent == 1 else self.strides[next(axes)] for extent in shape])
        return self.dense().view(shape, row_major(shape))

    # Nodes.

    def lift(self, value: Operand) -> Term:
        return value if isinstance(value, Term) else Term(self.tape, self.tape.add_number(value), (), ())

    def apply(self, op: Op, *others: Operand) -> Term:
        shape = self.shape
        views = [self.words]
        for other in others:
            term = self.lift(other)
            shape = broadcast(shape, term.shape)
            views.append(term.words)
        return Term(self.tape, self.tape.add(op, prod(shape), views), shape)

    def along(self, op: Op, axis: int) -> Term:
        """A reduction leaves the axis in place, with length 1."""
        if not self.shape:
            return self.reshape(1).along(op, 0).reshape()
        axis = range(self.rank)[axis]
        shape = self.shape if op >= Op.SOFTMAX else (*self.shape[:axis], 1, *self.shape[axis + 1 :])
        return Term(self.tape, self.tape.add(op, prod(shape), [self.words], axis), shape)

    def reduce(self, op: Op, axes: int | Sequence[int] | None = None, keep: bool = True) -> Term:
        """Over several axes at once; over all of them if none are given."""
        everything = range(self.rank)
        axes = [axes] if isinstance(axes, int) else axes
        gone = sorted(everything[axis] for axis in axes) if axes and self.shape else list(everything)
        kept = [axis for axis in everything if axis not in gone]
        kept_shape = [self.shape[axis] for axis in kept]
        if len(gone) == 1:
            result = self.along(op, gone[0])
        else:
            rows = self.permute(kept + gone).reshape(*kept_shape, prod(self.shape[axis] for axis in gone))
            result = rows.along(op, -1).reshape(*[1 if axis in gone else self.shape[axis] for axis in everything])
        return result if keep else result.reshape(*kept_shape)

    def cast(self, dtype: torch.dtype) -> Term:
        with self.tape.kept_in(dtype):
            return self.apply(Op.CAST)

    def copied(self, dtype: torch.dtype) -> Term:
        """A node of its own, which costs no budget. Storing it does not round what else uses this term."""
        with self.tape.kept_in(dtype):
            return self.apply(Op.COPY)

    def __matmul__(self, other: Term) -> Term:
        if self.shape[-1] != other.shape[-2]:
            raise ValueError(f"shapes {self.shape} and {other.shape} do not multiply")
        shape = (*broadcast(self.shape[:-2], other.shape[:-2]), self.shape[-2], other.shape[-1])
        self.tape.multiply_adds += prod(shape) * self.shape[-1]
        return Term(self.tape, self.tape.add(Op.DOT, prod(shape), [self.words, other.words]), shape)

    def __neg__(self) -> Term:
        return self.apply(Op.NEG)

    def __abs__(self) -> Term:
        return self.apply(Op.ABS)

    def __add__(self, other: Operand) -> Term:
        return self.apply(Op.ADD, other)

    def __sub__(self, other: Operand) -> Term:
        return self.apply(Op.SUB, other)

    def __mul__(self, other: Operand) -> Term:
        return self.apply(Op.MUL, other)

    def __truediv__(self, other: Operand) -> Term:
        return self.apply(Op.DIV, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: float) -> Term:
        return self.lift(other) - self

    def __rtruediv__(self, other: float) -> Term:
        return self.lift(other) / self

    # Conditions are 0 or 1.

    def __lt__(self, other: Operand) -> Term:
        return self.apply(Op.LESS, other)

    def __le__(self, other: Operand) -> Term:
        return self.apply(Op.LESS_EQUAL, other)

    def __gt__(self, other: Operand) -> Term:
        return self.lift(other) < self

    def __ge__(self, other: Operand) -> Term:
        return self.lift(other) <= self

    def equals(self, other: Operand) -> Term:
        if isinstance(other, Term) and other.words == self.words:
            return ~self.apply(Op.IS_NAN)
        return self.apply(Op.EQUAL, other)

    def __invert__(self) -> Term:
        return self.equals(0)

    def __and__(self, other: Operand) -> Term:
        return self.apply(Op.MIN, other)

    def __or__(self, other: Operand) -> Term:
        return self.apply(Op.MAX, other)

    def all(self) -> Term:
        return ~(~self).reduce(Op.SUM, keep=False)

    def choose(self, if_true: Operand, if_false: Operand) -> Term:
        return self.apply(Op.WHERE, if_true, if_false)

    def is_infinite(self) -> Term:
        return abs(self).equals(inf)

    def is_exact(self) -> Term:
        """Certainly true where no rounding could have changed the value."""
        return self.apply(Op.ERROR).equals(0)

    def provided(self, condition: Term) -> Term:
        """Unjudged wherever `condition` is not certainly true."""
        return self.apply(Op.GUARD, condition)


Operand = Term | float


def constant(tape: Tape, values: torch.Tensor, loose_op: str = "") -> Term:
    return Term(tape, tape.add_constant(values, loose_op), tuple(values.shape))


def positions(tensor: torch.Tensor) -> torch.Tensor:
    return torch.arange(tensor.numel()).view(tensor.shape)


def gather(sources: Sequence[Term], picks: torch.Tensor) -> Term:
    """Picks from the elements of `sources`, laid end to end."""
    tape = sources[0].tape
    tape.check_table(picks.numel())
    node = tape.add(Op.GATHER, picks.numel(), [term.words for term in sources], table=encode_tensor(picks))
    return Term(tape, node, tuple(picks.shape))
