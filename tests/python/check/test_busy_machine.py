"""Time that a check does not get, or spends once, does not change its verdict."""

import pytest

from tests.python.check.kernels import check_all

# With no time at all, only the floor of work is left.
NO_TIME = "--time", 0.001


def test_a_search_with_no_time_still_tries_large_cases(kwitness, tmp_path):
    variants = {"right": {}, "wrong_if_large": {"after": "y += y.numel() > 9000"}}
    results = check_all(kwitness, tmp_path, variants, *NO_TIME)
    assert results["wrong_if_large"]["verdict"] == "reject"
    assert results["right"]["verdict"] == "accept"
    assert results["right"]["cases"] >= 200


@pytest.mark.sweep
def test_a_first_call_past_the_limit_for_a_hang_is_start_up(kwitness, tmp_path):
    once = "time.sleep(getattr(run, 'start_up', 11))\nrun.start_up = 0"
    assert check_all(kwitness, tmp_path, {"slow": {"before": once}}, "--cases", 30)["slow"]["verdict"] == "accept"


def test_a_count_of_cases_is_not_raised_to_the_floor(kwitness, tmp_path):
    result = check_all(kwitness, tmp_path, {"right": {}}, "--cases", 30, *NO_TIME)["right"]
    assert (result["verdict"], result["cases"]) == ("accept", 30)
