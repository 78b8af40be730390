"""Makes each of unittest's tests a case, where unittest runs them itself."""

import unittest
from typing import Any

from kwitness import native
from kwitness.run import watch
from kwitness.standin.patching import wrap


def _settle(stop: watch.Stop | None, error: BaseException | None) -> None:
    if stop is None:
        return
    watch.begin_test(watch.current_test())  # Its clean-up may need the GPU.
    if stop.kind and not stop.is_listed:
        raise AssertionError(stop.text(error)) from None
    raise unittest.SkipTest(stop.text(None).partition("\n")[0]) from None


def _hook_phase(name: str) -> None:
    @wrap(unittest.TestCase, name)
    def _(original: Any, test: unittest.TestCase, *args: Any) -> Any:
        if test not in _own:
            return original(test, *args)
        try:
            original(test, *args)
        except (Exception, native.CaseEnded) as error:
            _settle(watch.stop_after(error), error)
            raise
        watch.repeat_as_ptx()
        return _settle(watch.stop_after(None), None)


_own: list[unittest.TestCase] = []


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

    for name in ("_callSetUp", "_callTestMethod", "_callTearDown"):
        _hook_phase(name)
