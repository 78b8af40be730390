"""torch widens the input, and its kernels do the rest."""

import torch
import triton.language as tl
from kernels import apply, convert
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return convert(apply("sigmoid", x.double()), torch.float32, tl.float32)
