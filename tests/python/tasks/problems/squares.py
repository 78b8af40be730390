import torch
from torch import nn

rows = 8192
columns = 32768


class Model(nn.Module):
    def forward(self, x):
        return (x * x).mean()


def get_inputs():
    return [torch.rand(rows, columns)]


def get_init_inputs():
    return []
