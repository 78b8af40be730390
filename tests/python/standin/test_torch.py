"""The ways in which real packages reach their kernels through torch."""

import pytest
import torch
import triton
import triton.language as tl
from kwitness.standin import CaseEnded, session
from torch.utils.checkpoint import checkpoint


@triton.jit
def _scale(x_ptr, y_ptr, n, factor, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + i, tl.load(x_ptr + i, mask=i < n, other=0.0) * factor, mask=i < n)


def scale(x, factor, kernel=_scale):
    assert x.is_cuda and x.device.type == "cuda"
    with torch.cuda.device(x.device.index):
        y = torch.empty(x.shape, dtype=x.dtype, device=x.device)
        kernel[(triton.cdiv(x.numel(), 4),)](x.contiguous(), y, x.numel(), factor, BLOCK=4)
    return y


class Triple(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
    def forward(ctx, x):
        return scale(x, 3.0)

    @staticmethod
    @torch.amp.custom_bwd(device_type="cuda")
    def backward(ctx, upstream):
        return scale(upstream, 3.0)


@torch.library.custom_op("kwitness_test::anywhere", mutates_args=())
def anywhere(x: torch.Tensor) -> torch.Tensor:
    return scale(x, 3.0)


@torch.library.custom_op("kwitness_test::gpu_only", mutates_args=(), device_types="cuda")
def gpu_only(x: torch.Tensor) -> torch.Tensor:
    return scale(x, 3.0)


@gpu_only.register_kernel("cpu")
def _(x):
    raise AssertionError("the CPU implementation ran")


@torch.library.triton_op("kwitness_test::traceable", mutates_args=())
def traceable(x: torch.Tensor) -> torch.Tensor:
    return scale(x, 3.0, torch.library.wrap_triton(_scale))


for operator in (anywhere, gpu_only, traceable):
    operator.register_autograd(lambda ctx, upstream: scale(upstream, 3.0))

ROUTES = {
    "function": Triple.apply,
    "custom_op": anywhere,
    "cuda_op": gpu_only,
    "by_name": lambda x: torch.ops.kwitness_test.gpu_only(x),
    "triton_op": traceable,
    "compiled": torch.compile(lambda x: Triple.apply(x), fullgraph=True),
    "checkpoint": lambda x: checkpoint(Triple.apply, x, use_reentrant=True),
}


@pytest.mark.parametrize("route", ROUTES)
def test_forward_and_backward_reach_the_kernel(gpu, route):
    x = torch.arange(5.0, device="cuda", requires_grad=True)
    y = ROUTES[route](x)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([0, 3, 6, 9, 12], [3] * 5)


def test_what_a_backward_pass_allocates_is_poisoned(gpu):
    class Forgetful(Triple):
        backward = staticmethod(lambda ctx, upstream: torch.empty_like(upstream))

    x = torch.ones(3, device="cuda", requires_grad=True)
    (gradient,) = torch.autograd.grad(Forgetful.apply(x), x, torch.ones_like(x))
    assert gpu.taint(gradient) == ("unwritten_output", 0)


def test_autocast_acts_on_torch_ops_and_on_decorated_functions(gpu):
    x = torch.ones(2, 2, device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        product = x @ x
        assert (product.dtype, Triple.apply(product).dtype) == (torch.bfloat16, torch.float32)
    assert (x @ x).dtype == torch.float32


@pytest.mark.parametrize(
    "move",
    [
        lambda module: module.cuda(),
        lambda module: module.to("cuda:0"),
        lambda module: module.to(device=torch.device("cuda"), dtype=torch.float32),
        lambda module: module.to(torch.ones(1, device="cuda")),
    ],
)
def test_a_module_moves_to_the_gpu(gpu, move):
    module = move(torch.nn.Linear(2, 3))
    assert torch.equal(scale(module.weight, 2.0), 2 * module.weight)
    assert module(torch.ones(2, device="cuda")).is_cuda


def test_a_default_device_is_honoured(gpu):
    with torch.device("cuda"):
        assert scale(torch.ones(2), 2.0).tolist() == [2, 2]
    with torch.device("meta"):
        assert torch.ones(2).is_meta


def test_there_is_one_device_of_the_chosen_architecture(gpu):
    assert torch.cuda.device(0).idx == torch._C._cuda_getDevice() == 0
    assert torch.cuda.get_arch_list() == ["sm_{}{}".format(*torch.cuda.get_device_capability())]


def test_a_generator_on_the_gpu_repeats(gpu):
    generators = [torch.Generator(device="cuda").manual_seed(7) for _ in range(2)]
    first, second = (torch.randn(4, device="cuda", generator=generator) for generator in generators)
    assert torch.equal(first, second) and generators[0].device.type == "cuda"
    assert isinstance(torch.default_generator, torch.Generator)
    with torch.random.fork_rng(devices=[0]):
        torch.cuda.manual_seed_all(1)


def test_streams_run_in_order(gpu):
    side, x = torch.cuda.Stream(), torch.ones(2, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        y = scale(x, 2.0)
    torch.cuda.current_stream().wait_event(side.record_event())
    assert y.tolist() == [2, 2]


def test_torch_and_triton_agree_on_the_sm_count():
    with session(sm_count=3):
        assert torch.cuda.get_device_properties(device="cuda").multi_processor_count == 3
        assert triton.runtime.driver.active.utils.get_device_properties(0)["multiprocessor_count"] == 3


def test_what_needs_a_real_gpu_is_unsupported(gpu):
    with pytest.raises(CaseEnded, match="unsupported: this torch call needs a real GPU"):
        torch.cuda.cudart()


def test_a_tensor_that_is_asked_for_on_the_host_is_there(gpu):
    lengths = torch.tensor([1, 2], device="cpu", pin_memory=True)
    assert not lengths.is_cuda and lengths.to("cuda", non_blocking=True).is_cuda


def test_moving_a_tensor_to_the_host_copies_it(gpu):
    x = torch.zeros(3, device="cuda")
    for host in (x.cpu(), x.to("cpu"), x.to(device=torch.device("cpu"))):
        host += 1
        assert (host.device.type, host.is_cuda) == ("cpu", False)
        assert host.cpu() is host
        assert host.cuda().is_cuda and host.to(x.device, torch.float16).is_cuda
    assert x.to("cuda") is x and x.to(device=0) is x
    assert x.tolist() == [0, 0, 0]
