"""Sets kwitness beside other kernel tests, on the corpus. See docs/scoreboard.md."""

import argparse
import functools
import multiprocessing
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.command import CORES, CORPUS, ROOT, describe_machine, labels, print_table
from bench.scoreboard import fixed_shape, hypothesis_loop, kwitness_check, plot
from bench.scoreboard.run import Run

CORRECT = {CORPUS / label["file"]: label["correct"] for label in labels()}
DEFAULT_SECONDS = 10

Runs = dict[Path, Run]


def on_all_cores(test: Callable[[list[Path]], Runs], files: list[Path]) -> Runs:
    shares = [files[core::CORES] for core in range(min(CORES, len(files)))]
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        return {file: run for part in pool.map(test, shares) for file, run in part.items()}


def bar_of(name: str, seeds: list[Runs]) -> plot.Bar:
    def mean_failed(correct: bool) -> float:
        return sum(run.failed for runs in seeds for file, run in runs.items() if CORRECT[file] == correct) / len(seeds)

    correct = sum(CORRECT[file] for file in seeds[0])
    return plot.Bar(name, mean_failed(False), len(seeds[0]) - correct, mean_failed(True), correct)


def row_of(bar: plot.Bar, seeds: list[Runs]) -> list[str]:
    finds = [run for runs in seeds for file, run in runs.items() if run.failed and not CORRECT[file]]
    row = [bar.name, f"{bar.found:g} of {bar.bugs}", f"{bar.false_alarms:g} of {bar.correct}"]
    for form, values in (("{:.2f}", [run.seconds for run in finds]), ("{:,.0f}", [run.elements for run in finds])):
        deciles = None if None in values else statistics.quantiles(values, n=10)
        row.append(f"{form} / {form}".format(deciles[4], deciles[8]) if deciles else "")
    return row


def seldom_found(seeds: list[Runs]) -> list[Path]:
    """The bugs that more than one seed misses in the default time. Given longer, a search only goes on."""
    misses = []
    for seed, runs in enumerate(seeds, 1):
        missed = [file for file, run in runs.items() if not run.failed and not CORRECT[file]]
        again = on_all_cores(functools.partial(kwitness_check.run_all, seed=seed, seconds=DEFAULT_SECONDS), missed)
        for file, run in again.items():
            print(f"Seed {seed} {'needs more time for' if run.failed else 'misses'} {file.name}")
            misses += [] if run.failed else [file]
    return sorted({file for file in misses if misses.count(file) > 1})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", type=float, default=2, help="seconds of search for a kernel and seed (default: 2)")
    parser.add_argument("--seeds", type=int, default=5, help="how many (default: 5)")
    options = parser.parse_args()
    print(describe_machine(), end="\n\n", flush=True)

    def searches(test: Callable[..., Runs], **keywords: str) -> list[Runs]:
        return [
            on_all_cores(functools.partial(test, seed=seed, seconds=options.time, **keywords), [*CORRECT])
            for seed in range(1, options.seeds + 1)
        ]

    fixed = fixed_shape.allclose()
    faults = on_all_cores(fixed_shape.ttsem, [file for file in CORRECT if file.suffix == ".py"])
    guided = searches(kwitness_check.run_all)
    board = {
        "allclose on one shape": [fixed],
        "ttsem and allclose on one shape": [
            {file: Run(run.failed or fixed[file].failed) for file, run in faults.items()}
        ],
        "Hypothesis and allclose": searches(hypothesis_loop.run_all),
        "kwitness, random search": searches(kwitness_check.run_all, search="random"),
        "kwitness, guided search": guided,
    }
    bars = [bar_of(name, seeds) for name, seeds in board.items()]
    header = ["Test", "Bugs found", "False alarms", "Seconds to a witness", "Its elements"]
    print_table(header, map(row_of, bars, board.values()))
    plot.draw(bars, ROOT / "docs" / "scoreboard.png")
    for name, seeds in board.items():
        alarms = {file.name for runs in seeds for file, run in runs.items() if run.failed and CORRECT[file]}
        print(f"False alarms of {name}:", *sorted(alarms) or ["none"])

    seldom = seldom_found(guided)
    print(f"Missed by more than one seed in {DEFAULT_SECONDS} s:", *[file.name for file in seldom] or ["none"])
    return int(bool(seldom) or bars[-1].false_alarms > 0)


if __name__ == "__main__":
    sys.exit(main())
