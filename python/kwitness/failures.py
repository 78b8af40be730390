"""Says whose fault an exception is: the launcher's, the contract's, or the stand-in GPU's."""

import re
import traceback
from collections.abc import Iterator
from typing import NoReturn

from triton.compiler.errors import CompilationError

from kwitness import frames, native
from kwitness.reference import TooCostly, Unsupported
from kwitness.standin import absent_modules, timing, triton_hooks
from kwitness.standin.device import device
from kwitness.standin.refusals import refusal_in

_MOST_QUOTED = 400
_WRONG_GRADIENT = ("returned an invalid gradient", "incorrect number of gradients", "returned a gradient different")

# What CUDA's libraries, and the packages around them, say on a machine with no GPU or no toolkit.
_NO_DRIVER = re.compile(
    r"(NVIDIA|CUDA) driver|No CUDA GPUs|no CUDA-capable|with CUDA enabled|CudaSupportError|NVML|nvidia-smi|CUDA_HOME"
    r"|cudaError(InsufficientDriver|NoDevice|InitializationError)|CUDA_ERROR_(NO_DEVICE|NOT_INITIALIZED)"
    r"|lib(cuda|cudart|cublas|cublasLt|nvrtc|nvidia-ml)\.so|undefined symbol: (__)?cuda",
    re.IGNORECASE,
)
_NAMES_DEVICE = re.compile(
    r"\b(cuda|cpu|gpu|cudnn|cublas)\b|not implemented for '|Unsupported dtype Half", re.IGNORECASE
)
_NAMES_TENSORS = re.compile(r"tensor\(|close")
_NAMES_STAND_IN = re.compile(r"\bkwitness\.\w|\b_(GpuGenerator|Driver|Utils)\b")
# These parts of torch only hand arguments on to ops. Others, such as its compiler and its fake tensors, look beneath a
# tensor, and find a CPU one.
_PLAIN_TORCH = re.compile(
    r"(nn|autograd|amp|optim|linalg|special|fft|testing|distributions|_library|_refs|_prims_common|_decomp)/"
    r"|(__init__|functional|overrides|library|_tensor|_ops|_jit_internal|_utils|_compile)\.py"
    r"|utils/(checkpoint|_contextlib|_device|_pytree|_python_dispatch)\.py"
)
# A mistake in the reference's code, whatever the input.
_MISTAKES = (NameError, AttributeError, TypeError, ImportError, SyntaxError, OSError, SystemExit)


def _quote(error: BaseException) -> str:
    cause = error.msg if isinstance(error, SyntaxError) else " ".join(str(error).split())
    return f"{type(error).__name__}: {cause[:_MOST_QUOTED]}" if cause else type(error).__name__


def _is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in ("can't allocate memory", "bad_alloc"))


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    """Itself, and the errors that were being handled when it was raised."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _comes_from_stand_in(error: BaseException) -> bool:
    if refusal_in(error):
        return False
    text = f"{type(error).__name__}: {error}"
    if _NO_DRIVER.search(text):
        return True
    if frames.raised_by_user(error):
        return False
    return bool(
        isinstance(error, NotImplementedError)
        or (isinstance(error, AttributeError) and type(error.obj).__module__.startswith("kwitness."))
        or (isinstance(error, RuntimeError | AssertionError | ValueError | TypeError) and _NAMES_DEVICE.search(text))
        or _NAMES_STAND_IN.search(text)
        or not all(map(_PLAIN_TORCH.match, frames.torch_files_below_user(error)))
    )


def _end_if_ours(error: BaseException) -> None:
    """Ends the case without a finding if the error is kwitness's: a real GPU would not have raised it."""
    if isinstance(error, native.CaseEnded):
        raise error
    text = str(error)
    if isinstance(error, TooCostly) or _is_out_of_memory(error):
        native.end_case("too_costly", text or "it needs more memory than a runner has")
    if isinstance(error, Unsupported):
        native.end_case("unsupported", text, frames.origin(error))
    if device.real:
        if not frames.raised_by_user(error) and ("CUDAPluggableAllocator" in text or "out of memory" in text):
            native.end_case("unsupported", f"guarded memory cannot do this ({_quote(error)})", frames.origin(error))
        return
    # Triton's front end is the real one, and its messages quote the kernel's source.
    causes = [error] if triton_hooks.compile_failure(error) else _with_causes(error)
    for cause in causes:
        if absent := absent_modules.blame(cause):
            native.end_case("unsupported", absent, frames.origin(error))
        if _comes_from_stand_in(cause) and not isinstance(cause, CompilationError):
            native.end_case("unsupported", f"this needs a real GPU ({_quote(cause)})", frames.origin(error))


