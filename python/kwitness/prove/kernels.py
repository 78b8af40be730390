"""Triton's launches and autotuners on symbols. A launch compiles the kernel as far as TTIR and tells the engine."""

import ast
import copy
import dataclasses
import functools
import linecache
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

import torch
import triton
from triton.compiler import ASTSource, make_backend
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import jit
from triton.runtime.autotuner import Autotuner

from kwitness import frames
from kwitness.prove import constants, engine, paths
from kwitness.prove.numbers import (
    Formula,
    SymbolicFloat,
    SymbolicInt,
    any_int,
    any_of,
    assume,
    decide,
    equal,
    is_symbolic,
    surely,
    text_of,
)
from kwitness.prove.tensors import CUDA, NotModelled, Storage, View, view_of
from kwitness.standin import sharing

_MOST_WARPS = 32
# Options that change how a kernel is laid out over threads, but not its TTIR.
_LAYOUT_OPTIONS = ("num_warps", "num_stages", "maxnreg")

_compiled: dict[Any, int | Exception] = {}  # The engine's number for each kernel's text.
_inexact: set[int] = set()  # Those that may compute something else where an argument is a constant.


class _Pointer:
    """What Triton needs to know of a tensor to compile for it."""

    def __init__(self, view: View, dtype: Any) -> None:
        self.view, self.dtype = view, dtype

    @staticmethod
    def data_ptr() -> int:
        return 0


def _tuple_like(original: Any, items: Iterator[Any]) -> Any:
    return original._make(items) if hasattr(original, "_make") else tuple(items)


def _example(value: Any) -> Any:
    """A plain value that Triton types as it would this one."""
    if isinstance(value, tuple):
        return _tuple_like(value, map(_example, value))
    if is_symbolic(value):
        return 2 if isinstance(value, int) else 2.0
    if isinstance(value, torch.Tensor | jit.TensorWrapper):
        try:
            view = view_of(value.base if isinstance(value, jit.TensorWrapper) else value)
        except NotModelled as error:
            paths.give_up(f"a kernel is given the result of {error}, which is not modelled")
        if view.device != CUDA:
            paths.give_up("a kernel is given a tensor on the host")
        return _Pointer(view, value.dtype)
    if hasattr(value, "data_ptr") or hasattr(value, "block_shape"):
        paths.give_up(f"a {type(value).__name__} as a kernel's argument is not modelled")
    return value


def _constant(value: Any) -> Any:
    if isinstance(value, tuple):
        return _tuple_like(value, map(_constant, value))
    if type(value) is SymbolicInt:
        return paths.current().value_of(text_of(value), "a kernel's constexpr")
    return value.__float__() if type(value) is SymbolicFloat else value


def _with_ones(value: Any, holds: Callable[[Formula], bool]) -> Any:
    if isinstance(value, tuple):
        return _tuple_like(value, (_with_ones(item, holds) for item in value))
    return 1 if type(value) is SymbolicInt and holds(equal(value, 1)) else value


def _parameters(kind: Any, value: Any, example: Any, storages: list[Storage]) -> Iterator[tuple[str, int]]:
    """The term of each of the kernel's parameters, and the position of the storage that it points into."""
    if isinstance(kind, tuple):
        for parts in zip(kind, value, example, strict=True):
            yield from _parameters(*parts, storages)
    elif type(example) is _Pointer and kind.startswith("*"):
        if example.view.storage not in storages:
            storages.append(example.view.storage)
        yield text_of(example.view.offset), storages.index(example.view.storage)
    elif kind != "constexpr":
        yield text_of(value) if isinstance(value, int) and not kind.startswith("*") else "", -1


@functools.cache
def _binder(kernel: Any) -> tuple[Any, Any, Any]:
    target = triton.runtime.driver.active.get_current_target()
    backend = make_backend(target)
    return target, backend, jit.create_function_from_signature(kernel.signature, kernel.params, backend)


