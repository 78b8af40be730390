"""torch's streams and events. Both GPUs share them."""

import ctypes
from typing import Any

import torch

from kwitness.standin import gpus, timing, work
from kwitness.standin.device import device

_CUDA = int(torch.autograd.DeviceType.CUDA)
_DEFAULT = 0
_CALLERS = work.new_handle()
_TorchStream = torch.Stream  # Ops such as `record_stream` take nothing else.

_handles_used = {_DEFAULT, _CALLERS}


class _AnyStream(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _TorchStream)


class Stream(_TorchStream, metaclass=_AnyStream):  # type: ignore[valid-type, misc]
    """None blocks on the default stream, as none of torch's does."""

    def __new__(cls, device: Any = None, priority: int = 0, **identity: Any) -> Any:
        handle = identity["stream_id"] if "stream_id" in identity else work.new_handle()
        index = max(gpus.index_of(identity.get("device_index", device)), 0)
        stream = _TorchStream.__new__(cls, stream_id=handle, device_index=index, device_type=_CUDA)
        stream.cuda_stream, stream.priority, stream._contexts = handle, priority, []
        return stream

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _TorchStream) and self.stream_id == other.stream_id

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.stream_id)

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"

    def __enter__(self) -> Any:
        self._contexts.append(StreamContext(self))
        self._contexts[-1].__enter__()
        return self

    def __exit__(self, *details: object) -> None:
        self._contexts.pop().__exit__()

    @property
    def native_handle(self) -> int:
        return self.cuda_stream

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.cuda_stream)

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -3

    def wait_event(self, event: "Event") -> None:
        event.wait(self)

    def wait_stream(self, stream: Any) -> None:
        work.wait_for_stream(self.stream_id, stream.stream_id)

    def record_event(self, event: "Event | None" = None) -> "Event":
        event = Event() if event is None else event
        event.record(self)
        return event

    def synchronize(self) -> None:
        work.host_waits_for_stream(self.stream_id)

    def query(self) -> bool:
        self.synchronize()  # The answer is always yes, and the host may rely on it.
        return True

    def is_capturing(self) -> bool:
        return work.is_captured(self.stream_id)


class ExternalStream(Stream):
    def __new__(cls, stream_ptr: int, device: Any = None, **options: Any) -> Any:
        return Stream.__new__(cls, device, stream_id=stream_ptr)


def _handle_of(stream: Any) -> int:
    return work.stream if stream is None else stream.stream_id


class Event:
    def __init__(self, *args: Any, enable_timing: bool = False, **kwargs: Any) -> None:
        self._is_timer = enable_timing or (bool(args) and args[0] is True)
        self.cuda_event = self.event_id = work.new_handle()

    @property
    def device(self) -> torch.device:
        return gpus.of_inputs

    def record(self, stream: Any = None) -> None:
        if self._is_timer and device.loading:
            return timing.start()
        work.record_event(self.cuda_event, _handle_of(stream))

    def wait(self, stream: Any = None) -> None:
        work.wait_for_event(_handle_of(stream), self.cuda_event)

    def synchronize(self) -> None:
        work.host_waits_for_event(self.cuda_event)

    def query(self) -> bool:
        self.synchronize()
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        end_event.synchronize()
        return timing.elapsed()


def current_stream(device: Any = None) -> Stream:
    return Stream(device, stream_id=work.stream)


def default_stream(device: Any = None) -> Stream:
    return Stream(device, stream_id=_DEFAULT)


def _make_current(handle: int) -> None:
    if handle != work.stream:
        work.note_use()
        _handles_used.add(handle)
        work.stream = handle


def set_stream(stream: Any) -> None:
    if stream is not None:
        _make_current(stream.stream_id)
        # A stream of GPU 0 may be one that the launcher has kept from other inputs.
        gpus.switch(stream.device_index or -1)


class StreamContext:
    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        self._before = work.stream, gpus.switch(-1)
        set_stream(self.stream)

    def __exit__(self, *details: object) -> None:
        if self.stream is not None:
            _make_current(self._before[0])
            gpus.switch(self._before[1])


def begin_case(on_side_stream: bool) -> None:
    # A stream that the user's code has left current is its caller's from then on.
    if work.stream in (_DEFAULT, _CALLERS):
        work.stream = _CALLERS if on_side_stream else _DEFAULT
    if len(_handles_used) > 2:
        _handles_used.intersection_update((_DEFAULT, _CALLERS))
        _handles_used.add(work.stream)


def wait_for_all_streams() -> None:
    """Stands for autograd's own waits: it runs each backward op on its forward op's stream, and this does not."""
    if work.is_followed and len(_handles_used) > 2:
        for handle in _handles_used:
            if work.is_captured(handle) == work.is_captured(work.stream):
                work.wait_for_stream(work.stream, handle)
