"""Our `load` and `load_inline`, which take what torch's take."""

import contextlib
import functools
import importlib
import inspect
import os
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import torch

from kwitness import frames, native, source_log
from kwitness.extensions import building, gpu_library, inline_lines, real_library, toolchain
from kwitness.extensions.building import Built, Kind
from kwitness.extensions.library import raise_at
from kwitness.extensions.light_library import LightLibrary
from kwitness.extensions.recipe import Recipe, Source, quoted, words_of
from kwitness.native import Phase
from kwitness.standin.device import device
from kwitness.standin.refusals import refusal

_CUDA_SUFFIXES = (".cu", ".cuh")

_loaded: dict[str, Any] = {}  # What was returned, by the call's arguments. A launcher may load at each call.
_modules: dict[str, ModuleType | None] = {}  # By library.
_libraries: list[object] = []  # Their operators last as long as they do.


class BuildError(RuntimeError, ImportError):
    """torch raises a RuntimeError. As an ImportError, it is no fault on one input, even if a launcher meets it."""


@contextlib.contextmanager
def _building() -> Iterator[None]:
    native.set_phase(Phase.BUILDING)
    try:
        yield
    except toolchain.Unavailable as gap:
        native.end_case("unsupported", str(gap), frames.caller())
    finally:
        native.set_phase(
            Phase.LOADING if device.loading else Phase.REFERENCE if device.in_reference else Phase.LAUNCHER
        )


def _build(recipe: Recipe) -> Built:
    major, minor = torch.cuda.get_device_capability() if device.real else divmod(device.capability, 10)
    try:
        with _building():
            built = building.build(recipe, 10 * major + minor, device.real)
    except building.DoesNotBuild as failure:
        error = failure.error
    else:
        for file in built.users_files:
            source_log.add(file)
        return built
    source_log.add(error.file)
    raise_at(refusal(BuildError(f"Error building extension '{recipe.name}': {error}")), error.file, error.line)


def _open(name: str, built: Built, is_python_module: bool) -> ModuleType | None:
    if built.kind is Kind.ON_GPU:
        return gpu_library.load(name, built, is_python_module)
    if built.kind is Kind.REAL:
        return real_library.load(name, built, is_python_module)
    importlib.import_module("kwitness.extensions.requests")  # C++ could not report an error in it.
    _libraries.append(library := LightLibrary(name, built))
    return library.modules.get(name)


def _load(recipe: Recipe, is_python_module: bool) -> ModuleType | str:
    built = _build(recipe)
    path = str(built.library)
    if path not in _modules:
        _modules[path] = _open(recipe.name, built, is_python_module)
    if not is_python_module:
        return path
    if (module := _modules[path]) is None:
        raise ImportError(f"dynamic module does not define module export function (PyInit_{recipe.name})")
    return module


def _recipe(name: str, sources: Sequence[Source], options: dict[str, Any]) -> Recipe:
    if options.get("is_standalone") or options.get("with_sycl") or options.get("sycl_sources"):
        native.end_case("unsupported", "an extension that is a program, or uses SYCL, is not modelled", frames.caller())
    # torch keeps inline sources in the build directory, so they find the headers that are there.
    folders = [*(options["extra_include_paths"] or ()), *filter(None, [options["build_directory"]])]
    return Recipe(
        name,
        sources,
        host_flags=words_of(options["extra_cflags"]),
        cuda_flags=words_of(options["extra_cuda_cflags"]),
        link_flags=words_of(options["extra_ldflags"]),
        include_paths=[os.path.abspath(folder) for folder in folders],
        with_cuda=bool(options["with_cuda"]) or any(source.is_cuda for source in sources),
    )


def _as_list(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | os.PathLike) else list(items or ())


def _load_files(name: str, sources: Any, **options: Any) -> ModuleType | str:
    files = [os.path.abspath(file) for file in _as_list(sources)]
    for file in files:
        os.stat(file)
        if '"' in file or "\n" in file:
            native.end_case("user_error", "a source's path has a quotation mark or a line break", frames.caller())
    units = [Source(f'#include "{file}"\n', file.endswith(_CUDA_SUFFIXES)) for file in files]
    return _load(_recipe(name, units, options), options["is_python_module"])


def _bindings(functions: Any, with_pytorch_error_handling: bool) -> str:
    """The module that torch writes, all on the line that asks for it."""
    if not isinstance(functions, str | list | dict):
        raise refusal(ValueError(f"Expected 'functions' to be a list or dict, but was {type(functions)}"))
    wrapper = "torch::wrap_pybind_function" if with_pytorch_error_handling else ""
    lines = " ".join(f'm.def("{function}", {wrapper}({function}));' for function in _as_list(functions))
    where = frames.caller()
    place = f"#line {where.line} {quoted(os.path.abspath(where.file))}\n" if where.line else ""
    return f"{place}PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ {lines} }}"


def _load_strings(name: str, cpp_sources: Any, cuda_sources: Any, functions: Any, **options: Any) -> ModuleType | str:
    def unit(texts: Any, file: str, headers: Sequence[str]) -> str:
        includes = [f"#include <{header}>" for header in headers if not options.get("no_implicit_headers")]
        with _building():
            return "\n".join([*includes, *(inline_lines.placed(text, file) for text in _as_list(texts)), ""])

    host = unit(cpp_sources, "main.cpp", ["torch/extension.h"])
    if functions is not None:
        host += _bindings(functions, options["with_pytorch_error_handling"])
    units = [Source(host, False)]
    if cuda_sources:
        units.insert(0, Source(unit(cuda_sources, "cuda.cu", ["torch/types.h", "cuda.h", "cuda_runtime.h"]), True))
    return _load(_recipe(name, units, options), options["is_python_module"])


def _in_place_of(original: Any, load: Any) -> Any:
    signature = inspect.signature(original)

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            given = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise refusal(TypeError(f"{original.__name__}() {error}")) from None
        given.apply_defaults()
        files = [toolchain.identity(os.path.abspath(file)) for file in _as_list(given.arguments.get("sources"))]
        if (key := repr((given.arguments, files))) not in _loaded:
            _loaded[key] = load(**given.arguments)
        return _loaded[key]

    return call


def take_over(builder: Any) -> None:
    """`builder` is torch.utils.cpp_extension."""
    builder.load = _in_place_of(builder.load, _load_files)
    builder.load_inline = _in_place_of(builder.load_inline, _load_strings)
    if builder.CUDA_HOME is None:
        with contextlib.suppress(toolchain.Unavailable):
            builder.CUDA_HOME = str(toolchain.toolkit())
