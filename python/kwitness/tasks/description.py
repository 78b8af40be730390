"""Works out from a problem's code what its dims are, which sizes they may have, and which tensors can be generated.

engine/check/task/description.h reads the result. No solution is loaded in the process that runs this.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import torch
from torch import Tensor

from kwitness import native, reference
from kwitness.dispatch_mode import DispatchMode
from kwitness.reference.operation import operation_of, tensors_in
from kwitness.tasks.calls import Generated, Plan
from kwitness.tasks.problem import LEAST_SIZE, Instance, Problem, Sizes
from kwitness.tasks.shapes_only import ShapesOnly
from kwitness.tasks.weights import constant_in, weights_of

Shape = tuple[int, ...]

_MOST_DIMS = 12
_MOST_TENSORS = 32  # With the dims, a contract can have that many inputs.
_MOST_RANK = 8
_MOST_WEIGHT_ELEMENTS = 1 << 16  # At the least sizes. A larger weight would slow every case.
_MOST_HELD_ELEMENTS = 1 << 14
_MOST_SHALLOW_STEPS = 24
_MOST_RUN_ELEMENTS = 1 << 24
# The variance of fewer values is now and then tiny by chance, which it never is in the task.
_LEAST_NORMALIZED = 16
# How far past the task's own values an input goes. The wider reach is past where exp overflows in f32.
_REACH, _WIDE_REACH = 4, 128
_TYPES = {torch.float64: "f64", torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}
_RESERVED = re.compile(
    r"in|inout|out|ref|call|build|setup|reset|grad|upstream|try|precision|sources|stream|kwitness|min|max|abs|cdiv|"
    r"seed|calls|values|nan|inf|int|float|bool|half|long|double|short|range|optional|[a-z]{1,6}(8|16|32|64)",
    re.IGNORECASE,
)


class _Steps(DispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.elements: list[int] = []
        self.least_normalized = 1 << 62
        self.drawn: dict[int, Tensor] = {}  # Random floats that were at most scaled since, by their storage.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        op, made = operation_of(func), func(*args, **kwargs or {})
        with torch._C.DisableTorchFunction():
            results, operands = tensors_in((made,), {}), tensors_in(args, {})
            if op.is_view or not results:
                return made
            self.elements.append(results[0].numel())
            if op.saves_statistics and results[1].numel():
                self.least_normalized = min(self.least_normalized, results[0].numel() // results[1].numel())
            keeps = op.name in ("mul", "div", "clone", "_to_copy") and len(operands) == 1
            if op.name in ("rand", "randn", "normal", "uniform") or (keeps and self.is_drawn(operands[0])):
                self.drawn[results[0].data_ptr()] = results[0]
            else:
                self.drawn.pop(results[0].untyped_storage().data_ptr(), None)
        return made

    def is_drawn(self, tensor: Tensor) -> bool:
        return tensor.data_ptr() in self.drawn and tensor.is_contiguous()


@dataclass
class _Outline:
    """The shapes of one call. An input's key is its position, and a weight's its path."""

    shapes: dict[int | str, Shape]
    steps: list[int]
    least_normalized: int
    is_recurrent: bool


@dataclass
class _Dim:
    name: str
    sites: list[str]
    own: int
    step: int  # Every size is a multiple of it.
    lower: _Outline  # With this dim one step below its own size.
    least: int = field(init=False)


def _is_shrunk(own: _Outline, other: _Outline) -> bool:
    """Whether a change has made tensors smaller, and not just filters narrower."""
    if own.shapes.keys() != other.shapes.keys():
        return False
    is_size = False
    for key, shape in own.shapes.items():
        changed = other.shapes[key]
        if len(changed) != len(shape) or any(new > old for new, old in zip(changed, shape, strict=True)):
            return False
        is_size |= changed != shape if isinstance(key, int) else changed[:2] != shape[:2]
    return is_size


def _divisors(number: int) -> list[int]:
    small = [d for d in range(1, math.isqrt(number) + 1) if number % d == 0]
    return sorted({*small, *(number // d for d in small)})


def _rising(step: int, own: int) -> Iterator[int]:
    count = -(-LEAST_SIZE // step)
    while count * step < own:
        yield count * step
        count += max(count // 3, 1)


class _Survey:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.dims = problem, list[_Dim]()
        self._runs_forward = True
        try:
            self.own = self._outline({})
        except native.CaseEnded:
            # Its forward pass needs values, so only cases will tell at which sizes it runs.
            native.restart_case()
            self._runs_forward = False
            self.own = self._outline({})
        self._find_dims()
        sizes = {dim.name: dim.own for dim in self.dims}
        for dim in self.dims:
            fitting = (size for size in _rising(dim.step, dim.own) if self.outline_at({**sizes, dim.name: size}))
            sizes[dim.name] = dim.least = next(fitting, dim.own)
        self.least = sizes

    def _outline(self, sites: Sizes) -> _Outline:
        with ShapesOnly(_MOST_HELD_ELEMENTS), torch.no_grad():
            instance = self.problem.at(sites)
            model, inputs = instance.build(), instance.inputs()
            shapes: dict[int | str, Shape] = {i: tuple(x.shape) for i, x in enumerate(inputs) if isinstance(x, Tensor)}
            shapes.update({path: tuple(weight.shape) for path, weight in weights_of(model).items()})
            with _Steps() as steps:
                if self._runs_forward:
                    model(*inputs)
        is_recurrent = any(isinstance(part, torch.nn.RNNBase) for part in model.modules())
        return _Outline(shapes, steps.elements, steps.least_normalized, is_recurrent)

    def _try(self, sites: Sizes) -> _Outline | None:
        try:
            outline = self._outline(sites)
        except Exception:
            return None
        is_fair = outline.least_normalized >= min(self.own.least_normalized, _LEAST_NORMALIZED)
        return outline if is_fair and (0 not in outline.steps or 0 in self.own.steps) else None

    def sites_of(self, sizes: Sizes) -> dict[str, int]:
        return {site: sizes[dim.name] for dim in self.dims for site in dim.sites}

    def outline_at(self, sizes: Sizes) -> _Outline | None:
        outline = self._try(self.sites_of(sizes))
        return outline if outline and outline.shapes.keys() == self.own.shapes.keys() else None

    def _lowered(self, sites: list[str], own: int) -> tuple[int, _Outline] | None:
        """The least step by which these sites can go down together."""
        steps = [d for d in _divisors(own) if d % math.gcd(own, LEAST_SIZE) == 0 and own - d >= LEAST_SIZE]
        for step in steps[:10] or [1]:
            if outline := self._try(dict.fromkeys(sites, own - step)):
                return step, outline
        return None

    def _find_dims(self) -> None:
        left = dict(self.problem.own)
        alone = {site: self._lowered([site], own) for site, own in left.items()}
        for site, own in self.problem.own.items():
            if site not in left or len(self.dims) == _MOST_DIMS:
                continue
            # The Model may need two sizes to be equal.
            twins = [other for other in left if other != site and left[other] == own and not alone[other]]
            groups = [[site, twin] for twin in twins] + [[site, *twins]] * (len(twins) > 1)
            tried = ((group, self._lowered(group, own)) for group in groups)
            for sites, found in [([site], alone[site])] if alone[site] else tried:
                if found and _is_shrunk(self.own, found[1]):
                    name = f"{site}_" if _RESERVED.fullmatch(site) else site
                    self.dims.append(_Dim(name, sites, own, *found))
                    left = {other: value for other, value in left.items() if other not in sites}
                    break

    def sample(self) -> dict[str, int]:
        """Small sizes that differ from each other where they can."""
        sizes = dict(self.least)
        for dim in self.dims:
            others = [size for name, size in sizes.items() if name != dim.name]
            free = (size for size in range(dim.least, dim.own + 1, dim.step) if size not in others)
            changed = {**sizes, dim.name: next(free, dim.least)}
            if changed != sizes and self.outline_at(changed):
                sizes = changed
        return sizes

    def axis_text(self, key: int | str, axis: int, checks: list[tuple[Sizes, _Outline]]) -> str | None:
        """An axis's length in terms of the dims, if it is linear in them or their product."""
        own = self.own.shapes[key][axis]
        slopes = {dim.name: Fraction(own - dim.lower.shapes[key][axis], dim.step) for dim in self.dims}
        moving = [dim for dim in self.dims if slopes[dim.name]]
        rest = own - sum(slopes[dim.name] * dim.own for dim in moving)
        factor = Fraction(own, math.prod(dim.own for dim in moving))
        linear = [*((slopes[dim.name], [dim.name]) for dim in moving), (Fraction(rest), [])]
        for terms in (linear, [(factor, [dim.name for dim in moving])]):
            values = [sum(k * math.prod(sizes[name] for name in names) for k, names in terms) for sizes, _ in checks]
            if values == [outline.shapes[key][axis] for _, outline in checks]:
                return _sum_text([term for term in terms if term[0]])
        return None

    def growth(self, own: int, lowered: list[int]) -> dict[str, Any]:
        """A number of elements, as a product of the dims' powers."""
        powers = [
            round(math.log(own / count) / math.log(dim.own / (dim.own - dim.step)), 2) if own and count else 0
            for dim, count in zip(self.dims, lowered, strict=True)
        ]
        return {"elements": own, "powers": powers}


