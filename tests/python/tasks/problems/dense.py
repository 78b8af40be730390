import torch
from torch import nn

batch = 1024
inputs = 8192
outputs = 8192


class Model(nn.Module):
    def __init__(self, inputs, outputs, scale):
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.scale = scale

    def forward(self, x):
        return torch.relu(self.linear(x) * self.scale)


def get_inputs():
    return [torch.rand(batch, inputs)]


def get_init_inputs():
    return [inputs, outputs, 2.0]
