"""Writes seeds/recording afresh. Run it when the recorder's format changes:

PYTHONPATH=python .venv/bin/python fuzz/record_seeds.py
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from kwitness.autograd import Tracker
from kwitness.reference import flatten, record


def given(name: str, dtype: torch.dtype, *shape: int) -> torch.Tensor:
    """As in oracle_scene.cc."""
    steps = (7 * torch.arange(math.prod(shape)) + ord(name[0])).reshape(shape) % 11
    return ((steps - 5) / 4 if dtype.is_floating_point else steps % 4).to(dtype)


REFERENCES: dict[str, Callable[..., Any]] = {
    "softmax": lambda x, y, z: (torch.softmax(x, -1) * y.abs().sqrt())[0],
    "matmul": lambda x, y, z: (F.silu(x[:2]) @ z.to(x.dtype)[:, :2]).logsumexp(0),
    "order": lambda x, y, z: (x[0].sort().values.cumsum(0), y[1].argmax(), y[2].cummax(0).values),
    "moves": lambda x, y, z: torch.cat([x[0, :2], y[1, ::3]]).index_add(0, torch.tensor([1, 1]), x[2, :2]),
    "branch": lambda x, y, z: torch.where(x[0] > y[0], x[0].floor(), y[0] ** 3) if x.exp().mean() > 0.5 else None,
    "loose": lambda x, y, z: torch.lgamma(x[0].abs() + 1) / y[0].var(),
    "inout": lambda x, y, z: x.mul_(2)[0, 0].tanh(),
    "backward": lambda x, y, z: F.layer_norm(x, (6,)),
}


def recording(name: str) -> bytes:
    arguments = [given("x", torch.float32, 4, 6), given("y", torch.float32, 4, 6), given("z", torch.float16, 6, 5)]
    if name != "backward":
        return bytes(record(REFERENCES[name], arguments, [0] if name == "inout" else []))
    tracker = Tracker(["x"])
    # The upstream gradient is numbered after all eleven arguments of the scene.
    return bytes(
        record(
            lambda x, y, z, *_: REFERENCES[name](tracker.track("x", x, False), y, z),
            [*arguments, *[None] * 8],
            [],
            [given("upstream", torch.float32, 4, 6)],
            lambda returned, flowing: tracker.backward(flatten(returned), flowing, missing_as_zeros=True),
        )
    )


if __name__ == "__main__":
    for name in REFERENCES:
        (Path(__file__).parent / "seeds" / "recording" / name).write_bytes(recording(name))
