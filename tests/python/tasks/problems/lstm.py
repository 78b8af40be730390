import torch
from torch import nn

batch = 16
steps = 64
features = 32
hidden = 128


class Model(nn.Module):
    def __init__(self, features, hidden):
        super().__init__()
        self.lstm = nn.LSTM(features, hidden, 2, batch_first=True)

    def forward(self, x):
        return self.lstm(x)[0].relu()


def get_inputs():
    return [torch.rand(batch, steps, features)]


def get_init_inputs():
    return [features, hidden]
