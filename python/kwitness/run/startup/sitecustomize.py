"""`kwitness run` puts this folder on PYTHONPATH, so that every Python that the program starts comes here first.

The stand-in GPU is set up once such a process imports torch, Triton or another package that runs kernels, and
others pay nothing.
"""

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_FOLDER = os.path.dirname(__file__)
# These load CUDA as they are imported, so the stand-in must come first. It is made of torch.
_WITH_OWN_CUDA = ("cuda.bindings", "cuda.core", "cupy", "numba", "pycuda", "tilelang", "warp")


class _Trigger:
    """Stands in for the loader of those packages, until one is imported."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_awaited = name in ("torch", "triton") or (name in _WITH_OWN_CUDA and PathFinder.find_spec("torch"))
        spec = PathFinder.find_spec(name, path) if is_awaited else None
        if spec is not None and spec.loader is not None:
            spec.loader = cls(spec.loader)  # type: ignore[assignment]
        return spec

    def exec_module(self, module: ModuleType) -> None:
        sys.meta_path.remove(_Trigger)
        # Python hands the importer whichever module has this name afterwards.
        del sys.modules[module.__name__]
        importlib.import_module("torch" if module.__name__ in _WITH_OWN_CUDA else module.__name__)
        # It may be our own modules that import it.
        if "kwitness.run.watch" not in sys.modules:
            importlib.import_module("kwitness.run.watch").start()
            importlib.import_module("kwitness.run.unittest_hooks").install()
        importlib.import_module(module.__name__)


def _execute(spec: ModuleSpec | None) -> None:
    if spec is not None and spec.loader is not None:
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
if os.environ.get("KWITNESS_RUN"):
    # The package's neighbours stay off the path, as they may belong to another Python.
    _execute(PathFinder.find_spec("kwitness", [os.path.normpath(os.path.join(_FOLDER, "..", "..", ".."))]))
    sys.meta_path.insert(0, _Trigger)
_execute(PathFinder.find_spec(__name__))  # The one that this hides.
