"""Its grid has a limit, and its programs loop over the rest."""

from kernels import capped_relu
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return capped_relu(x, loops=True)
