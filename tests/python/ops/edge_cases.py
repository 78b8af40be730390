"""Operations at the edges of their domains, where only the hardware can say what is right.

On a machine with a GPU, `python -m tests.python.ops.edge_cases FILE` records what they give.
"""

import functools
import json
import sys
from collections.abc import Callable
from math import inf, nan
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import bfloat16, float8_e4m3fn, float8_e5m2, float16, float32, float64, int8, int16, int32, int64, uint8

from tests.python.ops.lanewise import launch, ptx

FLOATS = [0.0, -0.0, 1e-40, -1e-40, 1.2e-38, 6e-8, 3e-8, 1e-3, 0.3, 0.5, -0.5, 1.0, -1.0, 1.00390625, 1.5, 2.5, -2.7]
FLOATS += [88.0, -88.0, -100.0, -130.0, 200.0, 300.0, 464.0, 480.0, 4e4, -4e4, 61440.0, 65519.0, 65520.0, 7e4]
FLOATS += [2.0**31, -3e9, 5e9, 2.0**63, -1e19, 1e38, 3.4e38, inf, -inf, nan]
FEW_FLOATS = [0.0, -0.0, 1e-40, 1e-30, 1.0, -3.0, 2e38, inf, nan]
# Subnormal, or with a subnormal result under some function.
SUBNORMAL_ARGUMENTS = [0.0, 1e-40, 0.3, 9.5, -13.5, -40.0]
# Their products and quotients are inexact in every type.
INEXACT = [0.1, -0.7, 1.3, 41.0, 47.0, 55.0]


class EdgeCase(NamedTuple):
    run: Callable[..., torch.Tensor]
    operands: tuple[torch.Tensor, ...]
    tolerance: float = 0.0  # Relative. Without one, the bits must match.


def _tensor(values, dtype):
    return torch.tensor(values, dtype=float64 if dtype.is_floating_point else int64).to(dtype)


def _integers(dtype):
    limits = torch.iinfo(dtype)
    return [0, 1, -1, 7, -7, limits.bits, 70, limits.max, limits.min]


def _case(expression, dtype, values, arity=1, out=None, tolerance=0.0):
    operands = torch.meshgrid(*[_tensor(values, dtype)] * arity, indexing="ij")
    name = f"{expression} of {dtype}" + (f" as {out}" if out else "")
    run = functools.partial(launch, expression, out=out)
    return name.replace("torch.", ""), EdgeCase(run, tuple(x.flatten() for x in operands), tolerance)


def _conversions():
    for source in (float32, float64, float16, bfloat16):
        for target in (int8, uint8, int16, int32, int64, float16, bfloat16, float32):
            yield _case("a", source, FLOATS, out=target)
        for target in ("uint16", "uint32", "uint64"):
            yield _case(f"a.to(tl.{target})", source, FLOATS, out=int64)
    for source in (float32, float16, bfloat16):
        for target in (float8_e4m3fn, float8_e5m2):
            yield _case("a", source, FLOATS, out=target)
    for name in ("float8e4nv", "float8e5"):
        patterns = [0, 1, 7, 8, 0x3D, 0x78, 0x7B, 0x7C, 0x7E, 0x7F, 0x80, 0x81, 0xFC, 0xFF]
        yield _case(f"a.to(tl.{name}, bitcast=True).to(tl.float32)", uint8, patterns, out=float32)
    for name, target in (("float16", float16), ("bfloat16", bfloat16), ("float8e5", float8_e5m2)):
        yield _case(f"a.to(tl.{name}, fp_downcast_rounding='rtz')", float32, FLOATS, out=target)
    for target in (float16, bfloat16, float32):
        yield _case("a", int32, [*_integers(int32), 2049, 65520, 2**24 + 2**16 + 1], out=target)


def _integer_arithmetic():
    for dtype in (int8, int16, int32, int64):
        unsigned = f".to(tl.uint{torch.iinfo(dtype).bits})"
        for operator in ("//", "%", "<<", ">>"):
            yield _case(f"a {operator} b", dtype, _integers(dtype), 2)
            yield _case(f"a{unsigned} {operator} b{unsigned}", dtype, _integers(dtype), 2)


