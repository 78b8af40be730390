"""What `torch.cuda` and `torch.accelerator` say of the stand-in GPU."""

import contextlib
import functools
import sys
import types
from typing import Any

import torch

from kwitness import frames
from kwitness.standin import generators, gpus, graphs, memory_stats, sm_count, streams, work
from kwitness.standin.device import CLOCK_KHZ, MEMORY_BUS_BITS, MEMORY_CLOCK_KHZ, UUID, device


class Properties:
    warp_size = 32
    clock_rate = CLOCK_KHZ
    memory_clock_rate = MEMORY_CLOCK_KHZ
    memory_bus_width = MEMORY_BUS_BITS
    is_integrated = is_multi_gpu_board = pci_bus_id = pci_device_id = pci_domain_id = 0
    uuid = UUID
    xcc_count = 1

    def __init__(self) -> None:
        vars(self).update(vars(device.gpu))
        self.name = self.gcnArchName = device.name
        self.major, self.minor = divmod(device.capability, 10)

    @property
    def multi_processor_count(self) -> int:
        # Inductor writes the count into its code, which would then be compiled again for each case.
        return (
            sm_count.read()
            if frames.is_users(sys._getframe(1).f_code.co_filename)
            else device.gpu.multi_processor_count
        )

    def __repr__(self) -> str:
        return f"_CudaDeviceProperties(name='{self.name}', major={self.major}, minor={self.minor})"


class _MemPool:
    """Which pool a tensor's memory comes from changes nothing here."""

    def __init__(self, allocator: Any = None, *args: Any, **kwargs: Any) -> None:
        self.id, self.allocator = graphs.pool_handle(), allocator


class _UsingMemPool(contextlib.nullcontext[None], contextlib.ContextDecorator):
    def __init__(self, pool: _MemPool, device: Any = None) -> None:
        super().__init__()


def _distinct(members: dict[str, Any]) -> dict[str, Any]:
    """Dynamo tells torch's functions apart by identity, so each name needs an object of its own."""
    return {
        name: types.FunctionType(x.__code__, x.__globals__, name, x.__defaults__, x.__closure__)
        if isinstance(x, types.FunctionType)
        else x
        for name, x in members.items()
    }


def _update(package: Any, modules: list[Any], members: dict[str, Any]) -> None:
    """Also in the modules that the package has its names from."""
    vars(package).update(members := _distinct(members))
    for module in modules:
        vars(module).update({name: value for name, value in members.items() if name in vars(module)})


def _constant(value: Any) -> Any:
    return lambda *args, **kwargs: value


def install() -> None:
    shared = {
        "is_available": _constant(True),
        "device_count": gpus.count,
        "current_stream": streams.current_stream,
        "set_stream": streams.set_stream,
        "synchronize": lambda device=None: work.host_waits_for_all(),
        "memory_stats": memory_stats.flat,
        "reset_peak_memory_stats": memory_stats.reset_peak,
        **{f"memory_{use}": memory_stats.allocated for use in ("allocated", "reserved")},
        **{f"max_memory_{use}": memory_stats.peak for use in ("allocated", "reserved")},
        **{name: _constant(None) for name in ("empty_cache", "reset_accumulated_memory_stats")},
    }
    cuda = {
        "current_device": gpus.current,
        "set_device": gpus.set_device,
        "device": gpus.Guard,
        "_DeviceGuard": gpus.Guard,
        "device_of": gpus.GuardOf,
        "_exchange_device": gpus.switch,
        "_maybe_exchange_device": gpus.switch,
        "default_stream": streams.default_stream,
        "stream": streams.StreamContext,
        "StreamContext": streams.StreamContext,
        "Stream": streams.Stream,
        "ExternalStream": streams.ExternalStream,
        "get_stream_from_external": streams.ExternalStream,
        "Event": streams.Event,
        "CUDAGraph": graphs.CUDAGraph,
        "graph": graphs.Capturing,
        "graph_pool_handle": graphs.pool_handle,
        "is_current_stream_capturing": lambda: work.is_captured(work.stream),
        "get_device_properties": lambda device=None: Properties(),
        "get_device_name": lambda *args, **kwargs: device.name,
        "get_device_capability": lambda *args, **kwargs: divmod(device.capability, 10),
        "is_bf16_supported": lambda *args, **kwargs: device.capability >= 80,
        "get_arch_list": lambda: [f"sm_{device.capability}"],
        "mem_get_info": memory_stats.free_and_total,
        "memory_cached": memory_stats.allocated,
        "max_memory_cached": memory_stats.peak,
        "device_memory_used": memory_stats.allocated,
        "memory_stats_as_nested_dict": memory_stats.nested,
        **{f"reset_max_memory_{use}": memory_stats.reset_peak for use in ("allocated", "cached")},
        "memory_snapshot": lambda *args, **kwargs: [],
        "MemPool": _MemPool,
        "use_mem_pool": _UsingMemPool,
        "get_allocator_backend": _constant("native"),
        "get_per_process_memory_fraction": _constant(1.0),
        "clock_rate": _constant(CLOCK_KHZ // 1000),
        **{name: _constant(0) for name in ("utilization", "memory_usage", "temperature", "power_draw")},
        "_parse_visible_devices": lambda: list(range(gpus.count())),  # CUDA_VISIBLE_DEVICES hides the real ones.
        "_set_stream_by_id": lambda stream_id, device_index, device_type: streams.set_stream(
            streams.Stream(device_index, stream_id=stream_id)
        ),
        "is_initialized": _constant(True),
        "can_device_access_peer": _constant(False),
        "get_sync_debug_mode": _constant(0),
        "memory_summary": _constant(""),
        **{name: _constant(None) for name in ("init", "_sleep", "ipc_collect", "set_sync_debug_mode")},
        **{name: _constant(None) for name in ("set_per_process_memory_fraction", "caching_allocator_enable")},
    }
    accelerator = {
        "current_accelerator": _constant(torch.device("cuda")),
        "current_device_index": gpus.current,
        "set_device_index": gpus.set_device,
        "device_index": gpus.IndexGuard,
        "get_memory_info": memory_stats.free_and_total,
        "current_device_idx": gpus.current,
        "set_device_idx": gpus.set_device,
        "empty_host_cache": _constant(None),
        "Graph": graphs.AcceleratorGraph,
    }
    _update(torch.cuda, [torch.cuda.graphs, torch.cuda.memory, torch.cuda.streams], shared | cuda)
    _update(torch.accelerator, [torch.accelerator.memory], shared | accelerator)
    vars(torch.cuda.nvtx).update(
        {name: _constant(0) for name in "range_push range_pop range_start range_end mark".split()}
    )
    vars(torch.cuda.memory).update({name: _constant(None) for name in ("_record_memory_history", "_dump_snapshot")})
    torch.Stream, torch.Event = streams.Stream, streams.Event
    in_cpp = {
        "_cuda_getCurrentRawStream": lambda index: work.stream,
        "_cuda_getDevice": gpus.current,
        "_cuda_clearCublasWorkspaces": _constant(None),
        "_accelerator_getDeviceIndex": gpus.current,
        "_accelerator_exchangeDevice": gpus.switch,
        "_accelerator_maybeExchangeDevice": gpus.switch,
        "_accelerator_getDefaultGenerator": lambda index: generators.default,
        "_accelerator_setAllocatorSettings": _constant(None),
        "_host_emptyCache": _constant(None),
    }
    _update(torch._C, [], in_cpp)
    module_of = torch.get_device_module
    torch.get_device_module = functools.cache(lambda device=None: module_of("cuda" if device is None else device))
