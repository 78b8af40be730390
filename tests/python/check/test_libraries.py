"""Real libraries run unmodified, forward and backward, through the contracts in examples/."""

import pytest

SAMPLE = ["liger/rms_norm", "liger/swiglu", "liger/softmax", "fla/hgrn", "fla/token_shift"]


def test_a_sample_of_operators_is_accepted(kwitness, tmp_path, sweeps):
    files = [kwitness.root / "examples" / f"{name}.kw" for name in SAMPLE[:: 1 if sweeps else 4]]
    status, results = kwitness.json("check", *files, "--seed", 1, "--cases", 60, cwd=tmp_path)
    assert (status, len(results)) == (0, len(files)), results


@pytest.mark.sweep
def test_the_stored_witnesses_still_fail(kwitness, tmp_path):
    status, results = kwitness.json("replay", *kwitness.root.glob("examples/*/witnesses"), cwd=tmp_path)
    assert (status, [result["verdict"] for result in results.values()]) == (1, ["reject"] * 5)
