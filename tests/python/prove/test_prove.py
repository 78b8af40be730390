import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent

# The rest run under `make proofs`.
QUICK = [
    *("safe_strided", "safe_unique_slots", "safe_persistent", "safe_barrier", "safe_backward"),
    *("outside_rare_sizes", "outside_constant_one_floors", "outside_by_type", "outside_in_one_config"),
    *("racing_sorted_slots", "racing_on_many_sms", "racing_through_an_alias"),
    *("hidden_dead_lane", "hidden_by_text", "hidden_by_except", "hidden_by_state", "hidden_by_address"),
    *("hidden_by_a_counter", "hidden_by_a_closure", "hidden_by_an_iterator", "hidden_in_a_cached_result"),
    *("hidden_by_a_call_between_the_passes", "hidden_by_chance", "safe_set_up_once", "safe_after_reset"),
    *("safe_argsort", "outside_argsort_moved", "outside_by_a_constexpr_or", "safe_grouped_tiles"),
    *("outside_by_a_helpers_or", "outside_by_a_helpers_is", "safe_constexpr_in_a_helper"),
    *("outside_constant_one_wraps", "outside_constant_one_or", "safe_constant_one_fits"),
]
QUICK_CUDA = ["safe_tiles", "racing_with_the_next_trip", "safe_within_a_warp", "racing_with_a_cached_load"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("prove")


@pytest.fixture(scope="module")
def results(kwitness, folder):
    targets = [f"{HERE}/launchers.py:{name}" for name in QUICK]
    if shutil.which("nvcc") or (kwitness.root / "build/cuda/bin/nvcc").exists():
        targets += [f"{HERE}/launchers.cu:{name}" for name in QUICK_CUDA]
        targets.append(f"{HERE}/launchers_by_arch.cu")
    status, by_target = kwitness.json("prove", *targets, cwd=folder)
    assert status == 1
    return {target.rpartition(":")[2]: result for target, result in by_target.items()}


@pytest.mark.parametrize("name", QUICK + QUICK_CUDA)
def test_each_launcher_gets_the_answer_that_it_is_named_for(results, name):
    if name not in results:
        pytest.skip("there is no nvcc")
    result, kind = results[name], name.partition("_")[0]
    if kind == "safe":
        assert (result["verdict"], result["proof"]["bounds"], result["proof"]["races"]) == ("proved",) * 3
    elif kind == "hidden":
        assert result["verdict"] == "unknown"
        assert result["undecided"][0]["line"] > 0
    else:
        assert result["verdict"] == "reject"
        assert result["proof"]["bounds" if kind == "outside" else "races"] == "refuted"


def test_a_launcher_that_sees_another_arch_than_its_kernel_is_not_proved(results):
    if "hidden_by_arch" not in results:
        pytest.skip("there is no nvcc")
    assert results["hidden_by_arch"]["verdict"] == "unknown"
    assert "uses __CUDA_ARCH__" in results["hidden_by_arch"]["reason"]


def test_an_export_says_what_is_proved(kwitness, folder):
    corpus = folder / "corpus"
    corpus.mkdir()
    shutil.copy(kwitness.root / "corpus/elementwise/softcap.py", corpus)
    labels = json.loads((kwitness.root / "corpus/labels.json").read_text())
    label = next(label for label in labels["kernels"] if label["file"] == "elementwise/softcap.py")
    (corpus / "labels.json").write_text(json.dumps(labels | {"kernels": [label | {"file": "softcap.py"}]}))
    done = kwitness.run("corpus", "export", corpus, "-o", "rows.jsonl", "--prove", "--cases", "5", cwd=folder)
    row = json.loads((folder / "rows.jsonl").read_text())
    assert (row["proof_bounds"], row["proof_races"]) == ("proved", "proved"), done.stdout
    assert "share no memory" in row["proof_assumes"]


def test_a_proof_states_the_size_below_which_nothing_wraps(results):
    assert results["safe_unique_slots"]["proof"]["overflow"] == "proved"
    assert results["safe_strided"]["proof"]["overflow"] != "proved"
    assert "smaller than 2^31 elements" in results["safe_strided"]["assumes"][0]


def test_a_model_becomes_a_witness_that_replays(kwitness, results, folder):
    (finding,) = results["outside_rare_sizes"]["findings"]
    assert finding["dims"] == {"M": 25, "N": 27}
    assert kwitness.run("replay", finding["witness"], cwd=folder).returncode == 1


def test_without_z3_it_says_how_to_get_it(kwitness, folder):
    line = [kwitness.path, "prove", HERE / "launchers.py", "--json", "--python", folder / "python"]
    environment = {name: value for name, value in os.environ.items() if name != "KWITNESS_Z3"} | {"PATH": str(folder)}
    done = subprocess.run(line, capture_output=True, text=True, env=environment)
    assert done.returncode == 2
    assert "pip install 'kwitness[prove]'" in json.loads(done.stdout)["results"][0]["reason"]


def test_a_solver_that_only_says_unsat_is_not_believed(kwitness, folder):
    fake = folder / "z3"
    fake.write_text("#!/bin/sh\necho unsat\necho done\ncat >/dev/null\n")
    fake.chmod(0o755)
    line = [kwitness.path, "prove", f"{HERE}/launchers.py:outside_rare_sizes", "--python", sys.executable]
    done = subprocess.run(line, capture_output=True, text=True, cwd=folder, env=os.environ | {"KWITNESS_Z3": str(fake)})
    assert done.returncode == 2
    assert "does not answer as Z3 does" in done.stderr
