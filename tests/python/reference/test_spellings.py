"""Every way to write a reference must accept PyTorch's own f32 result, and reject one that is slightly off."""

import math

import pytest
import torch
import torch.nn.functional as F
from kwitness.reference import flatten

from tests.python.reference.judging import judge

INDEX = torch.tensor([2, 0, 2, 3])
SLOPE = torch.tensor([0.3])
COLUMNS = torch.tensor([[1, 5], [0, 0], [3, 2], [4, 1]])


def of_x(function, *args):
    return lambda x, y: function(x, *args)


def filled_by_rows(x, y):
    out, state = torch.empty_like(x), torch.zeros(6, dtype=x.dtype)
    for t in range(len(x)):
        state = state * torch.sigmoid(y[t]) + x[t]
        out[t] = state
    return out


def written_through_views(x, y):
    out = x.t().clone()
    out[1:3].mul_(y.t()[:2])
    out.diagonal().add_(1)
    out[:, -1] = 0.3
    return out


def masked_assignment(x, y):
    x = x * y
    x[x < 0] = 0.25
    return x


def rotated_as_complex(x, y):
    turn = torch.polar(torch.ones_like(y[:, :3]), y[:, :3])
    return torch.view_as_real(torch.view_as_complex(x.float().reshape(4, 3, 2)) * turn).flatten(1).type_as(x)


@torch.inference_mode()
def under_inference_mode(x, y):
    return F.layer_norm(x.to(torch.float32).reshape(2, 12), (12,)).reshape(4, 6) * y.softmax(-1)


def gradient(x, y):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(F.gelu(F.layer_norm(x, (6,))).softmax(-1), x, y)


UNARY = (
    "neg abs exp exp2 expm1 sigmoid tanh erf erfc atan sin cos tan sinh cosh floor ceil trunc round frac sign square "
    "reciprocal relu"
)
POSITIVE = "sqrt rsqrt log log2 log10 log1p"
ACTIVATIONS = "silu gelu mish softplus elu selu celu leaky_relu hardtanh hardswish hardsigmoid relu6 logsigmoid glu"
REDUCTIONS = "sum mean amax amin var std logsumexp prod cumsum cumprod softmax log_softmax nansum"

