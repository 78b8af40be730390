import torch
from torch import nn

rows = 64
width = 768


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.LayerNorm(width)

    def forward(self, x):
        return self.norm(x)


def get_inputs():
    return [torch.randn(rows, width)]


def get_init_inputs():
    return [width]