def end_loading(error: BaseException, fallback: native.Location) -> NoReturn:
    _end_if_ours(error)
    where = frames.origin(error) or fallback
    if isinstance(error, SyntaxError) and error.filename:
        where = native.Location(error.filename, error.lineno or 0, error.offset or 0)
    native.end_case("user_error", f"it does not load: {_quote(error)}", where)


def end_reference(error: BaseException, fallback: native.Location) -> NoReturn:
    _end_if_ours(error)
    cause = "user_error" if isinstance(error, _MISTAKES) and not frames.raised_by_user(error) else "refused"
    native.end_case(cause, f"the reference raises {_quote(error)}", frames.origin(error) or fallback)


def end_build(error: BaseException, fallback: native.Location) -> NoReturn:
    _end_if_ours(error)
    native.end_case("user_error", f"the `build` line raises {_quote(error)}", frames.origin(error) or fallback)


def end_reset(error: BaseException, fallback: native.Location) -> NoReturn:
    _end_if_ours(error)
    native.end_case("user_error", f"the `reset` function raises {_quote(error)}", frames.origin(error) or fallback)


def end_launcher(
    error: BaseException, fallback: native.Location, backward: bool = False, has_contract: bool = True
) -> NoReturn:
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
        kernel, words, line = failure
        said = " ".join(words.split())
        claim = f"{kernel} does not compile for this input: {said}"[: 2 * _MOST_QUOTED]
        native.end_case("launch_error", claim, line or where, triton_error=said[: 2 * _MOST_QUOTED])
    if isinstance(error, ImportError):
        native.end_case("user_error", f"it does not load: {_quote(error)}", where)
    if isinstance(error, SystemExit):
        native.end_case("crash", f"the launcher exits with status {error.code or 0}", where)
    if type(error).__name__ == "OutOfResources":
        native.end_case("launch_error", f"the launch fails: {_quote(error)}", where, triton_error=_quote(error))

    message, fix = f"the {'backward pass' if backward else 'launcher'} raises {_quote(error)}", ""
    if refusal := refusal_in(error):
        if refusal.of_launch:
            native.end_case("launch_error", f"the launch fails: {_quote(error)}", where, fix=refusal.fix)
        fix = refusal.fix
    elif frames.raised_by_user(error):
        fix = (
            "if this input is not meant to work, a constraint in the contract would exclude it" if has_contract else ""
        )
        if isinstance(error, AssertionError) and not error.args:
            message += f": {traceback.extract_tb(error.__traceback__)[-1].line}"
    native.end_case("exception", message, where, fix=fix)


def is_refused_launch(error: BaseException) -> bool:
    """Whether Triton's compiler or a GPU would not take the launch."""
    refusal = refusal_in(error)
    is_too_large = type(error).__name__ == "OutOfResources"
    return bool(triton_hooks.compile_failure(error) or is_too_large or (refusal and refusal.of_launch))


def end_if_gap(error: BaseException) -> None:
    """For an error that has ended a watched program or test. A comparison that fails may well mention a device."""
    below = frames.torch_files_below_user(error)
    is_comparison = isinstance(error, AssertionError) and all(file.startswith("testing/") for file in below)
    if not is_comparison or _NO_DRIVER.search(str(error)):
        _end_if_ours(error)
    elif timing.made_up and not below and not _NAMES_TENSORS.search(str(error)):
        made_up = " and ".join(sorted(timing.made_up))
        native.end_case("unsupported", f"an assertion fails after {made_up} was made up", frames.origin(error))
