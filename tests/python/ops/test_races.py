"""Programs that share memory, rightly and wrongly, under several schedules."""

import pytest
import torch
import triton
import triton.language as tl
from kwitness import standin
from kwitness.standin import CaseEnded

PROGRAMS = 5
INTERRUPTING = 1 << 16


@pytest.fixture(params=[0, 1, 2, 3, INTERRUPTING, INTERRUPTING + 3])
def launch(request):
    """Runs a kernel on zeroed data and flags, and returns the data."""

    def run(kernel, *arguments):
        data, flags = torch.zeros(2, 16, dtype=torch.int32).unbind()
        with standin.session(schedule_seed=request.param):
            kernel[(PROGRAMS,)](data, flags, *arguments)
        return data.tolist()

    return run


def test_a_lost_update_is_a_race_even_if_it_adds_zero(launch):
    @triton.jit
    def kernel(data, flags):
        old = tl.load(data + 3)
        tl.store(data + 3, old + tl.load(flags))

    with pytest.raises(CaseEnded, match=r"race: program \d reads element 3 of data, which program \d wrote") as ended:
        launch(kernel)
    read, write = ended.value.lines
    assert write == read + 1


@triton.jit
def all_write(data, flags, spread):
    tl.store(data, 7 + tl.program_id(0) * spread)
    tl.store(data + 1 + tl.program_id(0), tl.load(data))


def test_only_writes_of_different_values_race(launch):
    assert launch(all_write, 0)[:7] == [7] * 6 + [0]
    with pytest.raises(CaseEnded, match="race: .* writes .* wrote"):
        launch(all_write, 2)


@pytest.mark.parametrize("overlap", [False, True])
def test_races_are_tracked_by_the_byte(launch, overlap):
    @triton.jit
    def kernel(data, flags, OVERLAP: tl.constexpr):
        tl.store(data.to(tl.pointer_type(tl.int8)) + tl.program_id(0), 1)
        if tl.program_id(0) == 4:
            tl.store(flags, tl.load(data + (0 if OVERLAP else 1)))

    if overlap:
        with pytest.raises(CaseEnded, match="race"):
            launch(kernel, True)
    else:
        assert launch(kernel, False)[:2] == [0x01010101, 1]


def test_clearing_an_accumulator_inside_the_launch_is_a_race(launch):
    @triton.jit
    def kernel(data, flags):
        if tl.program_id(0) == 0:
            tl.store(data, 0)
        tl.atomic_add(data, 1, sem="relaxed")

    with pytest.raises(CaseEnded, match="race: .*atomically"):
        launch(kernel)


@triton.jit
def under_lock(data, flags, TAKE: tl.constexpr, GIVE: tl.constexpr):
    while tl.atomic_cas(flags, 0, 1, sem=TAKE) == 1:
        pass
    i = tl.arange(0, 16)
    tl.store(data + i, tl.load(data + i) + i)
    tl.debug_barrier()
    if GIVE is not None:
        tl.atomic_xchg(flags, 0, sem=GIVE)


@pytest.mark.parametrize("semantics", [("acq_rel", "acq_rel"), ("acquire", "release")])
def test_a_lock_orders_its_holders(launch, semantics):
    assert launch(under_lock, *semantics) == [PROGRAMS * i for i in range(16)]


@pytest.mark.parametrize("semantics", [("relaxed", "release"), ("acquire", "relaxed"), ("release", "acquire")])
def test_a_lock_needs_both_halves(launch, semantics):
    with pytest.raises(CaseEnded, match="race"):
        launch(under_lock, *semantics)


def test_a_lock_that_is_only_tried_once_fails_when_programs_take_turns():
    @triton.jit
    def kernel(data, flags):
        tl.atomic_cas(flags, 0, 1)
        tl.store(data, tl.load(data) + 1)
        tl.atomic_xchg(flags, 0)

    data, flags = torch.zeros(2, 1, dtype=torch.int32).unbind()
    with standin.session():
        kernel[(PROGRAMS,)](data, flags)
    assert data.item() == PROGRAMS
    with pytest.raises(CaseEnded, match="race"), standin.session(schedule_seed=INTERRUPTING):
        kernel[(PROGRAMS,)](data, flags)


def test_a_lock_that_is_never_released_deadlocks(launch):
    with pytest.raises(CaseEnded, match=r"deadlock: program \d waits"):
        launch(under_lock, "acquire", None)


@triton.jit
def fence():
    tl.inline_asm_elementwise("fence.acq_rel.gpu; mov.u32 $0, 0;", "=r", [], tl.int32, False, 1)


