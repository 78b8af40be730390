"""What `check` and `replay` return. The fields are the keys of `--json`, which docs/reference/json.md describes."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

Verdict = Literal["accept", "reject", "unknown", "error", "known", "proved"]
ProofStatus = Literal["proved", "refuted", "unknown"]

_T = TypeVar("_T")
_VERDICT_OF_STATUS: tuple[Verdict, ...] = ("accept", "reject", "error", "unknown")


@dataclass(frozen=True)
class Mark:
    file: str | None
    line: int | None
    column: int | None
    label: str | None


@dataclass(frozen=True)
class Finding:
    kind: str
    bug_class: str | None
    message: str
    file: str | None
    line: int | None
    dims: Mapping[str, int]
    elements: int
    witness: str | None
    index: tuple[int, ...] | None
    expected: float | None
    actual: float | None
    fix: str | None
    tensor: str | None
    confirmed_in: str | None
    marks: tuple[Mark, ...]
    criterion: Literal["interval", "wide_run", "accuracy"] | None = None
    excluding_line: str | None = None
    on_task_inputs: bool | None = None


@dataclass(frozen=True)
class Unreached:
    """A line that never ran, or a masked access with the `states` that it never had."""

    file: str | None
    line: int
    column: int | None = None
    states: tuple[str, ...] = ()


@dataclass(frozen=True)
class ResultCoverage:
    """How well one result was judged. `sharpness` is about the least error of scale that would have shown."""

    judged_share: float
    sharpness: float | None


@dataclass(frozen=True)
class Tally:
    judged: int
    too_costly: int
    launches: int
    judged_elements: int
    unjudged_elements: int
    worst_ratio: float
    largest_dims: Mapping[str, int]
    loose_ops: tuple[str, ...]
    unreached_lines: tuple[Unreached, ...]
    unreached_masks: tuple[Unreached, ...]
    huge_inputs: int = 0
    huge_skip: str | None = None
    results: Mapping[str, ResultCoverage] = dataclasses.field(default_factory=dict)
    accuracy_tests: int = 0
    worst_accuracy_ratio: float = 0
    sampled: int = 0
    unpassed: Mapping[str, int] = dataclasses.field(default_factory=dict)
    variants: int = 0
    variants_measured: int = 0
    ptx_cases: int = 0
    ptx_arch: str | None = None
    ptx_skip: str | None = None


@dataclass(frozen=True)
class Task:
    """How a solution was checked against its task."""

    problem: str
    shapes: tuple[str, ...]
    own_shape: str | None
    torch_ops: tuple[str, ...]
    own_weights: tuple[str, ...]


@dataclass(frozen=True)
class Proof:
    bounds: ProofStatus
    races: ProofStatus
    overflow: ProofStatus


@dataclass(frozen=True)
class Result:
    """One contract of `check`, or one witness of `replay`. It is true if it lets a run pass."""

    target: str | None
    verdict: Verdict
    reason: str | None
    cases: int
    seconds: float
    findings: tuple[Finding, ...]
    warnings: tuple[Finding, ...]
    known: tuple[Finding, ...]
    fixed: tuple[str, ...]
    seed: int | None
    replayed: str | None
    tally: Tally
    text: str  # The terminal report.
    values_checked: bool = True
    proof: Proof | None = None  # Only from `prove`, as are the next two.
    assumes: tuple[str, ...] = ()
    undecided: tuple[Mark, ...] = ()
    task: Task | None = None
    resumed: bool = False  # It is the result of an earlier run.

    def __bool__(self) -> bool:
        return self.verdict in ("accept", "known", "proved")

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Report:
    """A whole run. It is true if the command would exit 0, so `assert report, str(report)` is a test."""

    verdict: Verdict
    results: tuple[Result, ...]

    def __bool__(self) -> bool:
        return self.verdict == "accept"

    def __str__(self) -> str:
        return "\n".join(result.text for result in self.results)


_ITEM_TYPES: dict[str, type] = {
    "findings": Finding,
    "warnings": Finding,
    "known": Finding,
    "marks": Mark,
    "undecided": Mark,
    "unreached_lines": Unreached,
    "unreached_masks": Unreached,
}
# JSON holds NaN and the infinities as strings.
_NUMBERS = ("expected", "actual", "worst_ratio", "worst_accuracy_ratio", "judged_share", "sharpness")


def _convert(key: str, value: Any) -> Any:
    if key == "proof":
        return _build(Proof, value)
    if key == "tally":
        return _build(Tally, value)
    if key == "task":
        return _build(Task, value)
    if key == "results":
        return {name: _build(ResultCoverage, item) for name, item in value.items()}
    if isinstance(value, list):
        return tuple(_build(_ITEM_TYPES[key], item) if key in _ITEM_TYPES else item for item in value)
    return float(value) if key in _NUMBERS and isinstance(value, str) else value


def _build(kind: type[_T], json: dict[str, Any]) -> _T:
    names = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    return kind(**{key: _convert(key, value) for key, value in json.items() if key in names})


def read_report(status: int, json: dict[str, Any], texts: Sequence[str]) -> Report:
    results = (_build(Result, {**result, "text": text}) for result, text in zip(json["results"], texts, strict=True))
    return Report(_VERDICT_OF_STATUS[status], tuple(results))
