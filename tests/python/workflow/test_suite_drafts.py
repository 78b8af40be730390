"""`init --observe TESTS` with no launcher, on the small project in project/."""

import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent / "project"
OWN_NOTES = "the user's own\n"


def make_project(root):
    for source, target in (("ops.py", "src/shop/ops.py"), ("suite.py", "tests/test_ops.py")):
        (root / target).parent.mkdir(parents=True)
        shutil.copy(PROJECT / source, root / target)
    (root / "src/shop/__init__.py").touch()
    (root / "pytest.ini").write_text("[pytest]\npythonpath = src\n")
    return root


def observe(kwitness, root, *options):
    done = kwitness.run("init", "--observe", "tests", "--cases", 30, "--jobs", 1, *options, cwd=root)
    assert done.returncode == 0, done.stderr
    return done


class Drafted:
    def __init__(self, kwitness, root):
        self.root = make_project(root)
        (root / "contracts").mkdir()
        (root / "contracts/lookup.py").write_text(OWN_NOTES)
        report = kwitness.parse("init", observe(kwitness, root, "--json").stdout)
        self.files = report["files"]
        self.drafts = {draft["launcher"].removeprefix("shop.ops:"): draft for draft in report["drafts"]}

    def text(self, name, suffix=".kw"):
        return (self.root / self.drafts[name]["file"]).with_suffix(suffix).read_text()

    def lines(self, name):
        return {line.partition("#")[0].strip() for line in self.text(name).splitlines()}


@pytest.fixture(scope="module")
def drafted(kwitness, tmp_path_factory):
    return Drafted(kwitness, tmp_path_factory.mktemp("shop"))


def test_each_launcher_gets_a_verdict_and_a_reference_where_its_test_has_one(drafted):
    assert {name: (draft["status"], draft["values_checked"]) for name, draft in drafted.drafts.items()} == {
        **dict.fromkeys(("axpy", "add_in_fours", "scale_rows", "Gain", "lookup"), ("accept", True)),
        **dict.fromkeys(("sum_of_columns", "axpy_swapped", "sum_of_vectors", "doubled_tile"), ("accept", True)),
        "relu_without_mask": ("reject", True),
        **dict.fromkeys(("segment_sums", "sums_of_padded"), ("accept", False)),
    }


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("axpy", ["in x: T[M, N] range(-100, 100)", "T in f32 f16", "try M=3 N=50"]),
        ("add_in_fours", ["inout total: f32[N] range(-100, 100)", "N % 4 == 0"]),
        ("scale_rows", ["in b: f32[N] range(-100, 100) optional"]),
        ("Gain", ["in width = WIDTH", "in offset in 0.0 1.0", "grad weight x"]),
        ("lookup", ["in ids: i64[COUNT] range(0, VOCAB - 1) allow(-1)"]),
        ("segment_sums", ["in offsets: i32[SEQUENCES + 1] offsets(N)"]),
        ("sum_of_columns", ["build xt = x.T"]),
        ("sum_of_vectors", ["build y = phases[1]"]),
        ("sums_of_padded", ["build offsets = F.pad(offsets[1:].cumsum(0), (1, 0)).to(offsets.dtype)"]),
    ],
)
def test_a_draft_says_what_the_tests_did(drafted, name, lines):
    assert set(lines) <= drafted.lines(name)


def test_a_reference_takes_its_arguments_in_its_own_order_and_is_lent_to_a_launcher_compared_with_it(drafted):
    assert "return axpy_reference(x, y, a)" in drafted.text("axpy", ".py")
    assert "axpy_reference(scaled, base, a)" in drafted.text("axpy_swapped", ".py")


def test_a_bug_on_a_size_that_no_test_has_is_not_mended(drafted):
    assert not drafted.drafts["relu_without_mask"]["mends"]
    assert "N % 32 == 0" in drafted.text("relu_without_mask")
    assert "N % 32 == 0" not in drafted.lines("relu_without_mask")


def test_a_mend_keeps_its_finding(drafted):
    (mend,) = drafted.drafts["scale_rows"]["mends"]
    assert "x.stride(-1) == 1" in mend["change"] and "ops.py:" in mend["cause"]
    assert "x.stride(-1) == 1" in drafted.lines("scale_rows") and "# Mended:" in drafted.text("scale_rows")


def test_sizes_that_a_kernel_refuses_go_without_taking_all_the_others(drafted):
    assert drafted.drafts["doubled_tile"]["mends"]
    assert not any(line.startswith("N in") for line in drafted.lines("doubled_tile"))


def test_drafts_work_from_any_folder(drafted, session):
    files = [drafted.root / drafted.drafts[name]["file"] for name in ("Gain", "relu_without_mask")]
    assert [result.verdict for result in session.check(*files, cases=20, seed=2).results] == ["accept", "reject"]


def test_no_file_is_replaced_and_a_second_run_only_sums_up(drafted, kwitness):
    assert drafted.drafts["lookup"]["file"] == "contracts/ops_lookup.kw"
    (drafted.root / "contracts/axpy.kw").write_text(drafted.text("axpy") + "# edited\n")
    before = {file: file.read_text() for file in (drafted.root / "contracts").iterdir()}
    assert len(before) == len(drafted.files) + 1 and before[drafted.root / "contracts/lookup.py"] == OWN_NOTES
    summary = observe(kwitness, drafted.root).stdout
    assert {file: file.read_text() for file in (drafted.root / "contracts").iterdir()} == before
    assert "reached 12 launchers: 12 kept" in summary and summary.endswith("kwitness check contracts\n")
    assert "test_that_crashes reached no launcher: its process crashes" in summary


def test_tests_that_reach_no_launcher_are_an_error_that_says_why(kwitness, tmp_path):
    (tmp_path / "test_a.py").write_text("import not_installed\n")
    done = kwitness.run("init", "--observe", ".", cwd=tmp_path)
    assert done.returncode == 2 and "No module named 'not_installed'" in done.stderr
    assert not (tmp_path / "contracts").exists()


@pytest.mark.parametrize("words", [["--observe", ".", "--reference", "x"], ["a.py:f", "--cases", "5"], ["--time", "5"]])
def test_options_that_do_not_go_together(kwitness, tmp_path, words):
    assert kwitness.run("init", *words, cwd=tmp_path).returncode == 2
