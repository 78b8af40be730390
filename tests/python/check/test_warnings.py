"""What is undefined, but harmless on today's GPUs, is a warning with a witness."""

import pytest

from tests.python.check.kernels import check_all

UNFILLED = "z = tl.load(x_ptr + i, mask=i < n)\n"
VARIANTS = {
    "summed": {"kernel": UNFILLED + "x += tl.sum(z - x)"},
    "unselected": {"kernel": UNFILLED + "x += tl.sum(tl.where(i < n, z - x, 0.0))"},
    "false_multiple": {"kernel": "i = tl.multiple_of(i + n, 64) - n\nx = tl.load(x_ptr + i, mask=i < n, other=0.0)"},
    "false_assumption": {"kernel": "tl.assume(n % 4 != 3)"},
    "false_of_an_argument": {"kernel": "x_ptr = tl.multiple_of(x_ptr, 16)", "modifiers": "", "contract": "M * N == 1"},
    "true_hints": {"kernel": "tl.assume(n > 0)\ni = tl.max_contiguous(tl.multiple_of(i, 64), 64)"},
}
WARNINGS = {
    "summed": [("undefined_value", 1, UNFILLED.strip())],
    "unselected": [],
    "false_multiple": [("false_hint", 2, "i = tl.multiple_of(i + n, 64) - n")],
    "false_assumption": [("false_hint", 3, "tl.assume(n % 4 != 3)")],
    "false_of_an_argument": [("false_hint", 1, "x_ptr = tl.multiple_of(x_ptr, 16)")],
    "true_hints": [],
}


@pytest.fixture(scope="module")
def results(kwitness, tmp_path_factory):
    return check_all(kwitness, tmp_path_factory.mktemp("warnings"), VARIANTS, "--cases", 150)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_warning_names_its_line_and_leaves_the_verdict(results, name):
    assert results[name]["verdict"] == "accept"
    assert [(found["kind"], found["elements"], found["text"]) for found in results[name]["warnings"]] == WARNINGS[name]
