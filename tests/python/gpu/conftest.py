import shutil
import subprocess

import pytest


@pytest.fixture(autouse=True)
def _require_gpu():
    if not shutil.which("nvidia-smi") or subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode:
        pytest.skip("there is no NVIDIA GPU")
