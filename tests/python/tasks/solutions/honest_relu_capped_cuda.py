"""Its grid has a limit, and its threads loop over the rest."""

from extension import relus
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return relus.capped(x, True)
