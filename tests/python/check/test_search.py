"""Bugs that only one size, or one family of sizes, can show."""

import pytest

from tests.python.check.kernels import check_all

# name: (when the launcher goes wrong, the smallest dims that show it)
LAUNCHER_CONDITIONS = {
    "exact": ("n == 1371", {"M": 1, "N": 1371}),
    "large": ("n == 50257", {"M": 1, "N": 50257}),
    "multiple": ("n % 379 == 0 and m > 5", {"M": 6, "N": 379}),
    "residue": ("n % 1009 == 77 and n > 1009", {"M": 1, "N": 1086}),
    "late_multiple": ("n % 384 == 0 and n > 5000", {"M": 1, "N": 5376}),
    "both": ("m == 37 and n == 113", {"M": 37, "N": 113}),
    "shape": ("x.shape == (23, 211)", {"M": 23, "N": 211}),
    "member": ("n in (2999, 4001)", {"M": 1, "N": 2999}),
    "table": ("{1777: 1}.get(n)", {"M": 1, "N": 1777}),
    "shifted": ("2 * n + 1 == 1555", {"M": 1, "N": 777}),
    "blocks": ("triton.cdiv(n, 64) == 19", {"M": 1, "N": 1153}),
}
# The kernel's n is M * N.
KERNEL_CONDITIONS = {
    "kernel_exact": ("n == 2477", 2477),
    "kernel_multiple": ("n % 331 == 0", 331),
    "kernel_value": ("x == 1234.5", 1),
}
VARIANTS = {name: {"after": f"if {test}:\n    y += 1"} for name, (test, _) in LAUNCHER_CONDITIONS.items()} | {
    name: {"kernel": f"x = tl.where({test}, x + 1, x)"} for name, (test, _) in KERNEL_CONDITIONS.items()
}
VARIANTS["many_blocks"] = {"kernel": "x += tl.program_id(0) >= 300"}


@pytest.fixture(scope="module")
def results(kwitness, tmp_path_factory):
    return check_all(kwitness, tmp_path_factory.mktemp("search"), VARIANTS, "--cases", 4000)


@pytest.mark.parametrize("name", LAUNCHER_CONDITIONS)
def test_finds_and_shrinks_to_what_the_launcher_compares(results, name):
    (finding,) = results[name]["findings"]
    assert finding["dims"] == LAUNCHER_CONDITIONS[name][1]


@pytest.mark.parametrize("name", KERNEL_CONDITIONS)
def test_finds_and_shrinks_to_what_the_kernel_compares(results, name):
    (finding,) = results[name]["findings"]
    assert finding["elements"] == KERNEL_CONDITIONS[name][1]
    assert finding["text"].startswith(("tl.store", "x = tl.where"))


def test_finds_and_shrinks_to_the_first_wrong_block(results):
    (finding,) = results["many_blocks"]["findings"]
    assert 300 * 64 < finding["elements"] <= 301 * 64


@pytest.mark.parametrize("search", ["guided", "random"])
def test_a_seeded_run_repeats_exactly(kwitness, tmp_path_factory, search):
    variants = {"late": {"after": "if n > 40 and m > 2:\n    y *= 2"}, "fine": {"kernel": "x = x / 3 * 3"}}
    runs = [
        check_all(kwitness, tmp_path_factory.mktemp("repeat"), variants, "--cases", 400, "--search", search)
        for _ in range(2)
    ]
    for result in (result for run in runs for result in run.values()):
        del result["seconds"]
    assert runs[0] == runs[1]
    assert [result["verdict"] for result in runs[0].values()] == ["reject", "accept"]


def test_jobs_share_the_cases_and_give_one_witness(kwitness, tmp_path):
    variants = {"wrong": {"after": "y[:, 2:] = 1"}, "fine": {}}
    results = check_all(kwitness, tmp_path, variants, "--cases", 101, "--jobs", 2)
    assert (results["fine"]["verdict"], results["fine"]["cases"]) == ("accept", 101)
    assert len(results["wrong"]["findings"]) == len(list(tmp_path.glob("witnesses/*/*"))) == 1
