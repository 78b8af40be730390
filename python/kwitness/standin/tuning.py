"""Decides which config wins an autotuner's contest. The tuner itself runs unchanged, on a false clock."""

from collections.abc import Callable
from typing import Any

from kwitness import native
from kwitness.standin.device import device

# A cold tuner's side effects show after a few configs, and each one costs a compile.
_MOST_TIMED = 4

_contests: dict[Any, "Contest"] = {}


def forget_all() -> None:
    _contests.clear()


def contest(tuner: Any) -> "Contest":
    if tuner not in _contests:
        _contests[tuner] = Contest(tuner)
    return _contests[tuner]


def _describe(config: Any) -> str:
    return ", ".join(f"{name}={value}" for name, value in config.all_kwargs().items())


class _WarmCache(dict[Any, Any]):
    """A tuner's cache that has met every key before."""

    def __init__(self, choose: Callable[[], Any]) -> None:
        self._choose = choose

    def __contains__(self, key: object) -> bool:
        return True

    def __missing__(self, key: object) -> Any:
        return self.setdefault(key, self._choose())


class Contest:
    """One autotuner during one case."""

    def __init__(self, tuner: Any) -> None:
        self._tuner = tuner
        self._name: str = tuner.base_fn.__name__
        self._kwargs: dict[str, Any] = {}
        self._ranking: list[Any] = []
        self._dropped: list[Any] = []
        tuner.cache_results = False
        tuner.cache = {} if device.cold_tuner else _WarmCache(self._warm_winner)

    def shortlist(self, configs: list[Any]) -> list[Any]:
        """The configs to time, in the tuner's own order."""
        configs = list(configs)
        first = device.tuner_choice % len(configs)
        if pinned := device.pinned_configs.get(self._name):
            first = next((i for i, config in enumerate(configs) if _describe(config) == pinned), first)
        ranking = configs[first:] + configs[:first]
        self._ranking = [config for config in ranking if config not in self._dropped] or ranking
        return [config for config in configs if config in self._ranking[:_MOST_TIMED]]

    def place(self, config: Any) -> int:
        return self._ranking.index(config) + 1 if config in self._ranking else len(self._ranking) + 1

    def _warm_winner(self) -> Any:
        self._tuner.prune_configs(self._kwargs)
        return self._ranking[0]

    def run(self, launch: Callable[[], Any], kwargs: dict[str, Any], disqualification: type[Exception]) -> Any:
        """A real tuner drops a config that raises `disqualification`, so such a config cannot have won."""
        self._kwargs = kwargs
        tuner = self._tuner
        tuner.best_config = None
        try:
            while True:
                try:
                    return launch()
                except disqualification:
                    if len(self._ranking) <= 1 or tuner.best_config in self._dropped:
                        raise
                    self._dropped.append(tuner.best_config)
                    tuner.cache.clear()
        finally:
            if len(tuner.configs) > 1:
                winner = tuner.best_config or (self._ranking or tuner.configs)[0]
                native.add_tuning(self._name.encode(), _describe(winner).encode(), len(tuner.configs))
