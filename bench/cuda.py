"""Times CUDA checks, with every check on, beside plain host loops. See docs/benchmarks.md."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "cuda"
KWITNESS = SOURCES.parent.parent / "build" / "kwitness"
SMALL_CASES = 20_000
MATMUL_CASES = 9
TARGET_CASES_PER_SECOND = 2000
TARGET_MATMUL_SECONDS = 0.1
TARGET_START_SECONDS = 0.3


def check(source: str, cases: int, folder: str) -> tuple[float, str]:
    """The seconds that the search took, and what the launcher printed."""
    line = [KWITNESS, "check", SOURCES / source, "--seed", "1", "--cases", str(cases), "--json"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    [result] = json.loads(done.stdout)["results"]
    if result["verdict"] != "accept":
        sys.exit(f"{source} is not accepted: {result}")
    return result["seconds"], done.stderr


def warm_start(folder: str) -> float:
    start = time.perf_counter()
    check("small.cu", 1, folder)
    return time.perf_counter() - start


def host_loops(folder: str) -> list[float]:
    subprocess.run(["g++", "-O2", SOURCES / "host_loops.cc", "-o", f"{folder}/loops"], check=True)
    return [float(word) for word in subprocess.check_output(f"{folder}/loops").split()]


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        small_loop, matmul_loop = host_loops(folder)
        small = check("small.cu", SMALL_CASES, folder)[0] / SMALL_CASES
        printed = check("matmul.cu", MATMUL_CASES, folder)[1].splitlines()
        matmul = statistics.median(float(line.split()[1]) for line in printed if line.startswith("seconds"))
        start = statistics.median(warm_start(folder) for _ in range(5))
    rows = [
        (f"A small case, end to end ({1 / small:,.0f} a second)", small, 1 / TARGET_CASES_PER_SECOND, small_loop),
        ("A tiled 256^3 matmul's launch", matmul, TARGET_MATMUL_SECONDS, matmul_loop),
        ("A whole check of one case, compiled before", start, TARGET_START_SECONDS, None),
    ]
    print("| What | ms | Target ms | Host loop ms | Ratio |\n| --- | --: | --: | --: | --: |")
    for name, seconds, target, loop in rows:
        beside = f"{1000 * loop:.3g} | {seconds / loop:,.1f}" if loop else " | "
        print(f"| {name} | {1000 * seconds:.3g} | {1000 * target:g} | {beside} |")
    return int(any(seconds > target for _, seconds, target, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
