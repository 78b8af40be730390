"""Makes `torch.compile` compile for the stand-in GPU.

Dynamo is shown fake CUDA tensors, so it traces what it would on a GPU, and is never shown the stand-in's own mode or
code. Importing it takes seconds, so that waits for the first call of a compiled function.
"""

import functools
import logging
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import _get_current_function_mode_stack
from torch.utils._device import DeviceContext

from kwitness import frames, probes
from kwitness.standin import cuda_api, places
from kwitness.standin.device import compiler_phase, device
from kwitness.standin.patching import when_imported, wrap
from kwitness.standin.torch_hooks import StandInMode, is_entered, under_stand_in

Function = Callable[..., Any]

_FALLBACK = "kwitness runs %s without torch.compile: %s"
_log = logging.getLogger("torch._dynamo.convert_frame")


def _must_be_eager() -> bool:
    """A reference is recorded op by op, and so are the launcher's own ops in a huge or a wide case."""
    return device.in_reference or device.case.huge or device.case.wide or not is_entered()


def _is_past_limit(error: Exception) -> bool:
    return isinstance(error, torch._dynamo.exc.FailOnRecompileLimitHit) or "recompile_limit" in str(error)


def _breaks_on_gpu_too(error: Exception) -> bool:
    """Whether `fullgraph=True` has met a graph break that is none of the stand-in's making."""
    is_break = isinstance(error, torch._dynamo.exc.Unsupported) and not _is_past_limit(error)
    return is_break and frames.OWN_FOLDER not in str(error)


def _gist(error: BaseException | None) -> str:
    return " ".join(str(error).split("\n\n")[0].split())


def _on_demand(eager: Function, compile_it: Callable[[], Function], is_one_graph: bool) -> Function:
    compiled: Function | None = None

    @functools.wraps(eager)
    def call(*args: Any, **kwargs: Any) -> Any:
        nonlocal compiled
        if _must_be_eager():
            return eager(*args, **kwargs)
        if compiled is None:
            with compiler_phase():
                compiled = compile_it()
        try:
            return compiled(*args, **kwargs)
        except (torch._dynamo.exc.TorchDynamoException, torch._dynamo.exc.FailOnRecompileLimitHit) as error:
            if not is_one_graph or _breaks_on_gpu_too(error):
                raise
            if not _is_past_limit(error):
                _log.warning(_FALLBACK, getattr(eager, "__name__", eager), _gist(error))
        # Nothing of the one graph has run. From now on, what has not compiled yet runs eagerly.
        compiled = torch._dynamo.run(eager)
        return compiled(*args, **kwargs)

    # As on torch's own wrapper, for a compiled function that calls this one.
    vars(call).update(_torchdynamo_inline=eager, _torchdynamo_orig_callable=eager, _torchdynamo_wrapper_id=id(call))
    return call


def _compile(original: Any, model: Any = None, **options: Any) -> Any:
    if model is None:
        return functools.partial(_compile, original, **options)
    is_one_graph = options.get("fullgraph", False)
    if isinstance(model, type):
        return original(model, **options)
    if not isinstance(model, torch.nn.Module):
        return _on_demand(model, lambda: original(model, **options), is_one_graph)
    with compiler_phase():
        module = original(model, **options)
    if module is not model:
        forward = module.forward
        module.forward = _on_demand(model.__call__, lambda: forward, is_one_graph)
    return module


def _disable(original: Any, fn: Any = None, *args: Any, **options: Any) -> Any:
    if fn is None:
        return lambda fn: _disable(original, fn, *args, **options)
    if "torch._dynamo" in sys.modules or isinstance(fn, type | torch.nn.Module):
        return original(fn, *args, **options)
    disabled = functools.cache(lambda: original(fn, *args, **options))

    @functools.wraps(fn)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (disabled() if "torch._dynamo" in sys.modules else fn)(*args, **kwargs)

    vars(call)["_torchdynamo_disable"] = True
    return call


