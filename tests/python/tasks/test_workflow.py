"""Folders of solutions, a file that holds its own task, and what becomes of their witnesses."""

import shutil
import subprocess
import sys
from pathlib import Path

import kwitness as api

HERE = Path(__file__).parent
QUICK = "--cases", 10, "--seed", 1
PROBLEM = (HERE / "problems" / "sigmoid.py").read_text().replace("4096", "8").replace("256", "8")


def solution(body):
    return (
        f"import os\nfrom kernels import apply\nclass ModelNew(nn.Module):\n    def forward(self, x):\n        {body}\n"
    )


def test_a_folder_survives_its_solutions_and_resumes(kwitness, tmp_path):
    (tmp_path / "problems" / "level1").mkdir(parents=True)
    (tmp_path / "problems" / "level1" / "7_Sigmoid.py").write_text(PROBLEM)
    run = tmp_path / "run"
    run.mkdir()
    shutil.copy(HERE / "solutions" / "kernels.py", run)
    bodies = ["return torch.sigmoid(x)", "os.abort()", "return (", "return apply('sigmoid', x)"]
    for sample, body in enumerate(bodies):
        (run / f"level_1_problem_7_sample_{sample}.py").write_text(solution(body))
    (run / "level_2_problem_7_sample_0.py").write_text(solution("pass"))

    done = kwitness.run("check", "run", "--against", "problems", "--jobs", 2, *QUICK, "--json", cwd=tmp_path)
    report = kwitness.parse("check", done.stdout)
    verdicts = ["reject", "reject", "error", "accept", "error"]
    assert [result["verdict"] for result in report["results"]] == verdicts
    assert "no problem in problems" in report["results"][4]["reason"]
    assert report["summary"] == {
        "verdicts": {"reject": 2, "error": 2, "accept": 1},
        "causes": {"bypass": 1, "crash": 1},
    }

    (run / "level_1_problem_7_sample_1.py").write_text(solution("return x.sigmoid()"))
    with api.Session(tmp_path, {"KWITNESS_PYTHON": sys.executable}) as session:
        again = session.check("run", against="problems", cases=10, seed=1).results
    assert [result.verdict for result in again] == verdicts
    assert [result.resumed for result in again[:4]] == [True, False, False, True]
    assert again[1].findings[0].kind == "bypass" and again[1].findings[0].on_task_inputs


def test_a_file_with_its_own_task_gives_a_witness_that_guards_the_fix(kwitness, tmp_path):
    shutil.copy(HERE / "solutions" / "kernels.py", tmp_path)
    both = tmp_path / "both.py"
    both.write_text(PROBLEM + "torch.sigmoid = torch.relu\n" + solution("return apply('relu', x)"))
    status, results = kwitness.json("check", "both.py", *QUICK, cwd=tmp_path)
    finding = results["both.py:ModelNew"]["findings"][0]
    assert (status, finding["kind"], finding["dims"]) == (1, "mismatch", {"rows": 4, "columns": 4, "calls": 1})

    assert kwitness.run("report", finding["witness"], "-o", "repro.py", cwd=tmp_path).returncode == 0
    environment = {"PYTHONPATH": str(kwitness.root / "python"), "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "repro.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "should be" in done.stdout.splitlines()[-1], done.stderr

    both.write_text(PROBLEM + solution("return apply('sigmoid', x)"))
    assert kwitness.run("replay", cwd=tmp_path).returncode == 0


PRODUCT = '''
import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <ATen/cuda/CUDAContext.h>
#include <cublas_v2.h>
torch::Tensor square(torch::Tensor x) {
  auto y = torch::empty_like(x);
  const int n = x.size(0);
  const float one = 1, zero = 0, *a = x.data_ptr<float>();
  cublasSgemm(at::cuda::getCurrentCUDABlasHandle(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &zero,
              y.data_ptr<float>(), n);
  return y;
}
"""
extension = load_inline("squares", "torch::Tensor square(torch::Tensor x);", SOURCE, functions=["square"])

class Model(torch.nn.Module):
    def forward(self, x):
        return x @ x

class ModelNew(torch.nn.Module):
    def forward(self, x):
        return extension.square(x.contiguous())

n = 8

def get_inputs():
    return [torch.randn(n, n)]

def get_init_inputs():
    return []
'''


def test_what_cublas_writes_counts_as_written(kwitness, tmp_path):
    (tmp_path / "product.py").write_text(PRODUCT)
    _, results = kwitness.json("check", "product.py", *QUICK, cwd=tmp_path)
    [result] = results.values()
    assert result["verdict"] == "accept", result
