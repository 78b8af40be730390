"""Puts a function of ours in the place of one of torch's or Triton's."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any

Hook = Callable[[Any], None]

_awaited: dict[str, list[Hook]] = {}


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """The decorated function is given the original as its first argument."""

    def replace(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))

    return replace


class _AwaitingFinder:
    """Finds an awaited module as the other finders do, and has its hooks run before anything else can use it."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not (hooks := _awaited.pop(name, None)):
            return None
        try:
            spec = importlib.util.find_spec(name)
        finally:
            _awaited[name] = hooks  # Whoever asks may not go on to import it.
        if spec is not None and spec.loader is not None:

            @wrap(spec.loader, "exec_module")
            def _(original: Any, module: Any) -> None:
                original(module)
                for hook in _awaited.pop(module.__name__, ()):
                    hook(module)

        return spec


def when_imported(name: str, hook: Hook) -> None:
    """Hooks a module that is too slow to import for nothing, or may not be installed."""
    if name in sys.modules:
        return hook(sys.modules[name])
    if _AwaitingFinder not in sys.meta_path:
        sys.meta_path.insert(0, _AwaitingFinder)
    _awaited.setdefault(name, []).append(hook)
