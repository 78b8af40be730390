import torch
from torch import nn

batch, channels, filters = 128, 64, 128
height = width = 128


class Model(nn.Module):
    def __init__(self, channels, filters):
        super().__init__()
        self.conv = nn.Conv2d(channels, filters, 3)

    def forward(self, x):
        return torch.relu(self.conv(x)).mean((2, 3))


def get_inputs():
    return [torch.rand(batch, channels, height, width)]


def get_init_inputs():
    return [channels, filters]
