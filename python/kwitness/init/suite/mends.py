"""Changes a draft whose trial says more about the draft than about the launcher.

A wrong number, a bad access or a race on sizes and values like the tests' is never mended: it is what the draft is for.
Every mend says what it took out, since the launcher's callers may need just that.
"""

import copy
import linecache
import math
import re
from collections.abc import Callable, Iterator
from functools import partial

from kwitness.init.draft import Line
from kwitness.init.suite.contract import Contract
from kwitness.results import Finding, Result

# It changes a draft and says how, or is None if it does not apply.
Mend = Callable[[Contract], str | None]

_MENDED = "mended"
_DENSE_ROWS = ".stride(-1) == 1"
_LEAST_JUDGED_SHARE = 0.5
_LARGEST_DIVISOR = 16


def _is_about_layout(finding: Finding) -> bool:
    line = finding.excluding_line or ""
    return finding.bug_class == "stride" or bool(re.search(r"\.stride\(| contiguous$|aligned\(", line))


def _is_refusal(finding: Finding) -> bool:
    source = linecache.getline(finding.file or "", finding.line or 0).strip()
    return finding.kind == "launch_error" or (finding.kind == "exception" and source.startswith(("assert", "raise")))


def _set_upstream(contract: Contract, modifier: str, change: str) -> str | None:
    if modifier in contract.upstream or not contract.gradients:
        return None
    contract.upstream.append(modifier)
    return change


def _allow_write(contract: Contract, name: str) -> str | None:
    if name.endswith(".grad"):
        return _set_upstream(contract, "overwritten", "lets the backward pass overwrite the upstream gradient")
    # If the tests' own calls left it alone, only a backward pass can have meant to write.
    if contract.has_run and not contract.gradients:
        return None
    lines = [line for line in contract.tensors if line.name == name and not line.is_overwritten and not line.is_inout]
    for line in lines:
        line.is_overwritten = True
    return f"lets the launcher overwrite {name}" if lines else None


def _allow_writes_to_results(contract: Contract) -> str | None:
    if contract.overwrites_outputs or not contract.outputs:
        return None
    contract.overwrites_outputs = True
    return "lets the launcher overwrite its results later"


def _require(contract: Contract, line: str | None) -> str | None:
    """Adds a constraint, unless one of the tests' own calls breaks it."""
    if not line or not contract.sizes.holds(line) or any(rule.text == line for rule in contract.rules):
        return None
    contract.rules += [Line(text, _MENDED) for text in line.split(", ")]
    return f"requires `{line}`"


def _require_layout(contract: Contract, line: str) -> str | None:
    if line.startswith("upstream"):
        return _set_upstream(contract, "contiguous", "allows only contiguous upstream gradients")
    if any(".stride(" in rule.text and rule.guess == _MENDED for rule in contract.rules):
        return None  # One line after another would take too many trials.
    change = _require(contract, line)
    if change and line.endswith(_DENSE_ROWS):
        # Kernels that need it of one tensor nearly always do of the others.
        others = [x.name for x in contract.tensors if not x.is_contiguous and not x.type.endswith("[]")]
        if [name for name in others if _require(contract, name + _DENSE_ROWS)]:
            change += ", and the same of the other tensors"
    return change


def _require_contiguous(contract: Contract) -> str | None:
    free = [tensor for tensor in contract.tensors if not tensor.is_contiguous]
    dense = [tensor for tensor in free if all(x.is_contiguous for x in contract.sizes.column(tensor.name) if x)]
    for tensor in dense:
        tensor.is_contiguous = True
        contract.rules = [rule for rule in contract.rules if rule.text != tensor.name + _DENSE_ROWS]
    return "allows only contiguous tensors, as in the tests" if dense else None


def _require_all_contiguous(contract: Contract) -> str | None:
    change = "allows only contiguous tensors and upstream gradients"
    _require_contiguous(contract)
    return _set_upstream(contract, "contiguous", change)


def _limit(contract: Contract, finding: Finding) -> str | None:
    """A witness is as small as it can be, so one dim that is far beyond the tests' is just past a limit."""
    seen = {dim: max(filter(None, column), default=0) for dim, column in contract.sizes.dims.items()}
    large = [f"{dim} <= {size - 1}" for dim, size in finding.dims.items() if size > max(seen.get(dim, size), 64)]
    return _require(contract, large[0]) if len(large) == 1 else None


def _narrow_values(contract: Contract) -> str | None:
    wide = [line for line in contract.tensors if line.values_as_seen]
    for line in wide:
        line.values, line.values_as_seen = line.values_as_seen, ""
    return "allows only values as small as the tests'" if wide else None


def _keep_options(contract: Contract) -> str | None:
    return "allows only the options of one test" if contract.keep_options() else None


def _keep_multiples(contract: Contract, finding: Finding) -> str | None:
    """Requires the powers of two that divide a dim in every test, and not in the witness."""
    lines = []
    for dim, column in contract.sizes.dims.items():
        divisor = math.gcd(_LARGEST_DIVISOR, *filter(None, column))
        if finding.dims.get(dim, 0) % divisor and dim not in contract.choices:
            lines.append(f"{dim} % {divisor} == 0")
    return _require(contract, ", ".join(lines))


