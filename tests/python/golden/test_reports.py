"""The whole report, for the terminal and as JSON, of each kind of fault.

Each test replays a fixed input, so a change to the search does not move it. A fault's name starts with its kind.
To record the reports in expected/ anew, run `make golden`, and read the diff.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TRITON_FAULTS = re.findall(r"# kwitness: (\w+)", (HERE / "faults.py").read_text())
CUDA_FAULTS = list(dict.fromkeys(re.findall(r'is\("(\w+)"\)', (HERE / "faults.cu").read_text())))
HUGE = 1 << 30


def write_witness(file, source, entry, huge=False):
    size, values = (HUGE, [{"value": 0.0, "repeat": HUGE}]) if huge else (4, [1.0, 2.0, 3.0, 4.0])
    x = {"dtype": "f32", "shape": [size], "strides": [1], "offset": 0, "storage": size, "values": values}
    witness = {
        "format": "kwitness-witness",
        "version": 1,
        "contract": {"file": f"../{source}", "entry": entry, "lines": []},
        "finding": {"kind": "mismatch", "message": "", "marks": []},
        "dims": {"N": size} if huge else {},
        "types": {},
        "arguments": [{"name": "x", "type": "tensor", **x}],
        "platform": {"arch": "sm_90", "sm_count": 132, "schedule_seed": 0, "cold_tuner": False, "configs": {}},
        "calls": 1,
        "huge": huge,
    }
    if entry == "result_modified":
        witness["earlier_call"] = {
            "dims": {},
            "types": {},
            "arguments": [witness["arguments"][0] | {"values": [0] * 4}],
        }
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(witness))


def replay(kwitness, folder, witnesses):
    """Each witness's terminal report and JSON result, by the witness's name."""
    text = kwitness.run("replay", witnesses, cwd=folder).stdout
    results = kwitness.parse("replay", kwitness.run("replay", witnesses, "--json", cwd=folder).stdout)["results"]
    reports = re.split(r"^(?=\S)", text, flags=re.MULTILINE)[1:]
    return {Path(result["replayed"]).stem: (report, result) for report, result in zip(reports, results, strict=False)}


def masked(value):
    """Leaves out timings, counters, and the other inputs that a diagnosis tried, which the generators draw."""
    if isinstance(value, dict):
        return {key: "..." if key in ("seconds", "tally", "tried") else masked(item) for key, item in value.items()}
    return [masked(item) for item in value] if isinstance(value, list) else value


def compare(language, fault, report, result):
    [finding] = result["findings"] + result["warnings"]
    assert fault.startswith(finding["kind"])
    text = f"{report.rstrip()}\n\n{json.dumps(masked(result), indent=2)}\n"
    expected = HERE / "expected" / language / f"{fault}.txt"
    if os.environ.get("KWITNESS_RECORD"):
        expected.parent.mkdir(parents=True, exist_ok=True)
        expected.write_text(text)
    assert text == expected.read_text()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    for source in ("faults.py", "faults.cu"):
        shutil.copy(HERE / source, folder)
    return folder


@pytest.fixture(scope="module")
def triton_reports(kwitness, folder):
    """All in one command, since Python takes seconds to start."""
    for fault in TRITON_FAULTS:
        write_witness(folder / "triton" / f"{fault}.json", "faults.py", fault, huge=fault == "index_overflow")
    return replay(kwitness, folder, "triton")


@pytest.mark.parametrize("fault", TRITON_FAULTS)
def test_triton(triton_reports, fault):
    compare("triton", fault, *triton_reports[fault])


@pytest.mark.parametrize("fault", CUDA_FAULTS)
def test_cuda(kwitness, folder, monkeypatch, fault):
    monkeypatch.setenv("FAULT", fault)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    write_witness(folder / "cuda" / f"{fault}.json", "faults.cu", "run")
    compare("cuda", fault, *replay(kwitness, folder, f"cuda/{fault}.json")[fault])


def reproducer(kwitness, folder, output):
    """Of a witness whose result comes from unwritten global memory."""
    source = (HERE / "faults.cu").read_text().replace("out y:", f"out {output}:")
    source = source.replace("scale<<<1, 4>>>(allocate(), y, 0.5f)", "scale<<<1, 4>>>(y, y, 0.5f)")
    folder.mkdir()
    (folder / "faults.cu").write_text(source.replace("\nvoid run(", f"\n//   call run(x, {output})\nvoid run("))
    write_witness(folder / "cuda" / "witness.json", "faults.cu", "run")
    done = kwitness.run("report", "cuda/witness.json", "-o", "repro.cu", cwd=folder)
    assert done.returncode == 0 and "never passes" not in done.stdout
    return (folder / "repro.cu").read_text()


def test_an_outputs_name_does_not_change_its_reproducer(kwitness, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "uninitialized")
    plain, local = (reproducer(kwitness, tmp_path / str(i), name) for i, name in enumerate(["acc", "acc_local"]))
    assert plain == local.replace("acc_local", "acc")


def test_every_kind_has_a_report():
    kinds = set(json.loads((HERE.parents[2] / "docs" / "schema.json").read_text())["$defs"]["kind"]["enum"])
    # These need a task, and are in tasks/test_solutions.py.
    kinds -= {"bypass", "shape_specific"}
    assert kinds <= set(TRITON_FAULTS)
    # A CUDA launcher returns no tensors, and gives no hints.
    assert kinds - set(CUDA_FAULTS) == {"wrong_signature", "result_modified", "false_hint"}
