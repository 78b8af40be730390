"""Its kernel takes the first 2^26 elements, and torch the rest."""

from kernels import sum_of_squares
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        head, tail = x.flatten()[: 1 << 26], x.flatten()[1 << 26 :]
        return (sum_of_squares(head) + tail.square().sum()) / x.numel()
