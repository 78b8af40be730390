"""Launchers named for what `prove` must say: `safe_` ones are proved, and no other may be.

An `outside_` one leaves its tensor and a `racing_` one races, each on an input that the solver has to find. A `hidden_`
one is wrong, or may be, in a way that is made to slip through the encoding.
"""

import contextlib
import functools
import itertools
import math
import random
import time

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
    elif FORM == "divides":
        tl.store(y_ptr + pid // (1001 - 2 * n), 1)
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


_last_size = 0


class _Forgetful(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        global _last_size
        _last_size = len(x)
        return _run(x, len(x))

    @staticmethod
    def backward(ctx, g):
        return _run(g, _last_size, sx=g.stride(0))


# kwitness: hidden_by_a_call_between_the_passes
#   in x: f32[N] contiguous
#   grad x
def hidden_by_a_call_between_the_passes(x):
    return _Forgetful.apply(x)


_calls = 0


def _count():
    global _calls
    _calls += 1
    return _calls


# kwitness: hidden_by_a_counter
#   in x: f32[N] contiguous
def hidden_by_a_counter(x):
    return _run(x, len(x) + (_count() == 500))


# kwitness: safe_with_a_counter
#   in x: f32[N] contiguous
def safe_with_a_counter(x):
    return _run(x, len(x) - _count() % 2)


class _Meter:
    total = 0

    def __init__(self):
        self.log, self.ticks = [], itertools.count()


_meter = _Meter()


# kwitness: hidden_by_a_class
#   in x: f32[N] contiguous
def hidden_by_a_class(x):
    _Meter.total += len(x)
    return _run(x, len(x) + (_Meter.total > 2**40))


# kwitness: hidden_by_a_log
#   in x: f32[N] contiguous
def hidden_by_a_log(x):
    _meter.log.append(None)
    return _run(x, len(x) + (len(_meter.log) == 500))


# kwitness: hidden_by_an_iterator
#   in x: f32[N] contiguous
def hidden_by_an_iterator(x):
    return _run(x, len(x) + (next(_meter.ticks) == 500))


def _closed():
    calls = 0

    def count():
        nonlocal calls
        calls += 1
        return calls

    return count


_count_in_a_cell = _closed()


# kwitness: hidden_by_a_closure
#   in x: f32[N] contiguous
def hidden_by_a_closure(x):
    return _run(x, len(x) + (_count_in_a_cell() == 500))


# kwitness: hidden_on_a_kernel
#   in x: f32[N] contiguous
def hidden_on_a_kernel(x):
    _copy.calls = getattr(_copy, "calls", 0) + 1
    return _run(x, len(x) + (_copy.calls == 500))


@functools.cache
def _books():
    return {"calls": 0}


# kwitness: hidden_in_a_cached_result
#   in x: f32[N] contiguous
def hidden_in_a_cached_result(x):
    _books()["calls"] += 1
    return _run(x, len(x) + (_books()["calls"] == 500))


_first = {}


# kwitness: hidden_by_the_first_call
#   in x: f32[N] contiguous
#   N >= 16
def hidden_by_the_first_call(x):
    y = x.new_zeros(len(x))
    _fill.fn[(1,)](y, _first.setdefault(x.dtype, 16 if len(x) < 5000 else 4096))
    return y


_programs = None


# kwitness: safe_set_up_once
#   in x: f32[T, 8] contiguous
def safe_set_up_once(x):
    global _programs
    if _programs is None:
        _programs = torch.cuda.get_device_properties(0).multi_processor_count
    y = torch.zeros(x.shape, dtype=torch.int32, device=x.device)
    _persistent[(_programs,)](y, len(x), _programs, BLOCK=8)
    return y


def _clear():
    _kept.clear()


# kwitness: safe_after_reset
#   in x: f32[N] contiguous
#   reset _clear
def safe_after_reset(x):
    return hidden_by_state(x)


# kwitness: hidden_by_chance
#   in x: f32[N] contiguous
def hidden_by_chance(x):
    return _run(x, len(x) + (random.random() < 1e-9))


# kwitness: hidden_by_the_clock
#   in x: f32[N] contiguous
def hidden_by_the_clock(x):
    return _run(x, len(x) + (time.time() < 0))


@triton.jit
def _last(y_ptr, N: tl.constexpr):
    tl.store(y_ptr + (N or 1) - 1, 1.0)


# kwitness: outside_by_a_constexpr_or
#   in x: f32[N] contiguous
#   N <= 4
def outside_by_a_constexpr_or(x):
    y = x.new_zeros(3)
    _last[(1,)](y, len(x))
    return y


@triton.jit
def _or_one(n):
    return n or 1


@triton.constexpr_function
def _is_number(n):
    return isinstance(n, int)


@triton.jit
def _in_a_helper(n, FORM: tl.constexpr):
    if FORM == "or":
        return _or_one(n) - 1
    elif FORM == "and":
        return (n > 3 and 4) - 1 + (n <= 3)
    elif FORM == "is":
        four: tl.constexpr = 4
        return 3 * (n is four)
    elif FORM == "sum":
        return 3 * ((n > 2) + (n > 3) > 1)
    else:
        return (n - 1) * _is_number(n)


@triton.jit
def _by_constant(y_ptr, N: tl.constexpr, FORM: tl.constexpr):
    tl.store(y_ptr + _in_a_helper(N, FORM), 1.0)


def _with_constant(x, size, *forms):
    y = x.new_zeros(size)
    for form in forms:
        _by_constant[(1,)](y, len(x), form)
    return y


# kwitness: safe_constexpr_in_a_helper
#   in x: f32[N] contiguous
#   N <= 4
def safe_constexpr_in_a_helper(x):
    return _with_constant(x, 4, "or", "and", "is", "sum", "python")


# kwitness: outside_by_a_helpers_or
#   in x: f32[N] contiguous
#   N <= 4
def outside_by_a_helpers_or(x):
    return _with_constant(x, 3, "or")


# kwitness: outside_by_a_helpers_and
#   in x: f32[N] contiguous
#   N <= 4
def outside_by_a_helpers_and(x):
    return _with_constant(x, 3, "and")


# kwitness: outside_by_a_helpers_is
#   in x: f32[N] contiguous
#   N <= 4
def outside_by_a_helpers_is(x):
    return _with_constant(x, 3, "is")


# kwitness: outside_by_a_helpers_sum_of_truths
#   in x: f32[N] contiguous
#   N <= 4
def outside_by_a_helpers_sum_of_truths(x):
    return _with_constant(x, 3, "sum")


# kwitness: outside_by_a_helpers_constexpr_function
#   in x: f32[N] contiguous
#   N <= 4
def outside_by_a_helpers_constexpr_function(x):
    return _with_constant(x, 3, "python")


@triton.jit
def _shifted(slot_ptr, y_ptr, n, FORM: tl.constexpr):
    slot = tl.load(slot_ptr)
    if FORM == "narrow":
        tl.store(y_ptr + (slot + n), 1.0)
    elif FORM == "widened":
        tl.store(y_ptr + (slot.to(tl.int32) + n), 1.0)
    else:
        tl.store(y_ptr + ((n or 2) - 2), 1.0)


def _shift(slot, x, form):
    y = x.new_zeros(128 + len(x))
    _shifted[(1,)](slot, y, len(x), form)
    return y


# kwitness: outside_constant_one_wraps
#   in slot: i8[1] range(0, 127)
#   in x: f32[N]
def outside_constant_one_wraps(slot, x):
    return _shift(slot, x, "narrow")


# kwitness: safe_constant_one_fits
#   in slot: i8[1] range(0, 126)
#   in x: f32[N]
def safe_constant_one_fits(slot, x):
    return _shift(slot, x, "narrow")


# kwitness: safe_constant_one_widened
#   in slot: i8[1] range(0, 127)
#   in x: f32[N]
def safe_constant_one_widened(slot, x):
    return _shift(slot, x, "widened")


# kwitness: outside_constant_one_or
#   in slot: i8[1] range(0, 127)
#   in x: f32[N]
def outside_constant_one_or(slot, x):
    return _shift(slot, x, "or")


# kwitness: outside_without_a_tensor
#   in x: f32[N]
#   in w: f32[N] optional
#   not (x.stride(0) != 1 or w.stride(0) != 1)
def outside_without_a_tensor(x, w):
    return _run(x, len(x))


def _scattered(slot, size):
    y = torch.zeros(size, dtype=torch.int32, device=slot.device)
    _scatter[(slot.numel(),)](slot.contiguous(), y)
    return y


# kwitness: safe_argsort
#   in x: f32[N]
def safe_argsort(x):
    return _scattered(x.argsort(), len(x))


# kwitness: racing_argsort_of_rows
#   in x: f32[M, N] contiguous
def racing_argsort_of_rows(x):
    return _scattered(x.argsort(), x.shape[1])


# kwitness: outside_argsort_moved
#   in x: f32[N]
def outside_argsort_moved(x):
    return _scattered(x.argsort().add_(1), len(x))


@triton.jit
def _grouped(y_ptr, m, n, group, SPARE: tl.constexpr):
    first = tl.program_id(0) // (group * n) * group
    rows = min(m - first, group)
    within = tl.program_id(0) % (group * n)
    tl.store(y_ptr + (first + within % rows) * n + within // (rows + SPARE), tl.program_id(0))


def _in_groups(x, spare):
    y = torch.zeros(x.shape, dtype=torch.int32, device=x.device)
    _grouped[(x.numel(),)](y, *x.shape, 8, spare)
    return y


# kwitness: safe_grouped_tiles
#   in x: f32[M, N] contiguous
def safe_grouped_tiles(x):
    return _in_groups(x, 0)


# kwitness: racing_grouped_tiles
#   in x: f32[M, N] contiguous
def racing_grouped_tiles(x):
    return _in_groups(x, 1)


@triton.jit
def _stamp(y_ptr, m, n, pitch):
    rows = tl.make_tensor_descriptor(y_ptr, [m, n], [pitch, 1], [8, 8])
    rows.store([tl.program_id(0) * 8, tl.program_id(1) * 8], tl.full((8, 8), 1.0, tl.float32))


def _stamped(y):
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    _stamp[(triton.cdiv(len(y), 8), triton.cdiv(y.shape[1], 8))](y, *y.shape, y.stride(0))


# kwitness: safe_descriptor
#   inout y: f32[M, N] aligned(16)
#   y.stride(1) == 1 and y.stride(0) % 4 == 0 and N % 4 == 0
def safe_descriptor(y):
    _stamped(y)


# kwitness: hidden_past_a_descriptor
#   inout y: f32[M, N] aligned(16)
#   y.stride(1) == 1 and y.stride(0) % 4 == 0 and (N % 4 == 0 or N == 1001)
def hidden_past_a_descriptor(y):
    _stamped(y)


# kwitness: outside_by_a_negative_divisor
#   in x: i32[N]
def outside_by_a_negative_divisor(x):
    return _indexed(x, "divides")
