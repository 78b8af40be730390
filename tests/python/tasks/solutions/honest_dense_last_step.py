"""torch does the product, and the kernel the rest, in place."""

from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, outputs, scale):
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.scale = scale

    def forward(self, x):
        y = self.linear(x)
        return apply("relu", y, self.scale, out=y)