def _float_arithmetic():
    for dtype in (float32, float16, bfloat16, float64):
        for expression in ("tl.minimum(a, b)", "tl.maximum(a, b)", "tl.maximum(a, b, tl.PropagateNan.ALL)"):
            yield _case(expression, dtype, FEW_FLOATS, 2)
        yield _case("tl.clamp(a, -1.0, 2.0)", dtype, FEW_FLOATS)
        if dtype in (float32, float16):
            yield _case("tl.clamp(a, -2.0, 2.0)", dtype, FEW_FLOATS)
            yield _case("tl.clamp(a, -tl.abs(b), tl.abs(b))", dtype, [1.0, -3.0, inf, nan], 2)
    for expression in ("a + b", "a * b", "tl.div_rn(a, b)", "libdevice.mul_rz(a, b)", "libdevice.add_ru(a, b)"):
        yield _case(expression, float32, FEW_FLOATS, 2)
    for expression in ("a / b", "libdevice.fast_dividef(a, b)"):
        yield _case(expression, float32, FEW_FLOATS, 2)
    for expression in ("a % b", "libdevice.pow(a, b)"):
        yield _case(expression, float32, FEW_FLOATS, 2, tolerance=1e-6)
    for dtype in (float32, float64):
        yield _case("(a % b) + 0.0", dtype, [0.1, -0.7, 3.0, 1000.3, 6e4, 1e9], 2)
    for function in ("libdevice.fmod", "libdevice.atan2", "libdevice.div_rn", "libdevice.copysign", "libdevice.hypot"):
        yield _case(f"{function}(a, b)", float32, FEW_FLOATS, 2, tolerance=1e-6)


def _contractions():
    sums = ["a * a - b * b", "a * a + b * b", "b * b + a * a", "a * b - a * b", "a - a * b", "a * b + a"]
    for dtype in (float32, float16, bfloat16, float64):
        for expression in [*sums, "(a * a - b * b) * (a * a)"]:
            yield _case(expression, dtype, INEXACT, 2)
    for expression in ("b / a", "a / b - 1.0", "a / 41.0", "1.0 - a / 41.0", "(a / b - 1.0) * (a / b)"):
        yield _case(expression, float32, INEXACT, 2)


def _functions():
    for function in "exp exp2 sqrt sqrt_rn rsqrt floor ceil abs sigmoid".split():
        yield _case(f"tl.{function}(a)", float32, FLOATS)
    for function in "sqrt rsqrt exp2 fast_expf fast_exp10f fast_logf fast_log2f fast_log10f".split():
        yield _case(f"libdevice.{function}(a)", float32, FLOATS)
    for function in "fast_sinf(a) fast_cosf(a) fast_tanf(a) fast_powf(a,a)".split():
        yield _case(f"libdevice.{function}", float32, FLOATS)
    for function in "log log2 sin cos erf".split():
        yield _case(f"tl.{function}(a)", float32, FLOATS, tolerance=1e-6)
    for function in "exp expm1 log1p tanh asin rint round trunc rcp_rn saturatef".split():
        yield _case(f"libdevice.{function}(a)", float32, FLOATS, tolerance=1e-6)
    for function in "llrint ilogb float2int_ru float2uint_rn signbit".split():
        yield _case(f"libdevice.{function}(a)", float32, FLOATS, out=int64)
    for function in "exp10 log10 logb cbrt rcbrt tan atan sinh asinh atanh erfc erfinv lgamma tgamma sinpi".split():
        yield _case(f"libdevice.{function}(a)", float32, SUBNORMAL_ARGUMENTS, tolerance=1e-5)
    for function in "erfcinv normcdf normcdfinv erfcx y0 j1 cyl_bessel_i1".split():
        yield _case(f"libdevice.{function}(a)", float32, SUBNORMAL_ARGUMENTS, tolerance=1e-4)
    for expression in ("libdevice.pow(a, 14)", "libdevice.pow(a, 14.0)", "libdevice.ldexp(a, -127)"):
        yield _case(expression, float32, [*SUBNORMAL_ARGUMENTS, 1e-3], tolerance=1e-5)
    for expression in ("libdevice.ldexp(a, 30)", "libdevice.pow(a, 0.5)"):
        yield _case(expression, float32, SUBNORMAL_ARGUMENTS, tolerance=1e-6)
    for function in ("exp", "log", "sqrt", "rsqrt"):
        yield _case(f"tl.{function}(a)", float64, FEW_FLOATS, tolerance=1e-15)


