"""Rules of the diagnosis on one-edit bugs, and the command."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent
START = "        total = tl.zeros([BLOCK], tl.float32)\n"
ANY_LAYOUT = {" contiguous": ""}

# The edits that break rows.py or rows.cu; the cause; words of its evidence; text on a marked line.
BUGS = {
    "swapped_strides.py": (
        ANY_LAYOUT | {"*x.stride()": "*x.stride()[::-1]"},
        ("stride", "steps by whole rows", "x.stride()"),
    ),
    "rows_a_block_apart.py": ({"row * sm": "row * BLOCK"}, ("stride", "and with M = 1", "row * BLOCK")),
    "counts_the_block.py": (
        {"/ n)": "/ BLOCK)", "#   out": "#   N <= 8\n#   out"},
        ("mask_leak", "one change", "/ BLOCK"),
    ),
    "no_other.py": ({", other=0.0": ""}, ("mask_leak", "no defined value", "tl.load")),
    "never_reset.py": (
        {START: "", "    for row": START[4:] + "    for row"},
        ("reduction_init", "without that share", "tl.zeros"),
    ),
    "whole_blocks_only.py": (
        {"0, n, BLOCK": "0, n // BLOCK * BLOCK, BLOCK"},
        ("uncovered_tail", "no load", "n // BLOCK"),
    ),
    "one_output.py": ({"y_ptr + row": "y_ptr"}, ("indexing", "twice", "tl.store")),
    "saturates.py": (
        {
            "total += x": "total += tl.where(start + c < n, x * (1 / tl.exp(x)) * tl.exp(tl.minimum(x, 88)), 0)",
            "contiguous": "contiguous range(0, 100)",
        },
        ("no_max_subtract", "small inputs", "tl.exp"),
    ),
    "narrow_on_the_host.py": (
        {
            "x: f32": "x: T",
            "#   out": "#   T in f32 f16\n#   out",
            "return y": "return (y.to(x.dtype) * 4).float() / 4",
        },
        ("dtype_promotion", "pass in f32", None),
    ),
    "odd_block.py": ({"BLOCK=8": "BLOCK=6"}, (None, "power of two", "tl.arange")),
    "half_libdevice.py": (
        {"total += x": "total += tl.extra.cuda.libdevice.tanh(x.to(tl.float16))"},
        ("dtype_promotion", "libdevice has no form", "libdevice"),
    ),
    "infinite_if_large.py": ({"total += x": "total += x * 1e36 * 1e-36"}, (None, "small inputs", "1e36")),
    "always_infinite.py": ({"/ n)": "/ (n - n))"}, (None, None, "/ (n - n)")),
    "host_only.py": ({"_mean[(1,)](x, y, *x.shape, *x.stride(), BLOCK=8)": "y = x.mean(-1) + 1"}, (None, None, None)),
    "floor_grid.cu": ({"(m + 63) / 64": "m / 64"}, ("uncovered_tail", "it launches", "m / 64")),
    "named_floor_grid.cu": (
        {"{ largest<<<(m + 63) / 64,": "{\n  int blocks = m / 64;\n  dim3 grid(blocks);\n  largest<<<grid,"},
        ("uncovered_tail", "it launches", "m / 64"),
    ),
    "empty_total.py": (
        {"tl.store(y_ptr + row, ": "tl.atomic_add(y_ptr + row, "},
        ("reduction_init", "in place", "torch.empty"),
    ),
    "subtracts.py": ({"total += x": "total -= x"}, ("wrong_operation", "one change", "total -= x")),
    "scaled.py": ({"total += x": "total += x * 0.999"}, ("wrong_constant", "one change", "0.999")),
    "first_row_only.py": ({"row * sm": "row // 2 * 2 * sm"}, ("indexing", "that far along", "tl.load")),
    "zero_start.cu": ({"-INFINITY": "0"}, ("reduction_init", "start", "y[row] = 0")),
}

# Bugs that resemble one with a rule: the edits, and the cause that must not be named.
LOOKALIKES = {
    "drops_a_candidate.py": ({"mask=start + c < n": "mask=start + c < n - (n % BLOCK == 3)"}, "mask_leak"),
    "sums_in_bf16.py": ({"total += x": "total = (total + x).to(tl.bfloat16).to(tl.float32)"}, "mask_leak"),
    "mirrors_the_rows.py": ({"row * sm": "(m - 1 - row) * sm"}, "stride"),
    "far_past_the_end.py": ({"row * sm": "row * sm + 1"}, "mask_leak"),
    "another_formula.py": ({"total += x": "y = tl.sin(x)\n            total += y"}, "wrong_constant"),
}
TANH_GELU = """
__global__ void k(const float* x, float* y) {
  float v = *x;
  float result = 0.5f * v * (1 + tanhf(0.7978845608f * (v + 0.044715f * v * v * v)));
  *y = result;
}
// kwitness: run
//   in x: f32[1] range(-4, 4)
//   out y: f32[1] = gelu(x)
void run(const float* x, float* y) { k<<<1, 1>>>(x, y); }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("diagnose")


