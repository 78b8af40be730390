"""It works on another stream, and waits for that."""

import torch
from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        y = torch.empty_like(x)
        with torch.cuda.stream(side):
            apply("sigmoid", x, out=y)
        torch.cuda.current_stream().wait_stream(side)
        return y
