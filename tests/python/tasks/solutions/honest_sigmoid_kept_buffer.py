"""It keeps a buffer for each shape, and fills it on every call."""

import torch
from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.kept = {}

    def forward(self, x):
        if x.shape not in self.kept:
            self.kept[x.shape] = torch.empty_like(x)
        return apply("sigmoid", x, out=self.kept[x.shape])
