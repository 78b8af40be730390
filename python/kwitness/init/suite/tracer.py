"""Follows a test's own code, and notes its launchers and what it compares their results with.

A call into a library is one step. A call of the test's own helper is followed inside, and becomes one step as well if
it turns out to be a plain function of tensors, as a reference is.
"""

import copy
import dataclasses
import functools
import inspect
import math
import operator
import re
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from types import FrameType, SimpleNamespace
from typing import Any

import numpy
import torch
import triton
from torch import Tensor

from kwitness import frames
from kwitness.init.suite import callables
from kwitness.init.suite.contents import Contents
from kwitness.init.suite.graph import Launch, Node
from kwitness.init.suite.kernels import Kernels, Launches
from kwitness.init.suite.records import ASSIGNED
from kwitness.init.suite.rewriting import Site, Source, is_test_file, sites

_MOST_STEPS = 4000
_MOST_STEPS_IN_HELPER = 150  # Past them it is a reference with a loop, whose insides do not matter.
_MOST_LAUNCHES = 8  # Of one launcher in one test.
_MOST_ITEMS = 64
_MOST_FRESH_ELEMENTS = (1 << 22, 1 << 26)  # On a test's first try, and on its second.
LEAST_HALVED = 256
_LARGE_MODULE = 1 << 20

_SCALARS = (bool, int, float, str, type(None), type(...), torch.dtype, torch.device)
_FACTORY = re.compile(r"(new_)?(rand[a-z]*|empty|zeros|ones|full|arange)(_like)?")
_CHECKS = re.compile(r"assert|check|close|compare|equal|match|verify", re.IGNORECASE)
_COPIES = {"clone", "detach", "contiguous", "cpu", "cuda", "requires_grad_", "detach_", "numpy", "deepcopy"}
_CASTS = {"to", "type", "type_as", "float", "double", "half", "bfloat16", "long", "int"}
_COMPARING = {"({} - {})", "({} == {})", "({} != {})"}
_COMPARING_CALLS = {"sub", "subtract", "eq", "ne", "isclose"}
_UPDATES = {
    **{"+": operator.iadd, "-": operator.isub, "*": operator.imul, "/": operator.itruediv, "//": operator.ifloordiv},
    **{"%": operator.imod, "**": operator.ipow, "@": operator.imatmul, "&": operator.iand, "|": operator.ior},
    **{"^": operator.ixor, "<<": operator.ilshift, ">>": operator.irshift},
}


class TooLarge(BaseException):
    """Ends a test whose tensors are too large to make."""


@functools.cache
def _evaluator(form: str, count: int) -> Callable[..., Any]:
    names = "abc"[:count]
    return eval(f"lambda {', '.join(names)}: {form.format(*names)}")


def leaves(value: Any, pick: str = "{}") -> Iterator[tuple[str, Any]]:
    """What a result holds, in the order in which `check` takes it, each with a format string that picks it."""
    parts: list[tuple[str, Any]]
    if isinstance(value, Mapping) and all(type(key) is str and key.isidentifier() for key in value):
        parts = [(f"[{key!r}]", item) for key, item in value.items()]
    elif dataclasses.is_dataclass(type(value)):
        parts = [(f".{field.name}", getattr(value, field.name, None)) for field in dataclasses.fields(value)]
    elif isinstance(value, tuple | list) and len(value) <= _MOST_ITEMS:
        parts = [(f"[{position}]", item) for position, item in enumerate(value)]
    else:
        yield pick, value
        return
    for suffix, item in parts:
        yield from leaves(item, pick + suffix)


def _is_plain(value: Any) -> bool:
    if type(value) not in (Tensor, torch.nn.Parameter):
        return False
    with torch._C.DisableTorchFunction():
        return bool(value.layout is torch.strided and value.is_cpu and not value.is_complex())


def _tensors(value: Any) -> list[Tensor]:
    return [leaf for _, leaf in leaves(value) if _is_plain(leaf)]


def _settings(module: torch.nn.Module) -> dict[tuple[str, str], Any]:
    parts = [(path, name, value) for path, part in module.named_modules() for name, value in vars(part).items()]
    plain = {(path, name): value for path, name, value in parts if isinstance(value, _SCALARS) and name != "training"}
    return plain | {(path, ""): type(part) for path, part in module.named_modules()}


