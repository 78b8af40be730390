"""Decides which config wins an autotuner's contest. The tuner itself runs unchanged, on a false clock."""

from collections.abc import Callable
from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources, PTXASError

from kwitness import native
from kwitness.standin.device import device
from kwitness.standin.patching import wrap

# A cold tuner's side effects show after a few configs, and each one costs a compile.
_MOST_TIMED = 4

_contests: dict[Any, "_Contest"] = {}
_launching: list["_Contest"] = []
# Each tuner's cache at the end of the latest case that followed no earlier call.
_remembered: dict[Any, dict[Any, Any]] = {}
_tuned: set[Any] = set()  # The functions whose tuners have run.


def is_tuned(kernel: Any) -> bool:
    return kernel.fn in _tuned


def end_case() -> None:
    if not _contests and not _remembered:
        return
    if not device.case.after_earlier_call:
        _remembered.clear()
        _remembered.update({tuner: tuner.cache for tuner in _contests})
    _contests.clear()


def _contest(tuner: Any) -> "_Contest":
    if tuner not in _contests:
        _contests[tuner] = _Contest(tuner)
    return _contests[tuner]


def _describe(config: Any) -> str:
    return ", ".join(f"{name}={value}" for name, value in config.all_kwargs().items())


def has_choice() -> bool:
    """Whether the kernel that is being launched has a tuner with another config to fall back on."""
    return bool(_launching) and _launching[-1].has_choice()


def tuned_names() -> set[str]:
    """The constants and options that the tuner of the kernel that is being launched chooses."""
    return {name for config in _launching[-1].tuner.configs for name in config.all_kwargs()} if _launching else set()


class _WarmCache(dict[Any, Any]):
    """A tuner's cache that has met every key before."""

    def __init__(self, known: dict[Any, Any], choose: Callable[[], Any]) -> None:
        super().__init__(known)
        self._choose = choose

    def __contains__(self, key: object) -> bool:
        return True

    def __missing__(self, key: object) -> Any:
        return self.setdefault(key, self._choose())


class _Contest:
    """One autotuner during one case."""

    def __init__(self, tuner: Any) -> None:
        self.tuner = tuner
        self._position = len(_contests)
        namesakes = sum(other.base_fn.__name__ == tuner.base_fn.__name__ for other in _contests)
        self._name: str = tuner.base_fn.__name__ + (f" ({namesakes + 1})" if namesakes else "")
        # About the current launch. The ranking is empty if its config was in the cache.
        self._kwargs: dict[str, Any] = {}
        self._ranking: list[Any] = []
        self._dropped: list[Any] = []
        self._narrowed = False
        known = _remembered.get(tuner, {}) if device.case.after_earlier_call else {}
        tuner.cache_results = False
        # A watched program has one process, in which a tuner is cold at first.
        is_cold = device.case.cold_tuner or (device.case.watched and tuner.base_fn not in _tuned)
        _tuned.add(tuner.base_fn)
        tuner.cache = dict(known) if is_cold else _WarmCache(known, self._warm_winner)

    def shortlist(self, configs: list[Any]) -> list[Any]:
        """The configs to time, in the tuner's own order."""
        # Past the first round of choices the tuners of a case stop agreeing, as real ones may.
        rounds, first = divmod(device.case.tuner_choice, len(configs))
        first = (first + rounds * self._position) % len(configs)
        if pinned := device.case.pinned_configs.get(self._name):
            first = next((i for i, config in enumerate(configs) if _describe(config) == pinned), first)
        self._ranking = [config for config in configs[first:] + configs[:first] if config not in self._dropped]
        self._narrowed |= len(self._ranking) < len(self.tuner.configs)
        return [config for config in configs if config in self._ranking[:_MOST_TIMED]]

    def has_choice(self) -> bool:
        return len(self._ranking) > 1

    def time(self, config: Any, real: list[float]) -> list[float]:
        self._narrowed |= real[0] == float("inf")
        place = self._ranking.index(config) if config in self._ranking else len(self._ranking)
        return [time * (place + 1) for time in real]

    def _warm_winner(self) -> Any:
        configs = list(self.tuner.prune_configs(self._kwargs))
        if not self._ranking:  # The tuner has a way of its own to prune.
            self.shortlist(configs)
        return self._ranking[0]

    def run(self, launch: Callable[[], Any], kwargs: dict[str, Any]) -> Any:
        tuner = self.tuner
        self._kwargs, self._dropped = kwargs, []
        _launching.append(self)
        try:
            while True:
                self._ranking, tuner.best_config = [], None
                try:
                    return launch()
                # A real tuner drops such a config, so it cannot have won for this call.
                except (CompileTimeAssertionFailure, OutOfResources, PTXASError):
                    if not self.has_choice() or tuner.best_config not in self._ranking:
                        raise
                    self._dropped.append(tuner.best_config)
                    tuner.cache.popitem()
        finally:
            _launching.pop()
            if len(tuner.configs) > 1:
                winner = _describe(tuner.best_config or (self._ranking or tuner.configs)[0])
                native.add_tuning(self._name.encode(), winner.encode(), len(tuner.configs), self._narrowed)


def run_once(call: Callable[[], object], **options: Any) -> list[float]:
    call()
    return [1.0] * 3


def _watch_runs(kind: type) -> None:
    if "run" not in vars(kind):
        return

    @wrap(kind, "run")
    def _(original: Any, tuner: Any, *args: Any, **kwargs: Any) -> Any:
        contest = _contest(tuner)
        if contest in _launching:
            return original(tuner, *args, **kwargs)
        return contest.run(lambda: original(tuner, *args, **kwargs), kwargs)


def install() -> None:
    # A property, so that it also hides a `do_bench` that a tuner was given.
    Autotuner.do_bench = property(lambda tuner: run_once, lambda tuner, value: None)

    @wrap(Autotuner, "prune_configs")
    def _(original: Any, tuner: Any, kwargs: Any) -> Any:
        configs = list(original(tuner, kwargs))
        return _contest(tuner).shortlist(configs) if _launching and configs else configs

    @wrap(Autotuner, "_bench")
    def _(original: Any, tuner: Any, *args: Any, config: Any, **kwargs: Any) -> list[float]:
        return _contest(tuner).time(config, original(tuner, *args, config=config, **kwargs))

    _watch_runs(Autotuner)
    # A library's own tuner may have a `run` that never calls Triton's.
    Autotuner.__init_subclass__ = classmethod(_watch_runs)