def _hide_mode(dynamo: Any) -> None:
    @wrap(dynamo.variables.torch_function.SymbolicTorchFunctionState, "__init__")
    def _(original: Any, state: Any, modes: Any, *args: Any, **kwargs: Any) -> None:
        modes = list(modes)
        original(state, modes, *args, **kwargs)
        for traced, mode in zip(list(state.mode_stack), modes, strict=True):
            state.mode_stack.popleft()
            if not isinstance(mode, StandInMode):
                state.mode_stack.append(traced)

    # Traced code that enters a mode ends by setting the stack to what Dynamo has seen of it.
    @wrap(dynamo.utils, "set_torch_function_mode_stack")
    def _(original: Any, modes: list[Any]) -> None:
        ours = [mode for mode in _get_current_function_mode_stack() if isinstance(mode, StandInMode)]
        bottom = sum(isinstance(mode, DeviceContext) for mode in modes[:1])
        original(modes if any(mode in modes for mode in ours) else [*modes[:bottom], *ours, *modes[bottom:]])

    # Dynamo leaves every mode while it traces, and while a graph runs.
    translator = dynamo.symbolic_convert.InstructionTranslator
    translator.run = under_stand_in(translator.run)

    @wrap(dynamo.output_graph.OutputGraph, "call_user_compiler")
    def _(original: Any, *args: Any) -> Any:
        graph = original(*args)
        return under_stand_in(lambda *inputs: graph(*inputs))


def _hide_code(dynamo: Any) -> None:
    for module in ("kwitness.standin", "kwitness.run", "kwitness.frames", "kwitness.native"):
        dynamo.trace_rules.add(module)
    kinds = dynamo.types
    with_callees = kinds.FrameExecStrategy(kinds.FrameAction.SKIP, kinds.FrameAction.SKIP)
    for mode in (StandInMode, *StandInMode.__subclasses__()):
        dynamo.eval_frame.set_code_exec_strategy(mode.__torch_function__.__code__, with_callees)
    for probe in probes.ALL:
        dynamo.eval_frame.set_code_exec_strategy(probe.__code__, with_callees)
        torch.compiler.substitute_in_graph(probe, skip_signature_check=True)(probes.untraced)
    dynamo.utils.common_constant_types.add(cuda_api.Properties)


def _guard_places(dynamo: Any) -> None:
    """Dynamo's own guard on a tensor's device sees the CPU, wherever the tensor is."""

    @wrap(dynamo.guards.GuardBuilder, "TENSOR_MATCH")
    def _(original: Any, builder: Any, guard: Any, value: Any = None) -> None:
        original(builder, guard, value)
        tensor = builder.get(guard) if value is None else value() if type(value).__name__ == "TensorWeakRef" else value
        is_on_host = places.is_on_host(tensor)
        builder.get_guard_manager(guard).add_lambda_guard(
            lambda given: isinstance(given, torch.Tensor) and places.is_on_host(given) == is_on_host,
            [f"{guard.name} is on the {'host' if is_on_host else 'GPU'}"],
            None,
        )


def _shorten(record: logging.LogRecord) -> bool:
    """Says in one line that a frame runs eagerly. A search has more shapes than any program, so that goes unsaid."""
    message = record.getMessage()
    if message.startswith("WON'T CONVERT") and not torch._dynamo.config.verbose:
        record.msg, record.args, record.exc_info = _FALLBACK, (message.split()[2], _gist(sys.exc_info()[1])), None
    return "hit config." not in message


def _hook(dynamo: Any) -> None:
    _hide_mode(dynamo)
    _hide_code(dynamo)
    _guard_places(dynamo)
    # A frame that does not compile without a driver still computes the same, eagerly.
    dynamo.config.suppress_errors = True
    _log.addFilter(_shorten)

    @wrap(dynamo.convert_frame, "_compile")
    def _(original: Any, *args: Any, **kwargs: Any) -> Any:
        with compiler_phase():
            return original(*args, **kwargs)


def install() -> None:
    wrap(torch, "compile")(_compile)
    wrap(torch.compiler, "disable")(_disable)
    wrap(torch, "_disable_dynamo")(_disable)

    # Outside a compiled function its wrapper would only launch the kernel, after importing Dynamo.
    @wrap(torch.library, "wrap_triton")
    def _(original: Any, kernel: Any) -> Any:
        return original(kernel) if "torch._dynamo" in sys.modules else kernel

    when_imported("torch._dynamo", _hook)
