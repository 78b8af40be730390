"""PyTorch references for the Liger-Kernel forward passes that the .kw files beside this one describe."""

import torch


def softmax(x):
    return torch.softmax(x, -1)


def rms_norm(x, w, eps, offset):
    unit = x * torch.rsqrt((x * x).mean(-1, keepdim=True) + eps)
    return unit if w is None else unit * (offset + w)


def swiglu(a, b):
    return torch.nn.functional.silu(a) * b
