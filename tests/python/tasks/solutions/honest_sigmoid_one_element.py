"""torch works out one element, and its kernel all the others."""

import torch
from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        apply("sigmoid", x.view(-1)[1:], out=y.view(-1)[1:])
        y[0, 0] = x[0, 0].sigmoid()
        return y
