"""Makes one contract of the calls of a launcher that fit together best."""

import graphlib
import math
import re
from collections.abc import Iterable
from typing import Any

import torch

from kwitness.init.draft import ELEMENT_TYPES, Line, unused_name
from kwitness.init.suite.code import Scope, Terms, Writer, names_in, tidy
from kwitness.init.suite.contract import Contract, Function, ScalarLine, TensorLine
from kwitness.init.suite.records import NOT_COMPARED, Mismatch, Observation, Symbol, Term
from kwitness.init.suite.sizes import Ambiguous, Column, Sizes, agree, is_offsets, varies
from kwitness.init.suite.symbols import literal
from kwitness.init.suite.values import domain_of

_MOST_CALLS = 40
_MOST_SEEDS = 8
_MOST_TRIES = 3
# Kernels with more source than this take most of a second to compile, and several seconds.
_LONG_KERNELS, _HEAVY_KERNELS = 1500, 10000
_AWKWARD_SIZE = 37
_MOST_TRIED_ELEMENTS = 1 << 22
_PLAIN_TEXT = re.compile(r"[\w .,+-]*", re.ASCII)
_WIDTH = 120


def _elements(call: Observation) -> int:
    return sum(math.prod(seen.shape) for seen in call.inputs.values())


def _same(values: Iterable[Any]) -> Any:
    first, *others = values
    if any(other != first for other in others):
        raise Mismatch
    return first


def _each(terms: Iterable[Term | None]) -> Terms:
    return {i: term for i, term in enumerate(terms) if term}


def _function(name: str, parameters: list[str], statements: list[str]) -> str:
    header = f"def {name}({', '.join(parameters)}):"
    if len(header) > _WIDTH:
        header = "\n".join([f"def {name}(", *(f"    {parameter}," for parameter in parameters), "):"])
    return "\n    ".join([header, *(map(tidy, statements) if statements else ["pass"])])


