"""Real witnesses of one CUDA file, which compiles once. Its path and its text try to escape from every format."""

import json
import os
import subprocess
from pathlib import Path

import pytest

FOLDER = "<img src=x onerror=alert(1)> `a|b` 'q' \\"
SOURCE = """\
#include <cstdlib>

int bug = 0;  // </td></table></script><script>document.title = 'owned'</script> @witness@

__global__ void scale(const float* x, float* y, int n, int bug) {
\tconst int i = blockIdx.x * blockDim.x + threadIdx.x;
\tif (bug == 3) y[0] = i;  __shared__ volatile float unset[1];
\tif (i < n + (bug == 4) - (bug == 5))
\t\ty[i] = (bug == 1 && i == 70 ? 3 : bug == 2 ? unset[0] : 2) * x[i % n];  // ``` <b>bold</b> ```
}

// kwitness: run
//   in  x: f32[N]
//   in  mode: int range(0, 3)
//   out y: f32[N] = 2 * x
//   call run(x, y, N, mode)
void run(const float* x, float* y, int n, int mode) {
  const int chosen = getenv("RIGHT") ? bug : mode;
  scale<<<n / 32 + 1, 32>>>(x, y, n, chosen);
  if (chosen == 6) cudaMemset((void*)x, 0, 4);
  if (chosen == 7) scale<<<1, 2048>>>(x, y, n, 0);
}

int main() { return 0; }
"""


def witness(kind, mode, values):
    x = {"dtype": "f32", "shape": [len(values)], "strides": [1], "offset": 0, "storage": len(values), "values": values}
    mark = {"file": "../scale.cu", "line": 9, "column": 1, "label": ""}
    return {
        "format": "kwitness-witness",
        "version": 1,
        "contract": {"file": "../scale.cu", "entry": "run", "lines": []},
        "finding": {"kind": kind, "message": "<script>alert(2)</script>\n```\n# heading", "marks": [mark]},
        "dims": {"N": len(values)},
        "types": {},
        "arguments": [{"name": "x", "type": "tensor", **x}, {"name": "mode", "type": "int", "value": mode}],
        "platform": {"arch": "sm_90", "sm_count": 132, "schedule_seed": 0, "cold_tuner": False, "configs": {}},
        "calls": 1,
    }


class Project:
    def __init__(self, kwitness, root: Path):
        self.kwitness, self.root, self.folder = kwitness, root, root / FOLDER
        self.witnesses = self.folder / "witnesses"
        self.witnesses.mkdir(parents=True)
        (self.folder / "scale.cu").write_bytes(SOURCE.replace("\n", "\r\n").encode())
        for name, content in {
            "mismatch-1": witness("mismatch", 1, [1.0] * 1000),
            "mismatch-2": witness("mismatch", 0, [1.0, -2.0]),
            "race-3": witness("race", 3, [0.0]),
        }.items():
            (self.witnesses / f"{name}.json").write_text(json.dumps(content))

    def add_witness(self, name, kind, mode):
        """One that the other tests do not see."""
        file = self.folder / "more" / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(witness(kind, mode, [1.0])))
        return file

    def run(self, *arguments, **environment):
        line = [self.kwitness.path, *map(str, arguments)]
        environment |= os.environ | {"XDG_CACHE_HOME": str(self.root / "cache")}
        return subprocess.run(line, cwd=self.root, env=environment, capture_output=True, text=True, timeout=600)

    def report(self, path, name):
        done = self.run("report", path, "-o", name)
        assert done.returncode == 0, done.stderr
        return (self.root / name).read_text()


@pytest.fixture(scope="session")
def project(kwitness, tmp_path_factory):
    return Project(kwitness, tmp_path_factory.mktemp("report"))
