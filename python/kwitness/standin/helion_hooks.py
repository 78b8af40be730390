"""Helion compiles to Triton, so its kernels run as any others. Only its tuner needs a real GPU.

That searches for minutes, in other processes, and saves its winner. Here the case picks the winner, as in tuning.py.
"""

from typing import Any

from kwitness.standin.device import compiler_phase, device
from kwitness.standin.patching import when_imported, wrap


def _choose(bound: Any, *args: Any, **kwargs: Any) -> Any:
    configs = bound.kernel.configs or [bound.config_spec.default_config()]
    config = configs[device.case.tuner_choice % len(configs)]
    bound.set_config(config)
    return config


def _hook(module: Any) -> None:
    module.BoundKernel.autotune = _choose
    for name in ("__init__", "compile_config"):

        @wrap(module.BoundKernel, name)
        def _(original: Any, *args: Any, **kwargs: Any) -> Any:
            with compiler_phase():
                return original(*args, **kwargs)


def install() -> None:
    when_imported("helion.runtime.kernel", _hook)
