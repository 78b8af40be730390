"""Drafts a contract for a Python launcher, which is loaded behind the stand-in GPU as `check` would load it."""

import inspect
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
import triton

from kwitness import failures, loader, native, standin
from kwitness.init.calls import draft_from_calls
from kwitness.init.draft import Line, render
from kwitness.init.expressions import TORCH_LIBRARIES, Expression, Refusal, import_lines, read_expression
from kwitness.init.observer import observe
from kwitness.init.signature import draft_from_signature
from kwitness.standin.device import device

_REFERENCE_NAMES = ("{}_reference", "{}_ref", "reference_{}", "ref_{}", "torch_{}", "{}_torch", "naive_{}", "reference")
_UNWRITTEN = '    raise NotImplementedError("compute the result here, in plain PyTorch")'


def _load(file: str, module: str, entry: str) -> tuple[Any, ModuleType]:
    nowhere = native.Location(file or module, 0)
    try:
        with standin.session():
            try:
                return loader.load({"file": file, "module": module, "name": entry, "where": nowhere})
            except BaseException as error:
                failures.end_loading(error, nowhere)
    except native.CaseEnded as ended:
        line = "".join(f":{line}" for line in ended.lines[:1] if line)
        raise Refusal(f"{os.path.relpath(file) if file else module}{line}: {ended.message}") from None


def _python_function(launcher: Any, entry: str) -> tuple[Any, list[inspect.Parameter], bool]:
    """The function that holds the launcher's code, the launcher's parameters, and whether it takes keywords."""
    if isinstance(launcher, triton.runtime.KernelInterface):
        raise Refusal(f"'{entry}' is a kernel; name the Python function that launches it")
    if isinstance(launcher, type):
        advice = (
            f"{entry}.apply" if hasattr(launcher, "backward") else "a function of your own that builds and calls it"
        )
        raise Refusal(f"'{entry}' is a class; name {advice}")
    owner: Any = getattr(launcher, "__self__", None)
    autograd = isinstance(owner, type) and issubclass(owner, torch.autograd.Function)
    if autograd:
        function, skipped = owner.forward, int(owner.setup_context is torch.autograd.Function.setup_context)
    else:
        bound = launcher.forward if isinstance(launcher, torch.nn.Module) else getattr(launcher, "_init_fn", launcher)
        function, skipped = getattr(bound, "__func__", bound), int(inspect.ismethod(bound))
    function = inspect.unwrap(function)
    if not inspect.isfunction(function):
        raise Refusal(f"'{entry}' has no Python signature; name a function of your own that calls it")
    parameters = list(inspect.signature(function).parameters.values())[skipped:]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if not named:
        raise Refusal(f"'{entry}' has no named parameters; name the function that it wraps")
    return function, named, not autograd and all(p.kind is not p.POSITIONAL_ONLY for p in named)


def _named_reference(given: str, names: list[str], entry: str, module: ModuleType, folder: Path) -> Line | None:
    """The `ref` line for a function that exists already."""
    if match := re.fullmatch(r"([^#:()\[\]]+\.py|[\w.]+):([\w.]+)", given):
        place = os.path.relpath(match[1], folder) if match[1].endswith(".py") else match[1]
        return Line(f"ref {place}:{match[2]}")
    if given not in names and given.isidentifier() and callable(getattr(module, given, None)):
        return Line(f"ref {given}")
    for name in (pattern.format(entry) for pattern in _REFERENCE_NAMES if not given):
        if name != entry and inspect.isfunction(getattr(module, name, None)):
            return Line(f"ref {name}", "by its name")
    return None


def _reference_source(expression: Expression | None, names: list[str]) -> str:
    if expression is None:
        return f"def reference({', '.join(names)}):\n{_UNWRITTEN}\n"
    if unset := [name for name in expression.variables if name not in names]:
        raise Refusal(f"--reference uses '{unset[0]}', which the draft leaves at its default; write its value instead")
    function = f"def reference({', '.join(names)}):\n{expression.line('    return ')}\n"
    return "\n\n\n".join(filter(None, [import_lines(expression.imports), function]))


def draft_for(
    file: str, module_name: str, entry: str, reference_file: str, reference: str, capability: str, *observed: str
) -> list[str]:
    """The contract's lines after `kwitness:`, and then the reference file's text if there is to be one."""
    device.capability = int(capability)
    sys.path += [os.path.dirname(reference_file), os.getcwd()]
    try:
        standin.install()
    except ImportError as error:
        raise Refusal(str(error)) from None
    launcher, module = _load(file, module_name, entry)
    function, parameters, keywords = _python_function(launcher, entry)
    names, reference = [parameter.name for parameter in parameters], reference.strip()
    named = _named_reference(reference, names, entry, module, Path(reference_file).parent)
    expression = read_expression(reference, "--reference", TORCH_LIBRARIES, names) if reference and not named else None
    if observed:
        draft = draft_from_calls(parameters, observe(function, parameters, list(observed)), keywords)
    else:
        draft = draft_from_signature(function, parameters, expression)
    if entry.endswith(".apply"):
        draft.notes.append("To check the backward pass too, name the inputs with gradients, as in `grad x w`.")
    if named:
        return [render(draft, entry, parameters, keywords, named)]
    line = Line(f"ref {Path(reference_file).name}:reference", "" if expression else "a stub, for you to fill in")
    source = _reference_source(expression, [argument.parameter.name for argument in draft.arguments])
    return [render(draft, entry, parameters, keywords, line), source]