def _sum_text(terms: list[tuple[Fraction, list[str]]]) -> str:
    divisor = math.lcm(*(k.denominator for k, _ in terms))
    products = [" * ".join(names if k * divisor == 1 and names else [str(k * divisor), *names]) for k, names in terms]
    text = " + ".join(products).replace("+ -", "- ") or "0"
    return text if divisor == 1 else f"({text}) // {divisor}"


def _results(instance: Instance, inputs: list[Any], calls: int = 1) -> list[Tensor]:
    model = instance.build()
    for _ in range(calls):
        torch.default_generator.manual_seed(0)
        returned = model(*[x.clone() if isinstance(x, Tensor) else x for x in inputs])
    return [x for x in reference.flatten(returned) if x is not None]


def _are_equal(a: list[Tensor], b: list[Tensor]) -> bool:
    pairs = zip(a, b, strict=False)
    return all(x.shape == y.shape and torch.allclose(x, y, 1e-4, 1e-6, equal_nan=True) for x, y in pairs)


def _takes_any_sign(instance: Instance, inputs: list[Any], position: int) -> bool:
    changed = list(inputs)
    changed[position] = torch.randn(inputs[position].shape).to(inputs[position].dtype) * inputs[position].abs().max()
    try:
        return all(x.isfinite().all() for x in _results(instance, changed))
    except (RuntimeError, ValueError, AssertionError):
        return False


