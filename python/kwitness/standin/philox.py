"""Gives a program's seeded tensors the values that they have on a GPU of `--arch`.

A test's tolerance is often tuned to its seed's data, and fails on other data. This follows torch's
ATen/native/cuda/DistributionTemplates.h and cuRAND's Philox4x32-10, for the uniform and the normal distribution,
and Randperm.cuh for permutations.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import init

from kwitness.standin import calls, generators, places, work
from kwitness.standin.device import device

_BLOCK = 256
_MULTIPLIERS, _KEY_STEPS = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)
_WORD = 0xFFFFFFFF
_COUNTERS_AT_ONCE = 1 << 13  # They stay in the cache.
_MOST_ELEMENTS = 1 << 26  # These take about three seconds.
_WIDEST_RANGE = 1 << 28  # From here on torch draws 64 bits for an integer.
_FLOATS = (torch.float32, torch.float16, torch.bfloat16)

# Turns the words of shape (4, counters) into values of a type.
Transform = Callable[[Tensor, torch.dtype], Tensor | None]


def words(seed: int, step: int, threads: range) -> np.ndarray:
    """What `curand4` gives each thread at this step of its sequence."""
    ids: np.ndarray = np.arange(threads.start, threads.stop, dtype=np.uint64)
    a, b, c, d = np.full_like(ids, step & _WORD), np.full_like(ids, step >> 32), ids, np.zeros_like(ids)
    low, high = seed & _WORD, seed >> 32
    for _ in range(10):
        first, second = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a, b, c, d = (second >> 32) ^ b ^ low, second & _WORD, (first >> 32) ^ d ^ high, first & _WORD
        low, high = (low + _KEY_STEPS[0]) & _WORD, (high + _KEY_STEPS[1]) & _WORD
    return np.stack((a, b, c, d)).view(np.int64)


def _unit(drawn: Tensor) -> Tensor:
    """In (0, 1]."""
    return drawn.float() * 2.0**-32 + 2.0**-33


def _uniform(low: float = 0.0, high: float = 1.0) -> Transform:
    def transform(drawn: Tensor, dtype: torch.dtype) -> Tensor | None:
        if dtype not in _FLOATS:
            return None
        start, end = torch.tensor((low, high), dtype=dtype)
        values = (_unit(drawn).double() * (end - start).item() + start.item()).float().to(dtype)
        return torch.where(values == end, start, values)

    return transform


def _normal(mean: float = 0.0, std: float = 1.0) -> Transform:
    def transform(drawn: Tensor, dtype: torch.dtype) -> Tensor | None:
        if dtype not in _FLOATS:
            return None
        radius, angle = (-2 * _unit(drawn[0::2]).log()).sqrt(), _unit(drawn[1::2]) * math.tau
        return torch.stack((radius * angle.sin(), radius * angle.cos()), 1).flatten(0, 1) * std + mean

    return transform


def _integers(*bounds: Any, low: int = 0, high: int | None = None) -> Transform:
    numbers = [int(bound) for bound in bounds if not isinstance(bound, tuple | list)]
    low, high = [low, *numbers, *([] if high is None else [high])][-2:]
    return lambda drawn, dtype: drawn % (high - low) + low if high - low < _WIDEST_RANGE else None


def _kaiming(tensor: Tensor, a: float = 0, mode: Any = "fan_in", nonlinearity: Any = "leaky_relu") -> Transform:
    bound = math.sqrt(3) * init.calculate_gain(nonlinearity, a) / math.sqrt(init._calculate_correct_fan(tensor, mode))
    return _uniform(-bound, bound)


def _only(names: str, options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in names.split() if name in options}


_TRANSFORMS: dict[Any, Callable[..., Transform]] = {
    **dict.fromkeys((torch.rand, torch.rand_like), lambda *args, **options: _uniform()),
    **dict.fromkeys((torch.randn, torch.randn_like), lambda *args, **options: _normal()),
    torch.randint: lambda *args, **options: _integers(*args, **_only("low high", options)),
    torch.randint_like: lambda *args, **options: _integers(*args[1:], **_only("low high", options)),
    Tensor.uniform_: lambda _, *args, **options: _uniform(*args, **_renamed(options, "from", "to")),
    init.uniform_: lambda **options: _uniform(options["a"], options["b"]),
    init.kaiming_uniform_: lambda **options: _kaiming(**_only("tensor a mode nonlinearity", options)),
    Tensor.normal_: lambda _, *args, **options: _normal(*args, **_only("mean std", options)),
    init.normal_: lambda **options: _normal(**_only("mean std", options)),
}
FUNCTIONS = (*_TRANSFORMS, torch.randperm)


def _renamed(options: dict[str, Any], low: str, high: str) -> dict[str, Any]:
    return {new: options[old] for old, new in ((low, "low"), (high, "high")) if old in options}


def _fill(transform: Transform, flat: Tensor, generator: Any) -> bool:
    """As `distribution_elementwise_grid_stride_kernel` does. False if the distribution is not modelled."""
    gpu, count = device.gpu, flat.numel()
    most_blocks = gpu.multi_processor_count * (gpu.max_threads_per_multi_processor // _BLOCK)
    threads = _BLOCK * min(-(-count // _BLOCK), most_blocks)
    steps = -(-count // (4 * threads))
    for step in range(steps if count <= _MOST_ELEMENTS else 0):  # A larger one keeps the CPU's numbers.
        for first in range(0, min(threads, count - 4 * threads * step), _COUNTERS_AT_ONCE):
            some = range(first, min(first + _COUNTERS_AT_ONCE, threads))
            drawn = torch.from_numpy(words(generator.initial_seed(), generator.offset // 4 + step, some))
            if (values := transform(drawn, flat.dtype)) is None:
                return False
            for lane, row in enumerate(values, 4 * step):
                part = flat[lane * threads + some.start : lane * threads + some.stop]
                part.copy_(row[: len(part)])
    generator.offset += 4 * steps
    return True


def _permute(flat: Tensor, generator: Any) -> bool:
    """Sorts by random keys, which have enough bits to differ nine times in ten, and shuffles those that are equal."""
    count, seed = flat.numel(), generator.initial_seed()
    bits = math.ceil(math.log2(count - (6 * count**2 + 1) / (12 * math.log(0.9))))
    if bits > 32:
        return False
    # A key is 64 bits, modulo the range of an int32. These few elements each have a thread.
    high, low = words(seed, generator.offset // 4, range(count))[:2]
    keys = ((high + low) % _WORD + (1 << 31)) % (1 << bits) ^ (bits == 32) << 31
    order = np.argsort(keys, kind="stable")
    sizes = np.unique(keys, return_counts=True)[1]
    starts = np.cumsum(sizes) - sizes
    for start, size in zip(starts[sizes > 1].tolist(), sizes[sizes > 1].tolist(), strict=True):
        for draws, last in enumerate(range(size - 1, 0, -1)):
            word = words(seed, generator.offset // 4 + 1 + draws // 4, range(start, start + 1))[draws % 4, 0]
            pair = [start + last, start + word % (last + 1)]
            order[pair] = order[pair[::-1]]
    flat.copy_(torch.from_numpy(order))
    generator.offset += 4 + -(-count // 4) * 4
    return True


def draw(func: Any, *args: Any, **kwargs: Any) -> Tensor:
    """The CPU's op checks the arguments and makes the result, whose values are then replaced."""
    if not device.case.watched or work.capture is not None:
        return calls.run(func, args, kwargs)
    generator = kwargs.get("generator") or generators.default
    engine = getattr(generator, "engine", generator)
    before = torch._C.Generator.get_state(engine)
    result: Tensor = calls.run(func, args, kwargs)
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch._C._DisableAutocast():
        is_modelled = work.is_plain(result) and result.numel() > 0
        if is_modelled and places.of(result) in places.ON_A_GPU and hasattr(generator, "offset"):
            # Elements are numbered in the order of their addresses.
            ordered = result.detach().permute(sorted(range(result.dim()), key=lambda axis: -result.stride(axis)))
            flat = ordered.contiguous().view(-1)
            fill = _permute if func is torch.randperm else functools.partial(_fill, _TRANSFORMS[func](*args, **kwargs))
            if fill(flat, generator):
                if not ordered.is_contiguous():
                    ordered.copy_(flat.view(ordered.shape))
                if flat.numel() <= _MOST_ELEMENTS:
                    torch._C.Generator.set_state(engine, before)  # The host's own numbers are not used up.
    return result