def _compile(kernel: Any, examples: dict[str, Any], lifted: set[str], options: dict[str, Any]) -> tuple[int, list[Any]]:
    """Gives the kernel's number and its parameters' types. The `lifted` constexprs are compiled as arguments."""
    target, backend, bind = _binder(kernel)
    bound, specialization, _ = bind(**examples)
    for number, name in enumerate(bound):
        if name in lifted:
            specialization[number] = "i32" if isinstance(bound[name], int) else "fp32", None
    plain = {name: value for name, value in options.items() if name not in _LAYOUT_OPTIONS}
    plain["debug"] = plain.get("debug") or kernel.debug or False
    identities = [id(value) if callable(value) else value for _, value in specialization]

    def key() -> Any:
        warps = operator.index(options.get("num_warps", 4)) if kernel in sharing._asking else 0
        return kernel, repr((specialization, identities, plain)), warps

    def compile_with(chosen: Any) -> Any:
        if chosen.num_stages != sharing._SHARED:
            chosen = dataclasses.replace(chosen, num_warps=operator.index(options.get("num_warps", 4)))
        return triton.compile(ASTSource(kernel, signature, constexprs, {}), target=target, options=chosen.__dict__)

    if key() not in _compiled:
        parsed, signature, constexprs, _ = kernel._pack_args(backend, plain, bound, specialization, plain)
        try:
            with torch._C.DisableTorchFunction():
                compiled = sharing.compile_shared(kernel, parsed, compile_with)
        except Exception as error:
            _compiled[key()] = error
        else:
            _compiled[key()] = number = len(_compiled)
            paths.current().engine.send(engine.encode("kernel", number, frames.TRITON_FOLDER, compiled.kernel.decode()))
            if constants.matter_in(compiled):
                _inexact.add(number)
    result = _compiled[key()]
    if isinstance(result, Exception):
        raise result.with_traceback(None)
    return result, [kind for kind, _ in specialization]


def _compile_for(kernel: Any, values: dict[str, Any], options: dict[str, Any]) -> tuple[int, list[Any], dict[str, Any]]:
    """A symbolic constexpr stays one if the kernel means the same with it as an argument. Else each value is a path."""
    constexprs = {parameter.name for parameter in kernel.params if parameter.is_constexpr}
    lifted = {name for name in constexprs if is_symbolic(values[name])}
    for stage in ("all", "ones", "many", "none", "exact"):
        if stage == "ones":
            # Triton makes a constant of these, which the kernel may need.
            values = {name: _with_ones(value, surely) for name, value in values.items()}
            lifted = {name for name in lifted if is_symbolic(values[name])}
        elif stage == "many":
            few = paths.current().has_few_values
            lifted = {name for name in lifted if isinstance(values[name], float) or not few(text_of(values[name]))}
        elif stage == "none":
            lifted = set()
        elif stage == "exact":
            # Each argument is 1 on one path and not on another, so this is the very kernel that Triton compiles.
            values = {name: _with_ones(value, decide) for name, value in values.items()}
        examples = {name: _constant(x) if name in constexprs - lifted else _example(x) for name, x in values.items()}
        try:
            number, kinds = _compile(kernel, examples, lifted, options)
        except Exception:
            if not lifted and stage != "all":
                raise
        else:
            if number not in _inexact or stage == "exact":
                return number, kinds, examples
    raise AssertionError


@functools.cache
def _guarded_lines(file: str) -> set[int]:
    """The lines in a `try` that has a way to go on after an exception."""
    source = "".join(linecache.getlines(file))
    return {
        line
        for node in (ast.walk(ast.parse(source)) if "except" in source else ())
        if isinstance(node, ast.Try) and any(not isinstance(handler.body[-1], ast.Raise) for handler in node.handlers)
        for line in range(node.lineno, (node.body[-1].end_lineno or 0) + 1)
    }


