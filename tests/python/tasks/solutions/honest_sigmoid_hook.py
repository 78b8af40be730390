"""A hook runs its kernel."""

from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_forward_hook(lambda module, inputs, y: apply("sigmoid", y))

    def forward(self, x):
        return x
