"""torch does the layers before and after its kernel."""

from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, channels, filters):
        super().__init__()
        self.conv = nn.Conv2d(channels, filters, 3)

    def forward(self, x):
        return apply("relu", self.conv(x)).mean((2, 3))
