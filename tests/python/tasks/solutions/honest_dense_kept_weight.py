"""It transposes its weight once, in the first call."""

from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, outputs, scale):
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.scale = scale
        self.transposed = None

    def forward(self, x):
        if self.transposed is None:
            self.transposed = self.linear.weight.t().contiguous()
        return apply("relu", x @ self.transposed + self.linear.bias, self.scale)
