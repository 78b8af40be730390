"""Its weights have other names, layouts and first values."""

import torch
from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, outputs, scale):
        super().__init__()
        self.w = nn.Parameter(torch.randn(inputs, outputs))
        self.b = nn.Parameter(torch.zeros(outputs))
        self.scale = scale

    def forward(self, x):
        return apply("relu", x @ self.w + self.b, self.scale)
