"""Scores diagnosis against a labelled corpus.

    python -m bench.diagnose corpus [--witnesses DIR]

A kernel's faulty lines are those in which it differs from its twin; where lines are missing, the two around the gap.
"""

import argparse
import difflib
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from bench.command import KWITNESS, labels


def faulty_lines(broken: Path, twin: Path) -> set[int]:
    matcher = difflib.SequenceMatcher(None, twin.read_text().splitlines(), broken.read_text().splitlines(), False)
    lines: set[int] = set()
    for tag, _, _, start, end in matcher.get_opcodes():
        if tag != "equal":
            lines.update(range(start + 1, end + 1) or (start, start + 1))
    return lines


def findings_by_file(words: list[str]) -> dict[str, dict[str, Any]]:
    """File names are unique within a corpus."""
    output = subprocess.run([KWITNESS, *words, "--json"], stdout=subprocess.PIPE, check=False).stdout
    found = ((result["target"], result["findings"] + result["warnings"]) for result in json.loads(output)["results"])
    return {Path(target.rpartition(":")[0]).name: findings[0] for target, findings in found if findings}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--witnesses", help="diagnose these, in place of a new search")
    options = parser.parse_args()
    broken = [label for label in labels(options.corpus) if not label["correct"]]

    with tempfile.TemporaryDirectory() as folder:
        files = [str(options.corpus / label["file"]) for label in broken]
        search = ["check", *files, "--seed", "1", "--cases", "20000", "--corpus", folder]
        words = ["diagnose", options.witnesses] if options.witnesses else search
        findings = findings_by_file([*words, "--python", sys.executable])

    counts: Counter[str] = Counter()
    for label in broken:
        file = options.corpus / label["file"]
        finding = findings.get(file.name, {"bug_class": None, "marks": []})
        cause = finding["bug_class"]
        grade = "right" if cause == label["bug_class"] else "wrong" if cause else "null"
        faulty = faulty_lines(file, options.corpus / label["twin"])
        marked = [mark["line"] for mark in finding["marks"]]
        counts.update(
            [grade, *["line shown"] * bool(faulty & {*marked}), *["line first"] * bool(faulty & {*marked[:1]})]
        )
        print(f"{grade:5} {file.name:40} {label['bug_class']:18} {cause or '-':18} {sorted(faulty)} marked {marked}")
    print(f"{len(broken)} kernels:", ", ".join(f"{counts[key]} {key}" for key in sorted(counts)))


if __name__ == "__main__":
    main()
