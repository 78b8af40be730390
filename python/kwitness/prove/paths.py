"""Explores a launcher's paths by running it again for each, with another script of decisions."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from kwitness import frames
from kwitness.native import Location
from kwitness.prove.engine import Engine

# A loop whose length depends on a size has a path for each length.
_MOST_FORKS = 48
KEEPS_STATE = "the launcher keeps state from one call to the next"


class Abandoned(BaseException):
    """Unwinds the launcher when its path cannot be followed. `except Exception` does not catch it."""


@dataclass
class _Fork:
    question: object
    ways: int
    taken: int = 0


class Path:
    """One run of the launcher. Terms and formulas are text, in the prefix form that the engine reads."""

    def __init__(self, engine: Engine, script: list[_Fork], answers: dict[Any, Any]) -> None:
        self.facts: list[str] = []
        self.loose_strides: list[tuple[str, str, str]] = []  # As LooseStride in the engine.
        self.launches: list[bytes] = []
        self.assumptions: list[str] = []
        self.gap: tuple[str, Location] | None = None  # Why it does not stand for all the calls that it should.
        self.text_at: Location | None = None  # Where a symbol was turned into text.
        self.tuner_choice = 0
        self.has_just_tested_data = False  # The latest decision was on a value in a tensor, and no launch has followed.
        self.storages: list[Any] = []
        self.applied: list[Any] = []  # The autograd functions that await a backward pass.
        self.engine, self._script, self._answers = engine, script, answers
        self._forks = self._names = 0
        self._known: dict[str, Any] = {}

    def new_name(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def note_gap(self, reason: str, where: Location | None = None) -> None:
        self.gap = self.gap or (reason, where or frames.caller())

    def fork(self, question: object, ways: int) -> int:
        """Takes one of several ways. Other runs take the others."""
        if ways == 1:
            return 0
        if self._forks == len(self._script):
            if self._forks == _MOST_FORKS:
                give_up("the launcher's decisions do not end")
            self._script.append(_Fork(question, ways))
        fork = self._script[self._forks]
        if (fork.question, fork.ways) != (question, ways):
            give_up(KEEPS_STATE)
        self._forks += 1
        self.has_just_tested_data = question == "data" or "symbol value" in str(question)
        return fork.taken

    def has_followed_script(self) -> bool:
        return self._forks == len(self._script)

    def _ask(self, verb: str, subject: Any) -> Any:
        key = verb, tuple(self.facts), str(subject)
        if key not in self._answers:
            self._answers[key] = self.engine.ask(verb, self.facts, subject)
        return self._answers[key]

    def which(self, cases: Sequence[str]) -> int:
        """Takes one of the cases that can hold. Together they must cover everything."""
        possible = self._ask("possible", list(cases))
        if not possible:
            raise Abandoned  # No call comes this way, which the solver could not tell before.
        chosen: int = possible[self.fork(cases[possible[0]], len(possible))]
        if len(possible) > 1:
            self.facts.append(cases[chosen])
        return chosen

    def decide(self, formula: str) -> bool:
        if formula not in self._known:
            self._known[formula] = self.which((f"not {formula}", formula)) == 1
        return bool(self._known[formula])

    def implies(self, formula: str) -> bool:
        return bool(self._known.get(formula) or not self._ask("possible", [f"not {formula}"]))

    def has_few_values(self, term: str) -> bool:
        return bool(self._ask("values", term)["complete"])

    def value_of(self, term: str, use: str) -> int:
        """Takes one of a term's values. If it has too many, a few are still worth searching for bugs."""
        if term not in self._known:
            answer = self._ask("values", term)
            if not answer["complete"]:
                self.note_gap(f"a size with too many possible values is {use}")
            if not answer["values"]:
                raise Abandoned
            self._known[term] = answer["values"][self.fork(term, len(answer["values"]))]
            self.facts.append(f"== {term} {self._known[term]}")
        return int(self._known[term])


running: Path | None = None


def current() -> Path:
    if running is None:
        raise Abandoned("a branch on the number of SMs is taken while a module is imported")
    return running


def give_up(reason: str) -> NoReturn:
    current().note_gap(reason)
    raise Abandoned


def explore(engine: Engine, run: Callable[[Path], None]) -> Iterator[Path]:
    """Runs each path, and then each again in reverse, in case one has left behind what no State sees."""
    answers: dict[Any, Any] = {}

    def follow(script: list[_Fork]) -> Path:
        global running
        path = running = Path(engine, script, answers)
        try:
            run(path)
        finally:
            running = None
        return path

    script: list[_Fork] = []
    followed = []
    while True:
        path = follow(script)
        if not path.has_followed_script():
            path.note_gap(KEEPS_STATE, Location("", 0))
        if not path.gap:
            followed.append(([*map(copy.copy, script)], path.facts, path.launches))
        yield path
        while script and script[-1].taken + 1 == script[-1].ways:
            script.pop()
        if not script:
            break
        script[-1].taken += 1
    for script, facts, launches in reversed(followed):
        path = follow(script)
        if path.gap or (path.facts, path.launches) != (facts, launches):
            path.note_gap(KEEPS_STATE, Location("", 0))
            yield path
            return
