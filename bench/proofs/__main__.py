"""Measures `kwitness prove`: what it proves, what it must not, and the rare bugs that it finds.

It exits with 1 if something that fails is proved free of that kind of failure.
"""

import argparse
import itertools
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from bench.command import CORPUS, KWITNESS, ROOT, Json, describe_machine, labels, results_of
from bench.mutation.__main__ import FIRST_CASES, sample

PROPERTY_OF_KIND = {
    "out_of_bounds": "bounds",
    "input_modified": "bounds",
    "race": "races",
    "index_overflow": "overflow",
}
# A line with an access, an index, a barrier or a grid on it.
_NEAR_ACCESS = re.compile(r"tl\.(load|store|atomic|arange|program_id)|\w\[|Idx|__sync|<<<")
Options = argparse.Namespace


def prove(targets: Iterable[object], options: Options) -> list[Json]:
    with tempfile.TemporaryDirectory() as folder:
        line = [KWITNESS, "prove", *targets, "--time", options.time, "--json", "--python", sys.executable]
        done = subprocess.run([*map(str, line)], cwd=folder, capture_output=True, text=True)
    results: list[Json] = json.loads(done.stdout)["results"]
    return results


def status_of(result: Json, kind: str) -> str:
    return str(result.get("proof", {}).get(PROPERTY_OF_KIND[kind], "error"))


def tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in Counter(words).most_common()) or "none"


def show(title: str, results: list[Json]) -> None:
    median = statistics.median(result["seconds"] for result in results)
    print(f"{title}: {len(results)}, of which {tally(r['verdict'] for r in results)}; median {median:.1f} s")
    for result in results:
        proof = ", ".join(f"{name} {status}" for name, status in result.get("proof", {}).items())
        found = [finding["kind"] for finding in result["findings"]]
        print(f"  {Path(result['target']).name}: {result['verdict']} ({proof})", result["reason"] or "", *found)


def count_false(title: str, faults: list[tuple[Json, str]]) -> int:
    """Each fault is the result of `prove`, and the kind of finding that its target is known to give."""
    print(f"{title}: {len(faults)}, of which {tally(status_of(*fault) for fault in faults)}")
    false = [result["target"] for result, kind in faults if status_of(result, kind) == "proved"]
    for target in false:
        print(f"  FALSE PROOF: {target}")
    return len(false)


def correct(options: Options) -> int:
    for language, suffix in (("Triton", ".py"), ("CUDA", ".cu")):
        files = [CORPUS / label["file"] for label in labels() if label["correct"] and label["file"].endswith(suffix)]
        show(f"Correct {language} kernels", prove(files, options))
    return 0


def examples(options: Options) -> int:
    with tempfile.TemporaryDirectory() as folder:
        for library in ("liger", "fla"):
            copy = shutil.copytree(ROOT / "examples" / library, Path(folder, library))
            for contract in copy.glob("*.kw"):
                forward = re.sub(r"(?m)^\s*(grad|upstream)\b.*\n", "", contract.read_text())
                contract.unlink()
                contract.with_stem(f"{library}_{contract.stem}").write_text(forward)
        show("Forward passes of Liger and fla", prove(sorted(Path(folder).glob("*/*.kw")), options))
    return 0


def bugs(options: Options) -> int:
    kinds = {}
    for file in sorted((CORPUS / "witnesses").rglob("*.json")):
        witness = json.loads(file.read_text())
        if witness["finding"]["kind"] in PROPERTY_OF_KIND:
            kinds[(file.parent / witness["contract"]["file"]).resolve()] = witness["finding"]["kind"]
    return count_false("Corpus bugs of these kinds", list(zip(prove(kinds, options), kinds.values(), strict=True)))


def _without_reference(source: str) -> str:
    """So that a wrong number does not end a search before it has come to a wrong access."""
    source = re.sub(r"(?m)^(#|//)\s+(ref\b|= ).*\n", "", source)
    return re.sub(r"(?m)^((#|//)\s+(out|inout) [^=\n]*?) += .*", r"\1", source)


def mutants(options: Options) -> int:
    """Each that has a proof of anything is then searched for a failure of that kind."""
    with tempfile.TemporaryDirectory() as folder:
        likely = [one for one in sample(seed=1, count=sys.maxsize) if _NEAR_ACCESS.search(one.line + one.change)]
        for _, of_kernel in itertools.groupby(likely, lambda mutant: mutant.file):
            for mutant in itertools.islice(of_kernel, options.each):
                Path(folder, mutant.file_name()).write_text(_without_reference(mutant.source))
        results = prove(sorted(Path(folder).resolve().iterdir()), options)
        show("Mutants", results)
        proved = [result for result in results if "proved" in result.get("proof", {}).values()]
        searches = results_of([result["target"] for result in proved], "--seed", 1, "--cases", FIRST_CASES)
    print(f"Searches of those with a proof: {len(proved)}, of which {tally(r['verdict'] for r in searches)}")
    faults = [
        (result, finding["kind"])
        for result, search in zip(proved, searches, strict=True)
        for finding in search["findings"] + search["warnings"]
        if finding["kind"] in PROPERTY_OF_KIND
    ]
    return count_false("Their findings of these kinds", faults)


def attacks(options: Options) -> int:
    results = prove(sorted((ROOT / "tests" / "python" / "prove").glob("launchers*.*")), options)
    wrong = [result for result in results if ":safe_" not in result["target"]]
    show("Launchers made to slip through", wrong)
    show("Their safe twins", [result for result in results if result not in wrong])
    return sum(result["verdict"] == "proved" for result in wrong)


def rare(options: Options) -> int:
    file = Path(__file__).with_name("rare_bugs.py")
    show("Rare bugs under `prove`", prove([file], options))
    print("Under `check`:", tally(result["verdict"] for result in results_of([file], "--seed", 1)))
    return 0


PARTS = {part.__name__: part for part in (correct, examples, bugs, mutants, attacks, rare)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--time", type=float, default=60, help="seconds for each target (default: 60)")
    parser.add_argument("--each", type=int, default=9, help="mutants of each kernel (default: 9)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    print(describe_machine())
    return int(sum(PARTS[name](options) for name in options.parts or PARTS) > 0)


if __name__ == "__main__":
    sys.exit(main())
