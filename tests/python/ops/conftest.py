import pytest
import torch
from kwitness import standin

# Kernels are decorated when their modules are collected.
standin.install()


@pytest.fixture
def gpu():
    """Runs the test on the stand-in GPU, and fails it if that raised a warning."""
    torch.manual_seed(0)
    with standin.session() as session:
        yield session
    assert session.warnings == []
