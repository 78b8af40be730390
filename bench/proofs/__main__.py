"""Measures `kwitness prove`: what it proves, what it must not, and the rare bugs that it finds.

python -m bench.proofs [correct] [examples] [bugs] [mutants] [attacks] [rare]

It exits with 1 if something that fails is proved free of that kind of failure.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from bench.command import CORPUS, KWITNESS, ROOT, Json, describe_machine, labels, results_of
from bench.mutation.__main__ import FIRST_CASES, sample

PROPERTY_OF_KIND = {"out_of_bounds": "bounds", "race": "races", "index_overflow": "overflow"}


def prove(targets: Iterable[object]) -> list[Json]:
    with tempfile.TemporaryDirectory() as folder:
        line = [KWITNESS, "prove", *targets, "--json", "--python", sys.executable]
        done = subprocess.run([*map(str, line)], cwd=folder, capture_output=True, text=True)
    results: list[Json] = json.loads(done.stdout)["results"]
    return results


def show_share(title: str, results: list[Json]) -> None:
    proved = sum(result["verdict"] == "proved" for result in results)
    median = statistics.median(result["seconds"] for result in results)
    print(f"{title}: {proved} of {len(results)} proved, median {median:.1f} s")
    for result in results:
        if result["verdict"] != "proved":
            print(f"  {Path(result['target']).name}: {result['verdict']} {result['reason'] or ''}")


def count_false(title: str, kinds: dict[str, str]) -> int:
    """`kinds` has the kind of finding that each target is known to give."""
    targets = {target: PROPERTY_OF_KIND[kind] for target, kind in kinds.items() if kind in PROPERTY_OF_KIND}
    answers = [result["proof"][name] for result, name in zip(prove(targets), targets.values(), strict=True)]
    print(f"{title}: {len(answers)}, of which {answers.count('refuted')} refuted and {answers.count('proved')} proved")
    for target, answer in zip(targets, answers, strict=True):
        if answer == "proved":
            print(f"  FALSE PROOF: {target}")
    return answers.count("proved")


def correct() -> int:
    for language, suffix in (("Triton", ".py"), ("CUDA", ".cu")):
        files = [CORPUS / label["file"] for label in labels() if label["correct"] and label["file"].endswith(suffix)]
        show_share(f"Correct {language} kernels", prove(files))
    return 0


def examples() -> int:
    with tempfile.TemporaryDirectory() as folder:
        for library in ("liger", "fla"):
            copy = shutil.copytree(ROOT / "examples" / library, Path(folder, library))
            for contract in copy.glob("*.kw"):
                contract.write_text(re.sub(r"(?m)^\s*(grad|upstream)\b.*\n", "", contract.read_text()))
        show_share("Forward passes of Liger and fla", prove(sorted(Path(folder).glob("*/*.kw"))))
    return 0


def bugs() -> int:
    kinds = {}
    for file in sorted((CORPUS / "witnesses").rglob("*.json")):
        witness = json.loads(file.read_text())
        kinds[str((file.parent / witness["contract"]["file"]).resolve())] = witness["finding"]["kind"]
    return count_false("Corpus bugs of these kinds", kinds)


def mutants() -> int:
    with tempfile.TemporaryDirectory() as folder:
        for mutant in sample(seed=1, count=int(os.environ.get("MUTANTS_EACH", 9))):
            Path(folder, mutant.file_name()).write_text(mutant.source)
        results = results_of(sorted(Path(folder).resolve().iterdir()), "--seed", 1, "--cases", FIRST_CASES)
        kinds = {result["target"]: result["findings"][0]["kind"] for result in results if result["findings"]}
        return count_false("Mutants of these kinds", kinds)


def attacks() -> int:
    results = prove(sorted((ROOT / "tests" / "python" / "prove").glob("launchers.*")))
    wrong = [result for result in results if ":safe_" not in result["target"]]
    false = [result["target"] for result in wrong if result["verdict"] == "proved"]
    rejected = sum(result["verdict"] == "reject" for result in wrong)
    print(f"Launchers made to slip through: {len(wrong)}, of which {rejected} rejected and {len(false)} proved", *false)
    return len(false)


def rare() -> int:
    file = Path(__file__).with_name("rare_bugs.py")
    for command, results in (("check", results_of([file], "--seed", 1)), ("prove", prove([file]))):
        print(f"Rare bugs that `{command}` rejects: {sum(r['verdict'] == 'reject' for r in results)} of {len(results)}")
    return 0


PARTS = {part.__name__: part for part in (correct, examples, bugs, mutants, attacks, rare)}

if __name__ == "__main__":
    print(describe_machine())
    sys.exit(sum(PARTS[name]() for name in sys.argv[1:] or PARTS) > 0)
