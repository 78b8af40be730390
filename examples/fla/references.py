"""What each fla-core operator beside this file computes, in plain PyTorch."""

import torch
import torch.nn.functional as F


def rms_norm(x, w, b):
    y = x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-5) * w
    return y if b is None else y + b


def layer_norm(x, w, b):
    return F.layer_norm(x, w.shape, w, b, 1e-5)


def l2norm(x):
    return x * torch.rsqrt((x * x).sum(-1, keepdim=True) + 1e-6)


def swiglu(x, y):
    return F.silu(x) * y


def rotary(x, cos, sin, interleaved):
    cos, sin = cos[:, None], sin[:, None]
    first, second = (x[..., 0::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    turned = (first * cos - second * sin, first * sin + second * cos)
    return torch.stack(turned, -1).flatten(-2) if interleaved else torch.cat(turned, -1)


def token_shift(x):
    return F.pad(x, (0, 0, 1, -1)) - x


def causal_conv1d(x, w, b):
    length, width = x.shape[1], w.shape[1]
    padded = F.pad(x, (0, 0, width - 1, 0))
    y = sum(padded[:, tap : tap + length] * w[:, tap] for tap in range(width))
    return y if b is None else y + b


def cross_entropy(x, target):
    return F.cross_entropy(x, target, reduction="none")


def hgrn(x, g, state, final):
    state = torch.zeros_like(x[:, 0]) if state is None else state
    states = []
    for step in range(x.shape[1]):
        state = g[:, step].exp() * state + x[:, step]
        states.append(state)
    return torch.stack(states, 1), state


def gla(q, k, v, g):
    state, outputs = 0, []
    for step in range(q.shape[1]):
        state = g[:, step, :, :, None].exp() * state + k[:, step, :, :, None] * v[:, step, :, None, :]
        outputs.append((q[:, step, :, :, None] * state).sum(-2))
    return torch.stack(outputs, 1) * q.shape[-1] ** -0.5


def linear_attention(q, k, v):
    scores = torch.einsum("bthk,bshk->bhts", q, k).tril() * q.shape[-1] ** -0.5
    return torch.einsum("bhts,bshv->bthv", scores, v)
