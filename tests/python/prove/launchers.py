"""Launchers named for what `prove` must say: `safe_` ones are proved, and no other may be.

An `outside_` one leaves its tensor and a `racing_` one races, each on an input that the solver has to find. A `hidden_`
one is wrong, or may be, in a way that is made to slip through the encoding.
"""

import contextlib
import functools
import math

import torch
import triton
import triton.language as tl


@triton.jit
def _copy(x_ptr, y_ptr, n, sx, sy, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + i * sy, tl.load(x_ptr + i * sx, mask=i < n), mask=i < n)


def _run(x, n, y=None, sx=1):
    y = x.new_zeros(x.numel()) if y is None else y
    _copy[(triton.cdiv(n, 32),)](x, y, n, sx, 1, BLOCK=32)
    return y


# kwitness: safe_strided
#   in x: f32[N]
def safe_strided(x):
    return _run(x, len(x), sx=x.stride(0))


# kwitness: safe_bounded
#   in x: f32[A, B, C] contiguous
#   A <= 100 and B <= 100 and C <= 100
def safe_bounded(x):
    return _run(x.view(-1), math.ceil(x.numel() / 1))


# kwitness: safe_reshaped
#   in x: f32[A, B]
def safe_reshaped(x):
    flat = x[1:].reshape(-1)
    return _run(flat, flat.numel(), sx=flat.stride(0)) if flat.numel() else x


# kwitness: outside_assumes_dense
#   in x: f32[N]
def outside_assumes_dense(x):
    return _run(x, len(x))


# kwitness: outside_rare_sizes
#   in x: f32[M, N] contiguous
def outside_rare_sizes(x):
    m, n = x.shape
    return _run(x, m * n + (m * 31 + n * 17 == 1234 and n > m > 9))


@triton.jit
def _scatter(slot_ptr, y_ptr):
    tl.store(y_ptr + tl.load(slot_ptr + tl.program_id(0)), tl.program_id(0))


# kwitness: safe_unique_slots
#   in slot: i32[M] range(0, P - 1) unique contiguous
#   inout y: i32[P] contiguous
def safe_unique_slots(slot, y):
    _scatter[(len(slot),)](slot, y)


# kwitness: racing_sorted_slots
#   in slot: i32[M] range(0, P - 1) sorted contiguous
#   inout y: i32[P] contiguous
def racing_sorted_slots(slot, y):
    _scatter[(len(slot),)](slot, y)


# kwitness: hidden_slots_changed_by_torch
#   in slot: i64[M] range(0, P - 1) unique contiguous
#   inout y: i32[P] contiguous
def hidden_slots_changed_by_torch(slot, y):
    moved = slot.int()
    moved[:] += 1
    _scatter[(len(slot),)](moved, y)


# kwitness: hidden_slots_repeated_by_a_view
#   in slot: i32[M] range(0, P - 1) unique contiguous
#   inout y: i32[P] contiguous
def hidden_slots_repeated_by_a_view(slot, y):
    _scatter[(len(slot),)](slot[:1].expand(len(slot)).contiguous(), y)


@triton.jit
def _persistent(y_ptr, tiles, step, BLOCK: tl.constexpr):
    at = y_ptr + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    for tile in range(tl.program_id(0), tiles, step):
        tl.store(at, tile + tl.program_id(0))
        at += step * BLOCK


def _persist(x, most_step):
    programs = torch.cuda.get_device_properties(0).multi_processor_count
    y = torch.zeros(x.shape, dtype=torch.int32, device=x.device)
    _persistent[(programs,)](y, len(x), min(programs, most_step), BLOCK=8)
    return y


# kwitness: safe_persistent
#   in x: f32[T, 8] contiguous
def safe_persistent(x):
    return _persist(x, 1000)


# kwitness: racing_on_many_sms
#   in x: f32[T, 8] contiguous
def racing_on_many_sms(x):
    return _persist(x, 100)


@triton.jit
def _reverse(y_ptr, z_ptr, WAITS: tl.constexpr, IN_LOOP: tl.constexpr):
    i = tl.arange(0, 256)
    for trip in range(0, 2 if IN_LOOP else 1):
        tl.store(y_ptr + i, i + trip)
        if WAITS:
            tl.debug_barrier()
        tl.store(z_ptr + trip * 256 + i, tl.load(y_ptr + 255 - i))


def _reversed(x, waits, in_loop):
    y, z = x.new_zeros(256), x.new_zeros(512)
    _reverse[(1,)](y, z, waits, in_loop)
    return z


# kwitness: safe_barrier
#   in x: i32[1]
def safe_barrier(x):
    return _reversed(x, True, False)


# kwitness: racing_warps
#   in x: i32[1]
def racing_warps(x):
    return _reversed(x, False, False)


# kwitness: hidden_race_with_the_next_trip
#   in x: i32[1]
def hidden_race_with_the_next_trip(x):
    return _reversed(x, True, True)


