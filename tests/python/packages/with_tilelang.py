"""Launchers that run TileLang's kernels. Each `bad_` one is wrong on the line that names it."""

import functools

import tilelang
import tilelang.language as T

N = T.dynamic("N")


@functools.cache
@tilelang.jit(out_idx=[2])
def add():
    @T.prim_func
    def main(a: T.Tensor((N,), "float32"), b: T.Tensor((N,), "float32"), c: T.Tensor((N,), "float32")):
        with T.Kernel(T.ceildiv(N, 64), threads=64) as block:
            for i in T.Parallel(64):
                c[block * 64 + i] = a[block * 64 + i] + b[block * 64 + i]

    return main


@functools.cache
@tilelang.jit(out_idx=[2])
def add_in_overlapping_blocks():
    @T.prim_func
    def main(a: T.Tensor((N,), "float32"), b: T.Tensor((N,), "float32"), c: T.Tensor((N,), "float32")):
        with T.Kernel(T.ceildiv(N, 64), threads=64) as block:
            for i in T.Parallel(64):
                c[block * 32 + i] = a[block * 64 + i] + b[block * 64 + i]  # <- bad_tilelang

    return main


# kwitness: good_tilelang
#   in a: f32[N] contiguous
#   in b: f32[N] contiguous
#   out c: f32[N] = a + b
#   N < 1000000
def good_tilelang(a, b):
    return add()(a, b)


# kwitness: bad_tilelang
#   in a: f32[N] contiguous
#   in b: f32[N] contiguous
#   out c: f32[N] = a + b
#   N < 1000000
def bad_tilelang(a, b):
    return add_in_overlapping_blocks()(a, b)
