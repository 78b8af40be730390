"""How soon the search finds a bug: in seconds over the corpus, and in cases beside a random search."""

import statistics

from bench.command import CORPUS, Json, labels, print_table, results_of
from bench.speed.goal import Goal
from bench.speed.ptx import KERNELS

NEEDLES = [KERNELS / "needles.py", KERNELS / "needles.cu"]
SEEDS = (1, 2, 3)
MOST_CASES = 5000


def measure_time() -> list[Goal]:
    bugs = [CORPUS / label["file"] for label in labels() if not label["correct"]]
    results_of(bugs, "--seed", 1)  # Compiles.
    results = results_of(bugs, "--seed", 1)
    deciles = statistics.quantiles([result["seconds"] for result in results], n=10)
    return [
        Goal("Corpus bugs not found", sum(result["verdict"] != "reject" for result in results), most=0),
        Goal("Seconds of search and shrinking: median", deciles[4], most=1),
        Goal("The same: 90th percentile", deciles[8], most=5),
    ]


def cases_by_needle(search: str) -> dict[str, list[Json]]:
    needles: dict[str, list[Json]] = {}
    for seed in SEEDS:
        for result in results_of(NEEDLES, "--seed", seed, "--cases", MOST_CASES, "--search", search):
            needles.setdefault(result["target"].rpartition("/")[2], []).append(result)
    return needles


def measure_needles() -> list[Goal]:
    """A search that finds nothing counts as all its cases, which flatters it."""
    searches = cases_by_needle("guided"), cases_by_needle("random")
    rows, ratios = [], []
    for needle in searches[0]:
        cases = [statistics.median(result["cases"] for result in search[needle]) for search in searches]
        finds = [sum(result["verdict"] == "reject" for result in search[needle]) for search in searches]
        rows.append(
            [needle, *(f"{count:,} ({found} of {len(SEEDS)})" for count, found in zip(cases, finds, strict=True))]
        )
        ratios.append(cases[1] / cases[0])
    print_table(["Needle", "Guided: cases (seeds that find it)", "Random"], rows)
    return [Goal("Random search's cases, times guided search's", statistics.geometric_mean(ratios), least=10)]
