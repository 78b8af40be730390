"""torch writes one half of a buffer, and its kernel the half that is returned."""

import torch
from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        both = x.new_empty(2, *x.shape)
        torch.mul(x, 2, out=both[1])
        return apply("sigmoid", both[1], 0.5, out=both[0])
