"""Its weights have other names, and its variance takes one pass."""

import torch
from kernels import layer_norm
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gamma = nn.Parameter(torch.ones(width))
        self.beta = nn.Parameter(torch.zeros(width))

    def forward(self, x):
        return layer_norm(x, self.gamma, self.beta)
