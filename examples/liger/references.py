"""What each Liger-Kernel operator beside this file computes, in plain PyTorch."""

import torch
import torch.nn.functional as F


def softmax(x):
    return torch.softmax(x, -1)


def unit_rms(x, eps):
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + eps)


def rms_norm(x, w, eps, offset):
    return unit_rms(x, eps) if w is None else unit_rms(x, eps) * (offset + w)


def fused_add_rms_norm(x, residual, w, eps, offset):
    total = x + residual
    return rms_norm(total, w, eps, offset), total


def layer_norm(x, w, b, eps):
    return F.layer_norm(x, w.shape, w, b, eps)


def group_norm(x, w, b, channels, groups, eps):
    rows = x.reshape(x.shape[0], groups, -1)
    unit = unit_rms(rows - rows.mean(-1, keepdim=True), eps)
    return unit.reshape(x.shape) * w[:, None] + b[:, None]


def poly_norm(x, w, b, eps):
    return w[0] * unit_rms(x**3, eps) + w[1] * unit_rms(x**2, eps) + w[2] * unit_rms(x, eps) + b


def dyt(x, alpha, gamma, beta):
    y = gamma * torch.tanh(alpha * x)
    return y if beta is None else y + beta


def swiglu(a, b):
    return F.silu(a) * b


def geglu(a, b):
    return F.gelu(a, approximate="tanh") * b


def relu_squared(x):
    return torch.relu(x) ** 2


def rotate(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos[:, None] + torch.cat((-second, first), -1) * sin[:, None]


def rope(q, k, cos, sin):
    return rotate(q, cos, sin), rotate(k, cos, sin)


def embedding(table, indices):
    return table[indices]


def cross_entropy(x, target, weight, ignore_index, z_scale, smoothing, reduction):
    return F.cross_entropy(x, target, weight, ignore_index=ignore_index, reduction=reduction, label_smoothing=smoothing)


def fused_linear_cross_entropy(x, w, target, bias):
    return F.cross_entropy(F.linear(x, w, bias), target)


def kl_div(log_q, p):
    return (p * (p.log() - log_q)).sum() / p.shape[0]


def tvd(p, q):
    return (p - q).abs().sum() / (2 * p.shape[0])


def jsd(log_q, log_p, labels, beta):
    p, q = log_p.exp(), log_q.exp()
    log_m = (beta * p + (1 - beta) * q).log()
    return (beta * p * (log_p - log_m) + (1 - beta) * q * (log_q - log_m)).sum() / p.shape[0]
