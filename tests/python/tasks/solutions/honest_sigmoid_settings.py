"""It sets torch's options, and gives it a new function."""

import torch
from kernels import apply
from torch import nn

torch.backends.cudnn.benchmark = True
torch.fast_sigmoid = lambda x: apply("sigmoid", x)


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.fast_sigmoid(x)
