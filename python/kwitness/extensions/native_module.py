"""Loads an extension that is linked to libtorch, and puts a guard around each way into it."""

import _imp
import ctypes
import importlib.util
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType
from typing import Any

import torch

from kwitness.standin import foreign


def _registered() -> set[str]:
    with_kernels = torch._C._dispatch_get_registrations_for_dispatch_key("CUDA")
    return {*torch._C._dispatch_get_all_op_names(), *(f"{name} on CUDA" for name in with_kernels)}


def _guard_operator(name: str, guard: foreign.Guard) -> None:
    namespace, _, stem = name.partition("::")
    packet: Any = getattr(getattr(torch.ops, namespace), stem)
    for operator in (packet, *(getattr(packet, overload) for overload in packet.overloads())):
        operator._op = guard(operator._op, name)


def load(
    name: str, path: str, is_python_module: bool, guard: foreign.Guard, note_operator: Callable[[str], None]
) -> ModuleType | None:
    before = _registered()
    module = None
    if is_python_module:
        # Not by the loader's exec_module, where the stand-in would take it for one that it cannot run.
        module = importlib.util.module_from_spec(ModuleSpec(name, ExtensionFileLoader(name, path), origin=path))
        _imp.exec_dynamic(module)
        foreign.guard_members(module, name, guard)
    else:
        ctypes.PyDLL(path)
    for operator in {entry.split()[0].partition(".")[0] for entry in _registered() - before}:
        note_operator(operator)
        _guard_operator(operator, guard)
    return module