def _keep_powers_of_two(contract: Contract, finding: Finding) -> str | None:
    lines = [
        f"{dim} & ({dim} - 1) == 0"
        for dim, column in contract.sizes.dims.items()
        if finding.dims.get(dim, 1).bit_count() > 1 and all(size.bit_count() == 1 for size in filter(None, column))
    ]
    return _require(contract, ", ".join(lines))


def _keep_sizes(contract: Contract) -> str | None:
    return "allows only the sizes and options of one test" if contract.keep_sizes(_MENDED) else None


def _drop_reference(contract: Contract, why: str) -> str | None:
    if not contract.reference:
        return None
    contract.reference, contract.no_reference = None, why
    return "has no reference"


def _drop_gradients(contract: Contract, results: list[str]) -> str | None:
    dropped = [name for name in contract.gradients if f"{name}.grad" in results]
    contract.gradients = [name for name in contract.gradients if name not in dropped]
    return f"leaves out the gradient of {', '.join(dropped)}" if dropped else None


def _drop_backward_pass(contract: Contract) -> str | None:
    had_one, contract.gradients = bool(contract.gradients), []
    return "has no backward pass" if had_one else None


def _drop_rule(contract: Contract, text: str) -> str | None:
    kept = [rule for rule in contract.rules if rule.text != text]
    has_changed, contract.rules = kept != contract.rules, kept
    return f"leaves out `{text}`" if has_changed else None


def _drop_tries(contract: Contract, most: int) -> str | None:
    if len(contract.tries()) <= most:
        return None
    contract.most_tries = most
    return f"leaves out the tests' {'larger ' * most}shapes"


def _after_finding(finding: Finding, is_doubtful: bool) -> Iterator[Mend]:
    line, tensor = finding.excluding_line, finding.tensor or ""
    if finding.kind == "input_modified":
        yield partial(_allow_write, name=tensor)
    if finding.kind == "result_modified":
        yield _allow_writes_to_results
    if finding.bug_class == "kept_state":
        yield partial(_set_upstream, modifier="once", change="runs each backward pass only once")
    if _is_about_layout(finding):
        yield from (partial(_require_layout, line=line or ""), _require_contiguous, _require_all_contiguous)
    elif _is_refusal(finding):
        yield from (partial(_limit, finding=finding), partial(_require, line=line))
        yield from (partial(_keep_multiples, finding=finding), partial(_keep_powers_of_two, finding=finding))
        yield from (_keep_options, _keep_sizes)
    elif finding.kind == "exception":
        yield partial(_require, line=line)
    elif finding.kind == "wrong_signature":
        yield from (partial(_drop_gradients, results=[tensor]), _keep_options, _keep_sizes)
    elif finding.kind in ("mismatch", "non_finite") and not finding.bug_class and not line:
        yield from (_narrow_values, _keep_options)
    if is_doubtful:
        yield _keep_sizes


def _vague_results(result: Result) -> list[str]:
    return [name for name, seen in result.tally.results.items() if seen.judged_share < _LEAST_JUDGED_SHARE]


def _judges_few(result: Result) -> bool:
    return 2 * result.tally.judged < result.cases


def _after_unknown(result: Result) -> Iterator[Mend]:
    if _judges_few(result):
        yield from [_keep_sizes] if result.tally.judged else []
    elif vague := _vague_results(result):
        yield _narrow_values
        yield from [partial(_drop_gradients, results=vague)] if all(name.endswith(".grad") for name in vague) else []
    else:
        yield from (partial(_drop_tries, most=1), partial(_drop_tries, most=0), _drop_backward_pass)
    yield partial(_drop_reference, why="with the tests' own, the verdict was unknown")


def _after_error(result: Result, text: str) -> Iterator[Mend]:
    place = re.match(r"[^:]*\.kw:(\d+)", result.reason or "")
    wrong = text.splitlines()[int(place[1]) - 1].partition("#")[0].strip() if place else ""
    yield partial(_drop_tries, most=0) if wrong.startswith("try ") else partial(_drop_rule, text=wrong)
    yield partial(_drop_reference, why="the tests' own gave an error")


def mended(contract: Contract, result: Result, text: str) -> Iterator[tuple[Contract, str]]:
    """Drafts to try in its place, the mildest first, each with what it does otherwise. `text` is what was tried."""
    mends: Iterator[Mend] = iter(())
    if result.verdict == "reject":
        mends = _after_finding(result.findings[0], contract.sizes.is_doubtful)
    elif result.verdict != "accept":
        mends = _after_unknown(result) if result.verdict == "unknown" else _after_error(result, text)
    for mend in dict.fromkeys(mends):
        other = copy.deepcopy(contract, {id(contract.sizes): contract.sizes})
        if change := mend(other):
            yield other, change


def symptom(result: Result) -> object:
    """If it is the same after a mend, the mend did not help."""
    if result.verdict == "reject":
        found = result.findings[0]
        # Another layout, or a lower limit, is another refusal at the same line.
        is_specific = _is_about_layout(found) or "<=" in (found.excluding_line or "")
        return found.kind, found.file, found.line, found.tensor, is_specific and found.excluding_line
    if result.verdict == "unknown":
        return _judges_few(result), {name.endswith(".grad") for name in _vague_results(result)}
    return result.verdict, re.sub(r"^\S*", "", result.reason or "")
