"""Makes each of unittest's tests a case, where unittest runs them itself."""

import contextlib
import unittest
from collections.abc import Iterator
from typing import Any

from kwitness import native
from kwitness.run import watch
from kwitness.standin.patching import wrap

_own: list[unittest.TestCase] = []  # Those that are running, and not under pytest.


def _settle(stop: watch.Stop | None, error: BaseException | None) -> None:
    if stop is None:
        return
    watch.begin_test(watch.current_test())  # Its clean-up may need the GPU.
    if stop.fails:
        raise AssertionError(stop.text(error)) from None
    raise unittest.SkipTest(stop.text(None).partition("\n")[0]) from None


@contextlib.contextmanager
def _settling() -> Iterator[None]:
    try:
        yield
    except (Exception, native.CaseEnded) as error:
        _settle(watch.stop_after(error), error)
        raise
    _settle(watch.stop_after(None), None)


def _hook_phase(name: str, repeats: bool) -> None:
    @wrap(unittest.TestCase, name)
    def _(original: Any, test: unittest.TestCase, *args: Any) -> None:
        if test not in _own:
            return original(test, *args)
        with _settling():
            try:
                original(test, *args)
            finally:
                if repeats:
                    watch.repeat_as_ptx()


def install() -> None:
    @wrap(unittest.TestCase, "run")
    def _(original: Any, test: unittest.TestCase, *args: Any, **kwargs: Any) -> Any:
        if watch.current_test():  # pytest is running it.
            return original(test, *args, **kwargs)
        watch.repeat_as_ptx()
        watch.begin_test(test.id())
        _own.append(test)
        try:
            return original(test, *args, **kwargs)
        finally:
            _own.pop()
            watch.begin_test("")

    @wrap(unittest.TestCase, "subTest")
    @contextlib.contextmanager
    def _(original: Any, test: unittest.TestCase, *args: Any, **kwargs: Any) -> Iterator[None]:
        with original(test, *args, **kwargs), _settling() if test in _own else contextlib.nullcontext():
            yield

    _hook_phase("_callSetUp", repeats=False)  # That would forget what it has left unwritten.
    _hook_phase("_callTestMethod", repeats=True)
    _hook_phase("_callTearDown", repeats=True)
