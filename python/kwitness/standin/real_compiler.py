"""Runs the stages of Triton's compiler that come after TTIR, and then ptxas.

They explain a failure only on stderr. Those from LLVM on run in a child process, because they abort on code that they
cannot lower, and may take minutes.
"""

import contextlib
import dataclasses
import enum
import hashlib
import json
import os
import re
import resource
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import triton
from triton._C.libtriton import ir, nvidia, passes
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend, CUDAOptions, get_ptx_version_from_options
from triton.runtime.cache import get_cache_manager
from triton.runtime.errors import PTXASError

from kwitness.standin import descriptors
from kwitness.standin.device import device

# Raise it when what a Build holds would change.
_REVISION = 2
_MOST_SECONDS = 60
_COMPLAINT = re.compile(r"\b(?:error|ERROR|fatal) *: (.*)|(Assertion .*|UNREACHABLE.*)")
_INLINE_ASSEMBLY = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)


class Depth(enum.IntEnum):
    """How far to compile."""

    ALLOCATION = 0
    PTX = 1
    CUBIN = 2


class Build(NamedTuple):
    shared_bytes: int = 0
    tensor_memory_columns: int = 0
    name: str = ""
    ptx: str = ""
    warps: int = 0
    registers: int = 0
    refusal: str = ""  # The compiler's own words, if it refuses the kernel.
    refused_by_ptxas: bool = False
    gap: str = ""  # Why the compiler did not get to its end, if the kernel is not to blame.

    def raise_if_refused(self) -> None:
        if self.refusal:
            raise (PTXASError if self.refused_by_ptxas else RuntimeError)(self.refusal)


def _allocate(module: Any, options: Any, capability: int) -> Build:
    """The first passes of `make_llir`, in Triton's backends/nvidia/compiler.py."""
    manager = ir.pass_manager(module.context)
    passes.ttgpuir.add_combine_tensor_select_and_if(manager)
    passes.convert.add_scf_to_cf(manager)
    passes.gluon.add_inliner(manager)
    ptx_version = get_ptx_version_from_options(options, capability)
    nvidia.passes.ttgpuir.add_allocate_shared_memory_nv(manager, capability, ptx_version)
    nvidia.passes.ttnvgpuir.add_allocate_tensor_memory(manager)
    manager.run(module, "allocate")
    return Build(module.get_int_attr("ttg.shared") or 0, module.get_int_attr("ttg.tensor_memory_size") or 0)


def _annotated(ptx: str, source: Any, facts: dict[str, Any], blocks: int) -> str:
    """Adds the notes that engine/machine/ptx/triton_interface.h reads."""
    # Within inline assembly of several lines, LLVM counts each as one more line of the source.
    ptx = _INLINE_ASSEMBLY.sub(lambda found: re.sub(r"^\s*\.loc\s.*\n", "", found[0], flags=re.MULTILINE), ptx)
    notes = [f"scratch {facts['global_scratch_size'] or 0}", f"blocks {blocks}"]
    notes += descriptors.notes_for_ptx(source, facts.get("tensordesc_meta") or [])
    return ptx + "".join(f"\n// kwitness.{note}" for note in notes)


def _compile(source: Any, options: Any, capability: int, depth: Depth) -> Build:
    backend = CUDABackend(GPUTarget("cuda", capability, 32))
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    generators = backend.get_codegen_implementation(options)
    code = source.make_ir(backend.target, options, generators, backend.get_module_map(), context)
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    facts: dict[str, Any] = {"num_warps": options.num_warps}
    for name, stage in stages.items():
        code = stage(code, facts)
        if name == "ttgir" and depth == Depth.ALLOCATION:
            return _allocate(code, options, capability)
        if name == "ptx":
            break
    if depth == Depth.CUBIN:
        stages["cubin"](code, facts)
    if any(wanted.get("is_im2col") for wanted in facts.get("tensordesc_meta") or []):
        return Build(gap="descriptors for im2col are not modelled")
    ptx = _annotated(code, source, facts, options.num_ctas)
    return Build(facts["shared"], facts["tmem_size"] or 0, facts["name"], ptx, facts["num_warps"])


@contextlib.contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    stderr = os.dup(2)
    with open(path, "w") as log, contextlib.redirect_stdout(log):
        os.dup2(log.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def _attempt(folder: Path, *job: Any) -> Build:
    device.compiling_for_real = True
    try:
        with _logging_to(folder / "log"):
            return _compile(*job)
    except (PTXASError, RuntimeError) as error:
        return Build(refusal=str(error), refused_by_ptxas=isinstance(error, PTXASError))
    except Exception as error:
        return Build(gap=f"{type(error).__name__}: {error}".splitlines()[0])
    finally:
        device.compiling_for_real = False


def _attempt_in_child(folder: Path, *job: Any) -> Build:
    result = folder / "build"
    child = os.fork()
    if child == 0:
        try:
            resource.setrlimit(resource.RLIMIT_CPU, (_MOST_SECONDS, _MOST_SECONDS))
            tempfile.tempdir = str(folder)  # Triton leaves ptxas's input behind if that fails.
            triton.knobs.nvidia.dump_ptxas_log = True
            result.write_text(json.dumps(_attempt(folder, *job)))
        finally:
            os._exit(0)
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGABRT:
        return Build(refusal="it aborts")
    if not result.exists():
        return Build(gap="Triton's compiler crashed, or ran out of time or memory")
    return Build(*json.loads(result.read_text()))


def _build_afresh(source: Any, options: Any, capability: int, depth: Depth) -> Build:
    get_ptx_version_from_options(options, capability)  # It runs ptxas once, which each child would do again.
    attempt = _attempt if depth == Depth.ALLOCATION else _attempt_in_child
    with tempfile.TemporaryDirectory(prefix="kwitness-") as folder:
        built = attempt(Path(folder), source, options, capability, depth)
        log = "" if built.gap else Path(folder, "log").read_text(errors="replace")
    if not built.refusal:
        registers = re.search(r"Used (\d+) registers", log)
        return built._replace(registers=int(registers[1]) if registers else 0)
    # A tool that was killed, or had no memory, leaves no complaint about the kernel.
    complaint = _COMPLAINT.search(log)
    if complaint and "out of memory" not in log.lower():
        return built._replace(refusal=" ".join((complaint[1] or complaint[2] or "").split()))
    return Build(gap="Triton's compiler failed, and did not say why")


def build(source: Any, metadata: Any, capability: int, depth: Depth) -> Build:
    """`metadata` is that of the stand-in's own compile of `source`. It has the options."""
    given = {field.name: getattr(metadata, field.name) for field in dataclasses.fields(CUDAOptions)}
    # Metadata has been through JSON.
    given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    if capability != device.capability:
        given |= {"arch": f"sm{capability}", "num_ctas": 1}
    options = CUDAOptions(**given)
    if getattr(source, "is_single_use", False):
        return _build_afresh(source, options, capability, depth)

    key = repr((_REVISION, metadata.hash, source.attrs, given, depth))
    cache = get_cache_manager(hashlib.sha256(key.encode()).hexdigest())
    if cached := cache.get_file("build.json"):
        return Build(*json.loads(Path(cached).read_text()))
    built = _build_afresh(source, options, capability, depth)
    if not built.gap:
        cache.put(json.dumps(built), "build.json")
    return built