def _range_text(low: float, high: float) -> str:
    return f"range({min(low, high):.3g}, {max(low, high):.3g})"


def _input_range(x: Tensor, signed: bool) -> str:
    if not signed:
        return _range_text(float(x.min()), float(x.max()))
    size = 2.0 ** round(math.log2(max(float(x.float().abs().median()) * 2, 1e-30)))
    reach = size * (_WIDE_REACH if x.element_size() >= 4 and size >= 0.25 else _REACH)
    return _range_text(-reach, reach)


def _weight_range(weight: Tensor, axes: list[str]) -> str:
    if (value := constant_in(weight)) is not None:
        return _range_text(value / 2, value * 1.5) if value else _range_text(-0.5, 0.5)
    low, high = map(float, weight.aminmax())
    reach = max(-low, high)
    if low >= 0:
        return _range_text(low, high)
    fan_in = " * ".join(axis if axis.isidentifier() or axis.isdigit() else f"({axis})" for axis in axes[1:])
    if not all(map(str.isdigit, axes[1:])) and 0.3 < reach * math.sqrt(weight[0].numel()) < 3:
        # As torch initialises it, so that its products keep their scale at every size.
        bound = f"1.75 * ({fan_in}) ** -0.5"
        return f"range(-{bound}, {bound})"
    return _range_text(-reach, reach)


