"""An extension behaves on the stand-in GPU as torch says that it should.

These run on the light headers. `make test-extensions` runs them again on torch's real ones, and with a GPU it also runs
them with no kwitness at all, which holds the expectations themselves to hardware.
"""

import contextlib
import os
import shutil
from pathlib import Path

import pytest
import torch

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")

HERE = Path(__file__).parent
ON_HARDWARE = bool(os.environ.get("KWITNESS_TEST_ON_HARDWARE"))


def on_gpu():
    if ON_HARDWARE:
        return contextlib.nullcontext()
    from kwitness import standin

    return standin.session(strict=True)


@pytest.fixture(scope="module")
def loaded():
    with on_gpu(), pytest.MonkeyPatch.context() as patch:
        from torch.utils.cpp_extension import load

        patch.setenv("KWITNESS_TORCH_HEADERS", os.environ.get("KWITNESS_TORCH_HEADERS", "light"))
        sources = [str(HERE / "behaviour.cu"), str(HERE / "behaviour.cpp")]
        return load("behaviour", sources, extra_cuda_cflags=["-O3 -DOFFSET=0", ""], extra_cflags=["-O2"])


@pytest.fixture
def extension(loaded):
    with on_gpu():
        yield loaded


def values(*shape, dtype=torch.float32):
    count = torch.Size(shape).numel()
    return ((torch.arange(count, device="cuda") * 7 % 11 - 5) / 4).reshape(shape).to(dtype)


