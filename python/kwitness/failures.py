"""Says whose fault an exception is: the launcher's, the contract's, or the stand-in GPU's."""

import traceback
from typing import NoReturn

from kwitness import frames, native
from kwitness.reference import TooCostly, Unsupported
from kwitness.standin import triton_hooks
from kwitness.standin.device import device

_MOST_QUOTED = 400
_WRONG_GRADIENT = ("returned an invalid gradient", "incorrect number of gradients", "returned a gradient different")


def _quote(error: BaseException) -> str:
    cause = error.msg if isinstance(error, SyntaxError) else " ".join(str(error).split())
    return f"{type(error).__name__}: {cause[:_MOST_QUOTED]}" if cause else type(error).__name__


def _is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in ("can't allocate memory", "bad_alloc"))


def _end_if_ours(error: BaseException) -> None:
    """The same code would not have raised this on a real GPU."""
    if isinstance(error, native.CaseEnded):
        raise error
    text = str(error)
    if isinstance(error, TooCostly) or _is_out_of_memory(error):
        native.end_case("too_costly", text or "it needs more memory than a runner has")
    if isinstance(error, Unsupported):
        native.end_case("unsupported", text, frames.origin(error))
    if frames.raised_by_user(error):
        return
    if device.real:
        if "CUDAPluggableAllocator" in text or "out of memory" in text:
            native.end_case("unsupported", f"guarded memory cannot do this ({_quote(error)})", frames.origin(error))
        return
    lacks_cpu_form = (
        isinstance(error, NotImplementedError) or "not implemented for '" in text or "CPU Generator" in text
    )
    needs_driver = any(sign in text for sign in ("NVIDIA driver", "CUDA error", "No CUDA GPUs", "with CUDA enabled"))
    lacks_attribute = isinstance(error, AttributeError) and type(error.obj).__module__.startswith("kwitness.")
    if lacks_cpu_form or needs_driver or lacks_attribute:
        native.end_case("unsupported", f"this needs a real GPU ({_quote(error)})", frames.origin(error))


def end_loading(error: BaseException, fallback: native.Location) -> NoReturn:
    _end_if_ours(error)
    where = frames.origin(error) or fallback
    if isinstance(error, SyntaxError) and error.filename:
        where = native.Location(error.filename, error.lineno or 0, error.offset or 0)
    native.end_case("user_error", f"it does not load: {_quote(error)}", where)


def end_reference(error: BaseException, fallback: native.Location) -> NoReturn:
    _end_if_ours(error)
    native.end_case("user_error", f"the reference raises {_quote(error)}", frames.origin(error) or fallback)


def end_build(error: BaseException, fallback: native.Location) -> NoReturn:
    _end_if_ours(error)
    native.end_case("user_error", f"the `build` line raises {_quote(error)}", frames.origin(error) or fallback)


def end_launcher(error: BaseException, fallback: native.Location, backward: bool = False) -> NoReturn:
    # The loop may never end, so passing on smaller inputs is not enough.
    if _is_out_of_memory(error) and (loop := frames.enclosing_while(error)):
        native.end_case("unsupported", "the launcher runs out of memory in this loop", loop)
    _end_if_ours(error)
    where = frames.origin(error) or fallback
    if backward and any(sign in str(error) for sign in _WRONG_GRADIENT):
        native.end_case("wrong_signature", f"autograd refuses the backward pass: {_quote(error)}", where)
    if failure := triton_hooks.compile_failure(error):
        if isinstance(error, OSError):
            native.end_case("user_error", f"cannot cache compiled kernels ({_quote(error)}); set XDG_CACHE_HOME")
        native.end_case("launch_error", " ".join(failure[0].split())[: 2 * _MOST_QUOTED], failure[1] or where)
    if isinstance(error, ImportError):
        native.end_case("user_error", f"it does not load: {_quote(error)}", where)
    if isinstance(error, SystemExit):
        native.end_case("crash", f"the launcher exits with status {error.code or 0}", where)
    if type(error).__name__ == "OutOfResources":
        native.end_case("launch_error", f"the launch fails: {_quote(error)}", where)

    message, fix = f"the {'backward pass' if backward else 'launcher'} raises {_quote(error)}", ""
    if frames.raised_by_user(error):
        fix = "if this input is not meant to work, a constraint in the contract would exclude it"
        if isinstance(error, AssertionError) and not error.args:
            message += f": {traceback.extract_tb(error.__traceback__)[-1].line}"
    native.end_case("exception", message, where, fix=fix)
