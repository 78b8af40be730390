"""It has a cheaper kernel for inputs that are never negative."""

from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return apply("copy" if x.min() >= 0 else "relu", x)