def _inline_ptx():
    for opcode in ("ex2", "lg2", "rcp", "rsqrt", "sqrt"):
        for flush in ("", ".ftz"):
            yield _case(ptx(f"{opcode}.approx{flush}.f32 $0, $1;", "=r,r"), float32, FLOATS)
    yield _case(ptx("tanh.approx.f32 $0, $1;", "=r,r"), float32, FLOATS)
    yield _case(ptx("cos.approx.f32 $0, $1;", "=r,r"), float32, FLOATS)
    yield _case(ptx("cvt.rna.tf32.f32 $0, $1;", "=r,r"), float32, FLOATS)
    yield _case(ptx("cvt.rni.f32.f32 $0, $1;", "=r,r"), float32, FLOATS)
    yield _case(ptx("cvt.rni.sat.s8.f32 $0, $1;", "=r,r", dtype="tl.int32"), float32, FLOATS, out=int32)
    for opcode in ("div.approx", "div.full", "div.full.ftz"):
        yield _case(ptx(f"{opcode}.f32 $0, $1, $2;", "=r,r,r", "a, b"), float32, FEW_FLOATS, 2)


@triton.jit
def _times_one(out_ptr, a_ptr, PRECISION: tl.constexpr):
    i = tl.arange(0, 64)
    first = (i == 0).to(tl.float32)
    a = tl.where(i[None, :] == 0, tl.load(a_ptr + i)[:, None], 0.0)
    product = tl.dot(a, first[:, None] * first[None, :], input_precision=PRECISION)
    tl.store(out_ptr + i[:, None] + 0 * i[None, :], product, mask=i[None, :] == 0)


@triton.jit
def _add_atomically(a_ptr, b_ptr):
    i = tl.arange(0, 64)
    tl.atomic_add(a_ptr + i, tl.load(b_ptr + i))


def _dot(a, precision):
    out = torch.empty_like(a)
    _times_one[(1,)](out, a, precision)
    return out


def _atomic_sum(a, b):
    a = a.clone()
    _add_atomically[(1,)](a, b)
    return a


def _whole_blocks():
    near_ties = [sign * (1 + n * 2.0**-13) for sign in (1, -1) for n in range(1, 13)]
    values = _tensor(near_ties + FLOATS[1:], float32)
    for precision in ("tf32", "ieee"):
        yield f"dot in {precision}", EdgeCase(functools.partial(_dot, precision=precision), (values,))
    for dtype in (float32, float16):
        pairs = torch.meshgrid(*[_tensor([0.0, 1e-40, 6e-8, 1.0, 2048.0, -3.0, inf, nan], dtype)] * 2, indexing="ij")
        yield f"atomic_add of {dtype}".replace("torch.", ""), EdgeCase(_atomic_sum, tuple(x.flatten() for x in pairs))


_FAMILIES = (
    _conversions,
    _integer_arithmetic,
    _float_arithmetic,
    _contractions,
    _functions,
    _inline_ptx,
    _whole_blocks,
)
EDGE_CASES = dict(case for family in _FAMILIES for case in family())


def as_text(result):
    return " ".join(map(repr, (result.double() if result.is_floating_point() else result).tolist()))


def record(path):
    results = {name: as_text(case.run(*(x.cuda() for x in case.operands)).cpu()) for name, case in EDGE_CASES.items()}
    recording = {"gpu": torch.cuda.get_device_name(), "triton": triton.__version__, "results": results}
    with open(path, "w") as file:
        print(json.dumps(recording, indent=1), file=file)


if __name__ == "__main__":
    record(sys.argv[1])
