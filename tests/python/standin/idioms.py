"""Launchers that double a vector, in the ways in which torch code deals with devices, streams and graphs.

On a real GPU each `good_` one is right, and each `bad_` one raises or is wrong. `python idioms.py NAME` tries one.
"""

import copy
import io
import sys

import numpy as np
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch.utils.checkpoint import checkpoint


@triton.jit
def _scale(x_ptr, y_ptr, n, factor):
    i = tl.arange(0, 64)
    tl.store(y_ptr + i, tl.load(x_ptr + i, mask=i < n) * factor, mask=i < n)


@triton.jit
def _double_at(table_ptr, y_ptr, n):
    i = tl.arange(0, 64)
    x_ptr = tl.load(table_ptr).to(tl.pointer_type(tl.float32))
    tl.store(y_ptr + i, tl.load(x_ptr + i, mask=i < n) * 2, mask=i < n)


def scale(x, factor=2.0, out=None):
    out = torch.empty_like(x) if out is None else out
    _scale[(1,)](x, out, x.numel(), factor)
    return out


def stall():
    """Holds the current stream up, so that a real GPU loses the race if there is one."""
    torch.cuda._sleep(100_000_000)


def fork():
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    side.wait_stream(main)
    return main, side


def captured(function):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function()
    return graph, result


# The host and the device.


def good_host_scalar(x):
    return scale(x * torch.tensor(0.5), 4.0)


def good_host_indices(x):
    order = torch.arange(len(x)).flip(0)
    y = torch.empty_like(x)
    y[order] = scale(x[order])
    return y


def good_host_mask(x):
    y, everywhere = x.clone(), torch.ones(len(x), dtype=torch.bool)
    y[everywhere] = 0.0
    return scale(x[everywhere] + y)


def good_slice_assigned_from_host(x):
    y = torch.empty_like(x)
    y[:] = x.cpu()
    return scale(y)


def good_host_sizes(x):
    n = torch.tensor([len(x)]).sum()
    return scale(x[:n].reshape(n) + x.new_zeros(n))


def good_host_shaped_like_gpu(x):
    ones = torch.ones(1).expand_as(x).reshape_as(x).contiguous()
    assert ones.numpy().sum() == len(x)
    return scale(x * ones.type_as(x))


def good_legacy_types(x):
    lengths = torch.LongTensor([1, 2]) + torch.Tensor([1, 2]).long() + torch.arange(2)
    assert lengths.numpy()[1] == 5 and isinstance(lengths, torch.LongTensor) and not isinstance(x, torch.FloatTensor)
    return scale(x.cpu().type(torch.cuda.FloatTensor), out=torch.cuda.FloatTensor(len(x)))


def good_through_numpy(x):
    array = x.numpy(force=True)
    y = torch.as_tensor(array, device=x.device)
    array[:] = 0
    return scale(y)


def good_list_of_gpu_scalars(x):
    assert torch.tensor([x[0], x[1]]).is_cpu and torch.arange(x.new_tensor(3)).is_cpu
    return scale(x.new_tensor(x.tolist()))


def good_saved_and_copied(x):
    file = io.BytesIO()
    torch.save({"host": x.cpu(), "gpu": x}, file)
    file.seek(0)
    loaded = copy.deepcopy(torch.load(file))
    assert np.asarray(loaded["host"]).shape == x.shape
    return scale(loaded["gpu"])


def good_module_moved(x):
    norm = torch.nn.LayerNorm(len(x))
    assert norm.weight.is_cpu
    return scale(x * norm.to(x).weight.detach())


def good_default_device(x):
    with torch.device("cuda"):
        ones = torch.ones(len(x))
    return scale(ones) * x


def good_pinned_argument(x):
    y = scale(x.cpu().pin_memory(), out=torch.empty_like(x))
    torch.cuda.synchronize()
    return y


def good_empty_host_argument(x):
    scale(torch.empty(0), out=x)
    return scale(x)


def good_error_caught(x):
    try:
        array = x.numpy()
    except TypeError:
        array = x.cpu().numpy()
    return scale(torch.from_numpy(array).cuda())


