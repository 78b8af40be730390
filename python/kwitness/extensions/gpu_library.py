"""An extension on a real GPU. Its launches cannot be seen, so each call into it counts as one."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

from kwitness import frames, native
from kwitness.extensions import native_module
from kwitness.extensions.building import Built
from kwitness.standin.device import device


def load(name: str, built: Built, is_python_module: bool) -> ModuleType | None:
    ptx = b"".join(file.read_bytes() for file in built.ptx_files)
    kernel = native.gpu_add_kernel(ptx, "cublas" in built.symbols, False)

    def guard(function: Callable[..., Any], label: str) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if device.in_reference:
                native.end_case("unsupported", f"the reference calls the extension {name}", frames.caller())
            native.require(native.gpu_begin_launch(kernel, 1, 1, 1, *frames.launch_site()))
            return function(*args, **kwargs)

        return call

    return native_module.load(name, str(built.library), is_python_module, guard, lambda operator: None)