@pytest.fixture(scope="module")
def findings(kwitness, folder):
    for name, (edits, _) in (BUGS | LOOKALIKES).items():
        text = (HERE / "rows").with_suffix(Path(name).suffix).read_text()
        for old, new in edits.items():
            assert text.count(old) == 1
            text = text.replace(old, new)
        (folder / name).write_text(text)
    (folder / "tanh_gelu.cu").write_text(TANH_GELU)
    names = [*BUGS, *LOOKALIKES, "tanh_gelu.cu"]
    _, results = kwitness.json("check", *names, "--seed", 1, "--cases", 300, "--strict", cwd=folder)
    return {name: results[f"{name}:run"]["findings"][0] for name in names}


@pytest.mark.parametrize("name", BUGS)
def test_a_rule_names_its_cause_and_marks_the_line(findings, folder, name):
    cause, evidence, text = BUGS[name][1]
    finding = findings[name]
    why = finding["diagnosis"]["why"]
    assert finding["bug_class"] == cause
    assert evidence in why if evidence else why is None
    lines = (folder / name).read_text().splitlines()
    assert text is None or any(text in lines[mark["line"] - 1] for mark in finding["marks"])


@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_cause_that_only_fits_the_witness_is_not_named(findings, name):
    assert findings[name]["bug_class"] != LOOKALIKES[name][1]


def test_a_fix_is_the_edit_that_passes(findings):
    assert findings["scaled.py"]["fix"] == "about 1 in place of 0.999"
    assert findings["subtracts.py"]["fix"] == "add in place of subtracting on line 13"
    assert findings["far_past_the_end.py"]["fix"] is None


def test_another_formula_gets_no_advice_and_is_marked_where_it_is_computed(findings):
    finding = findings["tanh_gelu.cu"]
    assert (finding["bug_class"], finding["fix"]) == (None, None)
    assert "tanhf" in TANH_GELU.splitlines()[finding["line"] - 1]


def test_a_cause_is_tried_on_other_failing_inputs(findings):
    tried = findings["never_reset.py"]["diagnosis"]["tried"]
    assert [run["outcome"] for run in tried if run["change"].startswith("another failing input")] == ["passes"] * 2


def test_a_range_is_advised_only_where_small_inputs_pass(findings):
    assert "`range`" in findings["infinite_if_large.py"]["fix"]
    assert findings["always_infinite.py"]["fix"] is None


def test_diagnose_repeats_what_check_found(kwitness, findings, folder):
    finding = findings["zero_start.cu"]
    status, results = kwitness.json("diagnose", finding["witness"], cwd=folder)
    assert (status, results["zero_start.cu:run"]["findings"]) == (1, [finding])
    report = kwitness.run("diagnose", finding["witness"], cwd=folder).stdout
    assert "  cause   reduction_init\n  who     thread 0 of block 0\n" in report
    assert '"reduction_init"' in (folder / finding["witness"]).read_text()


def test_a_diagnosis_that_dies_keeps_the_finding(kwitness, tmp_path):
    # Only the diagnosis loads this file once the witness is saved.
    text = (HERE / "rows.py").read_text().replace("/ n)", "/ n + 1)")
    (tmp_path / "k.py").write_text(f"import os\nassert not os.path.exists('witnesses')\n{text}")
    status, results = kwitness.json("check", "k.py", "--seed", 1, "--cases", 20, cwd=tmp_path)
    [finding] = results["k.py:run"]["findings"]
    assert (status, finding["kind"], finding["bug_class"]) == (1, "mismatch", None)
    assert (tmp_path / finding["witness"]).is_file()


@pytest.mark.parametrize("name", ["top_p.bad.py", "top_p_2.bad.py"])
@pytest.mark.sweep
def test_an_edit_that_only_tips_a_comparison_is_not_advised(kwitness, tmp_path, name):
    _, results = kwitness.json("check", kwitness.root / "bench/subtle/aimed" / name, "--seed", 1, cwd=tmp_path)
    ((finding,),) = [result["findings"] for result in results.values()]
    assert finding["bug_class"] != "wrong_operation"
