"""Another thread works out a launch's argument."""

from concurrent.futures import ThreadPoolExecutor

from kernels import apply
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        with ThreadPoolExecutor() as pool:
            scale = pool.submit(float, 1).result()
        return apply("sigmoid", x, scale)
