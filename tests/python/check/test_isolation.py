"""Whatever the user's code does to its process, the engine reports it and goes on to the next target."""

import pytest

from tests.python.check.kernels import check_all

# name: (what the launcher does once N > 2, the finding's kind, words of its message)
MISDEEDS = {
    "raises": ("raise ValueError('too wide')", "exception", "ValueError: too wide"),
    "asserts": ("assert n <= 2", "exception", "assert n <= 2"),
    "exits": ("sys.exit(0)", "crash", "exits with status 0"),
    "exits_at_once": ("os._exit(7)", "crash", "exits with status 7"),
    "segfaults": ("ctypes.string_at(0)", "crash", "signal 11"),
    "spins": ("while n: pass", "hang", "does not return"),
    "sleeps": ("time.sleep(1e6)", "hang", "does not return"),
    "relaunches": ("while n: _copy[(1,)](x, y, 2, BLOCK=64)", "hang", "has not returned"),
    "scribbles": ("x.add_(1)", "input_modified", "changes the input x"),
    "miscompiles": ("_copy[(1,)](x, y, n, BLOCK=n)", "launch_error", "_copy does not compile"),
}
SLOW = {"sleeps", "relaunches"}  # A hang takes its whole time limit.
VARIANTS = {name: {"before": f"if n > 2:\n    {code}"} for name, (code, _, _) in MISDEEDS.items()} | {
    "swallows_fault": {"before": "try:\n    _copy[(1,)](x, y, 64, BLOCK=64)\nexcept BaseException:\n    pass"},
    "prints": {"before": "print('{')"},
    "keeps_count": {"before": "run.calls = getattr(run, 'calls', 0) + 1", "after": "y += run.calls > 1"},
    "fails_once": {"before": "run.calls = getattr(run, 'calls', 0) + 1", "after": "y += run.calls in (20, 21)"},
    "needs_gpu": {"before": "torch.cuda.memory_stats(); torch.cuda.Event().ipc_handle()"},
    "no_kernel": {"before": "return x.clone()"},
    "bad_reference": {"reference": "return x[:, :, 1]"},
}


@pytest.fixture(scope="module")
def results(kwitness, tmp_path_factory, sweeps):
    variants = {name: variant for name, variant in VARIANTS.items() if sweeps or name not in SLOW}
    return check_all(kwitness, tmp_path_factory.mktemp("isolation"), variants, "--cases", 100)


def each(names):
    return [pytest.param(name, marks=[pytest.mark.sweep] if name in SLOW else []) for name in names]


@pytest.mark.parametrize("name", each(MISDEEDS))
def test_each_misdeed_is_its_own_finding_on_the_smallest_input(results, name):
    _, kind, words = MISDEEDS[name]
    (finding,) = results[name]["findings"]
    assert (finding["kind"], finding["dims"]) == (kind, {"M": 1, "N": 3})
    assert words in finding["message"]


@pytest.mark.parametrize("name", each(["raises", "asserts", "exits", "segfaults", "spins", "sleeps", "relaunches"]))
def test_the_finding_is_at_the_guilty_line(results, name):
    assert results[name]["findings"][0]["text"] == MISDEEDS[name][0]


def test_a_compile_error_is_at_the_kernels_line(results):
    assert "tl.arange(0, BLOCK)" in results["miscompiles"]["findings"][0]["text"]


def test_the_launchers_own_refusal_points_to_the_contract(results):
    assert "constraint" in results["asserts"]["findings"][0]["fix"]


def test_a_fault_cannot_be_swallowed(results):
    assert results["swallows_fault"]["findings"][0]["kind"] == "out_of_bounds"


def test_printing_does_no_harm(results):
    assert results["prints"]["verdict"] == "accept"


def test_a_bug_that_needs_a_second_call_is_confirmed(results):
    assert results["keeps_count"]["findings"][0]["kind"] == "mismatch"


@pytest.mark.parametrize(
    ("name", "verdict", "words"),
    [
        ("fails_once", "unknown", "fresh runner"),
        ("needs_gpu", "unknown", "real GPU"),
        ("no_kernel", "unknown", "no kernel was launched"),
        ("bad_reference", "error", "the reference raises IndexError"),
    ],
)
def test_what_cannot_be_judged_is_not_accepted(results, name, verdict, words):
    assert results[name]["verdict"] == verdict
    assert words in results[name]["reason"]
