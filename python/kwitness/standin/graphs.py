"""CUDA graphs. A capture runs nothing, and a replay runs its steps again with the same addresses and scalars."""

import collections
import itertools
from typing import Any

from kwitness import frames, native
from kwitness.standin import allocator, places, storages, streams, work
from kwitness.standin.refusals import refusal

_pool_numbers = itertools.count(1)


def pool_handle() -> tuple[int, int]:
    return 0, next(_pool_numbers)


class CUDAGraph:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._captured: work.Capture | None = None
        self._pool = pool_handle()

    def capture_begin(self, pool: Any = None, *args: Any, **kwargs: Any) -> None:
        if work.stream == 0:
            raise refusal(RuntimeError("CUDA graphs must be captured on a non-default stream"))
        if self._captured is not None:
            raise refusal(RuntimeError("This CUDAGraph instance already owns a captured graph"))
        work.note_use()
        work.capture = work.Capture([work.stream])

    def capture_end(self) -> None:
        capture, work.capture = work.capture, None
        if capture is None:
            raise refusal(RuntimeError("Capture must end on the same stream it began on"))
        joined = capture.clocks.get(capture.streams[0], {})
        if any(joined.get(other) != capture.clocks[other].get(other) for other in capture.streams[1:]):
            fix = "before the capture ends, have its stream wait for each stream that has waited for it"
            raise refusal(RuntimeError("CUDA error: capturing stream has unjoined work"), fix)
        self._captured = capture
        # A kernel may also have been given these as plain addresses, which a later case has not seen.
        self._addressed = storages.known()

    def replay(self) -> None:
        capture = self._captured
        if capture is None:
            raise refusal(RuntimeError("Called CUDAGraph::replay without a preceding successful capture"))
        if work.capture is not None:
            native.end_case("unsupported", "a graph is replayed while another is being captured", frames.caller())
        work.note_use()
        if any(map(_is_dangling, capture.views)):
            claim = "the graph uses the memory of a tensor that has been freed since its capture"
            fix = "keep each tensor that the capture was given, and copy new values into it"
            native.end_case("out_of_bounds", claim, frames.caller(), fix=fix)
        for reference in self._addressed:
            if (storage := reference()) is not None:
                storages.base_of(storage)
        stand_ins = collections.defaultdict(work.new_handle, {capture.streams[0]: work.stream})
        for step in capture.steps:
            step(stand_ins.__getitem__)

    def reset(self) -> None:
        self._captured = None

    def pool(self) -> tuple[int, int]:
        return self._pool

    def instantiate(self, *args: Any) -> None:
        pass

    register_generator_state = enable_debug_mode = instantiate


def _is_dangling(view: work.View) -> bool:
    storage = view.storage
    is_exempt = hasattr(storage, "in_graph_pool") or storage._cdata in places.marked or not storage.nbytes()
    return not is_exempt and allocator.is_freed(storage)


class Capturing:
    """`torch.cuda.graph`."""

    default_capture_stream: streams.Stream | None = None

    def __init__(self, cuda_graph: CUDAGraph, pool: Any = None, stream: Any = None, *args: Any, **kwargs: Any) -> None:
        if Capturing.default_capture_stream is None:
            Capturing.default_capture_stream = streams.Stream()
        self.cuda_graph = cuda_graph
        self.capture_stream = Capturing.default_capture_stream if stream is None else stream
        self._on_stream = streams.StreamContext(self.capture_stream)

    def __enter__(self) -> None:
        work.host_waits_for_all()
        self._on_stream.__enter__()
        self.cuda_graph.capture_begin()

    def __exit__(self, error_type: Any, *details: object) -> None:
        try:
            if error_type is None:
                self.cuda_graph.capture_end()
        finally:
            work.capture = None
            self._on_stream.__exit__()


class AcceleratorGraph(CUDAGraph):
    """`torch.accelerator.Graph`, which captures on the current stream."""

    def __enter__(self) -> None:
        work.host_waits_for_all()
        self.capture_begin()

    def __exit__(self, *details: object) -> None:
        self.capture_end()
