"""Fake tensors, and `torch.compile`, whose generated kernels run on the interpreter."""

import pytest
import torch
import triton
import triton.language as tl
from kwitness import frames
from kwitness.standin import CaseEnded, session, triton_hooks
from torch._subclasses import FakeTensorMode


@triton.jit
def _double(x_ptr, y_ptr, n, SLACK: tl.constexpr):
    i = tl.program_id(0) * 8 + tl.arange(0, 8)
    x = tl.load(x_ptr + i, mask=i < n + SLACK, other=0.0)
    tl.store(y_ptr + i, 2 * x, mask=i < n)


def double(x, slack=0):
    y = torch.empty_like(x)
    with torch.cuda.device(x.device):
        _double[(triton.cdiv(x.numel(), 8),)](x, y, x.numel(), slack)
    return y


@pytest.fixture
def launched(monkeypatch):
    """The names of the kernels that have been launched."""
    names, launch = [], triton_hooks._Launcher.__call__

    def note(launcher, *arguments):
        names.append(launcher._function.__name__)
        launch(launcher, *arguments)

    monkeypatch.setattr(triton_hooks._Launcher, "__call__", note)
    with session(strict=True) as seen:
        yield names
    assert seen.warnings == []


def test_a_fake_tensor_is_where_the_real_one_is(launched):
    on_gpu, on_host = torch.ones(3, device="cuda"), torch.ones(3)
    with FakeTensorMode() as mode:
        x, host, made = mode.from_tensor(on_gpu), mode.from_tensor(on_host), torch.empty(3, device="cuda")
        assert [tensor.device.type for tensor in (x, host, made, torch.tensor(1.0))] == ["cuda", "cpu", "cuda", "cpu"]
        assert on_gpu.is_cuda and (x + host.cuda()).is_cuda
        made.requires_grad_()[1:].sum().backward()
        assert made.grad.is_cuda
    assert x.is_cuda and torch.empty_like(x).shape == (3,)


def test_inductors_kernels_run_forward_and_backward(launched):
    def gate(x):
        with torch.autocast("cuda", torch.bfloat16):
            return (x.sin() * torch.ones(5, device=x.device) * torch.tensor(2.0)).softmax(-1)

    x = torch.randn(3, 5, device="cuda", requires_grad=True)
    upstream = torch.randn_like(x)
    y = torch.compile(gate, fullgraph=True, mode="reduce-overhead")(x)
    forward = len(launched)
    (gradient,) = torch.autograd.grad(y, x, upstream)
    assert 0 < forward < len(launched) and all(name.startswith("triton_") for name in launched)
    torch.testing.assert_close((y, gradient), (gate(x), *torch.autograd.grad(gate(x), x, upstream)))
    assert torch._inductor.runtime.runtime_utils.cache_dir() + "/" == frames.GENERATED_FOLDER


def test_a_graph_for_the_gpu_is_not_used_for_the_host(launched):
    pick = torch.compile(lambda x: x + 1 if x.is_cuda else x - 1, backend="eager")
    assert [pick(torch.zeros(1, device=place)).item() for place in ("cuda", "cpu", "cuda")] == [1, -1, 1]


def test_a_fault_in_a_compiled_function_is_at_the_users_own_line(launched):
    compiled = torch.compile(lambda x: double(x.abs(), slack=1), fullgraph=True)
    with pytest.raises(CaseEnded, match="out_of_bounds") as end:
        compiled(torch.ones(5, device="cuda"))
    assert launched[0].startswith("triton_") and _double.fn.__code__.co_firstlineno + 3 in end.value.lines


@pytest.mark.parametrize("backend", [None, "aot_eager_decomp_partition"])
def test_a_function_transform_makes_tensors_on_the_gpu(launched, caplog, backend):
    def loss(x):
        return (x / torch.as_tensor(2.0, device=x.device) + torch.empty_like(x).zero_()).sum()

    gradient = torch.func.grad(loss)
    gradient = torch.compile(gradient, backend=backend, fullgraph=True) if backend else gradient
    assert gradient(torch.ones(2, device="cuda")).tolist() == [0.5, 0.5]
    assert "without torch.compile" not in caplog.text
