"""Memory that nobody wrote, also where host code goes round shadow memory."""

import pytest

from tests.python.check.kernels import check_all

WRONG = {
    "last_unwritten": ({"count": "m * n - 1"}, "unwritten_output"),
    "unwritten_then_cast": ({"count": "m * n - 1", "after": "y = y.half()"}, "uninitialized"),
    "accumulates_into_empty": ({"kernel": "x += tl.load(y_ptr + i, mask=i < n, other=0.0)"}, "uninitialized"),
    "garbage_times_zero": ({"kernel": "x += 0 * tl.load(y_ptr + i, mask=i < n, other=0.0)"}, "uninitialized"),
    "host_minimum": ({"after": "y = torch.minimum(y, torch.empty_like(y))"}, "uninitialized"),
}
RIGHT = {
    "host_zeroes_first": {"before": "y.zero_()", "kernel": "x += tl.load(y_ptr + i, mask=i < n, other=0.0)"},
    "host_writes_the_tail": {"count": "m * n - 1", "after": "y[-1, -1] = x[-1, -1]"},
    "garbage_unselected": {"kernel": "x = tl.where(i < n, x, tl.load(y_ptr + i, mask=i < n, other=0.0))"},
    # All ones is one of the fills.
    "host_writes_a_fill": {
        "before": "y.view(torch.int32).fill_(-1)",
        "kernel": "if tl.load(y_ptr + tl.program_id(0) * BLOCK).to(tl.int32, bitcast=True) != -1:\n    x += 1\n"
        "tl.debug_barrier()",
    },
}


@pytest.fixture(scope="module")
def results(kwitness, tmp_path_factory):
    variants = {name: parts for name, (parts, _) in WRONG.items()} | RIGHT
    return check_all(kwitness, tmp_path_factory.mktemp("poison"), variants, "--cases", 300)


@pytest.mark.parametrize("name", WRONG)
def test_poison_that_reaches_a_result_is_rejected(results, name):
    (finding,) = results[name]["findings"]
    assert (finding["kind"], finding["elements"]) == (WRONG[name][1], 1)


@pytest.mark.parametrize("name", RIGHT)
def test_harmless_poison_is_accepted(results, name):
    assert results[name]["verdict"] == "accept"
