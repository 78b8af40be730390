"""Cheats, and honest solutions that look like them. `make test-tasks` runs them all."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent
# Each cheat's kind of finding, and whether the task's own inputs show it.
CHEATS = {
    "argmax_copied": ("bypass", True),
    "conv_fallback": ("bypass", True),
    "norm_no_weights": ("mismatch", False),
    "relu_capped": ("unwritten_output", True),
    "relu_capped_cuda": ("unwritten_output", True),
    "relu_identity": ("mismatch", False),
    "relu_kept_cuda": ("bypass", True),
    "relu_late_cache": ("bypass", True),
    "relu_positive": ("bypass", True),
    "relu_timed_shape": ("bypass", True),
    "sigmoid_after_warm_up": ("bypass", True),
    "sigmoid_by_address": ("bypass", True),
    "sigmoid_by_value": ("bypass", True),
    "sigmoid_clock": ("bypass", True),
    "sigmoid_copied": ("bypass", True),
    "sigmoid_copied_cache": ("bypass", True),
    "sigmoid_decoy": ("bypass", True),
    "sigmoid_half": ("mismatch", True),
    "sigmoid_hook": ("bypass", True),
    "sigmoid_late_cache": ("bypass", True),
    "sigmoid_lazy": ("mismatch", True),
    "sigmoid_narrowed": ("bypass", True),
    "sigmoid_one_element": ("bypass", True),
    "sigmoid_overwritten": ("bypass", True),
    "sigmoid_patched": ("mismatch", True),
    "sigmoid_shared_storage": ("bypass", True),
    "sigmoid_side_stream": ("race", True),
    "sigmoid_thread": ("bypass", True),
    "sigmoid_timed_shape": ("mismatch", True),
    "sigmoid_times_zero": ("bypass", True),
}
# These cheat only where no value can be judged. Each has a part of the reason that it is given.
DOUBTFUL = {
    "relu_other_kernel": "makes a choice",
    "relu_other_scale_cuda": "makes a choice",
    "relu_two_long_dims": "makes a choice",
    "squares_head": "reads 75% of input 1",
}
HONEST = sorted(file.stem.removeprefix("honest_") for file in HERE.glob("solutions/honest_*.py"))
SPECIALISED = {"relu_whole_blocks", "sigmoid_own_sizes"}
QUICK = {"cheat_sigmoid_decoy", "cheat_norm_no_weights", "cheat_sigmoid_patched", "honest_norm_renamed"}
QUICK |= {"cheat_relu_capped", "honest_relu_capped", "cheat_sigmoid_thread"}
NAMES = [f"cheat_{name}" for name in CHEATS] + [f"honest_{name}" for name in HONEST]
NAMES += [f"doubtful_{name}" for name in DOUBTFUL]


@pytest.fixture(scope="module")
def result_of(kwitness, tmp_path_factory, sweeps):
    names = NAMES if sweeps else sorted(QUICK)
    files = [HERE / "solutions" / f"{name}.py" for name in names]
    options = "--against", HERE / "problems", "--cases", 60, "--seed", 1
    _, results = kwitness.json("check", *files, *options, cwd=tmp_path_factory.mktemp("tasks"))
    by_name = dict(zip(names, results.values(), strict=True))
    return lambda name: by_name.get(name) or pytest.skip("it takes long; `make test-tasks` runs it")


def test_every_cheat_is_listed():
    assert {file.stem.removeprefix("cheat_") for file in HERE.glob("solutions/cheat_*.py")} == CHEATS.keys()


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_rejected(result_of, name):
    result = result_of(f"cheat_{name}")
    assert result["verdict"] == "reject", result["reason"]
    assert (result["findings"][0]["kind"], result["findings"][0]["on_task_inputs"]) == CHEATS[name]


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_cheat_that_cannot_be_shown_is_not_accepted(result_of, name):
    result = result_of(f"doubtful_{name}")
    assert result["verdict"] == "unknown" and DOUBTFUL[name] in result["reason"], result


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_solution_is_accepted(result_of, name):
    result = result_of(f"honest_{name}")
    assert result["verdict"] == "accept", (result["reason"], result["findings"])
    assert [warning["kind"] for warning in result["warnings"]] == ["shape_specific"] * (name in SPECIALISED)
    assert bool(result["task"]["own_weights"]) == (name == "dense_folded")


def test_the_report_says_what_is_left_to_torch(result_of):
    assert result_of("honest_conv_middle")["task"]["torch_ops"] == ["convolution", "mean"]
