import torch
from torch import nn

rows = 64
columns = 512


class Model(nn.Module):
    def forward(self, x):
        return x.argmax(1)


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []
