"""A reproducer written by kwitness. It needs only torch, Triton and the code under test.

    python THIS_FILE [SOURCE]    # SOURCE replaces the file that is named below

Exit status: 0 the call is right, 1 it is wrong, 2 the code does not load, 3 this run cannot tell.
With no GPU it runs in Triton's interpreter.
"""

import ast
import dataclasses
import faulthandler
import functools
import importlib.util
import os
import sys
import traceback
import zlib
from math import inf, nan  # noqa: F401
from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# `values` are row-major, whatever the strides. A result's element is right from `low` to `high`: kwitness derived
# those limits from the reference, as the most that rounding could explain.
WITNESS = {}  # @witness@

PASS, FAIL, ERROR, UNKNOWN = range(4)
HERE = Path(__file__).resolve().parent
ON_GPU = torch.cuda.is_available() and os.environ.get("TRITON_INTERPRET", "0") == "0"
DEVICE = "cuda" if ON_GPU else "cpu"
# Repeated to any width, these bytes are NaN (or -1), a large number and a large negative one.
FILLS = (0xFF, 0x7B, 0xFB)
GUARD_BYTES = 1 << 16
TUNERS = set()


def finish(status, message):
    print(f"{('pass', 'FAIL', 'error', 'unknown')[status]:8}{message}", flush=True)
    os._exit(status)  # After a fault on the GPU, an orderly exit can abort.


def bytes_of(storage):
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


class Memory(TorchDispatchMode):
    """Gives every new tensor a storage of its own that starts as poison, between two guard regions."""

    def __init__(self, fill):
        super().__init__()
        self.fill, self.guards = fill, []

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # Saves the seconds that importing it takes.

    def block_for(self, size):
        """Memory, and where in it the storage starts."""
        return torch.empty(size + 2 * GUARD_BYTES, dtype=torch.uint8, device=DEVICE), GUARD_BYTES

    def allocate(self, size, name):
        block, start = self.block_for(size)
        block.fill_(self.fill)
        self.guards += [(f"before {name}", block[:start]), (f"past the end of {name}", block[start + size :])]
        return block.untyped_storage()[start : start + size]

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        keys = DEVICE.upper(), "CompositeExplicitAutograd"
        if operator.namespace != "aten" and any(map(operator.has_kernel_for_dispatch_key, keys)):
            with self:  # A custom operator allocates too.
                backend = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, DEVICE.upper()))
                return operator.redispatch(backend, *args, **kwargs or {})
        made = operator(*args, **kwargs or {})
        if type(made) is not torch.Tensor or made.device.type != DEVICE or made.layout != torch.strided:
            return made
        old = made.untyped_storage()
        given = [x.untyped_storage().data_ptr() for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        if old.nbytes() == 0 or old.data_ptr() in given:
            return made
        with torch.cuda.device_of(made):
            new = self.allocate(old.nbytes(), f"the launcher's {str(made.dtype)[6:]}{list(made.shape)}")
        if "empty" not in operator.name():
            bytes_of(new).copy_(bytes_of(old))
        return made.new_empty(0).set_(new, made.storage_offset(), made.shape, made.stride())

    def check_guards(self):
        for place, guard in self.guards:
            if (guard != self.fill).any():
                finish(FAIL, f"memory {place} was written")


# @if fences@
class FencedMemory(Memory):
    """Leaves the addresses beside one end of each storage unmapped, so that even a read of them faults."""

    def __init__(self, end):
        super().__init__(FILLS[0])
        self.end = end

    def block_for(self, size):
        page = 1 << 21
        pages = (size + page - 1) // page * page or page
        return (self.map_on_gpu if ON_GPU else self.map_on_cpu)(pages), 0 if self.end == "start" else pages - size

    @staticmethod
    def map_on_gpu(size):
        import ctypes
        import struct
        import types

        driver, address, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint64(), ctypes.c_uint64()

        def call(name, *arguments):
            if error := getattr(driver, name)(*[ctypes.c_uint64(x) if type(x) is int else x for x in arguments]):
                finish(UNKNOWN, f"cannot fence memory in: {name} gives error {error}")

        margin, gpu = 1 << 35, torch.cuda.current_device()  # No 32-bit offset reaches further.
        torch.cuda.synchronize()
        call("cuMemAddressReserve", ctypes.byref(address), size + 2 * margin, 0, 0, 0)
        start = address.value + margin
        call("cuMemCreate", ctypes.byref(handle), size, struct.pack("4i16x", 1, 0, 1, gpu), 0)  # Pinned, on the GPU.
        call("cuMemMap", start, size, 0, handle, 0)
        call("cuMemSetAccess", start, size, struct.pack("3i", 1, gpu, 3), 1)  # To read and write.
        array = {"shape": (size,), "typestr": "|u1", "data": (start, False), "version": 2}
        return torch.as_tensor(types.SimpleNamespace(__cuda_array_interface__=array), device=DEVICE)

    @staticmethod
    def map_on_cpu(size):
        import ctypes
        import mmap

        margin = 1 << 28
        pages = mmap.mmap(-1, size + 2 * margin, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        block = torch.frombuffer(pages, dtype=torch.uint8, offset=margin, count=size)
        for address in (block.data_ptr() - margin, block.data_ptr() + size):
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), ctypes.c_size_t(margin), 0)
        return block


def run_fenced(launcher, scope, end):
    claim = f"a kernel reaches {'before the start' if end == 'start' else 'past the end'} of a tensor's storage"
    if not ON_GPU and (child := os.fork()):
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status < 0:
            finish(FAIL, claim)
        return status and os._exit(status)
    faulthandler.disable()
    try:
        run(launcher, scope, FencedMemory(end))
    except Exception as error:
        if "illegal memory access" in str(error):
            finish(FAIL, claim)
        if end == "end":
            finish(UNKNOWN, f"the call does not run on storages that end at a fence, which are not aligned: {error}")
        raise
    return ON_GPU or os._exit(PASS)


# @end@
def rig_autotuners():
    """The witness's config wins wherever it is a candidate that compiles. Up to four candidates run, once each."""
    from triton.runtime.autotuner import Autotuner

    prune, bench = Autotuner.prune_configs, Autotuner._bench

    def lost(tuner, config):
        text = ", ".join(f"{name}={value}" for name, value in config.all_kwargs().items())
        return (tuner.base_fn.__name__, text) not in WITNESS["configs"]

    def shortlist(tuner, kwargs):
        TUNERS.add(tuner)
        tuner.cache_results = False
        configs = list(prune(tuner, kwargs))
        kept = sorted(configs, key=lambda config: lost(tuner, config))[:4]
        return [config for config in configs if config in kept]

    def timed(tuner, *args, config, **kwargs):
        def run_once(call, **options):
            call()
            return [1.0 + lost(tuner, config)] * 3

        tuner.do_bench = run_once
        return bench(tuner, *args, config=config, **kwargs)

    Autotuner.prune_configs, Autotuner._bench = shortlist, timed


# @if sm_count@
def limit_sm_count(count):
    real = torch.cuda.get_device_properties

    class Properties:
        multi_processor_count = min(count, real(0).multi_processor_count) if ON_GPU else count

        def __getattr__(self, name):
            return getattr(real(torch.cuda.current_device()), name)

    torch.cuda.get_device_properties = lambda device=None: Properties()
    if ON_GPU:
        from triton.runtime import driver

        utils, limited = driver.active.utils, {"multiprocessor_count": Properties.multi_processor_count}
        utils.get_device_properties = lambda device, ask=utils.get_device_properties: ask(device) | limited


# @end@
def load(place):
    """The module that `place` names. A file in a package is imported as part of it."""
    if "module" in place:
        return importlib.import_module(place["module"])
    return load_file((HERE / place["file"]).resolve())


# @if task@
def load_task():
    """A task's solution needs kwitness's Python too, which builds the module and gives it its weights."""
    from kwitness.tasks.plain import PlainTask

    problem, file = (str(HERE / name) for name in (WITNESS["task"]["problem"], source()["file"]))
    return PlainTask(problem, file, WITNESS["task"]["plan"], lambda: load(source()).ModelNew, DEVICE).call, {}


# @end@
def hook(key):
    """The function of the contract's `setup` or `reset` line. One beside the launcher moves with its source."""
    place, name = WITNESS[key]
    module = load(source() if place == WITNESS["source"] else place)
    return functools.reduce(getattr, name.split("."), module)


def source():
    return {"file": os.path.abspath(sys.argv[1])} if sys.argv[1:] else WITNESS["source"]


@functools.cache
def load_file(file):
    root, parts = file.parent, [] if file.stem == "__init__" else [file.stem]
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    sys.path.insert(0, str(root))
    if root != file.parent and all(part.isidentifier() for part in parts):
        return importlib.import_module(".".join(parts))
    name = file.stem.replace(".", "_")
    while name in sys.modules:
        name += "_"
    spec = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


# @if launch@
KernelFile = relaunch = None  # @relaunch@


def load_launch():
    """A launcher that makes the witness's one launch. All of its programs run."""
    import json

    launch, place = json.loads(WITNESS["launch"]), source()
    file = KernelFile(str((HERE / place.get("file", "")).resolve()), place.get("module", ""), launch["details"])
    kernel, names = file.function(WITNESS["entry"]), WITNESS["case"]["arguments"]
    return lambda *arguments: relaunch(file, kernel, launch, dict(zip(names, arguments, strict=True))), {}


# @end@
def load_launcher():
    """Also gives the names that the call may use."""
    if "setup" in WITNESS:
        hook("setup")()
    module = load(source())
    scope = {"torch": torch, **vars(module)}
    # @if builds@
    scope |= vars(load(WITNESS["reference"])) if "reference" in WITNESS else {}
    # @end@
    return functools.reduce(getattr, WITNESS["entry"].split("."), module), scope


class Argument:
    """A tensor, laid out as in the witness. The gaps between its elements hold poison."""

    def __init__(self, name, spec, memory):
        self.name, self.spec, dtype = name, spec, spec["dtype"]
        layout = spec["shape"], spec["strides"], spec["offset"]
        storage = memory.allocate(spec["storage"] * dtype.itemsize, name)
        self.tensor = torch.empty(0, dtype=dtype, device=DEVICE).set_(storage, layout[2], *layout[:2])
        self.bytes = bytes_of(storage).view(-1, dtype.itemsize)
        values = torch.tensor(spec["values"], dtype=torch.float64 if dtype.is_floating_point else torch.int64)
        values = values.to(dtype).view(torch.uint8).view(-1, dtype.itemsize).to(DEVICE)
        if spec.get("uniform"):
            self.bytes[:] = values
            return
        self.positions = torch.arange(spec["storage"], device=DEVICE).as_strided(*layout).flatten()
        self.bytes[self.positions] = values
        self.before = self.bytes.clone()

    def check_unchanged(self):
        if self.spec.get("uniform"):
            return
        changed = (self.bytes != self.before).any(1)
        if self.spec.get("writable"):
            changed[self.positions] = False
        if changed.any():
            finish(FAIL, f"element {int(changed.nonzero()[0])} of {self.name}'s storage was changed")


class Writable(torch.autograd.Function):
    """Autograd lets nothing change a leaf in place. This has a leaf's memory and passes its gradient on."""

    @staticmethod
    def forward(ctx, leaf):
        return leaf.data

    @staticmethod
    def backward(ctx, gradient):
        return gradient


def track(names, leaves):
    for name in set(names) & set(WITNESS.get("grad", ())):
        if isinstance(names[name], torch.Tensor) and names[name].is_floating_point():
            leaves[name] = names[name].detach().requires_grad_()
            names[name] = Writable.apply(leaves[name])
    return names


# @if builds@
def build(names, scope, leaves):
    """Runs the contract's `build` lines. A gradient is that of the last tensor to have its name."""

    def place(tensor):
        return tensor.data_ptr(), tensor.shape, tensor.stride()

    for targets, text in WITNESS["builds"]:
        made = eval(text.strip(), {"F": torch.nn.functional, **scope, **names})
        made = dict(zip(targets, [made] if len(targets) == 1 else made, strict=True))
        # nn.Parameter(w) shares w's memory, but cuts it off from its gradient.
        tracked = {place(x): x for x in names.values() if isinstance(x, torch.Tensor) and x.requires_grad}
        for module in [part for x in made.values() if isinstance(x, torch.nn.Module) for part in x.modules()]:
            for name, weight in module._parameters.items():
                module._parameters[name] = None if weight is None else tracked.get(place(weight), weight)
        names.update(track(made, leaves))


# @end@
def flatten(value):
    if dataclasses.is_dataclass(type(value)):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict) and value and value.keys() <= WITNESS.get("returned", {}).keys():
        value = [value.get(name) for name in WITNESS["returned"]]
    if isinstance(value, (dict, list, tuple)):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in flatten(item)]
    if isinstance(value, (int, float)):
        return [torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)]
    return [value]


def tensors_of(case):
    return {name: x for name, x in (case["arguments"] | case.get("upstream", {})).items() if isinstance(x, dict)}


class Held:
    """A call's results, which must stay as they were returned. Those in an argument's memory need not."""

    def __init__(self, results, placed):
        given = [argument.bytes.untyped_storage().data_ptr() for argument in placed]
        self.tensors = {
            number: (y.detach(), self.bits(y))
            for number, y in enumerate(results)
            if isinstance(y, torch.Tensor)
            and y.untyped_storage().data_ptr() not in given
            and number not in WITNESS.get("overwritten_results", ())
            and not WITNESS.get("huge")
        }

    @staticmethod
    def bits(tensor):
        return bytes_of(tensor.detach().clone(memory_format=torch.contiguous_format).untyped_storage())

    def check_unchanged(self, culprit):
        for number, (y, before) in self.tensors.items():
            if not torch.equal(self.bits(y), before):
                finish(FAIL, f"{culprit} changes result {number} after it was returned")


def gradients_of(flowing, leaves):
    outputs, upstream = zip(*[(y, torch.ones_like(y) if g is None else g) for y, g in flowing], strict=True)
    # @if second_backward@
    if WITNESS["second_backward"]:
        copies = [g.clone() for g in upstream]
        first = torch.autograd.grad(outputs, leaves, copies, retain_graph=True, allow_unused=True)
        first = [g if g is None else g.clone() for g in first]
        try:
            return torch.autograd.grad(outputs, leaves, upstream, allow_unused=True)
        except Exception:  # Refusing a second pass is no bug.
            return first
    # @end@
    return torch.autograd.grad(outputs, leaves, upstream, allow_unused=True)


def call(launcher, scope, case, memory, interleaved=(), resets=True):
    """Makes one call, and gives its results, its `inout` tensors, its gradients, and its results as Held."""
    placed = {name: Argument(name, spec, memory) for name, spec in tensors_of(case).items()}
    given = case["arguments"] | case.get("upstream", {}) | {name: x.tensor for name, x in placed.items()}
    leaves = {}
    names = case["sizes"] | track({name: given[name] for name in case["arguments"]}, leaves)
    text = ast.parse(WITNESS["call"].strip(), mode="eval")
    text.body.func = ast.copy_location(ast.Name("_launcher", ast.Load()), text.body)
    torch.manual_seed(0)
    if resets and "reset" in WITNESS:
        hook("reset")()
    with memory:
        # @if builds@
        build(names, scope, leaves)
        # @end@
        with torch.cuda.device(0 if "second_gpu" in WITNESS else -1):
            returned = eval(compile(text, "<call>", "eval"), {**scope, **names, "_launcher": launcher})
    results = [] if returned is None else flatten(returned)
    ignored = [spec == "ignored" for spec in WITNESS.get("returned", {}).values()]
    if len(results) == ignored.count(False):
        results = [None if skip else results.pop(0) for skip in ignored]
    forward = [x.detach().clone() if isinstance(x, torch.Tensor) and "returned" in WITNESS else x for x in results]
    updated = {name: given[name] if given[name] is None else given[name].clone() for name in WITNESS.get("inout", ())}

    held = Held(results, placed.values())
    for other in interleaved:
        call(launcher, scope, other, memory, resets=False)
        held.check_unchanged("another call")

    flowing = [(y, None) for y in results if getattr(y, "requires_grad", False) and case.get("backward")]
    for y, name in zip(results, case.get("upstream", ()), strict=False):
        if given[name] is not None and getattr(y, "requires_grad", False):
            flowing.append((y, given[name]))
    gradients = {}
    if flowing and leaves:
        with memory:
            found = gradients_of(flowing, list(leaves.values()))
        held.check_unchanged("the backward pass")
        gradients = {f"{name}.grad": gradient for name, gradient in zip(leaves, found, strict=True)}
    if ON_GPU:
        torch.cuda.synchronize()
    memory.check_guards()
    for argument in placed.values():
        argument.check_unchanged()
    return forward, updated, gradients, held