def good_gradient_of_host_leaf(x):
    leaf = torch.ones(len(x), requires_grad=True)
    (leaf.cuda() * x).sum().backward()
    return scale((leaf.grad * torch.ones(len(x))).cuda())


def good_foreach_on_both(x):
    host, gpu = torch._foreach_add([torch.ones(2), x], [torch.ones(2), x])
    assert host.is_cpu
    return scale(gpu, 1.0)


def good_inference_mode(x):
    with torch.inference_mode():
        first, rest = x.tensor_split(torch.tensor([1]))
        return scale(torch.cat([first, rest]))


def good_table_of_addresses(x):
    y = torch.empty_like(x)
    _double_at[(1,)](torch.tensor([x.data_ptr()], device=x.device), y, len(x))
    return y


def bad_table_left_on_host(x):
    y = torch.empty_like(x)
    _double_at[(1,)](torch.tensor([x.data_ptr()]), y, len(x))
    return y


def bad_output_on_host(x):
    return scale(x, out=torch.empty(x.shape, dtype=x.dtype))


def bad_result_of_to_dropped(x):
    y = torch.from_numpy(np.zeros(len(x), np.float32))
    y.to(x.device)
    return scale(x, out=y[:])


def bad_legacy_constructor(x):
    return scale(x, out=torch.FloatTensor(len(x)))


def bad_one_element_is_no_scalar(x):
    return x * torch.tensor([2.0])


def bad_gpu_scalar_with_host_vector(x):
    return (x.cpu() * x.new_tensor(2.0)).cuda()


def bad_gpu_indices_into_host(x):
    return scale(x.cpu()[torch.arange(len(x), device=x.device)].cuda())


def bad_host_index_in_gather(x):
    return scale(x.gather(0, torch.arange(len(x))))


def bad_host_mask_in_where(x):
    return scale(torch.where(torch.arange(len(x)) >= 0, x, 0))


def bad_cat_with_host(x):
    return scale(torch.cat([torch.zeros(1), x])[1:])


def bad_module_not_moved(x):
    torch.nn.Linear(len(x), 1)(x)
    return scale(x)


def bad_array_of_gpu_tensor(x):
    return scale(torch.tensor(np.asarray(x), device=x.device))


def bad_pinning_gpu_tensor(x):
    return scale(x.pin_memory())


# Ops and generators.


def good_division_by_zero_in_place(x):
    counts = torch.arange(3, device=x.device)
    totals = 6 * counts
    totals //= counts
    assert totals[1:].tolist() == [6, 6] and (totals % counts)[1:].tolist() == [0, 0]
    return scale(x)


def good_autocast_types(x):
    with torch.autocast("cuda", torch.float16):
        half = x.half()
        assert {half.exp().dtype, half.sum().dtype, F.layer_norm(half, x.shape).dtype} == {torch.float32}
        assert torch.mv(x[None], x).dtype == F.pad(half[None], (1, 0), "reflect").dtype == torch.float16
    return scale(x)


def good_generator_rewound(x):
    generator = torch.Generator(x.device).manual_seed(3)
    torch.rand(5, device=x.device, generator=generator)
    state = generator.get_state()
    first = torch.rand_like(x).uniform_(generator=generator)
    assert generator.get_offset() > state.view(torch.int64)[1] > 0
    generator.set_state(state)
    return scale(x + (first - torch.empty_like(x).uniform_(generator=generator)))


def good_dropout_recomputed(x):
    leaf = torch.ones_like(x, requires_grad=True)
    dropped = checkpoint(F.dropout, leaf, use_reentrant=False)
    return scale(x + (dropped - torch.autograd.grad(dropped.sum(), leaf)[0]).detach())


def bad_gpu_generator_on_host(x):
    torch.randperm(3, generator=torch.Generator("cuda"))
    return scale(x)


def bad_integer_einsum(x):
    torch.einsum("bi,bi->b", x.long().expand(2, -1), x.long().expand(2, -1))
    return scale(x)


# Streams.


def good_fork_and_join(x):
    stall()
    half = x / 2
    main, side = fork()
    with torch.cuda.stream(side):
        stall()
        y = scale(half, 4.0)
    main.wait_stream(side)
    return y


