"""A wrong lock can look right for as long as blocks run one after another."""


def test_a_lock_whose_test_is_inverted_is_rejected(kwitness, tmp_path):
    source = (kwitness.root / "corpus/reduction/locked_max.cu").read_text()
    (tmp_path / "k.cu").write_text(source.replace("0, 1) != 0", "0, 1) == 0"))
    status, results = kwitness.json("check", "k.cu", "--seed", 1, "--cases", 1000, cwd=tmp_path)
    assert (status, results["k.cu:run"]["findings"][0]["kind"]) == (1, "race")
    assert kwitness.json("replay", cwd=tmp_path)[0] == 1