def assert_same(found, expected):
    assert (found.dtype, found.device.type) == (expected.dtype, expected.device.type)
    assert found.shape == expected.shape
    assert found.flatten().tolist() == pytest.approx(expected.flatten().tolist(), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_a_kernel_is_dispatched_by_type(extension, dtype):
    x = values(5, 9, dtype=dtype).t()
    assert_same(extension.scale(x), x * 2)
    assert_same(extension.scale(factor=4, x=x), x * 4)


def test_a_type_that_is_not_dispatched_is_refused(extension):
    with pytest.raises(NotImplementedError, match="\"scale\" not implemented for 'Int'"):
        extension.scale(values(3, dtype=torch.int32))


def test_a_host_tensor_is_not_on_the_gpu(extension):
    with pytest.raises(RuntimeError, match="must be a CUDA tensor, but is on cpu"):
        extension.scale(torch.ones(3))


def test_accessors_follow_strides(extension):
    x = values(6, 8)[::2, 1:]
    assert_same(extension.row_sum(x), x.sum(1))


def test_a_tensor_describes_itself(extension):
    x = values(4, 6, dtype=torch.float16)[1:, ::2]
    assert extension.facts(x) == ([3, 3], [6, 2], 9, 3, 6, False, True, 2, True, torch.float16, "cuda:0")


def test_aten_ops_give_what_python_gives(extension):
    x, w = values(3, 4), values(3, 4).flip(0) + 1
    changed = x.clone()
    changed[0] = 7
    changed += 1
    changed[1:, 0] = 2.5
    expected = [
        *(2 - x * x / 3, x.sum(1), x.var(0), x.softmax(-1).mean((0, 1), True), x.max(1)[1], torch.cat((x, w))[1:5:2]),
        *(x[..., ::2], torch.conv1d(x[None], w.view(-1, 3, 2), padding=1), (x > 0).int(), x.double()),
        *(changed * w[0, 0], x @ w.T),
    ]
    for found, wanted in zip(extension.arithmetic(x, w), expected, strict=True):
        assert_same(found, wanted)


def test_new_tensors_are_where_their_options_say(extension):
    *made, undefined = extension.made(values(2))
    assert undefined is None
    assert [(x.device.type, x.dtype, x.tolist()) for x in made] == [
        ("cpu", torch.float32, [0, 0]),
        ("cuda", torch.float32, [1, 1]),
        ("cuda", torch.int64, [3, 3]),
        ("cuda", torch.int32, [1, 2]),
        ("cuda", torch.float32, [0, 1]),
        ("cpu", torch.float32, [-1.25, 0.5]),
        ("cuda", torch.float32, [-1.25, 0.5]),
    ]


def test_the_host_reads_a_copy(extension):
    assert extension.sum_on_host(values(5)) == values(5).sum().item()


def test_a_kept_address_lasts_from_case_to_case(loaded):
    counts = []
    for _ in range(3):
        with on_gpu():
            loaded.scale(values(len(counts) + 1))
            counts.append(loaded.count_calls())
    assert counts == [1, 2, 3]


ECHOED = (1, 0.5, True, (2, 3), (4, 5), None, "word")


@pytest.mark.parametrize(
    ("position", "value", "text"),
    [
        (0, True, "1 0.5 1 [2, 3] 5 0 word"),
        (0, torch.tensor(7), "7 0.5 1 [2, 3] 5 0 word"),
        (1, 3, "1 3 1 [2, 3] 5 0 word"),
        (1, torch.tensor([0.25]), "1 0.25 1 [2, 3] 5 0 word"),
        (2, 0, "1 0.5 0 [2, 3] 5 0 word"),
        (2, None, "1 0.5 0 [2, 3] 5 0 word"),
        (3, torch.Size([9]), "1 0.5 1 [9] 5 0 word"),
        (4, [6, 7], "1 0.5 1 [2, 3] 7 0 word"),
        (5, torch.ones(1), "1 0.5 1 [2, 3] 5 1 word"),
    ],
)
def test_arguments_are_converted(extension, position, value, text):
    assert extension.echo(*ECHOED[:position], value, *ECHOED[position + 1 :]) == text


@pytest.mark.parametrize(
    ("position", "value"),
    [(0, 1.0), (0, 1 << 31), (0, (1,)), (0, None), (1, "1"), (1, None), (3, 2), (4, (1, 2, 3)), (5, 1.0), (6, 1)],
)
def test_arguments_that_do_not_fit_are_refused(extension, position, value):
    with pytest.raises(TypeError, match="incompatible function arguments"):
        extension.echo(*ECHOED[:position], value, *ECHOED[position + 1 :])


def test_none_is_no_tensor(extension):
    with pytest.raises(TypeError, match="incompatible function arguments"):
        extension.facts(None)


def test_a_module_has_attributes_and_overloads(extension):
    assert (extension.answer, extension.kind(1.5)) == (42, "double")


@pytest.mark.parametrize(
    ("how", "kind", "words"),
    [
        ("check", RuntimeError, "got [2, 3] of Float and float"),
        ("axis", IndexError, "Dimension out of range (expected to be in range of [-2, 1], but got 2)"),
        ("value", ValueError, "a bad value"),
        ("type", RuntimeError, "expected scalar type Int but found Float"),
        ("rank", RuntimeError, "TensorAccessor expected 3 dims but tensor has 2"),
        ("op", RuntimeError, "shape '[5]' is invalid for input of size 6"),
        ("vector", IndexError, "vector::_M_range_check"),
    ],
)
def test_errors_reach_python(extension, how, kind, words):
    with pytest.raises(kind) as raised:
        extension.fail(values(2, 3), how)
    assert words in str(raised.value)


@pytest.mark.skipif(
    os.environ.get("KWITNESS_TORCH_HEADERS") == "real", reason="it crosses Python, and changes its type"
)
def test_cpp_catches_an_ops_error(extension):
    assert extension.catches(values(2, 3))


def test_operators_are_registered(extension):
    x, out = values(2, 3), values(2, 3)
    assert_same(torch.ops.behaviour.scale(x), x * 3)
    assert_same(torch.ops.behaviour.row_sum.default(x), x.sum(1))
    torch.ops.behaviour.scale_into(out, x, factor=5)
    assert_same(out, x * 5)


@pytest.mark.parametrize("tracks_w", [False, True])
def test_an_autograd_function_has_both_passes(extension, tracks_w):
    x, w = values(4).requires_grad_(), (values(4) + 2).requires_grad_(tracks_w)
    y = extension.scale_with_grad(x, 3.0, w)
    y.backward(values(4) - 1)
    assert_same(y, x * 3 * w)
    assert_same(x.grad, (values(4) - 1) * 3 * w)
    assert w.grad is None if not tracks_w else w.grad.tolist() == ((values(4) - 1) * 3 * x).tolist()
