"""torch copies the kernel's answer into a buffer."""

import torch
from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.zeros_like(x).copy_(apply("sigmoid", x))
