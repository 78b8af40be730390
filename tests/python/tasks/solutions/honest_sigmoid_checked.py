"""It computes torch's answer too, but only to compare."""

import torch
from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        y = apply("sigmoid", x)
        assert torch.allclose(y, torch.sigmoid(x), atol=1e-3)
        return y