def good_events(x):
    side, ready, done = torch.cuda.Stream(), torch.cuda.Event(), torch.cuda.Event()
    y = torch.zeros_like(x)
    ready.record()
    with torch.cuda.stream(side):
        ready.wait()
        stall()
        scale(x, out=y)
        done.record()
    done.synchronize()
    return y


def good_interleaved_elements(x):
    y = torch.empty_like(x)
    main, side = fork()
    with torch.cuda.stream(side):
        y[0::2] = scale(x)[0::2]
    y[1::2] = x[1::2] * 2
    main.wait_stream(side)
    return y


def good_rows_picked_by_index(x):
    y, rows = x.clone(), torch.arange(len(x), device=x.device)
    main, side = fork()
    for stream, mine in ((side, rows[:1]), (main, rows[1:])):
        with torch.cuda.stream(stream):
            y[mine] = scale(y[mine])
    main.wait_stream(side)
    return y


def good_atomic_adds_on_two_streams(x):
    y, rows = torch.zeros_like(x), torch.arange(len(x), device=x.device)
    main, side = fork()
    for stream in (side, main):
        with torch.cuda.stream(stream):
            y.index_add_(0, rows, x)
    main.wait_stream(side)
    return y


def good_item_waits(x):
    stall()
    half = x / 2
    half.sum().item()
    with torch.cuda.stream(torch.cuda.Stream()):
        y = scale(half, 4.0)
        y.cpu()
    return y


def _free_early(x, records):
    half = x / 2
    main, side = fork()
    with torch.cuda.stream(side):
        stall()
        y = scale(half, 4.0)
    if records:
        half.record_stream(side)
    del half
    others = [torch.zeros_like(x) for _ in range(8)]
    main.wait_stream(side)
    return y + others[0]


def good_record_stream(x):
    return _free_early(x, records=True)


def good_freed_just_before_the_join(x):
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    half = x / 2
    side.wait_stream(main)
    with torch.cuda.stream(side):
        stall()
        y = scale(half, 4.0)
    del half
    main.wait_stream(side)
    return y + torch.zeros_like(x)


def good_backward_of_side_stream(x):
    leaf = x.clone().requires_grad_()
    _, side = fork()
    with torch.cuda.stream(side):
        total = (leaf * leaf).sum()
        total.backward()
    torch.cuda.current_stream().wait_stream(side)
    return leaf.grad


def bad_no_record_stream(x):
    return _free_early(x, records=False)


def bad_no_fork(x):
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    main.synchronize()
    stall()
    half = x / 2
    with torch.cuda.stream(side):
        y = scale(half, 4.0)
    main.wait_stream(side)
    return y


def bad_no_join(x):
    _, side = fork()
    with torch.cuda.stream(side):
        stall()
        return scale(x)


def bad_event_recorded_too_early(x):
    main, side = fork()
    with torch.cuda.stream(side):
        done = side.record_event()
        stall()
        y = scale(x)
    main.wait_event(done)
    y = y.clone()
    main.wait_stream(side)
    return y


def bad_cleared_after_the_fork(x):
    y = torch.ones_like(x)
    main, side = fork()
    stall()
    y.zero_()
    with torch.cuda.stream(side):
        scale(x, out=y)
    main.wait_stream(side)
    return y


# Pinned memory.


def _staged(x, waits):
    staging, y = torch.empty(1, pin_memory=True), torch.empty(2, device=x.device)
    stall()
    for i in range(2):
        staging[0] = i + 1
        y[i : i + 1].copy_(staging, non_blocking=True)
        if waits:
            torch.cuda.current_stream().synchronize()
    return x * y.prod()


def good_staging_buffer(x):
    return _staged(x, waits=True)


def good_pageable_source_changed(x):
    source = torch.full((1,), 2.0)
    stall()
    factor = source.to(x.device, non_blocking=True)
    source.zero_()
    return x * factor


def good_pageable_target_read(x):
    host = torch.zeros(1)
    stall()
    host.copy_(x.new_full((1,), 2.0), non_blocking=True)
    return scale(x, host.item())


def good_download_awaited(x):
    stall()
    host = (x * 2).to("cpu", non_blocking=True)
    array = host.numpy()
    torch.cuda.current_stream().record_event().synchronize()
    return torch.tensor(array, device=x.device)


def bad_staging_buffer(x):
    return _staged(x, waits=False)


def bad_download_read_at_once(x):
    stall()
    return x + x.new_tensor(x.to("cpu", non_blocking=True).tolist())


def bad_download_read_by_numpy(x):
    stall()
    first = float(x[:1].to("cpu", non_blocking=True).numpy()[0])
    return scale(x) + (x[0] - first)


def bad_kernel_writes_pinned(x):
    host = torch.zeros(len(x), pin_memory=True)
    stall()
    return (scale(x, out=host) + 0).cuda()


# Graphs.


def good_graph_of_ops_and_kernels(x):
    held = torch.empty_like(x)
    rows = torch.empty(len(x), dtype=torch.int64, device=x.device)
    scale(x)
    graph, y = captured(lambda: scale(held[rows] * torch.tensor(0.5), 4.0).add_(F.one_hot(rows, 64)[:, 63] * 0))
    torch.arange(len(x), out=rows)
    for value in (x + 1, x):
        held.copy_(value)
        graph.replay()
    return y


def good_capture_runs_nothing(x):
    y = x.clone()
    graph, _ = captured(lambda: y.mul_(2))
    graph.replay()
    return y


def _forked_graph(x, joins):
    def both():
        main, side = fork()
        with torch.cuda.stream(side):
            first = scale(x, 1.0)
        second = x.clone()
        if joins:
            main.wait_stream(side)
        return first, second

    scale(x)
    graph, parts = captured(both)
    graph.replay()
    return sum(parts)


def good_graph_with_two_branches(x):
    return _forked_graph(x, joins=True)


def good_graphed_callable(x):
    graphed = torch.cuda.make_graphed_callables(lambda t: t * t, (torch.ones_like(x, requires_grad=True),))
    leaf = x.clone().requires_grad_()
    return torch.autograd.grad(graphed(leaf).sum(), leaf)[0].clone()


def bad_branch_not_joined(x):
    return _forked_graph(x, joins=False)


def bad_never_replayed(x):
    scale(x)
    return captured(lambda: scale(x))[1]


def bad_frozen_scalar(x):
    factor = torch.tensor(1.0)
    graph, y = captured(lambda: x * factor)
    factor.fill_(2)
    graph.replay()
    return y


def bad_input_rebound(x):
    held = kept = torch.zeros_like(x)
    graph, y = captured(lambda: held * 2)
    held = x.clone()
    graph.replay()
    return y + kept


def bad_captured_tensor_freed(x):
    two = [torch.full_like(x, 2)]
    graph, y = captured(lambda: x * two[0])
    two.clear()
    others = [torch.zeros_like(x) for _ in range(8)]
    graph.replay()
    return y + others[0]


def _bad_in_capture(x, function):
    graph, y = captured(lambda: (function(), x * 2)[1])
    graph.replay()
    return y


def bad_item_in_capture(x):
    return _bad_in_capture(x, lambda: bool(x.sum() > 0))


def bad_mask_in_capture(x):
    return _bad_in_capture(x, lambda: x[x > 0])


def bad_upload_in_capture(x):
    return _bad_in_capture(x, lambda: torch.tensor([1, 2], device=x.device))


def bad_synchronize_in_capture(x):
    return _bad_in_capture(x, torch.cuda.synchronize)


NAMES = [name for name in list(globals()) if name.startswith(("good_", "bad_"))]


def is_right_on_gpu(name):
    """The first call loads the kernels, which makes the GPU wait."""
    for call in range(3):
        x = torch.arange(1.0, 8.0, device="cuda") + 8 * call
        expected = 2 * x
        y = globals()[name](x).clone()
        torch.cuda.synchronize()
        if not torch.equal(y, expected):
            return False
    return True


if __name__ == "__main__":
    sys.exit(0 if is_right_on_gpu(sys.argv[1]) else "the result is wrong")
