"""An extension that is loaded on the stand-in GPU, and what surrounds each call into it."""

import contextlib
import ctypes
import os
import re
import weakref
from collections.abc import Iterator
from typing import NoReturn

import torch

from kwitness import frames, native
from kwitness.extensions.building import Built
from kwitness.standin import foreign, places, storages, streams, work
from kwitness.standin.device import device

running: list["Library"] = []  # The innermost call is last.
# Storages whose addresses C++ may have kept from an earlier case.
_remembered: dict[int, weakref.ref[torch.UntypedStorage]] = {}


def thrown_at() -> tuple[str, int]:
    """Where an extension has just thrown an exception, if one has."""
    line, _, file = os.fsdecode(native.thrown_at()).partition(" ")
    return file, int(line)


def raise_at(error: BaseException, file: str, line: int) -> NoReturn:
    """Gives the error's traceback a frame at a line of C++."""
    if not file or line < 1:
        raise error
    code = compile("raise error", file, "exec").replace(co_firstlineno=line, co_name=frames.CPP_FRAME)
    exec(code, {"error": error})
    raise error


def address_of(tensor: torch.Tensor, may_be_kept: bool) -> int:
    """As on a GPU, the host crashes if it follows the result. But such an address lasts only for one case."""
    with torch._C.DisableTorchFunction():
        address = foreign.give_address(tensor)
        if not address or places.is_on_host(tensor):
            return address
        if not (may_be_kept or device.loading):
            return native.device_address(address)
        storage = tensor.untyped_storage()
    _remembered[storage._cdata] = weakref.ref(storage)
    return address


def _recall_storages() -> None:
    for key, reference in list(_remembered.items()):
        if (storage := reference()) is None:
            del _remembered[key]
        else:
            storages.base_of(storage)


def _move_to(stream: int) -> None:
    """Makes a stream the current one, as if it were the same as the last."""
    if not work.are_streams_used:
        work.host_waits_for_all()
    native.record_event(event := work.new_handle(), work.stream)
    native.wait_for_event(stream, event)
    work.stream = stream


class Library:
    def __init__(self, name: str, built: Built) -> None:
        self.name = name
        self.path = str(built.library)
        self._knows_streams = bool(re.search(r"getCurrentCUDAStream|get_current\w*_stream", built.symbols))
        self._makes_streams = bool(re.search(r"cudaStreamCreate|getStreamFrom|getDefaultCUDAStream", built.symbols))
        self._may_wait = bool(re.search(r"cuda\w*(Synchronize|Query|Memcpy|Free|Host)|cublas", built.symbols))
        folders = os.fsencode("\n".join(built.installed_folders))
        native.require(native.add_extension(os.fsencode(self.path), folders, device.capability))

    def open(self) -> ctypes.PyDLL:
        """Call it while the library is `entered`, since its constructors may use CUDA."""
        try:
            handle = ctypes._dlopen(self.path, os.RTLD_NOW)  # type: ignore[attr-defined]
        except OSError as error:
            raise ImportError(f"{self.name}: {_demangled(str(error).removeprefix(f'{self.path}: '))}") from None
        return ctypes.PyDLL(self.path, handle=handle)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        if device.in_reference:
            native.end_case("unsupported", f"the reference calls the extension {self.name}", frames.caller())
        if work.capture is not None:
            native.end_case("unsupported", "an extension's call in a graph's capture is not modelled", frames.caller())
        foreign.note_kernel()
        _recall_storages()
        work.last_launch = None
        # Code that never asks for the current stream leaves that to its caller, who then keeps to the default one.
        callers = work.stream
        is_moved = callers == streams._CALLERS and not self._knows_streams
        if is_moved:
            _move_to(0)
        if self._makes_streams or work.stream != 0:
            work.note_use()
        native.require(native.begin_extension_call(*frames.launch_site()))
        running.append(self)
        try:
            yield
        finally:
            running.pop()
            goes_on = native.end_library_call()
            if is_moved:
                _move_to(callers)
            # Where torch's own work and waits are not all known, no order between them and the extension's is.
            if not work.is_followed:
                native.host_waits_for_all()
            elif self._may_wait and not work.are_streams_used:
                work.host_waits_for_all()
            native.require(goes_on)


def _demangled(text: str) -> str:
    prototype = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.c_char_p, *[ctypes.c_void_p] * 3)
    demangle = prototype(("__cxa_demangle", ctypes.PyDLL("libstdc++.so.6")))
    return re.sub(r"\b_Z\w+", lambda name: (demangle(name[0].encode(), None, None, None) or b"?").decode(), text)
