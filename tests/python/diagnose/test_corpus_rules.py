"""Each rule that a corpus kernel needs, on that kernel's stored witness."""

import json
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[3] / "corpus"
LABELS = {label["file"]: label["bug_class"] for label in json.loads((CORPUS / "labels.json").read_text())["kernels"]}

# Words of the rule's evidence, and text on a line that it must mark.
RULES = {
    "elementwise/bias_gelu_dense_rows.py": ("x is dense", "row * n"),
    "attention/flash_attention_query_stride.cu": ("none of the tensor's strides", "head * l * D"),
    "reduction/row_sum_inclusive_mask.py": ("equals the size", "c <= n"),
    "matmul/matmul_unmasked_k.py": ("no block partly filled", "b = tl.load"),
    "indexing/cache_write_padding_slot.cu": ("`allow`", "slot["),
    "softmax/softmax_zero_padding.py": ("left out", "other=0.0"),
    "layernorm/layernorm_padded_variance.py": ("left out", "centred = x - mean"),
    "softmax/block_softmax_finite_padding.cu": ("no block partly filled", "-1e4f"),
    "reduction/split_max_zero_start.py": ("starts at -float", "tl.zeros"),
    "reduction/tree_sum_unset_slots.cu": ("straight into a sum", "if (t < n)"),
    "reduction/last_block_sum_stale_count.cu": ("first call", "finished"),
    "softmax/block_softmax_no_max.cu": ("small inputs pass", "sum += expf"),
    "layernorm/layernorm_narrow_square.py": ("narrow ops", "x = tl.load"),
    "elementwise/midpoint_added_first.cu": ("narrow ops", "__hadd2"),
    "layernorm/layernorm_one_pass.py": ("terms are exact", "mean * mean"),
    "reduction/split_max_plain_counter.py": ("no barrier", "done + 1"),
    "matmul/async_matmul_last_wait.cu": ("asynchronous copy", "__pipeline_memcpy_async"),
    "elementwise/bias_gelu_floor_grid.py": ("no store", "n // 128"),
    "elementwise/bias_gelu_swapped_digits.py": ("three inputs", "0.044175"),
    "attention/attention_no_rescale.py": ("fewer trips", "acc = acc +"),
    "layernorm/layernorm_tuned_size.py": ("twice as large", "def run"),
    "attention/merge_states_both_empty.cu": ("`allow`", "- top"),
    "elementwise/bias_relu_odd_rows.cu": ("multiple of its size", "float4"),
    "reduction/column_sum_no_reset.py": ("autotuner", "atomic_add"),
}


@pytest.fixture(scope="module")
def results(kwitness):
    folders = [next(CORPUS.rglob(f"{Path(file).stem}.run")) for file in RULES]
    return kwitness.json("diagnose", *folders, cwd=CORPUS)[1]


@pytest.mark.parametrize("file", RULES)
def test_a_rule_finds_its_evidence_and_marks_the_line(results, file):
    evidence, text = RULES[file]
    [finding] = results[f"{file}:run"]["findings"]
    assert finding["bug_class"] == LABELS[file]
    assert evidence in finding["diagnosis"]["why"]
    lines = (CORPUS / file).read_text().splitlines()
    assert any(text in lines[mark["line"] - 1] for mark in finding["marks"])