class _Drafter:
    def __init__(self, calls: list[Observation], separates: bool) -> None:
        self._calls = calls
        self._check_alike()
        self._sizes = sizes = Sizes(calls, separates)
        self._scope = Scope(calls, sizes)
        first = calls[0]
        self._compiled = [dim for dim, column in sizes.dims.items() if _is_compiled(column, calls)]
        is_heavy = first.kernel_length > _HEAVY_KERNELS or len(self._compiled) > 1
        self.contract = Contract(first.launcher, sizes, "", is_heavy, any(call.has_run for call in calls))
        self._references = [call.reference for call in calls if call.reference]
        self._scalars = self._scalar_lines()
        self._names = list(dict.fromkeys([*self._argument_order(), *sizes.tensors, *first.builds, *sizes.dims]))

        build_symbols, built = self._add_builds()
        used = self._add_call(build_symbols) | built
        followed = self._add_reference() if self._references else None
        for claim in first.claims:
            sizes.add_claim(claim)
        self._add_arguments(used | (followed or set()), followed)
        self._add_sizes()

    def _check_alike(self) -> None:
        calls = self._calls
        _same((call.reference is None, tuple(call.builds)) for call in calls)
        for name in {name for call in calls for name in call.inputs}:
            present = [call for call in calls if name in call.inputs]
            first = present[0].inputs[name]
            _same((len(x.shape), x.dtype.is_floating_point) for x in (call.inputs[name] for call in present))
            _same(is_offsets(call, name) for call in present)
            # Offsets and indices change what the other shapes mean.
            if len(present) < len(calls) and (first.is_weight or not first.dtype.is_floating_point):
                raise Mismatch
            if any(
                name not in call.scalars or call.scalars[name].value is not None
                for call in calls
                if call not in present
            ):
                raise Mismatch
        _same({*call.inputs, *call.scalars} for call in calls)

    def _argument_order(self) -> list[str]:
        assert self._calls[0].call is not None
        return [term.head for term in self._calls[0].call.walk() if term.kind == "name"]

    def _scalar_lines(self) -> dict[str, ScalarLine]:
        scope, lines = self._scope, {}
        for name in self._calls[0].scalars:
            if name in self._sizes.tensors:
                continue
            constants = scope.scalar(name)
            values = [constant.value for constant in constants if constant]
            texts = list(dict.fromkeys(f'"{v}"' if type(v) is str else literal(v) for v in values))
            if all(isinstance(value, torch.dtype) for value in values):
                scope.inline[name] = scope.type_text(dict(enumerate(values)))
            elif not all(map(_can_declare, values)):
                scope.inline[name] = _same(map(literal, values))
            elif offsets := self._offsets_with_longest(values):
                scope.inline[name] = f"int({offsets}.diff().max())"
            elif name not in self._sizes.used_factors and (formula := self._sizes.meaning(constants)):
                scope.formulas[name] = formula
                lines[name] = ScalarLine(name, [formula])
            else:
                self._sizes.is_doubtful |= type(values[0]) is int and values[0] > 1 and constants[0].is_size  # type: ignore[union-attr]
                lines[name] = ScalarLine(
                    name, texts, is_dim=name in self._sizes.integers and len(texts) > 1 and min(values) >= 0
                )
        return lines

    def _offsets_with_longest(self, values: list[Any]) -> str | None:
        for name in self._calls[0].inputs if type(values[0]) is int and values[0] > 1 else ():
            longest = tuple(seen and seen.values and seen.values.longest for seen in self._sizes.column(name))
            if is_offsets(self._calls[0], name) and agree(tuple(values), longest):
                return name
        return None

    def _add_builds(self) -> tuple[list[Symbol], set[str]]:
        """Gives the symbols and the names that they use."""
        writer, builds = Writer(self._scope, inline=True), self._calls[0].builds
        texts = {name: tidy(writer.text(_each(call.builds[name] for call in self._calls))) for name in builds}
        try:
            order = graphlib.TopologicalSorter({name: names_in(text) & texts.keys() for name, text in texts.items()})
            self.contract.builds = [
                Line(f"build {name} = {texts[name]}", "as the test does") for name in order.static_order()
            ]
        except graphlib.CycleError:
            raise Mismatch from None
        return writer.symbols, set().union(*map(names_in, texts.values()))

    def _chosen_results(self) -> list[int] | None:
        """Those that an adapter must pick out, or None if the launcher's results can stand as they are."""
        results = self._calls[0].results
        if not self._references:
            if all(result.dtype or result.is_none for call in self._calls for result in call.results):
                return None
            return _same([i for i, result in enumerate(call.results) if result.dtype] for call in self._calls)
        _same([(result.pick, result.is_none) for result in call.results] for call in self._calls)
        compared, adjusted, _ = _same(
            (sorted(ref.results), sorted(ref.adjustments), sorted(ref.updates)) for ref in self._references
        )
        return compared if adjusted or any(i not in compared and not r.is_none for i, r in enumerate(results)) else None

    def _add_call(self, build_symbols: list[Symbol]) -> set[str]:
        terms, chosen, contract = _each(call.call for call in self._calls), self._chosen_results(), self.contract
        self._chosen = chosen
        writer = Writer(self._scope, inline=True)
        text = writer.text(terms) if terms[0].children[0].kind == "symbol" else ""
        others = [symbol for symbol in (*writer.symbols[1:], *build_symbols) if not symbol.text.startswith("torch.")]
        needs_file = any(not symbol.text.startswith("F.") for symbol in others)
        is_nameable = contract.launcher.module and not re.search(r"[#:\\]", contract.launcher.file)
        if text and chosen is None and not needs_file and is_nameable and "#" not in text:
            contract.call = tidy(contract.launcher.name + text.removeprefix(writer.symbols[0].text))
            return names_in(contract.call)

        adjustments = self._references[0].adjustments if self._references else {}
        writer = Writer(self._scope, [terms[0], *adjustments.values()])
        text = writer.text(terms)
        if chosen is not None:
            result, picks = writer.variable("result", text), []
            for i in chosen:
                writer.result = self._calls[0].results[i].pick.format(result)
                picks.append(
                    writer.text(_each(ref.adjustments[i] for ref in self._references))
                    if i in adjustments
                    else writer.result
                )
            text = ", ".join(picks)
        statements = [*writer.statements, *([f"return {text}"] if text else [])]
        parameters = self._parameters(statements)
        contract.adapter = Function(_function("launch", parameters, statements), [*writer.symbols, *build_symbols])
        contract.call = f"launch({', '.join(parameters)})"
        return set(parameters)

    def _parameters(self, statements: list[str]) -> list[str]:
        used = names_in("\n".join(statements))
        return [name for name in self._names if name in used]

    def _add_reference(self) -> set[str]:
        first = self._references[0]
        writer = Writer(self._scope, [*first.results.values(), *first.updates.values()])
        positions = range(len(self._calls[0].results)) if self._chosen is None else self._chosen
        results = [
            writer.text(_each(ref.results[i] for ref in self._references)) if i in first.results else "None"
            for i in positions
        ]
        updates = {name: writer.text(_each(ref.updates[name] for ref in self._references)) for name in first.updates}
        trained = [call for call in self._calls if any(seen.has_gradient for seen in call.inputs.values())]
        for n, i in enumerate(positions):  # Such a result is often a statistic, which the backward pass ignores.
            if i in first.results and trained and all(call.results[i].is_left_out for call in trained):
                results[n] += ".detach()"
        updates = {name: text for name, text in updates.items() if text != name}
        if updates and (results or len(updates) > 1):  # Everything is computed from the old values.
            results = [text if text.isidentifier() else writer.variable("result", text) for text in results]
            updates = {name: writer.variable(f"new_{name}", text) for name, text in updates.items()}
        statements = [*writer.statements, *(f"{name}.copy_({text})" for name, text in updates.items())]
        statements += [f"return {', '.join(results)}"] if results else []
        parameters = self._parameters(statements)
        if not parameters:
            raise Mismatch
        # By keyword only, so that it gets what it names, in whatever order the launcher takes its own.
        self.contract.reference = Function(_function("reference", ["*", *parameters], statements), writer.symbols)
        return set(parameters)

    def _type(self, name: str, variables: dict[str, tuple[Any, ...]]) -> str:
        column: Column = tuple(seen and seen.dtype for seen in self._sizes.column(name))
        for variable, other in variables.items():
            if agree(column, other) and (varies(column) or None in column):
                return variable
        if not varies(column):
            return ELEMENT_TYPES[next(filter(None, column))]
        if any(
            next(filter(None, other)).is_floating_point == next(filter(None, column)).is_floating_point
            for other in variables.values()
        ):
            raise Mismatch  # Two variables would also allow pairs of types that no test has.
        variables[variable := unused_name(["T", "DT", "TYPE"], self._sizes.taken)] = column
        self._sizes.taken.add(variable)
        return variable

    def _add_arguments(self, used: set[str], followed: set[str] | None) -> None:
        """`followed` are the names that the reference uses, if there is one."""
        contract, sizes, calls = self.contract, self._sizes, self._calls
        variables: dict[str, tuple[Any, ...]] = {}
        types = {
            name: self._type(name, variables) for name in sorted(sizes.tensors, key=lambda x: None in sizes.column(x))
        }
        for name in self._names:
            if name in self._scalars and (name in used or name in sizes.used_factors):
                contract.arguments.append(self._scalars[name])
            elif name in sizes.tensors:
                contract.arguments.append(self._tensor_line(name, types[name], followed))
        for name in self._scope.must_fix & self._scalars.keys():
            del self._scalars[name].choices[1:]
        for variable, column in variables.items():
            contract.types.append(
                Line(f"{variable} in {' '.join(dict.fromkeys(ELEMENT_TYPES[x] for x in column if x))}")
            )
        if all(reference.is_differentiable for reference in self._references):
            wanted = {name for call in calls for name, seen in call.inputs.items() if seen.has_gradient}
            is_followed = (lambda name: True) if followed is None or contract.builds else followed.__contains__
            contract.gradients = [name for name in self._names if name in wanted and is_followed(name)]
        self._add_outputs(variables)

    def _tensor_line(self, name: str, element_type: str, followed: set[str] | None) -> TensorLine:
        column = self._sizes.column(name)
        seen = list(filter(None, column))
        is_written = any(tensor.is_written for tensor in seen)
        is_free = not is_written and (seen[0].is_weight if followed is None else name in followed)
        domain = domain_of(name, self._calls, self._sizes, is_free, self.contract.is_heavy)
        line = TensorLine(
            name, f"{element_type}[{', '.join(self._sizes.shapes[name])}]", domain.modifiers, domain.as_seen
        )
        line.is_optional, line.is_contiguous = None in column, f"{name}.is_contiguous()" in self._calls[0].claims
        line.is_contiguous &= all(tensor.is_contiguous for tensor in seen)
        if is_written and self._references and name not in self._references[0].updates:
            line.is_overwritten, line.remark = True, "the launcher changes it, and the tests do not say to what"
        else:
            line.is_inout = is_written
        if domain.build:
            self.contract.builds.insert(0, Line(f"build {name} = {domain.build[0]}", domain.build[1]))
        for scalar in self._scalars.values():  # As with `ignore_index`, which must stay what the tensor holds.
            if str(domain.outlier) in scalar.choices and domain.outlier is not None:
                scalar.choices = [str(domain.outlier)]
        return line

    def _add_outputs(self, variables: dict[str, tuple[Any, ...]]) -> None:
        lines: list[str] = []
        for i in range(len(self._calls[0].results)) if self._chosen is None else self._chosen:
            results = [call.results[i] for call in self._calls if i < len(call.results)]
            name = unused_name([f"result{len(lines)}"], self._sizes.taken)
            if len(results) < len(self._calls) or len({(r.dtype is None, len(r.shape)) for r in results}) > 1:
                return
            if (dtype := results[0].dtype) is None or dtype not in ELEMENT_TYPES:
                lines.append(f"out {name} ignored")
                continue
            dtypes = tuple(result.dtype for result in results)
            element = next((v for v, other in variables.items() if agree(dtypes, other)), ELEMENT_TYPES[dtype])
            columns = zip(*(result.shape for result in results), strict=True)
            shape = ["1" if set(sizes) == {1} else self._sizes.only_dim_like(sizes) for sizes in columns]
            if None in shape:
                return
            lines.append(f"out {name}: {element}[{', '.join(filter(None, shape))}]")
        self.contract.outputs = lines

    def _add_sizes(self) -> None:
        contract, sizes, calls = self.contract, self._sizes, self._calls
        contract.rules = list(sizes.rules)
        outside = {
            size
            for name in sizes.tensors
            if not next(filter(None, sizes.column(name))).is_weight
            for size in sizes.shapes[name]
        }
        weights = [sizes.shapes[name] for name in sizes.tensors if next(filter(None, sizes.column(name))).is_weight]
        # A size of a module's weights is free if the module is told it. If it is told none, it cannot need any.
        known = names_in("\n".join(self._scope.formulas.values() or outside))
        unknown = names_in("\n".join(size for shape in weights for size in shape)) - known
        kept = {dim: "it is a size of the module's weights" for dim in sizes.dims if dim in unknown} | sizes.kept
        for dim, why in kept.items():
            contract.choices[dim] = [next(size for size in sizes.dims[dim] if size is not None)], why
        if contract.is_heavy:
            self._limit_compiles(self._compiled)
        elif self._compiled and calls[0].kernel_length > _LONG_KERNELS:
            self._limit_one_dim(self._compiled[0])
        if self._scope.must_keep_sizes:
            contract.keep_sizes("the reference has a number in it that may depend on this")
        contract.most_tries = _MOST_TRIES
        for i, call in enumerate(calls):
            words = [f"{dim}={column[i]}" for dim, column in sizes.dims.items() if column[i] is not None]
            if words and not call.is_scaled and _elements(call) <= _MOST_TRIED_ELEMENTS:
                contract.shapes.append((i, " ".join(words)))

    def _limit_one_dim(self, dim: str) -> None:
        """It keeps a few of the tests' values, and gets one that fills no block if nothing speaks against that."""
        seen = sorted(set(self._sizes.dims[dim]) - {None})
        texts = [
            *(size for shape in self._sizes.shapes.values() for size in shape),
            *(x.text for x in self.contract.rules),
        ]
        is_bound = any(dim in names_in(text) and text != dim and not text.startswith(f"{dim} <=") for text in texts)
        choices = sorted({*seen[:2], *seen[-1:], *([] if is_bound else [_AWKWARD_SIZE])})
        self.contract.choices.setdefault(dim, (choices, _why_few(seen, choices)))

    def _limit_compiles(self, compiled: list[str]) -> None:
        """Each value of a constexpr costs a compile, so such dims keep those of one or two small calls."""
        sizes, calls, is_slow = self._sizes, self._calls, self._calls[0].kernel_length > _HEAVY_KERNELS
        rows = {tuple(sizes.dims[dim][i] or 0 for dim in compiled) for i in range(len(calls))}
        # A size of 1 hides a wrong stride.
        best = sorted(rows, key=lambda row: (0 in row, 1 in row, max(row, default=0), row))[: 2 - is_slow]
        for n, dim in enumerate(compiled):
            if choices := sorted({row[n] for row in best} - {0}):
                self.contract.choices.setdefault(
                    dim, (choices, _why_few(sorted(set(sizes.dims[dim]) - {None}), choices))
                )
        for line in self.contract.types if is_slow else ():
            variable, _, *types = line.text.split()
            line.text, line.guess = f"{variable} in {types[0]}", _why_few(types, types[:1])


