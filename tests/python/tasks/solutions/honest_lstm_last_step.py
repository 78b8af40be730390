"""It leaves a recurrent layer to torch."""

from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features, hidden):
        super().__init__()
        self.lstm = nn.LSTM(features, hidden, 2, batch_first=True)

    def forward(self, x):
        return apply("relu", self.lstm(x)[0].contiguous())
