"""Real libraries run unmodified, forward and backward, through the contracts in examples/."""

SAMPLE = ["liger/rms_norm", "liger/cross_entropy", "liger/softmax", "fla/hgrn", "fla/token_shift"]


def test_a_sample_of_operators_is_accepted(kwitness, tmp_path):
    files = [kwitness.root / "examples" / f"{name}.kw" for name in SAMPLE]
    status, results = kwitness.json("check", *files, "--seed", 1, "--cases", 60, cwd=tmp_path)
    assert (status, len(results)) == (0, len(SAMPLE)), results
