"""Says which values a draft's tensors may hold, from those that the tests gave them."""

import ast
import dataclasses
import math
from dataclasses import dataclass

import torch

from kwitness.init.suite.records import Input, Observation, Values
from kwitness.init.suite.sizes import Sizes, is_offsets

# Far enough out that `exp` overflows, and near enough that products of f16 do not.
_WIDE = 100
_MOST_BOUNDS = 3
_BUILDS = {
    "probabilities": ("{0}.float().softmax(-1).to({0}.dtype)", "its rows summed to 1"),
    "log_probabilities": ("{0}.float().log_softmax(-1).to({0}.dtype)", "its rows were log probabilities"),
    "unit": ("F.normalize({0}.float(), dim=-1).to({0}.dtype)", "its rows had length 1"),
    "lower": ("{0}.tril()", "it was lower triangular"),
    "halves": ("torch.cat([{0}.chunk(2, -1)[0]] * 2, -1)", "its rows had equal halves"),
}


@dataclass
class Domain:
    modifiers: str = ""
    as_seen: str = ""  # If `modifiers` allow much more than the tests had.
    build: tuple[str, str] | None = None  # An expression, and why.
    outlier: int | None = None


def _outward(size: float) -> float:
    return 2.0 ** math.ceil(math.log2(size))


def _inward(size: float) -> float:
    return size and (1.0 if size >= 1 else 0.5 if size >= 0.5 else 10.0 ** math.floor(math.log10(size)))


def _range(low: float, high: float) -> str:
    return f"range({', '.join(repr(float(end)).removesuffix('.0') for end in (low, high))})"


def _floats(name: str, seen: list[Values], first: Input, sizes: Sizes, is_free: bool, is_heavy: bool) -> Domain:
    low, high = min(values.low for values in seen), max(values.high for values in seen)
    traits = frozenset.intersection(*(values.traits for values in seen))
    if low == high:
        if not is_free:
            return Domain(_range(low, high))
        return Domain(_range(-2, 2) if first.is_weight or not low else _range(*sorted((low / 2, 2 * low))))
    if low < 0 < high:
        size = _outward(max(-low, high))
        domain = Domain(_range(-size, size))
        if 2 <= size < _WIDE and not is_heavy:
            domain = Domain(_range(-_WIDE, _WIDE), domain.modifiers)
    elif high > 0:
        domain = Domain(_range(_inward(low), _outward(high)))
    else:
        domain = Domain(_range(-_outward(-low), -_inward(-high) or 0))
    trait = next((trait for trait in _BUILDS if trait in traits and not first.is_written), None)
    if trait:
        expression, why = _BUILDS[trait]
        modifiers = _range(-4, 4) if trait.endswith("probabilities") else domain.as_seen or domain.modifiers
        domain = Domain(modifiers, build=(expression.format(name), why))
        if trait == "halves" and not sizes.shapes[name][-1].isdigit():
            sizes.require(ast.unparse(ast.parse(f"({sizes.shapes[name][-1]}) % 2 == 0")), f"{name} has two halves")
    elif "sorted" in traits:
        domain = Domain(f"{domain.as_seen or domain.modifiers} sorted")
    return domain


def _highest(name: str, column: list[Values | None], sizes: Sizes) -> str | None:
    """An index's greatest value. Without a sure sign of what it indexes, it stays below all that it may."""
    bounds = tuple(values and values.bound for values in column)
    if all(values is None or values.bound for values in column) and (bound := sizes.formula(bounds)):
        return bound.removesuffix(" - 1") + (" - 2" if bound.endswith(" - 1") else " - 1")
    found = []
    for dim, limits in (sizes.dims | sizes.factors).items():
        pairs = [(values.high, limit) for values, limit in zip(column, limits, strict=True) if values]
        if all(limit is not None and high <= limit for high, limit in pairs):
            text = dim if dim in sizes.dims or len(set(limits)) > 1 else str(limits[0])
            text += " - 1" if all(high < limit for high, limit in pairs) else ""
            found.append((dim in sizes.shapes[name], sum(filter(None, limits)), text))
    others = [row for row in found if not row[0]] or found
    texts = list(dict.fromkeys(text for _, _, text in sorted(others)))[:_MOST_BOUNDS]
    return f"min({', '.join(texts)})" if len(texts) > 1 else next(iter(texts), None)


