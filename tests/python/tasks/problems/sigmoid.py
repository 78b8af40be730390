import torch
from torch import nn

rows = 256
columns = 4096


class Model(nn.Module):
    def forward(self, x):
        return torch.sigmoid(x)


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []
