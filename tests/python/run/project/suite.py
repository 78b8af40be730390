"""The library's own tests. Each is named for the outcome that it must have under `kwitness run`."""

import contextlib
import multiprocessing
import threading
import unittest

import ops
import pytest
import torch
import triton
import triton.language as tl

assert torch.cuda.is_available()


def ones(n):
    return torch.ones(n, device="cuda")


def too_large_launch():
    ops.iterate(ones(64 * 4096), 2000)


@pytest.mark.parametrize("n", [64, 128])
def test_passed_double(n):
    torch.testing.assert_close(ops.double(ones(n)), 2 * ones(n))


def test_passed_in_a_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(ops.double(ones(64))))
    thread.start()
    thread.join()
    assert results[0].is_cuda and results[0].sum() == 128


def test_passed_with_garbage_that_is_never_used():
    y = ops.double(ones(64), torch.empty(100, device="cuda"))
    assert y.double()[:64].sum() == 128
    assert torch.where(torch.arange(100, device="cuda") < 64, y, 0).sum() == 128
    assert (y == 2)[:64].all()


def test_passed_with_padding_held_to_a_copy():
    y = torch.empty(100, dtype=torch.int32, device="cuda")
    before = y.clone()
    ops.double(ones(64).int(), y)
    assert torch.equal(y[64:], before[64:])


def test_passed_with_a_buffer_that_a_factory_fills():
    assert ops.double(torch.arange(64, out=ones(64))).max() == 126


def test_passed_with_minus_one_from_the_host():
    index = torch.empty(64, dtype=torch.int32, device="cuda").fill_(-1)
    assert ops.lookup(index, ones(4)).sum() == 64


@pytest.fixture(scope="module")
def table():
    rows = [ones(8), ones(8)]
    return rows, torch.tensor([row.data_ptr() for row in rows], device="cuda")


@pytest.mark.parametrize("turn", range(2))
def test_passed_with_addresses_from_a_fixture(table, turn):
    assert ops.gather_rows(table[1]).sum() == 16


def test_passed_as_it_expects_a_refusal():
    with pytest.raises(ValueError, match="Pointer"):
        ops.double(torch.ones(64))


@pytest.mark.parametrize("n", [5000, 100, 1000])
def test_failed_overread(n):
    torch.testing.assert_close(ops.overread(ones(n)), ones(n))


def test_failed_whatever_it_catches():
    with contextlib.suppress(BaseException):
        ops.overread(ones(100))


@pytest.mark.xfail
def test_failed_whatever_it_expects():
    ops.overread(ones(100))


def test_failed_shift():
    ops.shift(ones(64 * 50))


def test_failed_accumulate():
    assert (ops.accumulate(ones(64)).half() - 1).abs().max() < 1e-3


def test_failed_reverse_though_the_rest_is_too_large():
    assert ops.reverse(ones(128)).sum() == 128
    too_large_launch()


def test_failed_maximum_though_its_value_is_right():
    assert ops.maximum(ones(64).int()).item() == 1


@pytest.mark.parametrize("how", ["sum", "max"])
def test_failed_in_a_shared_function(how):
    ops.reduce_block(ones(50), how)


def test_failed_on_a_slot_for_padding():
    ops.save_to_slots(torch.tensor([1, 0, 0], device="cuda"))


def test_failed_as_a_stream_does_not_wait():
    x = ones(64)
    with torch.cuda.stream(torch.cuda.Stream()):
        ops.copy(x, 64)


def test_failed_as_nothing_waits_for_a_stream():
    x, side = ones(64), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        ops.copy(x, 64)
    x.add_(1)


def overread_in_worker():
    ops.overread(ones(100))


def test_failed_in_a_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool, contextlib.suppress(RuntimeError):
        pool.apply_async(overread_in_worker).get(300)


def test_passed_with_collectives(tmp_path):
    torch.distributed.init_process_group("nccl", f"file://{tmp_path}/store", rank=0, world_size=1)
    torch.distributed.all_reduce(x := ones(64))
    torch.distributed.destroy_process_group()
    assert ops.double(x).sum() == 128


def test_failed_lookup():
    ops.lookup(torch.empty(64, dtype=torch.int64, device="cuda").int(), ones(4))


def test_failed_gather_rows():
    rows = [ones(8), ones(7)]
    ops.gather_rows(torch.tensor([row.data_ptr() for row in rows], device="cuda"))


def test_failed_local_kernel():
    step = tl.constexpr(3)

    @triton.jit
    def strided(x_ptr):
        tl.store(x_ptr + step * tl.arange(0, 4), 0.0)

    strided[(1,)](ones(9))


def test_failed_by_itself():
    assert torch.equal(ops.double(ones(64)), ones(64)), "on cuda"


@pytest.fixture(scope="module")
def shared():
    return ones(64 * 4096)


def test_skipped_as_too_large(shared):
    ops.iterate(shared, 2000)
    assert shared.sum() < 0


def test_skipped_as_its_fixture_is_half_done(shared):
    assert shared.max() == 1


@pytest.fixture(scope="module")
def too_large():
    too_large_launch()


@pytest.mark.parametrize("turn", range(2))
def test_skipped_as_its_fixture_is_too_large(too_large, turn):
    pytest.fail("the fixture has not finished")


def test_skipped_as_its_child_is_too_large():
    child = multiprocessing.get_context("fork").Process(target=too_large_launch)
    child.start()
    child.join()
    assert child.exitcode == 0


class Subtests(unittest.TestCase):
    def test_skipped_as_a_subtest_is_too_large(self):
        with self.subTest():
            too_large_launch()


def test_skipped_as_too_large_for_torch():
    x = ones(1 << 13).expand(1 << 13, -1)
    assert (x @ x).sum() < 0
