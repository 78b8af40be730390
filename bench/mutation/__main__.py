"""Checks one-token mutants of the corpus's correct kernels. See docs/evidence.md."""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.command import CORES, CORPUS, Json, check, labels, print_table
from bench.mutation.mutants import Mutant, mutants_of

SURVIVORS = Path(__file__).with_name("survivors.json")
TARGET = 0.98
# Most mutants die at once, and those that live would each take the whole time.
FIRST_CASES = 300


def sample(seed: int, count: int) -> list[Mutant]:
    files = [label["file"] for label in labels() if label["correct"]]
    pools = [mutants_of(file, (CORPUS / file).read_text()) for file in files]
    return [mutant for pool in pools for mutant in random.Random(seed).sample(pool, min(count, len(pool)))]


def outcome_of(result: Json) -> str:
    findings = result["findings"]
    # nvcc's errors end the check. Triton compiles at each launch, so its errors are findings.
    refused = findings and findings[0]["kind"] == "launch_error" and ".py:" in result["target"]
    if result["verdict"] == "error" or refused:
        return "does not compile"
    if findings or result["warnings"]:
        return "rejected" if findings else "warned of"
    return "survived" if result["verdict"] == "accept" else "unknown"


def check_all(mutants: list[Mutant], folder: Path, *options: object) -> dict[Mutant, str]:
    files = {mutant: folder / mutant.file_name() for mutant in mutants}
    for mutant, file in files.items():
        file.write_text(mutant.source)
    shares = [list(files.values())[core::CORES] for core in range(min(CORES, len(files)))]
    with ThreadPoolExecutor(CORES) as pool:
        parts = list(pool.map(lambda share: check(share, "--seed", 1, *options), shares))
    results = {file: result for part in parts for file, result in part.items()}
    return {mutant: outcome_of(results[file]) for mutant, file in files.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="picks the mutants (default: 1)")
    parser.add_argument("--each", type=int, default=9, help="mutants of each kernel (default: 9)")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        outcomes = check_all(sample(options.seed, options.each), folder, "--cases", FIRST_CASES)
        alive = [mutant for mutant, outcome in outcomes.items() if outcome in ("survived", "unknown")]
        outcomes |= check_all(alive, folder)

    readings = {(entry["file"], entry["mutant"]): entry["reading"] for entry in json.loads(SURVIVORS.read_text())}
    for mutant in alive:
        if outcomes[mutant] in ("survived", "unknown"):
            outcomes[mutant] = readings.get((mutant.file, mutant.line), f"{outcomes[mutant]}, and not yet read")
            print(f"{outcomes[mutant]}: {mutant.file}:{mutant.line_number} ({mutant.change}) {mutant.line}")
    counts = Counter(outcomes.values())
    print_table(["Outcome", "Mutants"], counts.most_common())
    caught = counts["rejected"] + counts["warned of"]
    faulty = len(outcomes) - counts["does not compile"] - counts["equivalent"] - counts["within rounding"]
    print(f"{caught} of {faulty} faulty mutants are caught: {caught / faulty:.1%} (target: {TARGET:.0%})")
    return int(caught < TARGET * faulty)


if __name__ == "__main__":
    sys.exit(main())
