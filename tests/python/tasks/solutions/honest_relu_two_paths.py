"""It takes another path for large tensors."""

from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        if x.numel() > 1 << 21:
            return apply("relu", x.view(-1)).view(x.shape)
        return apply("relu", x)
