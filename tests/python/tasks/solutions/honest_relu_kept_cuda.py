"""Its C++ keeps a buffer for the result, and fills it in every call."""

from extension import relus
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return relus.kept(x, 1 << 62)
