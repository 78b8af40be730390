"""Probes of CUDA's maths library and intrinsics, as nvcc compiles them."""

import os
import shutil
import subprocess

from tests.python.ptx.probe import Probe, Tolerance, kernel_name, spellings

NVCC = shutil.which("nvcc", path=f"{os.environ['PATH']}:{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin")

PRELUDE = """#include <cuda_bf16.h>
#include <cuda_fp16.h>
using f16 = __half; using bf16 = __nv_bfloat16; using f32 = float; using f64 = double;
using s32 = int; using u32 = unsigned; using u64 = unsigned long long;
#define AT(type, base, count, i) *(type*)(base + (blockIdx.x * count + i) * 32 + threadIdx.x)
"""

OF_ONE = """exp,exp2,exp10,expm1,log,log2,log10,log1p,logb,sqrt,rsqrt,cbrt,rcbrt,sin,cos,tan,sinpi,cospi,\
asin,acos,atan,sinh,cosh,tanh,asinh,acosh,atanh,erf,erfc,erfcx,erfinv,erfcinv,normcdf,normcdfinv,\
lgamma,tgamma,j0,j1,cyl_bessel_i0"""

# The last digits may differ with the release of nvcc, and with the approximations of doubles.
CLOSE = Tolerance(8)

# (functions, result type, argument types, tolerance)
CALLS = [
    (f"({OF_ONE})f", "f32", ["f32"], CLOSE),
    (f"({OF_ONE})", "f64", ["f64"], CLOSE),
    ("(pow,atan2,hypot,rhypot)f", "f32", ["f32", "f32"], CLOSE),
    ("(pow,atan2,hypot,rhypot)", "f64", ["f64", "f64"], CLOSE),
    ("(round,rint,trunc,floor,ceil)f", "f32", ["f32"], None),
    ("(round,rint,trunc,floor,ceil)", "f64", ["f64"], None),
    ("(fmod,remainder,fdim,nextafter)f", "f32", ["f32", "f32"], None),
    ("(fmod,remainder,fdim,nextafter)", "f64", ["f64", "f64"], None),
    ("ldexp", "f64", ["f64", "s32"], None),
    ("(ilogbf,llroundf,isinf)", "u64", ["f32"], None),
    ("h(exp,exp2,log,log2,sqrt,rsqrt,rcp,sin,cos)", "f16", ["f16"], Tolerance(1)),
    ("h(exp,exp2,log,log2,sqrt,rsqrt,rcp,sin,cos)", "bf16", ["bf16"], Tolerance(1)),
    ("__hdiv", "f16", ["f16", "f16"], Tolerance(1)),
    ("__hdiv", "bf16", ["bf16", "bf16"], Tolerance(1)),
    ("__(hadd,rhadd,uhadd,mul24,umulhi)", "s32", ["s32", "s32"], None),
    ("__v(add,addss,subus,absdiffs,avgs,avgu,haddu,cmpgts,setleu,maxs,minu,sadu)(2,4)", "u32", ["u32", "u32"], None),
    ("__v(abs,absss,neg,negss)(2,4)", "u32", ["u32"], None),
    ("__(ffsll,clzll,popcll,brevll)", "u64", ["u64"], None),
]


def library_probes():
    probes = []
    for pattern, result, arguments, tolerance in CALLS:
        for function in spellings(pattern):
            title = f"{function}({', '.join(arguments)})"
            name = kernel_name(title)
            values = ", ".join(f"AT({of}, in, {len(arguments)}, {i})" for i, of in enumerate(arguments))
            body = f"AT({result}, out, 1, 0) = {function}({values});"
            code = f'extern "C" __global__ void {name}(u64* in, u64* out) {{ {body} }}\n'
            probes.append(Probe(title, name, code, arguments, [result], tolerance))
    return probes


def compile_library(probes, folder):
    """Gives the path of the PTX."""
    source, ptx = folder / "library.cu", folder / "library.ptx"
    source.write_text(PRELUDE + "".join(probe.code for probe in probes))
    subprocess.run([NVCC, "-arch=compute_80", "-ptx", source, "-o", ptx], check=True)
    return ptx