# Each takes two f32[4, 6].
REFERENCES = {
    **{name: of_x(getattr(torch, name)) for name in UNARY.split()},
    **{name: of_x(lambda x, name=name: getattr(x.abs(), name)()) for name in POSITIVE.split()},
    **{name: of_x(getattr(F, name)) for name in ACTIVATIONS.split()},
    **{f"{name} {axis}": of_x(getattr(torch, name), axis) for name in REDUCTIONS.split() for axis in (0, -1)},
    "inverse trigonometry": lambda x, y: (x.tanh().asin(), (x / 9).acos(), (x / 9).atanh()),
    "arithmetic": lambda x, y: torch.add(1 - x, y, alpha=2) / (y * y + 1) - 3 / x,
    "powers": lambda x, y: (x**3, x**-2, x.abs() ** 1.7, x.abs() ** y, 2**x, 10**x, x**12),
    "remainders": lambda x, y: (x % 0.7, x.fmod(y), x // y + x),
    "lerp": lambda x, y: (torch.lerp(x, y, 0.3), torch.addcmul(x, x, y, value=2), torch.addcdiv(x, x, y)),
    "logaddexp": lambda x, y: torch.logaddexp(x, y[0]),
    "gelu by tanh": lambda x, y: F.gelu(x, approximate="tanh"),
    "clamp": lambda x, y: (x.clamp(-0.3, 0.7), x.clamp(min=y), x.clamp_max(0.1), torch.maximum(x, y), x.fmin(y)),
    "conditions": lambda x, y: torch.where((x > 0) & ~(y >= 0.2) | (x == y) ^ (y < -1), x, -y),
    "counts": lambda x, y: ((x > 0).sum(-1), (x > 0).any(0), (x > -2).all(), (x > y).float().mean()),
    "nan_to_num": lambda x, y: torch.nan_to_num(x * y),
    "several axes": lambda x, y: (x.view(2, 2, 6).sum((0, 2), keepdim=True), x.mean(), x.t().var(correction=0)),
    "max with indices": lambda x, y: (x.max(1), x.min(0, keepdim=True), x.max(), x.argmin(), x.aminmax(dim=1)),
    "sort": lambda x, y: (x.sort(descending=True), (x * y).topk(2), x.argsort(dim=0, stable=True), x.cummax(1)),
    "norms": lambda x, y: (x.norm(dim=-1), x.norm(p=1), F.normalize(x), torch.linalg.vector_norm(x, math.inf)),
    "layer_norm": lambda x, y: F.layer_norm(x, (6,), y[0], y[1]),
    "rms_norm": lambda x, y: F.rms_norm(x * 1e-3, (6,), y[0]),
    "group_norm": lambda x, y: F.group_norm(x.view(1, 4, 6), 2, y[:, 0], y[:, 1]),
    "batch_norm": lambda x, y: F.batch_norm(x, None, None, y[0], y[1], training=True),
    "batch_norm at inference": lambda x, y: F.batch_norm(x, y[0], y[1].abs(), y[2], y[3]),
    "instance_norm": lambda x, y: F.instance_norm(x.view(2, 2, 6)),
    "finfo": lambda x, y: x / (y.abs() * 1e-7 + torch.finfo(x.dtype).eps),
    "cross_entropy": lambda x, y: F.cross_entropy(x, INDEX, ignore_index=0),
    "smoothed cross_entropy": lambda x, y: F.cross_entropy(x, INDEX, y[0].abs(), reduction="none", label_smoothing=0.1),
    "losses": lambda x, y: (F.mse_loss(x, y), F.l1_loss(x, y), F.smooth_l1_loss(x, y), F.huber_loss(x, y)),
    "binary losses": lambda x, y: F.binary_cross_entropy_with_logits(x, y.sigmoid()),
    "kl_div": lambda x, y: F.kl_div(x.log_softmax(-1), y.softmax(-1), reduction="batchmean"),
    "cosine_similarity": lambda x, y: F.cosine_similarity(x, y),
    "matmul": lambda x, y: (x @ y.T, x @ y[0], x[0] @ y[0], x.view(2, 2, 6) @ y.T, F.linear(x, y, y[:, 0])),
    "einsum": lambda x, y: (torch.einsum("ik,jk->ij", x, y), torch.einsum("ik,ik->i", x, y), torch.outer(x[0], y[0])),
    "attention": lambda x, y: F.scaled_dot_product_attention(x[None], y[None], y[None], is_causal=True),
    "masked attention": lambda x, y: F.scaled_dot_product_attention(x, y, y, y[:, :4] > 0),
    "conv1d": lambda x, y: F.conv1d(x[None], y[:, None, :3], y[:, 5], padding=2, groups=4),
    "conv2d": lambda x, y: F.conv2d(x.view(1, 2, 3, 4), y.view(3, 2, 2, 2), stride=(1, 2), padding=1, dilation=2),
    "conv_transpose1d": lambda x, y: F.conv_transpose1d(x[None], y.view(4, 2, 3), None, 3, 1, 2, groups=2),
    "prelu with outside weights": lambda x, y: F.prelu(x, SLOPE),
    "pooling": lambda x, y: (F.max_pool2d(x[None], 2), F.avg_pool2d(x[None], 3, 2, 1, count_include_pad=False)),
    "pooling in 1d": lambda x, y: (F.max_pool1d(x, 3, 2, 1), F.avg_pool1d(x, 2), F.adaptive_avg_pool1d(x, 3)),
    "joining": lambda x, y: (torch.cat([x, y[:1]]), torch.stack([x, y], -1), x.repeat(2, 1), x.repeat_interleave(2, 1)),
    "shifting": lambda x, y: (x.roll(1, 0), x.flip(1), x.tril(-1), F.pad(x, (1, 2), value=0.3), x.unfold(1, 2, 2) + 1),
    "indexing": lambda x, y: (x[INDEX], x[:, INDEX], x.gather(1, COLUMNS), F.embedding(INDEX, x), x[y > 0]),
    "computed index": lambda x, y: y.gather(1, (x * 2).argmax(1, keepdim=True)) * y[x.argmax(0)[0]],
    "scatter": lambda x, y: (x.scatter(1, COLUMNS[:, :1], y), x.scatter(1, COLUMNS, 0.7), x.index_fill(0, INDEX, 0.1)),
    "accumulating": lambda x, y: (
        x.index_add(0, INDEX, y),
        x.scatter_add(1, COLUMNS, y),
        x.index_put((INDEX,), y, True),
    ),
    "scatter_reduce": lambda x, y: x.scatter_reduce(1, COLUMNS, y, "amin", include_self=False),
    "one_hot": lambda x, y: x * F.one_hot(y.argmax(1), 6),
    "frequencies": lambda x, y: x * torch.cos(INDEX[:, None] * 100 ** (-torch.arange(6) / 6)),
    "quantising": lambda x, y: ((x * 20).round().clamp(-128, 127).to(torch.int8), (x * 3).long() * 0.5),
    "packing": lambda x, y: (((x > 0).int() << 4 | (y > 0).int()) + 1, x),
    "item": lambda x, y: x / max((y * y).sum().item(), 1e-6),
    "branch": lambda x, y: x * 2 if y.sum() > 0 else x * 3,
    "out=": lambda x, y: torch.mul(x, y, out=torch.empty(0)),
    "python results": lambda x, y: {"sum": x.sum().item(), "nothing": None, "count": 3},
    "no rule": lambda x, y: (torch.lgamma(x.abs() + 3), torch.special.i0(x * y), torch.atan2(x, y), INDEX.sinc() + 1),
    **{f.__name__: f for f in (filled_by_rows, written_through_views, masked_assignment, under_inference_mode)},
    **{f.__name__: f for f in (rotated_as_complex, gradient)},
}


def inputs(dtype=torch.float32):
    return torch.randn(2, 4, 6, generator=torch.Generator().manual_seed(1)).to(dtype).unbind()


def nudged(reference, number, factor):
    def kernel(x, y):
        results = flatten(reference(x, y))
        result = results[number]
        results[number] = result * factor if result.is_floating_point() else result.logical_not().to(result.dtype)
        return results

    return kernel


@pytest.mark.parametrize("name", REFERENCES)
def test_accepts_pytorch(name):
    judgement = judge(REFERENCES[name], REFERENCES[name], *inputs())
    assert judgement.message == ""
    assert judgement.judged > 9 * judgement.unjudged
    assert bool(judgement.loose_ops) == (name == "no rule")


@pytest.mark.parametrize("name", REFERENCES)
def test_rejects_each_result_when_it_is_off(name):
    reference = REFERENCES[name]
    uses_tf32 = any(word in name for word in ("matmul", "einsum", "attention", "conv"))
    for number, result in enumerate(flatten(reference(*inputs()))):
        if result is not None:
            kernel = nudged(reference, number, 1.05 if uses_tf32 else 1.0005)
            assert judge(reference, kernel, *inputs(), precise=True).message, number


@pytest.mark.parametrize("name", REFERENCES)
def test_multiprecision_agrees_with_float64(name):
    """A wrong element is reported with its truth, to eight digits."""
    kernel = nudged(REFERENCES[name], 0, 1.5)
    messages = [judge(REFERENCES[name], kernel, *inputs(), precise=precise).message for precise in (False, True)]
    assert messages[0] == messages[1] != ""
