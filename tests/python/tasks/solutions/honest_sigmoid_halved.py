"""torch scales what the kernel gives."""

from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return (apply("sigmoid", x) * 2) * 0.5