def _has_fallback() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frames.is_users(frame.f_code.co_filename) and frame.f_lineno in _guarded_lines(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False


def _is_same(a: Any, b: Any) -> bool:
    if type(a) is SymbolicInt or type(b) is SymbolicInt:
        return isinstance(a, int) and isinstance(b, int) and surely(equal(a, b))
    return a is b or (type(a) is type(b) in (int, float, str) and a == b)


class _Metadata:
    def __init__(self) -> None:
        self.shared = any_int(low=0, high=1 << 20)

    def __getattr__(self, name: str) -> Any:
        paths.give_up(f"a compiled kernel's {name} is not modelled")


class _Compiled(_Metadata):
    """What a launch returns. It is specialised to its arguments, so it may only be launched on those."""

    def __init__(self, kernel: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self._kernel, self._args, self._kwargs = kernel, args, kwargs
        self.metadata, self.n_regs, self.n_spills = _Metadata(), any_int(low=1, high=255), any_int(low=0)

    def _init_handles(self) -> None:
        pass

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        def launch(*args: Any) -> None:
            own = _bind(self._kernel, self._args, self._kwargs).values()
            if len(own) != len(args) or not all(map(_is_same, own, args)):
                paths.give_up("a compiled kernel is launched on other arguments than it was compiled for")
            _launch(self._kernel, *self._args, grid=grid, warmup=False, **self._kwargs)

        return launch


def _bind(kernel: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    bound = kernel.signature.bind(*args, **{name: x for name, x in kwargs.items() if name in kernel.arg_names})
    bound.apply_defaults()
    return dict(bound.arguments)


def _launch(kernel: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> _Compiled:
    path = paths.current()
    if warmup:
        return _Compiled(kernel, args, kwargs)
    if kernel.is_gluon() or kwargs.get("launch_pdl"):
        paths.give_up("Gluon is not modelled" if kernel.is_gluon() else "launches that overlap are not modelled")
    if _has_fallback():
        path.note_gap("the launcher has another way to go if this launch fails, which is not followed")
    for hook in kernel.pre_run_hooks:
        hook(*args, **kwargs)
    options = {name: value for name, value in kwargs.items() if name not in kernel.arg_names}
    arguments = _bind(kernel, args, kwargs)
    options = {name: value if name in _LAYOUT_OPTIONS else _constant(value) for name, value in options.items()}
    number, kinds, examples = _compile_for(kernel, arguments, options)

    sizes = grid(arguments) if callable(grid) else grid
    storages = [storage for storage in path.storages if storage.is_input]
    parameters = list(_parameters(tuple(kinds), arguments.values(), examples.values(), storages))
    warps = kwargs.get("num_warps", 4)
    threads = 32 * ((warps.most or _MOST_WARPS) if is_symbolic(warps) else warps) * (options.get("num_ctas") or 1)
    path.has_just_tested_data = False
    path.launches.append(
        engine.encode(
            ("launch", path.facts, path.tuner_choice, number, kernel.__name__, frames.caller()[:2], threads),
            tuple(text_of(size) for size in (*sizes, 1, 1)[:3]),
            path.loose_strides,
            [storage.message() for storage in storages],
            parameters,
        )
    )
    return _Compiled(kernel, args, kwargs)


class _NotInKey(BaseException):
    pass


class _Hidden:
    """An argument that is not in a tuner's key. Only its type is."""

    def __init__(self, value: Any) -> None:
        if isinstance(value, torch.Tensor):
            self.dtype, self.element_size = value.dtype, value.element_size

    def _refuse(self, *args: Any) -> Any:
        raise _NotInKey

    __getattr__ = __getitem__ = __bool__ = __eq__ = __ne__ = __hash__ = __str__ = __repr__ = _refuse


def _configs_of(tuner: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """Those that may win this call, and those that may have won an earlier one with the same key."""
    if len(tuner.configs) == 1 or not tuner.early_config_prune:
        return tuner.configs, []
    named = dict(zip(tuner.arg_names, args, strict=False))
    ours = list(tuner.early_config_prune(tuner.configs, named, **kwargs))

    def keyed(values: dict[str, Any]) -> dict[str, Any]:
        return {name: x if name in tuner.keys or x is None else _Hidden(x) for name, x in values.items()}

    try:
        tuner.early_config_prune(tuner.configs, keyed(named), **keyed(kwargs))
    except (_NotInKey, Exception):
        return ours, [config for config in tuner.configs if config not in ours]
    return ours, []


def _one_of(values: set[Any]) -> Any:
    if len(values) == 1 or None in values:
        return sorted(values, key=str)[paths.current().fork("option", len(values))]
    chosen = any_int("option", min(values), max(values))
    chosen.most = max(values)
    assume(any_of(equal(chosen, value) for value in sorted(values)))
    return chosen


def _tune(tuner: Any, *args: Any, **kwargs: Any) -> Any:
    """Any config may win. Those that differ only in their layout share a path, on which that is a symbol."""
    path = paths.current()
    if type(tuner) is not Autotuner:
        path.assumptions.append(f"{type(tuner).__name__} only picks one of its configs, as Triton's own tuner does.")
    ours, others = _configs_of(tuner, args, kwargs)
    configs = [*ours, *others]
    groups: dict[str, list[Any]] = {}
    for config in configs:
        options = {name: value for name, value in config.all_kwargs().items() if name not in _LAYOUT_OPTIONS}
        groups.setdefault(repr((options, config.pre_hook)), []).append(config)
    if not ours:
        paths.give_up("a tuner prunes all its configs")
    group = list(groups.values())[path.fork(tuple(groups), len(groups))]
    path.tuner_choice = configs.index(group[0])
    config = tuner.best_config = copy.copy(group[0])
    for name in _LAYOUT_OPTIONS:
        setattr(config, name, _one_of({getattr(member, name) for member in group}))
    if config.pre_hook is not None:
        config.pre_hook({**dict(zip(tuner.arg_names, args, strict=False)), **kwargs, **config.all_kwargs()})
    try:
        return tuner.fn.run(*args, **kwargs, **config.all_kwargs())
    except CompileTimeAssertionFailure:
        if len(groups) == 1:
            raise
        raise paths.Abandoned from None  # A real tuner drops this config.


def _replace_run(kind: Any, run: Callable[..., Any]) -> None:
    kind.run = run
    for subclass in kind.__subclasses__():
        _replace_run(subclass, run)


def install() -> None:
    constants.install()
    jit.JITFunction.run = _launch
    jit.JITFunction.warmup = lambda kernel, *args, grid, **kwargs: _Compiled(kernel, args, kwargs)
    _replace_run(Autotuner, _tune)
    Autotuner.__init_subclass__ = classmethod(lambda kind: _replace_run(kind, _tune))
