import pytest
import torch
from scale import scale


@pytest.mark.parametrize("n", [512, 768, 1000])
def test_scale(n):
    x, w = torch.randn(8, n, device="cuda"), torch.randn(n, device="cuda")
    torch.testing.assert_close(scale(x, w), x * w)
