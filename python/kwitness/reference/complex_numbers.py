"""The complex arithmetic that rotary embeddings are written in, as real ops on (real, imaginary) pairs."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .operation import Operation
from .tape import Unsupported


def _parts(z: Any) -> tuple[Any, Any]:
    if not isinstance(z, Tensor):
        return z.real, z.imag
    if not z.is_complex():
        return z, 0
    real, imaginary = torch.view_as_real(z.conj() if z.is_conj() else z).unbind(-1)
    return real, -imaginary if z.is_conj() else imaginary


def _joined(real: Tensor, imaginary: Tensor) -> Tensor:
    return torch.view_as_complex(torch.stack(torch.broadcast_tensors(real, imaginary), -1))


def _product(z: Any, w: Any) -> Tensor:
    (a, b), (c, d) = _parts(z), _parts(w)
    return _joined(a * c - b * d, a * d + b * c)


def _sum(z: Any, w: Any, alpha: float = 1) -> Tensor:
    (a, b), (c, d) = _parts(z), _parts(w)
    return _joined(a + alpha * c, b + alpha * d)


def _polar(size: Tensor, angle: Tensor) -> Tensor:
    return _joined(size * angle.cos(), size * angle.sin())


_FORMS: dict[str, Callable[..., Tensor]] = {
    "complex": _joined,
    "polar": _polar,
    "mul": _product,
    "add": _sum,
    "sub": lambda z, w, alpha=1: _sum(z, w, -alpha),
    "exp": lambda z: _polar(_parts(z)[0].exp(), _parts(z)[1]),
    "clone": lambda z, **_: _joined(*_parts(z)),
    "index": lambda z, indices: _joined(*[torch.ops.aten.index(part, indices) for part in _parts(z)]),
}


def in_pairs(op: Operation, args: Sequence[Any], kwargs: dict[str, Any]) -> Tensor:
    if op.name not in _FORMS or op.in_place or op.out_names:
        raise Unsupported(f"the reference calls {op.func} on complex numbers")
    return _FORMS[op.name](*args, **kwargs)
