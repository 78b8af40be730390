"""Errors that the stand-in raises because a real GPU would. They are the launcher's fault, and it may catch them."""

from typing import NamedTuple, TypeVar

_Error = TypeVar("_Error", bound=BaseException)


class Refusal(NamedTuple):
    fix: str
    of_launch: bool


def refusal(error: _Error, fix: str = "", of_launch: bool = False) -> _Error:
    """The error has the type and the words of torch's or Triton's own."""
    vars(error)["_kwitness_refusal"] = Refusal(fix, of_launch)
    return error


def refusal_in(error: BaseException) -> Refusal | None:
    return vars(error).get("_kwitness_refusal")