@triton.jit
def last_one_sums(data, flags, SEM: tl.constexpr, FENCED: tl.constexpr):
    tl.store(data + 8 + tl.program_id(0), tl.program_id(0))
    if FENCED:
        fence()
    if tl.atomic_add(flags, 1, sem=SEM) == tl.num_programs(0) - 1:
        if FENCED:
            fence()
        tl.store(data, tl.sum(tl.load(data + 8 + tl.arange(0, 8))))


def test_the_last_program_done_may_read_what_the_others_wrote(launch):
    assert launch(last_one_sums, "acq_rel", False)[0] == 10
    assert launch(last_one_sums, "relaxed", True)[0] == 10
    with pytest.raises(CaseEnded, match="race"):
        launch(last_one_sums, "relaxed", False)


@triton.jit
def chain(data, flags, HOW: tl.constexpr):
    """Each program waits for the one above it, then passes on a running total."""
    me = tl.program_id(0)
    mine = tl.arange(0, 4) * me
    if me + 1 < tl.num_programs(0):
        if HOW == "counting":
            tries = 0
            while tl.atomic_add(flags + me + 1, 0) == 0:
                tries += 1
            tl.store(flags + 8 + me, tries)
        else:
            while tl.load(flags + me + 1, volatile=HOW != "plain read") == 0:
                pass
            if HOW != "no fence":
                fence()
    if HOW == "too early":
        tl.atomic_xchg(flags + me, 1)
    tl.store(data + me, tl.load(data + me + 1) + tl.sum(mine))
    if HOW == "plain store":
        tl.store(flags + me, 1)
    elif HOW != "too early":
        tl.atomic_xchg(flags + me, 1)


@pytest.mark.parametrize("how", ["volatile", "counting"])
def test_a_waiting_program_yields_and_keeps_its_registers(launch, how):
    assert launch(chain, how)[:PROGRAMS] == [60, 60, 54, 42, 24]


@pytest.mark.parametrize("how", ["plain read", "plain store", "no fence", "too early"])
def test_a_flag_orders_only_if_it_is_released_last_and_acquired(launch, how):
    with pytest.raises(CaseEnded, match="race"):
        launch(chain, how)


@triton.jit
def count(data, flags, SCOPE: tl.constexpr, STRIDE: tl.constexpr):
    tl.atomic_add(data + tl.program_id(0) * STRIDE, 1, sem="relaxed", scope=SCOPE)


def test_an_atomic_is_atomic_only_within_its_scope(launch):
    assert launch(count, "sys", 0)[0] == PROGRAMS
    assert launch(count, "cta", 1)[:PROGRAMS] == [1] * PROGRAMS
    with pytest.raises(CaseEnded, match="race: .*reaches only one block"):
        launch(count, "cta", 0)


def test_the_last_program_may_reset_a_relaxed_counter(launch):
    @triton.jit
    def kernel(data, flags):
        if tl.atomic_add(data, 1, sem="relaxed") == tl.num_programs(0) - 1:
            tl.store(data, -1)

    assert launch(kernel)[0] == -1


@triton.jit
def all_but_one_release(data, flags, ATOMIC: tl.constexpr, CARELESS: tl.constexpr):
    me = tl.program_id(0)
    if me == 0:
        while tl.atomic_add(flags, 0, sem="acquire") < tl.num_programs(0) - 1:
            pass
        tl.store(data, 9)
    else:
        if ATOMIC:
            tl.atomic_add(data, 1, sem="relaxed")
        else:
            tl.store(data + me, tl.load(data))
        if me == CARELESS:
            tl.atomic_add(flags, 1, sem="relaxed")
        else:
            tl.atomic_add(flags, 1, sem="release")


@pytest.mark.parametrize("atomic", [False, True])
def test_one_unordered_access_among_many_is_a_race(launch, atomic):
    assert launch(all_but_one_release, atomic, -1)[0] == 9
    with pytest.raises(CaseEnded, match="race: program 0 writes element 0 of data, which program 2"):
        launch(all_but_one_release, atomic, 2)


@pytest.mark.skipif(not hasattr(tl, "atomic_poll"), reason="this Triton has no atomic_poll")
def test_a_poll_waits_for_an_atomic_store(launch):
    @triton.jit
    def kernel(data, flags):
        me = tl.program_id(0)
        if me + 1 < tl.num_programs(0):
            tl.atomic_poll(flags + me + 1, 1)
        timed_out = not tl.atomic_poll(flags + 15, 1, timeout_ns=100)
        tl.store(data + me, tl.load(data + me + 1) + timed_out + tl.atomic_load(flags + 15))
        tl.atomic_store(flags + me, 1, sem="release")

    assert launch(kernel)[:PROGRAMS] == [5, 4, 3, 2, 1]