def _summed_lengths(name: str, column: list[Values | None], sizes: Sizes) -> Domain | None:
    """Offsets whose total is no size, as those of sequences that are padded to one length."""
    steps = [values and dataclasses.replace(values, high=values.longest or 0) for values in column]
    if any(values and values.bound for values in column) or not (longest := _highest(name, steps, sizes)):
        return None
    least = int(all("unique" in values.traits for values in column if values))
    expression = f"F.pad({name}[1:].cumsum(0), (1, 0)).to({name}.dtype)"
    return Domain(f"range({least}, {longest})", build=(expression, "it rose from 0, by steps in that range"))


def _integers(name: str, calls: list[Observation], sizes: Sizes) -> Domain:
    inputs = sizes.column(name)
    column = [tensor.values if tensor else None for tensor in inputs]
    seen = list(filter(None, column))
    low, high = int(min(values.low for values in seen)), int(max(values.high for values in seen))
    traits = frozenset.intersection(*(values.traits for values in seen))
    first = next(filter(None, inputs))
    if first.dtype is torch.bool:
        return Domain()
    if all(is_offsets(call, name) for call in calls if name in call.inputs):
        if total := sizes.formula(tuple(values and int(values.high) for values in column)):
            return Domain(f"offsets({total})" + " unique" * ("unique" in traits))
    if "offsets" in traits and not first.is_written and (lengths := _summed_lengths(name, column, sizes)):
        return lengths
    outliers = {values.negative for values in seen} - {None}
    is_mask = high <= 1 and not outliers and any(tensor and math.prod(tensor.shape) > 4 for tensor in inputs)
    is_data = is_mask or first.dtype.itemsize == 1 or low < 0 or len(outliers) > 1
    if is_data or not (highest := _highest(name, column, sizes)):
        return Domain(f"range({min([low, *filter(None, outliers)])}, {high})")
    is_drawn = any(values.bound for values in seen)
    text = f"range({int(low > 0 and (not highest.endswith('- 1') or 'len' in name))}, {highest})"
    text += "".join(f" allow({outlier})" for outlier in outliers)
    if any(tensor and math.prod(tensor.shape) > 1 for tensor in inputs):
        is_written = any(tensor.is_written for call in calls for tensor in call.inputs.values())
        text += " unique" * ("unique" in traits and (is_written or not is_drawn or not calls[0].has_run))
        text += " sorted" * ("sorted" in traits and not is_drawn)
    domain = Domain(text, outlier=next(iter(outliers), None))
    if "unique_in_rows" in traits and not is_drawn and " unique" not in text and not first.is_written:
        width = sizes.shapes[name][-1]
        if domain.outlier is not None:
            expression = (
                f"{name}.masked_fill(({name}[..., None] == {name}[..., None, :]).triu(1).any(-2), {domain.outlier})"
            )
            domain.build = expression, "no row repeated a value"
        elif sizes.holds(fits := f"{width} <= {highest} + 1"):
            sizes.require(fits, f"no row of {name} repeated a value")
            steps = f"torch.arange({width}, dtype={name}.dtype, device={name}.device)"
            domain.build = f"({name}[..., :1] + {steps}) % ({highest} + 1)", "no row repeated a value"
    return domain


def domain_of(name: str, calls: list[Observation], sizes: Sizes, is_free: bool, is_heavy: bool) -> Domain:
    """A tensor that always held one value keeps it, unless it `is_free`: the reference then follows it."""
    inputs = list(filter(None, sizes.column(name)))
    seen = [tensor.values for tensor in inputs if tensor.values]
    if not seen:
        return Domain("range(-1, 1)" if inputs[0].dtype.is_floating_point else "range(0, 0)")
    if inputs[0].dtype.is_floating_point:
        return _floats(name, seen, inputs[0], sizes, is_free, is_heavy)
    return _integers(name, calls, sizes)
