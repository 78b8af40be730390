"""Watches the kernels that run under a test, and leaves out those that would cost too much."""

from dataclasses import dataclass, field
from typing import Any

import torch
import triton

from kwitness import native
from kwitness.standin import storages
from kwitness.standin.patching import wrap

# A launch on more is left out: the call's shapes are all that is wanted of it.
_MOST_ELEMENTS = 1 << 19
# A matrix product takes as long to compile as this much other source.
_PRODUCT_CHARACTERS = 4000


@dataclass
class Launches:
    """What was launched during one call."""

    count: int = 0
    all_ran: bool = True
    fault: str = ""
    sources: dict[str, int] = field(default_factory=dict)  # Each kernel's length.
    # The kernels' integer arguments, by their names.
    constexprs: dict[str, int] = field(default_factory=dict)
    integers: dict[str, int] = field(default_factory=dict)


class Kernels:
    def __init__(self) -> None:
        self.current = Launches()
        self.has_stopped = False  # A fault ends the stand-in's case, and so no later kernel of that test runs.
        wrap(triton.JITFunction, "run")(self._run)
        # Inductor's kernels and compiled libraries come by other ways.
        for name in ("launch", "begin_library_call"):
            wrap(native, name)(self._count)
        # Results that no kernel wrote must be harmless as indices.
        storages.poison = lambda tensor: tensor.detach().zero_()

    def _count(self, original: Any, *arguments: Any) -> Any:
        self.current.count += 1
        return original(*arguments)

    def _run(self, original: Any, kernel: Any, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("warmup"):
            return original(kernel, *args, **kwargs)
        seen = self.current
        seen.count += 1
        lines = (line.strip() for line in kernel.src.partition("):\n")[2].splitlines())
        length = sum(len(line) for line in lines if not line.startswith("#"))
        seen.sources[kernel.__name__] = length + _PRODUCT_CHARACTERS * kernel.src.count(".dot(")
        given = dict(zip(kernel.arg_names, args, strict=False)) | kwargs
        for parameter in kernel.params:
            if type(value := given.get(parameter.name)) is int:
                (seen.constexprs if parameter.is_constexpr else seen.integers).setdefault(parameter.name, value)
        largest = max((value.numel() for value in given.values() if isinstance(value, torch.Tensor)), default=0)
        if seen.all_ran and not self.has_stopped and largest <= _MOST_ELEMENTS:
            try:
                return original(kernel, *args, **kwargs)
            except native.CaseEnded as ended:
                self.has_stopped = True
                if ended.kind not in ("unsupported", "too_costly", "unjudged", "refused", "user_error"):
                    seen.fault = f"{ended.kind}: {ended.message}"
        seen.all_ran = False
        return None