def _input_names(model: torch.nn.Module, count: int) -> list[str]:
    code = getattr(model.forward, "__code__", None)
    names = code.co_varnames[1 : code.co_argcount] if code else ()
    return [*names, *(f"x{position}" for position in range(len(names), count))]


def _declarations(survey: _Survey, sample: Sizes) -> tuple[list[dict[str, Any]], dict[str, Generated], bool, bool]:
    """The contract's tensors and their places; whether the result is constant; and whether the Model has state."""
    checks = [(sizes, outline) for sizes in (survey.least, sample) if (outline := survey.outline_at(sizes))]
    if not checks or max(map(math.prod, checks[0][1].shapes.values()), default=0) > _MOST_RUN_ELEMENTS:
        return [], {}, True, True
    instance = survey.problem.at(survey.sites_of(survey.least))
    model = instance.build()
    with _Steps() as steps:
        inputs = instance.inputs()
    drawn = {i: x for i, x in enumerate(inputs) if isinstance(x, Tensor) and x.numel() and steps.is_drawn(x)}
    small = {path: x for path, x in weights_of(model).items() if x.numel() <= _MOST_WEIGHT_ELEMENTS}
    results, after = _results(instance, inputs), instance.inputs()
    model(*after)

    tensors, places = list[dict[str, Any]](), dict[str, Generated]()
    candidates: list[tuple[int | str, Tensor]] = [*drawn.items(), *small.items()]
    names, taken = _input_names(model, len(inputs)), {dim.name for dim in survey.dims}
    for key, x in candidates:
        axes = [text for axis in range(x.dim()) if (text := survey.axis_text(key, axis, checks))]
        if len(axes) < x.dim() or x.dim() > _MOST_RANK or x.dtype not in _TYPES or len(tensors) == _MOST_TENSORS:
            continue
        name = re.sub(r"\W|^(?=\d)", "_", names[key] if isinstance(key, int) else key, flags=re.ASCII)
        while name in taken or _RESERVED.fullmatch(name):
            name += "_"
        taken.add(name)
        if isinstance(key, int):
            signed = _takes_any_sign(instance, inputs, key)
            places[name] = {"input": key, "signed": signed}
            modifiers = _input_range(x, signed) + ("" if torch.equal(x, after[key]) else " overwritten")
        else:
            places[name], modifiers = {"weight": key}, _weight_range(x, axes)
        line = f"in {name}: {_TYPES[x.dtype]}[{', '.join(axes)}] contiguous {modifiers}"
        dims = [dim.name for dim in survey.dims if dim.name in re.findall(r"\w+", " ".join(axes))]
        tensors.append({"name": name, "line": line, "dims": dims})
    other = Instance(instance.names, seed=1).inputs()
    is_constant = _are_equal(results, _results(instance, other))
    return tensors, places, is_constant, not _are_equal(results, _results(instance, inputs, calls=2))


def describe(problem: Problem) -> dict[str, Any]:
    survey = _Survey(problem)
    own, dims, sample = survey.own, survey.dims, survey.sample()
    with torch.no_grad():
        tensors, places, is_constant, has_state = _declarations(survey, sample)
    least = survey.outline_at(survey.least) or own
    plan: Plan = {
        "sites": {dim.name: dim.sites for dim in dims},
        "sample": sample,
        "tensors": places,
        "constant": is_constant,
        "deep": len(least.steps) > _MOST_SHALLOW_STEPS or least.is_recurrent,
    }
    held = [
        survey.growth(math.prod(shape), [math.prod(dim.lower.shapes[key]) for dim in dims])
        for key, shape in own.shapes.items()
    ]
    has_same_steps = all(len(dim.lower.steps) == len(own.steps) for dim in dims)
    counts = set(zip(own.steps, *(dim.lower.steps for dim in dims), strict=True)) if has_same_steps else ()
    return {
        "plan": plan,
        "dims": [{"name": dim.name, "own": dim.own, "step": dim.step, "least": dim.least} for dim in dims],
        "tensors": tensors,
        "weights": [key for key in own.shapes if isinstance(key, str)],
        "held": held,
        "steps": [survey.growth(count, lowered) for count, *lowered in sorted(counts)],
        "has_state": has_state,
    }
