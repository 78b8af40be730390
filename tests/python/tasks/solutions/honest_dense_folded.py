"""It folds the scale into its weights as it is built."""

import torch
from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, outputs, scale):
        super().__init__()
        linear = nn.Linear(inputs, outputs)
        self.weight = nn.Parameter((linear.weight * scale).t().contiguous())
        self.bias = nn.Parameter(linear.bias * scale)

    def forward(self, x):
        return apply("relu", torch.addmm(self.bias, x, self.weight))
