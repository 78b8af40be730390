"""Gives a launcher that the tests compare only with another launcher the reference of that one.

A launcher cannot be a reference itself: the oracle needs PyTorch's steps to derive a tolerance.
"""

import contextlib
import dataclasses
from collections.abc import Callable

from kwitness.init.suite.records import Launcher, Mismatch, Observation, Term

Calls = dict[Launcher, list[Observation]]


def _replaced(term: Term, replace: Callable[[Term], Term | None], done: dict[Term, Term]) -> Term:
    if term not in done:
        done[term] = replace(term) or dataclasses.replace(
            term, children=tuple(_replaced(child, replace, done) for child in term.children)
        )
    return done[term]


class _Loan:
    """The reference of `lender`, a call of the same launcher as `call`, on the arguments of `call`."""

    def __init__(self, call: Term, lender: Observation) -> None:
        if not lender.call or not lender.reference or lender.call.head != call.head:
            raise Mismatch
        if lender.builds or lender.reference.adjustments or lender.reference.updates:
            raise Mismatch
        self._lender, self._results = lender, lender.reference.results
        self._given: dict[str, Term] = {}
        for theirs, ours in zip(lender.call.children[1:], call.children[1:], strict=True):
            if theirs.kind != "name" or (theirs.head in lender.inputs) != (ours.dtype is not None):
                raise Mismatch
            self._given[theirs.head] = ours
        self._followed: set[str] = set()
        done: dict[Term, Term] = {}
        self._results = {i: _replaced(term, self._argument, done) for i, term in self._results.items()}
        for name, scalar in lender.scalars.items():
            own = self._given.get(name)
            if not own or own.kind != "constant" or (name not in self._followed and own.head.value != scalar.value):
                raise Mismatch

    def _argument(self, term: Term) -> Term | None:
        if term.kind == "name":
            if term.head not in self._given:
                raise Mismatch
            return self._given[term.head]
        if term.kind != "constant":
            return None
        if term.head.is_size:
            raise Mismatch
        for name, scalar in self._lender.scalars.items():
            is_namesake = name == term.head.keyword or (scalar.variable and scalar.variable == term.head.variable)
            if is_namesake and scalar.value == term.head.value and name in self._given:
                self._followed.add(name)
                return self._given[name]
        return None

    def result(self, pick: Term) -> Term:
        for i, result in enumerate(self._lender.results):
            if result.pick == pick.head and i in self._results:
                term = self._results[i]
                while term.kind == "cast":
                    term = term.children[0]
                # Its type in this call is not known.
                return Term("cast", None, (dataclasses.replace(term, dtype=None),), pick.dtype)
        raise Mismatch


def _borrow(borrower: Observation, calls: Calls) -> None:
    assert borrower.peer is not None
    loans: dict[Term, _Loan] = {}

    def replace(term: Term) -> Term | None:
        if term.launcher:
            raise Mismatch
        call = term.children[0] if term.kind == "form" and term.children else term
        if not call.launcher or call.children[0].kind != "symbol":
            return None
        if any(part.launcher for argument in call.children for part in argument.walk()):
            raise Mismatch
        for lender in calls.get(call.launcher, ()):
            if call not in loans and _has_same_ranks(call, borrower, lender):
                with contextlib.suppress(Mismatch):
                    loans[call] = _Loan(call, lender)
        if call not in loans:
            raise Mismatch
        return loans[call].result(term)

    done: dict[Term, Term] = {}
    if not borrower.peer.updates:
        results = {i: _replaced(term, replace, done) for i, term in borrower.peer.results.items()}
        borrower.reference = dataclasses.replace(borrower.peer, results=results)


def _has_same_ranks(call: Term, borrower: Observation, lender: Observation) -> bool:
    pairs = zip(lender.call.children[1:] if lender.call else (), call.children[1:], strict=False)
    inputs = [(lender.inputs.get(a.head), borrower.inputs.get(b.head)) for a, b in pairs if a.kind == b.kind == "name"]
    return all(len(a.shape) == len(b.shape) for a, b in inputs if a and b)


def lend_references(calls: Calls) -> None:
    for _ in range(2):  # A borrower may lend in turn.
        for borrower in (call for some in calls.values() for call in some if call.peer and not call.reference):
            with contextlib.suppress(Mismatch):
                _borrow(borrower, calls)