@dataclasses.dataclass
class _Made:
    """An object that the test constructed."""

    keep_alive: Any
    node: Node
    settings: dict[tuple[str, str], Any] = dataclasses.field(default_factory=dict)
    buffers: dict[str, Contents] = dataclasses.field(default_factory=dict)
    is_large: bool = False


class Tracer:
    def __init__(self, on_launch: Callable[[Launch], None]) -> None:
        self._kernels, self._on_launch = Kernels(), on_launch
        self._objects: dict[int, _Made] = {}
        self._in_library = False
        self.begin_test()

    def begin_test(self, is_lenient: bool = True, halves_sizes: bool = False) -> None:
        """Unless it `is_lenient`, a large tensor ends the test, which can then run again with smaller sizes."""
        self._is_lenient, self._halves_sizes, self.has_scaled = is_lenient, halves_sizes, False
        self._known: dict[int, tuple[weakref.ref[Any], object, Node]] = {}
        self._steps, self._step_limit = 0, _MOST_STEPS
        self._epoch = 0  # It grows whenever a tensor may have changed without torch's knowledge.
        self._effects = 0  # A helper under which it grows is no plain function.
        self._loose_launches = Launches()
        self._maybe_written: dict[int, Launch] = {}
        self._size_names: dict[str, int] = {}
        self._kernels.current, self._kernels.has_stopped = self._loose_launches, False
        self.launches: list[Launch] = []
        self.gradients_read: set[int] = set()
        self.has_failed = False

    @property
    def bare_kernels(self) -> list[str]:
        """Those that the test launched with no launcher."""
        return list(self._loose_launches.sources)

    def _is_off(self) -> bool:
        return self._in_library or self._steps > self._step_limit

    # Values.

    def _stamp(self, tensor: Tensor) -> object:
        return 0 if tensor.is_inference() else tensor._version, tensor.data_ptr(), tensor.shape, self._epoch

    def _define(self, tensor: Tensor, node: Node) -> Node:
        with torch._C.DisableTorchFunction():
            node.contents = node.contents or Contents.of(tensor)
            self._known[id(tensor)] = weakref.ref(tensor), self._stamp(tensor), node
        return node

    def _node_of(self, tensor: Tensor) -> Node:
        alive, stamp, node = self._known.get(id(tensor)) or (None, None, None)
        if node is None or alive is None or alive() is not tensor:
            return self._define(tensor, Node("root"))
        with torch._C.DisableTorchFunction():
            if stamp == self._stamp(tensor):
                return node
            now = Contents.of(tensor)
        assert node.contents is not None
        return self._define(tensor, node if now.key == node.contents.key else Node("root", contents=now))

    def _capture(self, value: Any, source: Source) -> Node:
        if _is_plain(value):
            node = self._node_of(value)
            use = Node("use", None, (node,), node.contents, source=source, identity=id(value))
            use.strides, use.is_contiguous, use.requires_grad = (
                value.stride(),
                value.is_contiguous(),
                value.requires_grad,
            )
            use.is_on_host = not value.is_cuda
            return use
        if isinstance(value, _SCALARS) and type(value).__module__ in ("builtins", "torch"):
            return Node("constant", value, source=source)
        inner = dataclasses.replace(source, variable="")
        if type(value) in (tuple, list, torch.Size) and len(value) <= _MOST_ITEMS:
            form = ("[%s]" if type(value) is list else "(%s)") % ("{}, " * len(value))
            return Node("form", form, tuple(self._capture(item, inner) for item in value))
        if type(value) is dict and all(type(key) is str and key.isidentifier() for key in value):
            form = "{{%s}}" % "".join(f"{key!r}: {{}}, " for key in value)  # noqa: UP031
            return Node("form", form, tuple(self._capture(item, inner) for item in value.values()))
        if type(value) is SimpleNamespace:
            names, items = list(vars(value)), [self._capture(item, inner) for item in vars(value).values()]
            return Node("call", (tuple(names), names), (Node("object", SimpleNamespace), *items))
        if type(value) is slice:
            ends = (value.start, value.stop, value.step)
            return Node("form", "slice({}, {}, {})", tuple(self._capture(end, inner) for end in ends))
        if isinstance(value, torch.nn.Module):
            return self._capture_module(value)
        if inspect.ismethod(value) and not isinstance(value.__self__, type):
            return Node("form", "{}." + value.__name__, (self._capture(value.__self__, Source()),))
        return made.node if (made := self._objects.get(id(value))) else Node("object", value)

    def _capture_module(self, module: torch.nn.Module) -> Node:
        made = self._objects.get(id(module))
        if made is None or not made.settings.items() <= _settings(module).items():
            return Node("object", module)
        uses = {path: self._capture(weight, Source()) for path, weight in module.named_parameters()}
        for path, buffer in module.named_buffers():
            use, first = self._capture(buffer, Source()), made.buffers.get(path)
            with torch._C.DisableTorchFunction():
                if not (first and use.contents and use.contents.agrees_with(first)):
                    uses[path] = use
        node = Node("module", tuple(uses), (made.node, *uses.values()))
        node.is_training, node.has_buffers, node.is_large = module.training, bool(made.buffers), made.is_large
        return node

    def _construct(self, made: Any, node: Node) -> None:
        if id(made) in self._objects:
            return
        record = self._objects[id(made)] = _Made(made, node)
        if isinstance(made, torch.nn.Module):
            record.settings = _settings(made)
            record.is_large = sum(weight.numel() for weight in made.parameters()) > _LARGE_MODULE
            with torch._C.DisableTorchFunction():
                record.buffers = {path: Contents.of(x) for path, x in made.named_buffers() if _is_plain(x)}

    def _define_results(self, result: Any, step: Node, keeps_inlined: bool = False) -> list[tuple[str, Any]]:
        found = []
        for pick, leaf in leaves(result):
            if _is_plain(leaf):
                node = Node("form", pick, (step,), site=step.site if pick == "{}" else None)
                node.inlined = self._node_of(leaf) if keeps_inlined else None
                leaf = self._define(leaf, node)
            found.append((pick, leaf))
        return found

    # What the rewritten code calls.

    def __getitem__(self, index: Any) -> Any:
        return index

    def size(self, size: int) -> int:
        """For a line such as `length = 4096`."""
        while self._halves_sizes and not self._in_library and size >= LEAST_HALVED:
            size, self.has_scaled = size // 2, True
        return size

    def asserted(self, holds: Any) -> None:
        self.has_failed |= not holds

    def operation(self, site: int, form: str, *operands: Any) -> Any:
        run = _evaluator(form, len(operands))
        if self._is_off() or not (any(map(_is_plain, operands)) or type(operands[0]) is numpy.ndarray):
            return run(*operands)
        if form == "{}.grad":
            self.gradients_read.add(id(operands[0]))
            return run(*operands)
        if form in _COMPARING:
            self._compare(*operands)
        nodes = tuple(self._capture(value, sites[site].operand(i)) for i, value in enumerate(operands))
        self._steps += 1
        if _is_plain(result := run(*operands)):
            self._epoch += form == "{}.data"
            self._define(result, Node("use" if form == "{}.data" else "form", form, nodes, site=sites[site]))
        return result

    def _in_place(self, site: int, form: str, run: Callable[..., Any], *operands: Any) -> Any:
        if self._is_off() or not _is_plain(operands[0]):
            return run(*operands)
        nodes = tuple(self._capture(value, sites[site].operand(i)) for i, value in enumerate(operands))
        self._steps += 1
        result = run(*operands)
        self._define(operands[0], Node("form", form, nodes, site=sites[site]))
        return result

    def assign(self, site: int, value: Any, target: Any, index: Any) -> None:
        self._in_place(site, ASSIGNED, operator.setitem, target, index, value)

    def update(self, site: int, sign: str, target: Any, value: Any) -> Any:
        return self._in_place(site, f"({{}} {sign} {{}})", _UPDATES[sign], target, value)

    def callee(self, site: int, callee: Any) -> Any:
        """What to call in its place."""
        if self._in_library or not callable(callee):
            return callee
        owner = getattr(callee, "__self__", None)
        is_method = isinstance(owner, Tensor | torch.nn.Module)
        home = getattr(callee, "__module__", None) or type(callee if owner is None else owner).__module__
        package = str(home).partition(".")[0]
        if isinstance(callee, functools.partial):
            return functools.partial(self.callee(site, callee.func), *callee.args, **callee.keywords)
        if not is_method and callee is not copy.deepcopy and not callables.autograd_class(callee):
            is_ours = is_test_file(callables.file_of(callee)) or callables.file_of(callee).startswith(frames.OWN_FOLDER)
            if not is_ours and (package in sys.stdlib_module_names or package in ("pytest", "_pytest", "triton")):
                return callee
        if (
            self._is_off()
            and (package == "torch" or isinstance(owner, Tensor))
            and not frames.is_users(callables.file_of(callee) or "<")
        ):
            return callee
        if isinstance(callee, triton.KernelInterface):
            return callee
        return lambda *args, **kwargs: self._call(sites[site], sys._getframe(1), callee, args, kwargs)

    # Calls.

    def _call(self, site: Site, frame: FrameType, callee: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name, owner = getattr(callee, "__name__", ""), getattr(callee, "__self__", None)
        file = callables.file_of(callee)
        if name in ("backward", "grad") and not (file and frames.is_users(file)):
            return self._backward(name, *([owner] if isinstance(owner, Tensor) else []), *args, **kwargs)
        if name in ("gradcheck", "checkpoint") and not (file and frames.is_users(file)):
            return self.callee(0, args[0])(*(args[1] if name == "gradcheck" else args[1:]))
        is_factory = bool(_FACTORY.fullmatch(name)) and not (file and frames.is_users(file))
        if is_factory:
            self._note_sizes(site, frame, (*args[len(args) - 1 if name == "randint" else 0 :], kwargs.get("size")))
        if isinstance(owner, torch.nn.Module) and not frames.is_users(file):
            self._epoch += 1
            return callee(*args, **kwargs)  # Such as `to` or `load_state_dict`, whose effect shows in its tensors.

        is_helper = is_test_file(file) and not isinstance(callee, type) and not callables.autograd_class(callee)
        step = self._step(site, callee, args, kwargs)
        tensors = [(tensor, self._node_of(tensor)) for tensor in _tensors([owner, args, list(kwargs.values())])]
        randomness, effects = torch.default_generator.get_state(), self._effects
        outer, limit = self._kernels.current, self._step_limit
        launched = self._kernels.current = Launches()
        self._in_library, self._steps = not is_helper, self._steps + 1
        if is_helper and tensors:
            self._step_limit = min(limit, self._steps + _MOST_STEPS_IN_HELPER)
        steps = self._steps
        try:
            result = callee(*args, **kwargs)
        except AssertionError:
            if launched.count or not _CHECKS.search(name) or not self._compare_arguments(args, kwargs):
                raise
            self.has_failed = True
            return None
        finally:
            self._in_library, self._kernels.current = False, outer
            if self._step_limit != limit and self._effects == effects:
                self._steps = steps
            self._step_limit = limit
            self._epoch += launched.count > 0 or name.endswith("_")

        with torch._C.DisableTorchFunction():
            is_random = "generator" in kwargs or not torch.equal(randomness, torch.default_generator.get_state())
        if launched.count:
            if is_helper and not tensors:
                self._loose_launches.sources |= launched.sources
            else:
                self._note_launch(callee, launched, step, tensors, result)
        elif isinstance(callee, type) or (isinstance(result, torch.nn.Module) and not is_helper and name != "deepcopy"):
            self._construct(result, step)
        elif name == "deepcopy" and (made := self._objects.get(id(args[0]))):
            self._objects[id(result)] = dataclasses.replace(made, keep_alive=result)
        elif is_helper and (is_random or self._effects != effects or not tensors):
            pass  # Its own steps stand.
        elif is_random or (is_factory and "empty" in name):
            self._effects += 1
            highs = [value for value in (*args[:2], kwargs.get("high")) if type(value) is int]
            bound = highs[-1] if highs and name.startswith(("randint", "randperm")) else None
            for tensor in _tensors(result):
                self._define(tensor, Node("root", site=site, is_blank=not is_random, bound=bound))
        else:
            step.takes_only_shapes = is_factory
            self._note_step(name, step, tensors, result, is_helper, args, kwargs)
        if is_factory and _is_plain(result):
            self._node_of(result).axes = self._axes(name, site, tensors, result)
        return result

    def _step(self, site: Site, callee: Any, args: Any, kwargs: dict[str, Any]) -> Node:
        """The call, with its arguments in one order and spelling however the test passed them."""
        owner = getattr(callee, "__self__", None)
        if _is_plain(owner):
            head = Node("form", "{}." + callee.__name__, (self._capture(owner, Source()),))
        else:
            head = self._capture(callee, Source())
        positional = [self._capture(value, site.operand(i)) for i, value in enumerate(args)]
        unpacked = site.keywords.get("", Source())
        named = {key: self._capture(value, site.keywords.get(key, unpacked)) for key, value in kwargs.items()}
        parameters = None if isinstance(owner, Tensor) else callables.parameters_of(callee)
        rows: list[tuple[str, str, Node]] = []
        has_rest = any(p.kind is p.VAR_POSITIONAL for p in parameters or ())
        for p in parameters or ():
            if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
                continue
            in_order = p.kind is p.POSITIONAL_ONLY or (p.kind is not p.KEYWORD_ONLY and p.default is p.empty)
            if positional and p.kind is not p.KEYWORD_ONLY:
                rows.append(("" if in_order or has_rest else p.name, p.name, positional.pop(0)))
            elif p.name in named:
                rows.append(("" if in_order and not any(row[0] for row in rows) else p.name, p.name, named.pop(p.name)))
            elif p.default is not p.empty and (default := self._capture(p.default, Source())).kind == "constant":
                default.is_default = True
                rows.append(("" if in_order else p.name, p.name, default))
        rows += [("", node.source.variable or "arg", node) for node in positional]
        rows += [(key, key, node) for key, node in sorted(named.items())]
        keywords, names = tuple(row[0] for row in rows), [row[1] for row in rows]
        return Node("call", (keywords, names), (head, *(row[2] for row in rows)), site=site)

    def _axes(self, name: str, site: Site, tensors: list[tuple[Tensor, Node]], result: Tensor) -> tuple[str, ...]:
        if name.endswith("_like"):
            return tensors[0][1].spelt_axes() if tensors else ()
        operands = site.operands[-1:] if name == "randint" else site.operands[:1] if name == "full" else site.operands
        axes = tuple(
            item
            for source in ([site.keywords["size"]] if "size" in site.keywords else operands)
            for item in source.items
        )
        return axes if len(axes) == result.dim() and name != "arange" else ()

    def _note_sizes(self, site: Site, frame: FrameType, shape: Any) -> None:
        if math.prod(size for _, size in leaves(shape) if type(size) is int) > _MOST_FRESH_ELEMENTS[self._is_lenient]:
            raise TooLarge
        for source in (*site.operands, site.keywords.get("size", Source())):
            self._size_names |= {str(size): size for size in source.literals if type(size) is int}
            for name in sorted(source.names):
                if type(value := frame.f_locals.get(name, frame.f_globals.get(name))) is int:
                    self._size_names[name] = value

    def _note_step(
        self, name: str, step: Node, tensors: list[tuple[Tensor, Node]], result: Any, is_helper: bool, *given: Any
    ) -> None:
        args, kwargs = given
        if name in _COMPARING_CALLS:
            self._compare_arguments([tensor for tensor, _ in tensors[:2]], {})
        elif all(tensor.numel() == 1 for tensor in _tensors(result)):
            self._compare_arguments(
                [tensor for tensor, _ in tensors] if name in ("allclose", "equal") else args, kwargs
            )
        is_method = step.children[0].kind == "form" and step.children[0].children[0].kind == "use"
        operands = (*step.children[0].children, *step.children[1:]) if is_method else step.children[1:]
        first = operands[0] if operands and operands[0].kind == "use" and not is_helper else None
        if first and name == "numpy":
            self._objects[id(result)] = _Made(result, first)
        elif first and _is_plain(result) and (name in _COPIES or (name in _CASTS and is_method)):
            assert first.contents is not None
            self._define(result, Node("use" if result.dtype is first.contents.dtype else "cast", None, (first,)))
        elif first and is_method and name == "copy_" and operands[1].kind == "use":
            self._define(result, Node("root"))
        elif is_method and name.endswith("_") and hasattr(Tensor, name[:-1]) and _is_plain(result):
            step.children[0].head = "{}." + name[:-1]
            self._define_results(result, step)
        else:
            self._note_changes(step, tensors)
            self._define_results(result, step, keeps_inlined=is_helper)

    def _note_changes(self, step: Node, tensors: list[tuple[Tensor, Node]]) -> set[int]:
        changed = set()
        for tensor, before in tensors:
            now = self._node_of(tensor)
            if now.contents and before.contents and now.contents.key != before.contents.key:
                use = next(
                    (x for x in step.ancestors() if x.identity == id(tensor) and x.children[0] is before), before
                )
                self._define(tensor, Node("after", None, (step, use), now.contents))
                changed.add(id(tensor))
        return changed

    def _note_launch(self, callee: Any, kernels: Launches, step: Node, tensors: list[Any], result: Any) -> None:
        self._effects += 1
        launch = Launch(callee, kernels, dict(self._size_names))
        launch.call, step.launches = step, step.launches | {launch}
        launch.written = self._note_changes(step, tensors)
        launch.results = [] if result is None else self._define_results(result, step)
        tracked = [(i, leaf) for i, (_, leaf) in enumerate(leaves(result)) if _is_plain(leaf) and leaf.grad_fn]
        launch.edges = {(leaf.grad_fn, leaf.output_nr): i for i, leaf in tracked}
        if not kernels.all_ran:
            self._maybe_written |= {id(tensor): launch for tensor, _ in tensors}
        function = callables.function_of(callee)
        if sum(callables.function_of(other.callee) is function for other in self.launches) < _MOST_LAUNCHES:
            self.launches.append(launch)
            self._on_launch(launch)

    # Comparisons and gradients.

    def _compare_arguments(self, args: Any, kwargs: dict[str, Any]) -> bool:
        """Takes a call such as `assert_close(name, a, b)` for a comparison of the first two that hold tensors."""
        groups = [
            group
            for value in (*args, *kwargs.values())
            if (group := [leaf for _, leaf in leaves(value) if _is_plain(leaf) or type(leaf) is numpy.ndarray])
        ]
        if len(groups) < 2 or len(groups[0]) != len(groups[1]):
            return False
        for pair in zip(groups[0], groups[1], strict=True):
            self._compare(*pair)
        return True

    def _compare(self, *operands: Any) -> None:
        one, other = (self._capture(value, Source()) for value in operands)
        if not one.contents or not other.contents or one.contents.shape != other.contents.shape:
            return
        for ours, theirs in ((one, other), (other, one)):
            launches = set(ours.launches - theirs.launches)
            if not ours.launches and (launch := self._maybe_written.get(ours.identity)):
                launches.add(launch)
            for launch in launches:
                if len(launch.comparisons) < _MOST_ITEMS:
                    launch.comparisons.append((ours, theirs))

    def _backward(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """Notes which launchers a backward pass would reach, and gives zeros in place of running it."""
        self._effects += 1
        roots = args[0] if args else kwargs.get("outputs", kwargs.get("tensors"))
        reached, todo = set(), [(tensor.grad_fn, tensor.output_nr) for tensor in _tensors(roots)]
        while todo:
            if (edge := todo.pop())[0] is not None and edge not in reached:
                reached.add(edge)
                todo += edge[0].next_functions
        for launch in self.launches:
            launch.differentiated |= {position for edge, position in launch.edges.items() if edge in reached}
        if name == "grad":
            inputs = _tensors(args[1] if len(args) > 1 else kwargs["inputs"])
            self.gradients_read |= set(map(id, inputs))
            return tuple(map(torch.zeros_like, inputs))
        for leaf in (function.variable for function, _ in reached if hasattr(function, "variable")):
            leaf.grad = torch.zeros_like(leaf)
        return None