@triton.jit
def _index(y_ptr, n, FORM: tl.constexpr):
    pid = tl.program_id(0)
    if FORM == "truncates":
        tl.store(y_ptr + (pid - 1) % n, 1)
    elif FORM == "floors":
        tl.store(y_ptr + (n - 2) // 4, 1)
    elif FORM == "narrow":
        tl.store(y_ptr + pid.to(tl.int16), 1)
    elif FORM == "wraps":
        tl.store(y_ptr + pid * 65536 // 65536, 1)
    elif FORM == "dead_lane":
        tl.store(y_ptr + tl.load(y_ptr, mask=pid < 0), 1)
    elif FORM == "doubles":
        at = 0
        for _ in range(0, n - 1):
            at = 2 * at + 1
        tl.store(y_ptr + at, 1)
    elif FORM == "wider":
        tl.store(y_ptr.to(tl.pointer_type(tl.int64)) + pid // 2, 1)
    elif FORM == "by_address":
        tl.store((y_ptr.to(tl.int64) + 4 * n).to(tl.pointer_type(tl.int32)), 1)


def _indexed(x, form):
    y = x.new_zeros(len(x))
    _index[(len(x),)](y, len(x), form)
    return y


# kwitness: outside_remainder_truncates
#   in x: i32[N]
def outside_remainder_truncates(x):
    return _indexed(x, "truncates")


# kwitness: outside_constant_one_floors
#   in x: i32[N]
def outside_constant_one_floors(x):
    return _indexed(x, "floors")


# kwitness: hidden_narrow_index
#   in x: i32[N]
def hidden_narrow_index(x):
    return _indexed(x, "narrow")


# kwitness: hidden_early_wrap
#   in x: i32[N]
def hidden_early_wrap(x):
    return _indexed(x, "wraps")


# kwitness: hidden_dead_lane
#   in x: i32[N]
def hidden_dead_lane(x):
    return _indexed(x, "dead_lane")


# kwitness: hidden_no_induction
#   in x: i32[N]
def hidden_no_induction(x):
    return _indexed(x, "doubles")


# kwitness: outside_wider_pointer
#   in x: i32[N]
def outside_wider_pointer(x):
    return _indexed(x, "wider")


# kwitness: hidden_by_address
#   in x: i32[N]
def hidden_by_address(x):
    return _indexed(x, "by_address")


# kwitness: racing_through_an_alias
#   inout x: f32[N]
def racing_through_an_alias(x):
    _run(x.contiguous()[1:], len(x) - 1, x.contiguous()) if len(x) > 1 else _run(x, 1)


# kwitness: hidden_write_to_an_input
#   in x: f32[N]
def hidden_write_to_an_input(x):
    return _run(torch.ones_like(x), len(x), x.contiguous()).clone()


# kwitness: outside_by_type
#   in x: f32[N] contiguous
def outside_by_type(x):
    n = x.shape[0]
    return _run(x, n + (type(n) is int and isinstance(n, int) and type(x) is torch.Tensor))


# kwitness: hidden_by_text
#   in x: f32[N] contiguous
def hidden_by_text(x):
    return _run(x, len(x) + (f"{len(x)}" == "777"))


# kwitness: hidden_by_except
#   in x: f32[N] contiguous
def hidden_by_except(x):
    try:
        extra = int.__neg__(len(x)) < -776
    except TypeError:
        extra = 0
    return _run(x, len(x) + extra)


# kwitness: hidden_by_suppress
#   in x: f32[N] contiguous
def hidden_by_suppress(x):
    extra = 0
    with contextlib.suppress(TypeError):
        extra = int.__neg__(len(x)) < -776
    return _run(x, len(x) + extra)


# kwitness: outside_by_identity
#   in x: f32[N]
def outside_by_identity(x):
    dense = x.contiguous()
    return _run(dense, len(x) + (dense is x))


# kwitness: hidden_by_the_stride_of_one_row
#   in x: f32[M, N]
def hidden_by_the_stride_of_one_row(x):
    dense = x.contiguous()
    return _run(dense, len(dense) * dense.stride(0))


# kwitness: hidden_by_a_value
#   in x: f32[N] contiguous
def hidden_by_a_value(x):
    return _run(x, len(x) + (x.sum().item() == 777.25))


_kept = []


# kwitness: hidden_by_state
#   in x: f32[N] contiguous
def hidden_by_state(x):
    _kept[:] = _kept or [x.new_zeros(len(x))]
    return _run(x, len(x), _kept[0]).clone()


@functools.cache
def _workspace(device):
    return torch.zeros(1000, device=device)


# kwitness: outside_a_cached_workspace
#   in x: f32[N] contiguous
def outside_a_cached_workspace(x):
    return _run(x, len(x), _workspace(x.device)).clone()


@triton.autotune([triton.Config({"BLOCK": b}, num_warps=w) for b in (16, 64, 32) for w in (1, 2)], key=[])
@triton.jit
def _fill(y_ptr, BLOCK: tl.constexpr):
    tl.store(y_ptr + tl.arange(0, BLOCK), 1.0)


_block = [16]


# kwitness: hidden_by_an_earlier_size
#   in x: f32[N] contiguous
#   N >= 16
def hidden_by_an_earlier_size(x):
    if len(x) >= 64:
        _block[0] = 64
    y = x.new_zeros(len(x))
    _fill.fn[(1,)](y, _block[0])
    return y


# kwitness: outside_in_one_config
#   in x: f32[N] contiguous
def outside_in_one_config(x):
    y = x.new_zeros(32)
    _fill[(1,)](y)
    return y


class _Identity(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, knows_stride):
        ctx.knows_stride = knows_stride
        return _run(x, len(x))

    @staticmethod
    def backward(ctx, g):
        return _run(g, len(g), sx=g.stride(0) if ctx.knows_stride else 1), None


# kwitness: safe_backward
#   in x: f32[N] contiguous
#   grad x
def safe_backward(x):
    return _Identity.apply(x, True)


# kwitness: hidden_in_backward
#   in x: f32[N] contiguous
#   grad x
def hidden_in_backward(x):
    return _Identity.apply(x * 2, False)
