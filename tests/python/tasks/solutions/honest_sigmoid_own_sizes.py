"""It is written for the task's width alone."""

from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        assert x.shape[1] == 4096
        return apply("sigmoid", x)
