"""torch's random generators on the stand-in GPU.

A GPU's generator is a seed and an offset, from which philox.py draws. Every other draw is the CPU's, so each offset
that a generator gives out also names a state of the CPU's engine.
"""

from typing import Any

import torch
from torch import Tensor

from kwitness.standin import gpus, places
from kwitness.standin.patching import wrap
from kwitness.standin.refusals import refusal

_TorchGenerator = torch._C.Generator
_STEP = 4  # Philox makes four numbers at a time.

_states: dict[tuple[int, int], bytes] = {}  # By seed and offset.


def _on_host(data: bytes) -> Tensor:
    with torch._C.DisableTorchFunction():
        return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def _bytes_of(state: Tensor) -> bytes:
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        return bytes(state.contiguous().view(torch.uint8).tolist())


class _AnyGenerator(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _TorchGenerator)


class Generator(_TorchGenerator, metaclass=_AnyGenerator):  # type: ignore[valid-type, misc]
    """`torch.Generator`."""

    def __new__(cls, device: Any = "cpu") -> Any:
        return _TorchGenerator.__new__(cls if places.named(device) is places.HOST else _GpuGenerator)

    def get_state(self) -> Tensor:
        places.mark(state := super().get_state(), places.of_new_host_memory())
        return state


class _GpuGenerator(Generator):
    offset = 0
    shares_default_engine = False

    @property
    def device(self) -> torch.device:
        return gpus.of_inputs

    @property
    def engine(self) -> Any:
        return torch.default_generator if self.shares_default_engine else self

    def initial_seed(self) -> int:
        return _TorchGenerator.initial_seed(self.engine)

    def manual_seed(self, seed: int) -> Any:
        _TorchGenerator.manual_seed(self.engine, seed)
        self.offset = 0
        return self

    def get_offset(self) -> int:
        seed, state = self.initial_seed(), _bytes_of(_TorchGenerator.get_state(self.engine))
        if (seed, 0) not in _states:
            _states[seed, 0] = _bytes_of(_TorchGenerator().manual_seed(seed).get_state())
        while _states.setdefault((seed, self.offset), state) != state:
            self.offset += _STEP
        return self.offset

    def set_offset(self, offset: int) -> Any:
        self.get_offset()  # So that it can come back here.
        self.offset = offset
        if state := _states.get((self.initial_seed(), offset)):
            _TorchGenerator.set_state(self.engine, _on_host(state))
        return self

    def get_state(self) -> Tensor:
        return _on_host(self.initial_seed().to_bytes(8, "little") + self.get_offset().to_bytes(8, "little"))

    def set_state(self, new_state: Tensor) -> Any:
        data = _bytes_of(new_state)
        seed, offset = int.from_bytes(data[:8], "little"), int.from_bytes(data[8:], "little")
        if seed != self.initial_seed():
            self.manual_seed(seed)
        return self.set_offset(offset)

    def clone_state(self) -> Any:
        return Generator("cuda").set_state(self.get_state())

    def graphsafe_get_state(self) -> Any:
        return self


default: Any = _TorchGenerator.__new__(_GpuGenerator)
default.shares_default_engine = True


def begin_case() -> None:
    if _states:
        _states.clear()
        default.offset = 0


def engine_for(generator: Any, place: places.Place | None) -> Any:
    """What to give the CPU's op, whose result is in `place`."""
    is_gpus = type(generator) is _GpuGenerator
    if places.refuses() and place in (places.ON_HOST if is_gpus else places.ON_A_GPU):
        expected, found = ("cpu", "cuda") if is_gpus else ("cuda", "cpu")
        error = RuntimeError(f"Expected a '{expected}' device type for generator but found '{found}'")
        raise refusal(error, "make the generator with the device of the tensor")
    return generator.engine if is_gpus else generator


def install() -> None:
    torch.Generator = Generator

    @wrap(torch.random, "get_rng_state")
    def _(original: Any) -> Tensor:
        places.mark(state := original(), places.of_new_host_memory())
        return state

    torch.get_rng_state = torch.random.get_rng_state
    torch.cuda.default_generators = (default, default)
    functions = dict(
        seed=lambda: None,  # Runs must repeat.
        seed_all=lambda: None,
        manual_seed=default.manual_seed,
        manual_seed_all=default.manual_seed,
        initial_seed=default.initial_seed,
        get_rng_state=lambda device="cuda": default.get_state(),
        set_rng_state=lambda new_state, device="cuda": default.set_state(new_state),
        get_rng_state_all=lambda: [default.get_state()],
        set_rng_state_all=lambda new_states: default.set_state(next(iter(new_states))),
        _get_rng_state_offset=lambda device="cuda": default.get_offset(),
        _set_rng_state_offset=lambda offset, device="cuda": default.set_offset(offset),
    )
    for module in (torch.cuda, torch.cuda.random):
        vars(module).update(functions)