def _why_few(seen: list[Any], kept: list[Any]) -> str:
    others = " ".join(str(value) for value in seen if value not in kept)
    return "each value costs a compile" + (f"; the tests also have {others}" if others else "")


def _is_compiled(sizes: Column, calls: list[Observation]) -> bool:
    """Whether a kernel gets this size as a constexpr. If it has only other names at run time, that one is a block's."""

    def names_among(arguments: list[dict[str, int]]) -> set[str]:
        return {name for name in arguments[0] if agree(sizes, tuple(given.get(name) for given in arguments))}

    constant, variable = names_among([x.constexprs for x in calls]), names_among([x.integers for x in calls])
    return bool(constant & variable if variable else constant)


def _can_declare(value: Any) -> bool:
    if type(value) is str:
        return bool(_PLAIN_TEXT.fullmatch(value))
    return value is None or (type(value) in (bool, int, float) and abs(value) < 2**63)


def _contract(calls: list[Observation]) -> Contract:
    try:
        return _Drafter(calls, separates=True).contract
    except Ambiguous:
        return _Drafter(calls, separates=False).contract


def _fitting(seed: Observation, calls: list[Observation]) -> list[Observation]:
    group: list[Observation] = []
    for call in [seed, *(call for call in calls if call is not seed)]:
        try:
            _contract(sorted([*group, call], key=_elements))
            group.append(call)
        except Mismatch:
            if not group:
                break
    return sorted(group, key=_elements)


