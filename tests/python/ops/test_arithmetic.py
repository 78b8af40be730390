"""Ops on single lanes, against torch."""

import operator

import pytest
import torch
from kwitness.standin import CaseEnded
from torch.testing import assert_close

from tests.python.ops.lanewise import launch, ptx

pytestmark = pytest.mark.usefixtures("gpu")

INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
COMPARISONS[">="] = operator.ge


def integers(dtype):
    return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, (300,), dtype=dtype)


def assert_same(actual, expected):
    assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_arithmetic_wraps(dtype):
    a, b = integers(dtype), integers(dtype) | 1
    assert_same(launch("(a + b) * b - (a ^ b) + (a & b) - (a | b)", a, b), (a + b) * b - (a ^ b) + (a & b) - (a | b))
    assert_same(launch("a // b + a % b", a, b), a.div(b, rounding_mode="trunc") + a.fmod(b))
    assert_same(launch("(a << b) ^ (a >> b)", a, b & 7), (a << (b & 7)) ^ (a >> (b & 7)))
    assert_same(launch("tl.maximum(a, b) - tl.minimum(tl.abs(a), b)", a, b), a.maximum(b) - a.abs().minimum(b))


@pytest.mark.parametrize("symbol", COMPARISONS)
@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int64, torch.float32])
def test_comparisons(symbol, dtype):
    values = torch.tensor([0, 1, -1, 100]).to(dtype)
    if dtype.is_floating_point:
        values[-1] = torch.nan
    a, b = torch.cartesian_prod(values, values).T.contiguous()
    assert_same(launch(f"a {symbol} b", a, b, out=torch.bool), COMPARISONS[symbol](a, b))


def test_high_half_of_a_product():
    a, b = integers(torch.int32).abs(), integers(torch.int32).abs()
    assert_same(launch("tl.umulhi(a, b)", a, b), (a.long() * b >> 32).int())


@pytest.mark.parametrize("dtype", FLOATS)
def test_every_operation_rounds_to_its_own_format(dtype):
    a, b, c = (torch.randn(3, 1000) * 30).to(dtype)
    assert_same(launch("-(tl.abs(a * b) + c) - a", a, b, c), -((a * b).abs() + c) - a)
    assert_same(launch("tl.where(a < b, a / 8, tl.clamp(c, -2, 3))", a, b, c), (a / 8).where(a < b, c.clamp(-2, 3)))


def test_fma_rounds_once():
    a = torch.tensor([1 + 2.0**-12])
    assert launch("tl.fma(a, a, b)", a, -(a * a)).item() == 2.0**-24


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_every_bit_pattern_survives_a_copy_and_a_bitcast(dtype):
    bits = torch.arange(-(2**15), 2**15, dtype=torch.int16)
    assert_same(launch("a", bits.view(dtype)).view(torch.int16), bits)
    assert_same(launch("a.to(tl.int16, bitcast=True)", bits.view(dtype), out=torch.int16), bits)
    assert_same(launch("a", bits.view(dtype), out=torch.float32), bits.view(dtype).float())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2])
def test_narrowing_rounds_to_nearest_even(dtype):
    largest = torch.finfo(dtype).max
    a = (torch.randint(-4096, 4096, (20000,)) * 2.0 ** torch.randint(-30, 4, (20000,))).clamp(-largest, largest)
    assert_same(launch("a", a, out=dtype).float(), a.to(dtype).float())


