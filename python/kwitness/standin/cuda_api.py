"""What `torch.cuda` and `torch.accelerator` say of the stand-in GPU."""

import collections
import uuid
from typing import Any

import torch

from kwitness.standin import gpus, graphs, sm_count, streams, work
from kwitness.standin.device import device
from kwitness.standin.patching import wrap


class _Properties:
    warp_size = 32
    clock_rate = 1_980_000
    memory_clock_rate = 2_619_000
    memory_bus_width = 5120
    is_integrated = is_multi_gpu_board = pci_bus_id = pci_device_id = pci_domain_id = 0
    uuid = uuid.UUID(int=0)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        vars(self).update(vars(device.gpu))
        self.name = self.gcnArchName = f"NVIDIA sm_{device.capability}"
        self.major, self.minor = divmod(device.capability, 10)

    @property
    def multi_processor_count(self) -> int:
        return sm_count.read()


def _constant(value: Any) -> Any:
    return lambda *args, **kwargs: value


def _memory_info(*args: Any, **kwargs: Any) -> tuple[int, int]:
    return (device.gpu.total_memory,) * 2


def install() -> None:
    shared = {
        "is_available": _constant(True),
        "device_count": gpus.count,
        "current_stream": streams.current_stream,
        "set_stream": streams.set_stream,
        "synchronize": lambda device=None: work.host_waits_for_all(),
        "memory_stats": lambda device=None: collections.defaultdict(int),
        **{name: _constant(None) for name in ("empty_cache", "reset_peak_memory_stats")},
        **{f"{most}memory_{use}": _constant(0) for most in ("", "max_") for use in ("allocated", "reserved")},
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
        "get_device_properties": _Properties,
        "get_device_name": lambda device=None: _Properties().name,
        "get_device_capability": lambda *args, **kwargs: divmod(device.capability, 10),
        "is_bf16_supported": lambda *args, **kwargs: device.capability >= 80,
        "get_arch_list": lambda: [f"sm_{device.capability}"],
        "mem_get_info": _memory_info,
        "is_initialized": _constant(True),
        "can_device_access_peer": _constant(False),
        "get_sync_debug_mode": _constant(0),
        "memory_summary": _constant(""),
        **{name: _constant(None) for name in ("init", "_sleep", "ipc_collect", "set_sync_debug_mode")},
        **{name: _constant(None) for name in ("reset_max_memory_allocated", "reset_accumulated_memory_stats")},
    }
    accelerator = {
        "current_accelerator": _constant(torch.device("cuda")),
        "current_device_index": gpus.current,
        "set_device_index": gpus.set_device,
        "device_index": gpus.Guard,
        "get_memory_info": _memory_info,
    }
    vars(torch.cuda).update(shared | cuda)
    for module in (torch.cuda.graphs, torch.cuda.memory, torch.cuda.streams):
        vars(module).update({name: value for name, value in (shared | cuda).items() if name in vars(module)})
    vars(torch.cuda.nvtx).update(
        {name: _constant(0) for name in "range_push range_pop range_start range_end mark".split()}
    )
    vars(torch.accelerator).update(shared | accelerator)
    torch.Stream, torch.Event = streams.Stream, streams.Event
    torch._C._cuda_getCurrentRawStream = lambda index: work.stream
    torch._C._cuda_getDevice = gpus.current

    @wrap(torch, "get_device_module")
    def _(original: Any, device: Any = None) -> Any:
        return original("cuda" if device is None else device)
