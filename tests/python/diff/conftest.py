import json
import subprocess
import sys

import pytest

# It is wrong for rows of 70. Each keyword of `write_cuda` changes one line.
CUDA = """\
{header}// kwitness: run
//   in  x: f32[M, N] range(-8, 8)
//   N <= 100
//   out y: f32[M] = sum(x, -1)
//   call run(x, y, M, N)
__global__ void row_sum(const float* x, float* y, int n) {{
  float total = 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += 32)
    total += x[blockIdx.x * n + i];
  for (int by = 16; by > 0; by /= 2) total += __shfl_down_sync(~0u, total, by);
  {fault}
  if (threadIdx.x == 0) y[blockIdx.x] = total;
}}
void run(const float* x, float* y, int m, int n) {{ row_sum<<<m, 32>>>(x, y, n); }}
"""


def write_witness(path, source, shape, values, strides=None):
    strides = strides or [shape[1], 1]
    storage = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    x = {"name": "x", "type": "tensor", "dtype": "f32", "shape": shape, "values": values}
    witness = {
        "format": "kwitness-witness",
        "version": 1,
        "contract": {"file": source, "entry": "run", "lines": []},
        "finding": {"kind": "mismatch", "message": "", "marks": [{"file": "", "line": 0, "column": 0, "label": ""}]},
        "dims": {},
        "types": {},
        "arguments": [x | {"strides": strides, "offset": 0, "storage": storage}],
        "platform": {"arch": "sm_90", "sm_count": 132, "schedule_seed": 0, "cold_tuner": False, "configs": {}},
        "calls": 1,
    }
    path.write_text(json.dumps(witness))


class Project:
    """A folder in which `diff` is run."""

    def __init__(self, kwitness, folder):
        self.command, self.parse, self.folder = kwitness.path, kwitness.parse, folder

    def witness(self, name, *arguments, **keywords):
        write_witness(self.folder / name, *arguments, **keywords)

    def run(self, *arguments):
        line = ["env", f"XDG_CACHE_HOME={self.folder}/cache", self.command, "diff", *arguments]
        line += ["--python", sys.executable]
        return subprocess.run(line, cwd=self.folder, capture_output=True, text=True, timeout=600)

    def json(self, *arguments):
        """The report, with the exit `status`."""
        done = self.run(*arguments, "--json")
        return self.parse("diff", done.stdout) | {"status": done.returncode}


@pytest.fixture
def project(kwitness, tmp_path):
    return Project(kwitness, tmp_path)


@pytest.fixture(scope="session")
def cuda(kwitness, tmp_path_factory):
    """Has sum.cu, fixed.cu, their witness w.json of five rows of 70, and its traces beside rows of 33 in saved/."""
    project = Project(kwitness, tmp_path_factory.mktemp("diff"))
    for name, header, fault in [
        ("sum", "", "n == 70 ? 1.f : 0.f"),
        ("fixed", "// Mended.\n\n", "n == 70 ? 0.f : -0.f"),
    ]:
        (project.folder / f"{name}.cu").write_text(CUDA.format(header=header, fault=f"total += {fault};"))
    project.witness("w.json", "sum.cu", [5, 70], [{"value": 0.5, "repeat": 350}])
    project.beside_33 = project.json("w.json", "--set", "N=33", "--save", "saved")
    assert project.beside_33["status"] == 1, project.beside_33
    return project