FUNCTIONS = {
    **{f"tl.{name}": getattr(torch, name) for name in "exp exp2 log log2 sqrt rsqrt sin cos erf floor ceil".split()},
    **{
        f"libdevice.{name}": getattr(torch, name)
        for name in "exp expm1 log10 log1p tan tanh sinh cosh asin acos atan asinh atanh erfc erfinv lgamma".split()
    },
    "libdevice.erfcx": torch.special.erfcx,
    "libdevice.normcdf": torch.special.ndtr,
    "libdevice.normcdfinv": torch.special.ndtri,
    "libdevice.cyl_bessel_i0": torch.special.i0,
    "libdevice.cyl_bessel_i1": torch.special.i1,
    "libdevice.sinpi": lambda a: torch.sin(torch.pi * a),
    "libdevice.rcbrt": lambda a: a ** (-1 / 3),
}


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-7), (torch.float64, 1e-13)])
def test_functions(function, dtype, tolerance):
    a = torch.linspace(0.01, 0.99, 99, dtype=dtype)
    assert_close(launch(f"{function}(a)", a).double(), FUNCTIONS[function](a.double()), rtol=tolerance, atol=1e-15)


def test_functions_of_mixed_operands():
    a, n = torch.tensor([1.5, -2.0, 0.25]), torch.tensor([3, -3, 0], dtype=torch.int32)
    assert_same(launch("libdevice.pow(a, b)", a, n), a**n)
    assert_same(launch("libdevice.ldexp(a, b)", a, n), a * 2.0**n)
    assert launch("libdevice.popc(a) * 100 + libdevice.clz(a)", n).tolist() == [230, 3100, 32]
    assert launch("libdevice.isinf(a) + 2 * libdevice.isnan(a)", a / (n - 3) * n / n, out=torch.int32).tolist() == [
        1,
        0,
        2,
    ]


def test_inline_ptx_with_predicates_and_scopes():
    a, b = torch.randn(2, 64)
    leaky = "{ .reg .pred p; setp.gt.f32 p, $1, 0f00000000; mov.f32 $0, $1; @!p mul.f32 $0, $1, $2; }"
    assert_same(launch(ptx(leaky, "=r,r,r", "a, b"), a, b), a.where(a > 0, a * b))


def test_inline_ptx_packs_narrow_lanes():
    a, b = torch.randn(2, 256).half()
    assert_same(launch(ptx("add.f16x2 $0, $1, $2;", "=r,r,r", "a, b", "tl.float16", pack=2), a, b), a + b)
    bytes_ = torch.arange(-128, 128, dtype=torch.int8)
    reverse = ptx("prmt.b32 $0, $1, 0, 0x0123;", "=r,r", dtype="tl.int8", pack=4)
    assert_same(launch(reverse, bytes_), bytes_.view(-1, 4).flip(1).flatten())


def test_inline_ptx_rounds_to_four_bit_floats_and_back():
    a = torch.tensor([0.25, 0.26, 0.75, -2.5, 3.5, 5.0, -100.0, float("nan")])
    there = "{ .reg .b8 t; .reg .b32 h; .reg .b16 low, high; cvt.rn.satfinite.e2m1x2.f32 t, 0.0, $1;"
    back = " cvt.rn.f16x2.e2m1x2 h, t; mov.b32 {low, high}, h; cvt.f32.f16 $0, low; }"
    assert launch(ptx(there + back, "=r,r"), a).tolist() == [0, 0.5, 1, -2, 4, 4, -6, 6]


def test_inline_ptx_bit_operations():
    a, b, c = (integers(torch.int32) for _ in range(3))
    choose = ptx("lop3.b32 $0, $1, $2, $3, 0xca;", "=r,r,r,r", "a, b, c", "tl.int32")
    assert_same(launch(choose, a, b, c), a & b | ~a & c)
    rotate = ptx("shf.l.wrap.b32 $0, $1, $1, 8;", "=r,r", dtype="tl.int32")
    assert_same(launch(rotate, a), a << 8 | a >> 24 & 0xFF)


def test_an_instruction_that_is_not_modelled_is_named():
    with pytest.raises(CaseEnded, match=r"unsupported: .*elementwise_inline_asm.*shfl\.sync\.bfly\.b32"):
        launch(ptx("shfl.sync.bfly.b32 $0, $1, 1, 31, -1;", "=r,r"), torch.ones(4))