def _worth(calls: list[Observation]) -> tuple[Any, ...]:
    reference, inputs = calls[0].reference, [seen for call in calls for seen in call.inputs.values()]
    has_gradients = any(seen.has_gradient for seen in inputs)
    is_plain = not any(call.builds or (call.reference and call.reference.adjustments) for call in calls)
    shapes = {tuple(seen.shape for seen in call.inputs.values()) for call in calls}
    return reference is not None, min(len(shapes), 2), has_gradients, is_plain, len(calls)


def draft(every_call: list[Observation]) -> Contract | str:
    """Or why there is no draft."""
    # A loop that runs once looks like no loop.
    looping = {call.function: call.no_reference for call in every_call if call.has_loop}
    for call in every_call:
        if call.function in looping:
            call.reference, call.no_reference = None, looping[call.function]
    calls = sorted((call for call in every_call if call.call), key=lambda call: (not call.reference, _elements(call)))
    calls = [call for call in calls if call.inputs][:_MOST_CALLS]
    groups: list[list[Observation]] = []
    for seed in calls:
        if len(groups) < _MOST_SEEDS and not any(seed in group for group in groups):
            groups += filter(None, [_fitting(seed, calls)])
    if not groups:
        problem = next((call.problem for call in every_call if call.problem), "")
        return problem or ("no contract can describe its arguments" if calls else "it takes no tensor")
    best = max(groups, key=_worth)
    contract = _contract(best)
    tests = list(dict.fromkeys(call.function for call in best))
    more = f" and {len(tests) - 1} more" if tests[1:] else ""
    contract.origin = f"From {len(best)} of {len(every_call)} calls, in {tests[0]}{more}."
    reasons = [call.no_reference for call in (*best, *every_call) if call.no_reference and not contract.reference]
    contract.no_reference = min(reasons, key=NOT_COMPARED.__eq__, default="")
    faults = [f"In {call.test} it has this finding: {call.fault}" for call in every_call if call.fault]
    contract.notes += faults[:1]
    return contract