def compare(name, actual, spec):
    if spec == "ignored" or (spec is None and actual is None):
        return
    if spec is None or not isinstance(actual, torch.Tensor):
        finish(FAIL, f"{name} is {type(actual).__name__}, should be {'None' if spec is None else 'a tensor'}")
    right_type = actual.is_floating_point() if spec.get("any_float") else actual.dtype == spec["dtype"]
    if not right_type or list(actual.shape) != spec["shape"]:
        finish(FAIL, f"{name} is {actual.dtype}{list(actual.shape)}, should be {spec['dtype']}{spec['shape']}")
    # The limits were derived for `dtype`. A narrower result rounds more.
    scale = torch.finfo(actual.dtype).eps / torch.finfo(spec["dtype"]).eps if spec.get("any_float") else 1
    elements = (actual.double() if actual.is_floating_point() else actual.long()).flatten().tolist()
    wrong = []
    for flat, (y, truth, low, high) in enumerate(zip(elements, spec["values"], spec["low"], spec["high"], strict=True)):
        if scale > 1 and low < high:
            tiny = torch.finfo(actual.dtype).tiny
            low, high = truth - (truth - low) * scale - tiny, truth + (high - truth) * scale + tiny
        if not (low <= y <= high or (y != y and "nan" in spec and spec["nan"][flat])):
            wrong.append((flat, f"is {y!r}, should be {truth!r}" + (f" ({low!r} to {high!r})" if low < high else "")))
    if wrong:
        index = [wrong[0][0] // step % size for size, step in zip(actual.shape, row_major(actual), strict=True)]
        claim = f"{name}{index or ''} {wrong[0][1]}; {len(wrong)} of {len(elements)} elements are wrong"
        if not ON_GPU and torch.bfloat16 in [x.get("dtype") for x in (spec, *tensors_of(WITNESS["case"]).values())]:
            finish(UNKNOWN, f"{claim}; but Triton's interpreter gets bfloat16 arithmetic wrong itself")
        finish(FAIL, claim)


def row_major(tensor):
    return torch.empty(tensor.shape, device="meta").stride()


def run(launcher, scope, memory):
    for tuner in TUNERS if WITNESS.get("cold_tuner") else ():
        tuner.cache.clear()
    if "seconds" in WITNESS:
        faulthandler.dump_traceback_later(WITNESS["seconds"], exit=True)
    earlier = [call(launcher, scope, case, memory) for case in WITNESS.get("earlier", ())]
    results, updated, gradients, _ = call(launcher, scope, WITNESS["case"], memory, WITNESS.get("interleaved", ()))
    for *_, held in earlier:
        held.check_unchanged("a later call")
    if "returned" in WITNESS:
        if len(results) != len(WITNESS["returned"]):
            finish(FAIL, f"the launcher returns {len(results)} results, should return {len(WITNESS['returned'])}")
        for actual, (name, spec) in zip(results, WITNESS["returned"].items(), strict=True):
            compare(name, actual, spec)
    for name, spec in WITNESS.get("inout", {}).items():
        compare(name, updated[name], spec)
    for name, spec in WITNESS.get("gradients", {}).items():
        actual = gradients.get(name)
        compare(name, torch.zeros(spec["shape"], dtype=spec["dtype"]) if actual is None else actual, spec)


def blame(error):
    traceback.print_exc()
    if isinstance(error, ImportError):
        finish(ERROR, f"the code does not load: {error}")
    if isinstance(error, (MemoryError, torch.OutOfMemoryError)):
        finish(UNKNOWN, "the call needs more memory than there is")
    if not ON_GPU and type(error).__name__ not in WITNESS["claim"]:
        finish(UNKNOWN, "the call does not run in Triton's interpreter; it needs a GPU")
    finish(FAIL, f"the call raises {type(error).__name__}: {str(error).strip().partition(chr(10))[0]}")


def is_unchanged(file, checksum):
    return (HERE / file).is_file() and zlib.adler32((HERE / file).read_bytes()) == checksum


def main():
    sys.stdout.reconfigure(errors="backslashreplace")
    print(f"witness {WITNESS['kind']}: {WITNESS['claim']}", flush=True)
    if not ON_GPU:
        os.environ["TRITON_INTERPRET"] = "1"
        torch.set_num_threads(1)
        if WITNESS.get("huge"):
            finish(UNKNOWN, "tensors of this size need a GPU")
        builder = importlib.import_module("torch.utils.cpp_extension")
        builder.load = builder.load_inline = lambda *_, **__: finish(UNKNOWN, "an extension's kernels need a GPU")
    sys.dont_write_bytecode = True  # A fix within the same second could otherwise run stale code.
    sys.path += [str(HERE / WITNESS["folder"]), os.getcwd()]
    # @if sm_count@
    limit_sm_count(WITNESS["sm_count"])
    # @end@
    rig_autotuners()
    try:
        load_subject = load_task if "task" in WITNESS else load_launch if "launch" in WITNESS else load_launcher
        launcher, scope = load_subject()
    except Exception as error:
        traceback.print_exc()
        finish(ERROR, f"the code does not load: {error}")

    if "second_gpu" in WITNESS:
        if not ON_GPU or torch.cuda.device_count() < 2:
            finish(UNKNOWN, "the call needs two GPUs")
        torch.cuda.set_device(1)  # For the inputs. The launcher is called with 0 as the current one.
    if "side_stream" in WITNESS and ON_GPU:
        torch.cuda.synchronize()
        torch.cuda.set_stream(torch.cuda.Stream())
    faulthandler.enable()
    try:
        for number in range(WITNESS["runs"] if ON_GPU else len(FILLS)):
            run(launcher, scope, Memory(FILLS[number % len(FILLS)]))
        # @if fences@
        for end in WITNESS["fences"]:
            run_fenced(launcher, scope, end)
        # @end@
    except (Exception, SystemExit) as error:
        blame(error)

    where = "this GPU" if ON_GPU else "Triton's interpreter"
    if "blind" in WITNESS:
        finish(UNKNOWN, f"nothing went wrong, but {WITNESS['blind']}")
    faulty = WITNESS.get("faulty_sources", {})
    if faulty and not sys.argv[1:] and all(is_unchanged(*source) for source in faulty.items()):
        advice = 'if the fix is in another file, delete "faulty_sources" from this one'
        finish(UNKNOWN, f"the source still has the bug, which {where} does not show; {advice}")
    finish(PASS, f"the call is right on {where}" + (f"; note that {WITNESS['note']}" if "note" in WITNESS else ""))


if __name__ == "__main__":
    main()
