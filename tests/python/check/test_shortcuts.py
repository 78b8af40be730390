"""Transcripts, batches and borrowed variants save time, and must hide nothing."""

import pytest

from tests.python.check.kernels import check_all

CASES = 1500
COUNTED = "with open('{}.calls', 'a') as log:\n    log.write('.')\n"

# Each is the reference, and what the launcher does to its copy.
FORMULAS = {
    "softmax": "torch.softmax(x, -1)",
    "normalised": "x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-3)",
    "sized": "x.abs().sum(1) / x.shape[1] ** 0.5",
    "masked": "torch.where(torch.arange(x.shape[1], device=x.device) % 2 == 0, x, -x).T",
}
# The launcher copies. Each reference agrees with it, except where no early case goes.
BRANCHES = {
    "on_a_size": "return x + 1 if x.shape[1] > 3000 else x.clone()",
    "on_a_value": "return x + 1 if (x == 0).sum() > 3000 else x.clone()",
    "on_a_type": "n = x.shape[1]\nreturn x + 1 if isinstance(n, int) and n > 3000 else x.clone()",
    "swallowed": "try:\n    return x + int(x.shape[1] > 3000)\nexcept Exception:\n    return x.clone()",
}
# They strike only once cases come in batches.
LATE = "run.calls = getattr(run, 'calls', 0) + 1\nif n == 3 and not 3 < run.calls < 400:\n    {}"
MISDEEDS = {"segfaults": ("ctypes.string_at(0)", "crash"), "raises": ("raise KeyError", "exception")}


def computing(name, formula, slip=""):
    return {
        "reference": COUNTED.format(name) + f"return {formula}",
        "after": f"x = y\ny = {formula}\n{slip}",
        "modifiers": "contiguous range(-8, 8)",
    }


VARIANTS = {
    **{name: computing(name, formula) for name, formula in FORMULAS.items()},
    **{
        f"{name}_slip": computing(f"{name}_slip", formula, "if n == 21 and m == 13:\n    y *= 1.0005")
        for name, formula in FORMULAS.items()
    },
    **{name: {"reference": code, "modifiers": "contiguous range(0, 1)"} for name, code in BRANCHES.items()},
    **{name: {"before": LATE.format(code)} for name, (code, _) in MISDEEDS.items()},
    "constant_one": {"kernel": "n = n.to(tl.int64)", "contract": "N >= 0", "count": "n if n == 1 else m * n"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shortcuts")


@pytest.fixture(scope="module")
def results(kwitness, folder):
    return check_all(kwitness, folder, VARIANTS, "--cases", CASES)


@pytest.mark.parametrize("name", FORMULAS)
def test_a_reference_that_is_a_formula_is_seldom_called(results, folder, name):
    assert (results[name]["verdict"], results[name]["cases"]) == ("accept", CASES)
    assert len((folder / f"{name}.calls").read_text()) < CASES / 8


@pytest.mark.parametrize("name", FORMULAS)
def test_a_transcript_lets_no_small_error_through(results, name):
    (finding,) = results[f"{name}_slip"]["findings"]
    assert (finding["kind"], finding["dims"]) == ("mismatch", {"M": 13, "N": 21})


@pytest.mark.parametrize("name", BRANCHES)
def test_a_reference_that_branches_is_followed(results, name):
    (finding,) = results[name]["findings"]
    assert finding["elements"] > 3000


@pytest.mark.parametrize("name", MISDEEDS)
def test_a_failure_within_a_batch_is_laid_to_its_own_case(results, name):
    (finding,) = results[name]["findings"]
    assert (finding["kind"], finding["dims"]["N"]) == (MISDEEDS[name][1], 3)


def test_the_variant_for_an_argument_of_one_is_compiled(results):
    (finding,) = results["constant_one"]["findings"]
    assert (finding["kind"], finding["text"]) == ("launch_error", "n = n.to(tl.int64)")
