"""Its kernel finds the indices, and torch widens them."""

from kernels import argmax
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return argmax(x).long()
