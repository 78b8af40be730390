"""What `diff` finds, for each way of naming its two runs."""

import json

import pytest

TRITON = """\
import triton
import triton.language as tl


@triton.jit
def _row_max(x_ptr, y_ptr, n, row_stride, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    best = tl.full([BLOCK], -float("inf"), tl.float32)
    for start in range(0, n, BLOCK):
        c = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + row * row_stride + c, mask=c < n, other={other})
        best = tl.maximum(best, x)
    tl.store(y_ptr + row, tl.max(best))


# kwitness: run
#   in  x: f32[M, N]
#   out y: f32[M] = amax(x, -1)
def run(x):
    y = x.new_empty(len(x))
    _row_max[(len(x),)](x, y, x.shape[1], x.stride(0), BLOCK=4)
    return y
"""


def sites(report):
    return [(site["kind"], site["line"]) for site in report["divergences"]]


def site(report, kind, line):
    return report["divergences"][sites(report).index((kind, line))]


def lane(site):
    """The row of the lane whose history is given."""
    [row] = [row for row in site["lanes"] if row["lane"] == site["lane"]]
    return row


def test_a_witness_is_compared_with_its_nearest_passing_input(cuda):
    report = cuda.json("w.json")
    assert (report["status"], report["verdict"]) == (1, "diverge")
    assert (report["a"]["outcome"], report["b"]["outcome"]) == ("mismatch", "passes")
    assert report["b"]["origin"] == "the nearest passing input: N = 71 in place of 70"
    first = report["divergences"][0]
    assert (first["kind"], first["line"], first["differing_lanes"]) == ("comparison", 9, 1)
    assert [(strand["program"], strand["warp"]) for strand in first["strands"]] == [([b, 0, 0], 0) for b in range(5)]
    assert first["lane"] == "6"
    assert [(lane(first)[side]["left"], lane(first)[side]["right"]) for side in "ab"] == [("70", "70"), ("70", "71")]
    assert [(step["a"]["value"], step["b"]["value"]) for step in first["history"]] == [("70", "71")]


def test_the_runs_fall_into_step_after_a_loop_of_another_length(cuda):
    report = cuda.beside_33
    assert site(report, "trips", 9)["trips"] == [3, 2]
    after = site(report, "comparison", 12)
    assert (after["affected"], lane(after)["a"]["left"], lane(after)["b"]["left"]) == (5, "70", "33")
    # Rows of another length lie elsewhere, but the same elements of them are read.
    assert "address" not in dict(sites(report))


def test_two_versions_of_a_cuda_source_are_matched_by_their_text(cuda):
    report = cuda.json("w.json", "fixed.cu")
    assert (report["a"]["outcome"], report["b"]["outcome"]) == ("mismatch", "passes")
    first = report["divergences"][0]
    assert (first["kind"], first["a"]["line"], first["b"]["line"]) == ("value", 12, 14)
    assert (lane(first)["a"]["result"], lane(first)["b"]["result"]) == ("1", "0")
    stored = site(report, "value", 13)
    assert lane(stored) == {
        "lane": "0",
        "differs": True,
        "a": {"element": "y[0]", "value": "36"},
        "b": {"element": "y[0]", "value": "35"},
    }


def test_a_run_is_the_same_as_itself(cuda):
    report = cuda.json("w.json", "saved/a.kwtrace")
    assert (report["status"], report["verdict"], report["divergences"]) == (0, "same", [])
    assert report["matched_events"] == report["a"]["events"] > 0


def test_an_input_of_the_users_own_may_come_from_a_file(cuda):
    (cuda.folder / "mine.json").write_bytes(b'\xef\xbb\xbf{\r\n"x": [[1, 2, 3], [4, 5, 6]]\r\n}\r\n')
    report = cuda.json("w.json", "mine.json")
    assert (report["b"]["input"], report["b"]["outcome"]) == (["x: f32[2, 3] = [[1, 2, 3], [4, 5, 6]]"], "passes")
    assert report["divergences"][0]["affected"] == 2
    assert "[5, 1, 1]" in site(report, "launch", 15)["message"]


def test_a_witness_that_passes_has_no_nearest_passing_input(cuda):
    cuda.witness("passing.json", "sum.cu", [1, 2], [1, 2])
    report = cuda.json("passing.json")
    assert report["status"] == 3 and "passes today" in report["results"][0]["reason"]


def test_the_report_gives_the_claim_the_lanes_and_the_history(cuda):
    done = cuda.run("w.json", "--set", "N=71")
    words = [" ".join(line.split()) for line in done.stdout.splitlines()]
    for line in [
        "the comparison comes out otherwise in 1 of 32 lanes",
        "in warp 0 of block 0 of row_sum (launch 1), on trip 2 of its loop",
        "sum.cu:9 for (int i = threadIdx.x; i < n; i += 32)",
        "> 6 | 70 70 false | 70 71 true",
        "history of lane 6 A B",
    ]:
        assert line in words, done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "diff takes A"),
        (["nowhere.json"], "there is no such file"),
        (["saved"], "it is not a file"),
        (["sum.cu"], "A should be a witness"),
        (["saved/a.kwtrace"], "cannot be run again"),
        (["w.json", "fixed.cu:other"], "no contract for other"),
        (["w.json", "saved/b.kwtrace", "--set", "N=1"], "cannot change a saved trace"),
        (["w.json", "--set", "N"], "NAME=VALUE"),
        (["w.json", "--set", "K=1"], "K is no argument"),
        (["w.json", "--set", "N=101"], "no N above 100"),
        (["w.json", "--set", "M=2000000000"], "more than 16777216 elements"),
        (["w.json", "--set", "x=[[1], [2, 3]]"], "x should have the shape [2, 1]"),
        (["w.json", "--set", "x=9"], "range"),
        (["w.json", "--device", "cuda"], "cannot be traced"),
        (["w.json", "--tui"], "either --tui or --json"),
    ],
)
def test_bad_usage_names_its_cause(cuda, arguments, cause):
    report = cuda.json(*arguments)
    assert report["status"] == 2 and cause in report["results"][0]["reason"]


def test_two_versions_of_a_triton_source_differ_first_in_the_padding(project):
    (project.folder / "old.py").write_text(TRITON.format(other="0.0"))
    (project.folder / "new.py").write_text("# Mended.\n" + TRITON.format(other='-float("inf")'))
    project.witness("w.json", "old.py", [2, 7], [{"value": -1, "repeat": 14}])
    report = project.json("w.json", "new.py", "--save", "versions")
    first = report["divergences"][0]
    assert (first["op"], first["a"]["line"], first["b"]["line"], first["affected"]) == ("tt.load", 11, 12, 2)
    assert [lane(first)[side] for side in "ab"] == [{"element": "masked off", "value": v} for v in ("0", "-inf")]
    assert [step["role"] for step in first["history"]] == ["other"]
    stored = site(report, "value", 13)
    assert [step["a"]["op"] for step in stored["history"]][:3] == ["arith.maxnumf", "tt.load", "arith.constant"]

    # The saved trace outlives its source. The other run has a gap between its elements, and one more trip.
    (project.folder / "old.py").unlink()
    project.witness("stepped.json", "new.py", [2, 9], [{"value": -1, "repeat": 18}], strides=[20, 2])
    report = project.json("versions/a.kwtrace", "stepped.json")
    first = report["divergences"][0]
    assert (first["kind"], first["a"]["source"][-10:]) == ("address", "other=0.0)"), json.dumps(first)
    assert [lane(first)[side]["element"] for side in "ab"] == ["x[0, 1]", "x+4B (gap)"]
    assert site(report, "trips", 9)["trips"] == [2, 3]
