"""Runs a reference eagerly in float64, and writes down each op that reaches the dispatcher.

An op is handled in the first of these ways that applies:

1. A view needs nothing (storage_nodes.py).
2. An op on untouched integers, or a factory, just runs.
3. A rule states it in primitives (rules/).
4. PyTorch's own decomposition states it in simpler ops, which come back here.
5. Its result is taken from PyTorch, with a looser bound (loose.py).

It cannot see arithmetic done outside PyTorch. A Python float that the reference computes counts as one constant.
"""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from kwitness.dispatch_mode import DispatchMode

from . import hollow, loose
from .complex_numbers import in_pairs
from .decays import widen_decays
from .functions import Functions, math_on_items
from .kinks import WATCHED
from .operation import Operation, operation_of, tensors_in, untracked_size
from .results import flatten
from .rules import EXACT, Pinned, rule_for
from .storage_nodes import StorageNodes, holds, is_hollow, is_narrow, promoted
from .tape import MAX_COMPUTED_ELEMENTS, Op, TooCostly, Unsupported, check_size, encode_tensor, type_code
from .term import Term, constant

Arguments = Sequence[Any]
Keywords = dict[str, Any]


def record(
    call: Callable[..., object],
    arguments: Sequence[object],
    updated: Sequence[int],
    upstream: Sequence[Tensor | None] = (),
    backward: Callable[[Any, list[Any]], Sequence[Tensor | None]] | None = None,
    sampled_work: int | None = None,
) -> bytes:
    """The graph of `call(*arguments)`, whose results are what it returns and then the arguments at `updated`.

    The tensors must be dense. `call` may change them. If there are `upstream` gradients, the last results are those of
    `backward(what call returned, upstream)`. A sampled input gives its limit on work (hollow.py).
    """
    storages = StorageNodes(sampled_work)
    storages.seeks_kinks = sampled_work is None or bool(upstream)
    guard = contextlib.nullcontext() if sampled_work is None else hollow.Guard()
    converted = [_admit(storages, number, argument) for number, argument in enumerate(arguments)]
    functions = Functions(storages)
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        with math_on_items(), functions, guard, Recorder(storages, functions):
            returned = call(*converted)
        functions.kinks.attach()
        gradients: Sequence[Tensor | None] = ()
        if upstream and backward is not None:
            # The first of these nodes is where the oracle takes the backward pass to begin.
            flowing = [_admit(storages, number, g) for number, g in enumerate(upstream, len(arguments))]
            storages.in_backward = True
            widen_decays(storages, flatten(returned), flowing)
            with functions, guard, Recorder(storages, functions):
                gradients = backward(returned, flowing)
    finally:
        torch.set_default_dtype(default)
    with torch._C.DisableTorchFunction():
        return finish(storages, flatten(returned), [converted[number] for number in updated], gradients)


def _admit(storages: StorageNodes, number: int, argument: Any) -> Any:
    if not isinstance(argument, Tensor):
        return argument
    with torch._C.DisableTorchFunction():
        if not argument.dtype.is_floating_point:
            return argument
        if storages.tape.lazy and argument.numel() > MAX_COMPUTED_ELEMENTS:
            tensor = hollow.empty(argument.shape, torch.float64)
        else:
            tensor = argument.detach().to(torch.float64, memory_format=torch.contiguous_format, copy=True)
        with storages.tape.kept_in(argument.dtype):
            storages.enter(tensor, argument.dtype, storages.tape.add(Op.ARGUMENT, 0, (), number))
        return tensor


def finish(storages: StorageNodes, *groups: Sequence[Tensor | None]) -> bytes:
    words = [len(storages.assumptions), *[word for term in storages.assumptions for word in term.words]]
    tensors = []
    for group in groups:
        words.append(len(group))
        for tensor in group:
            if tensor is None:
                words.append(0)
                continue
            computed = not (storages.tape.lazy and is_hollow(tensor))
            words += (1 if computed else 2, type_code(storages.dtype_of(tensor)))
            if computed:
                storages.tape.check_table(tensor.numel())
                tensors.append(encode_tensor(tensor.detach()))
            if tensor.dtype.is_floating_point or storages.is_tracked(tensor):
                words += (1, *storages.read(tensor).words)
            else:
                words.append(0)
    return storages.tape.finish(words, tensors)


def _retyped(storages: StorageNodes, dtype: torch.dtype, gradient: Tensor | None) -> Tensor | None:
    if gradient is None or storages.dtype_of(gradient) is dtype:
        return None
    gradient = gradient.clone()
    with torch._C.DisableTorchFunction():
        storages.store(gradient, dtype)
    return gradient


class Recorder(DispatchMode):
    def __init__(self, storages: StorageNodes, functions: Functions) -> None:
        super().__init__()
        self.storages = storages
        self.functions = functions

    def __torch_dispatch__(self, func: Any, types: Any, args: Arguments = (), kwargs: Keywords | None = None) -> Any:
        op = operation_of(func)
        kwargs = kwargs or {}
        if op.is_view or op.only_checks:
            return func(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            if op.is_composite:  # Arrives whole only under inference_mode.
                with self:
                    return func._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
            self.functions.kinks.attach()
            if op.name in WATCHED:
                return self.functions.kinks.watch(op, args, kwargs, partial(self._dispatch, op, args, kwargs))
            return self._dispatch(op, args, kwargs)

    def _dispatch(self, op: Operation, args: Arguments, kwargs: Keywords) -> Any:
        storages = self.storages
        if op.name == "view_dtype":
            return self._reinterpret(*args)
        tensors = tensors_in(args, kwargs)
        if op.name in ("polar", "complex") or any(tensor.is_complex() for tensor in tensors):
            with self:
                return in_pairs(op, args, kwargs)
        if any(map(is_narrow, tensors)):
            return self._dispatch(op, *self._widen(op, args, kwargs))
        if op.out_names:
            return self._redirect(op, args, kwargs)

        dtype = promoted(storages.dtype_of, tensors)
        written = kwargs
        asked = kwargs.get("dtype")
        if asked is not None and asked.is_floating_point:
            dtype, kwargs = asked, {**kwargs, "dtype": torch.float64}
        elif dtype is None and op.gives_floats(args, kwargs):
            dtype = torch.float32

        computes = dtype is not None and op.name not in EXACT
        if op.is_random or (storages.has_random and self._spreads_random(op, args, tensors)):
            return self._run_random(op, args, kwargs, dtype)
        lazy = storages.tape.lazy
        dwarfs = lazy and hollow.dwarfs_operands(op, args)
        if dwarfs and op.is_factory:
            return self._fill_hollow(op, args, kwargs, dtype)
        if op.is_factory or not (dwarfs or computes or any(map(storages.is_tracked, tensors))):
            return self._run_untracked(op, args, kwargs, dtype)
        if op.escapes:
            for tensor in tensors:
                storages.assume_exact(tensor)
            return self._run_untracked(op, args, kwargs, dtype)

        if dtype is not None:
            self._narrow_gradients(tensors, dtype)
        # Nothing computes in fp8.
        storages.tape.dtype = torch.int64 if dtype is None else dtype if dtype.itemsize > 1 else torch.float32
        skips = lazy and (dwarfs or storages.tape.outgrown or any(map(is_hollow, tensors)))
        stated = hollow.state(storages, op, args, kwargs) if skips else NotImplemented
        if stated is NotImplemented:
            stated = self._state(op, args, written, dtype)
        if stated is NotImplemented:
            decomposed = self._decompose(op, args, kwargs, dtype) if dtype is not None else NotImplemented
            if decomposed is not NotImplemented:
                return decomposed
            if op.in_place and dtype is not None:
                return self._redirect(op, args, kwargs)
            if lazy:
                check_size(untracked_size(op, args))
            stated = loose.state(storages, op, args, kwargs)
        elif skips or storages.tape.outgrown:
            results = hollow.results(op, args, kwargs, stated)
            self._bind(op, results, stated, dtype or torch.float32, args)
            return hollow.mark(results) if op.in_place else results
        results = op.func(*args, **kwargs)
        self._bind(op, results, stated, dtype or torch.float32, args)
        return results

    def _fill_hollow(self, op: Operation, args: Arguments, kwargs: Keywords, dtype: torch.dtype | None) -> Tensor:
        shape, for_one = hollow.one_element(op, args)
        one = self._run_untracked(op, for_one, kwargs, dtype)
        result, kept = hollow.empty(shape, one.dtype), self.storages.dtype_of(one)
        with self.storages.tape.kept_in(kept):
            self.storages.write(result, self.storages.read(one), kept)
        return result

    def _narrow_gradients(self, operands: Sequence[Tensor], dtype: torch.dtype) -> None:
        """Hooks each gradient to take its tensor's intended type, as autograd would if all were not float64."""
        for tensor in operands:
            if tensor.requires_grad and self.storages.is_tracked(tensor):
                own = self.storages.dtype_of(tensor)
                if own is not dtype and own.itemsize > 1:
                    tensor.register_hook(partial(_retyped, self.storages, own))

    def _state(self, op: Operation, args: Arguments, kwargs: Keywords, dtype: torch.dtype | None) -> Any:
        """Applies the op's rule. It comes before the op, which may overwrite an operand or be too large to run."""
        rule = rule_for(self._rule_name(op, args, kwargs), on_integers=dtype is None)
        if rule is None:
            return NotImplemented
        try:
            return rule(self.storages, op, args, kwargs)
        except (ValueError, IndexError, TypeError, ArithmeticError) as error:
            failure = error
        op.func(*args, **kwargs)  # If the reference is at fault, PyTorch says so best.
        raise Unsupported(f"the reference calls {op.func} in a way that is not modelled: {failure}")

    def _rule_name(self, op: Operation, args: Arguments, kwargs: Keywords) -> str:
        if op.name == "mul" and self.functions.contracting:
            return "contracted_mul"
        if op.name in ("log1p", "expm1") and op.name not in self.functions.calling:
            return f"inner_{op.name}"
        if op.name == "div" and self.storages.in_backward and not kwargs and isinstance(args[1], Tensor):
            if args[1].dtype is torch.int64 and args[1].numel() and args[1].min() > 0:
                return "div_by_count"
        return op.name

    def _bind(self, op: Operation, results: Any, stated: Any, dtype: torch.dtype, args: Arguments) -> None:
        if op.in_place:
            results = args[0]
        if isinstance(results, Tensor):
            results = (results,)
        for tensor, term in zip(results, stated if isinstance(stated, (tuple, list)) else (stated,), strict=False):
            if isinstance(term, Pinned):
                exact = constant(self.storages.tape, tensor)
                term = exact if term.condition is None else exact.provided(term.condition)
            if not isinstance(term, Term) or not isinstance(tensor, Tensor):
                continue
            kept = dtype if tensor.dtype is torch.float64 else tensor.dtype
            if op.in_place and tensor.dtype is torch.float64:
                kept = self.storages.dtype_of(tensor)
                term = term if holds(kept, dtype) else term.cast(kept)
            if tensor is results[0] or not op.saves_statistics:
                term = self.storages.stored(term, kept)
            self.storages.write(tensor, term, kept)

    def _run_untracked(self, op: Operation, args: Arguments, kwargs: Keywords, dtype: torch.dtype | None) -> Any:
        self.storages.tape.spend(untracked_size(op, args))
        results = op.func(*args, **kwargs)
        for tensor in () if op.in_place else tensors_in((results,), {}):
            if tensor.dtype is torch.float64:
                if "empty" in op.name:
                    tensor.fill_(torch.nan)  # What the reference never writes is not judged.
                self.storages.enter(tensor, dtype or torch.float32)
        return results

    def _decompose(self, op: Operation, args: Arguments, kwargs: Keywords, dtype: torch.dtype) -> Any:
        if op.decomposition is None or op.in_place:
            return NotImplemented
        try:
            with self, self.storages.fusing():
                results = op.decomposition(*args, **kwargs)
        except (TooCostly, Unsupported):
            raise
        except Exception:  # Decompositions are written for tracing, and not all run eagerly.
            return NotImplemented
        for tensor in tensors_in((results,), {}):
            self.storages.store(tensor, dtype)
        return results

    def _redirect(self, op: Operation, args: Arguments, kwargs: Keywords) -> Any:
        """Runs an in-place op, or one with `out=`, as the plain op and a copy."""
        targets = [kwargs[name] for name in op.out_names] or [args[0]]
        with self:
            results = op.plain(*args, **{name: value for name, value in kwargs.items() if name not in op.out_names})
            for target, result in zip(targets, tensors_in((results,), {}), strict=True):
                if target.shape != result.shape:
                    target.set_(result)
                else:
                    target.copy_(result)
        return targets[0] if len(targets) == 1 else tuple(targets)

    def _spreads_random(self, op: Operation, args: Arguments, operands: Sequence[Tensor]) -> bool:
        """Whether random numbers go into the result. Those that the op replaces are forgotten first."""
        storages = self.storages
        if op.in_place and op.name in ("copy", "fill", "zero") and storages.is_random(args[0]):
            if args[0].nbytes == args[0].untyped_storage().nbytes():
                storages.enter(args[0], storages.dtype_of(args[0]))
        return not (op.is_factory or op.escapes) and any(map(storages.is_random, operands))

    def _run_random(self, op: Operation, args: Arguments, kwargs: Keywords, dtype: torch.dtype | None) -> Any:
        """Runs an op on random numbers, such as a module's initial weights, and marks its results as random."""
        if torch.Tag.dynamic_output_shape in op.func.tags and op.name != "index":
            raise Unsupported(f"the reference uses random numbers ({op.name})")
        self.storages.tape.spend(untracked_size(op, args))
        results = op.func(*args, **kwargs)
        for tensor in tensors_in((results,), {}):
            keeps_type = op.in_place or tensor.dtype is not torch.float64
            self.storages.enter_random(tensor, self.storages.dtype_of(tensor) if keeps_type or not dtype else dtype)
        return results

    def _reinterpret(self, tensor: Tensor, dtype: torch.dtype) -> Tensor:
        """`tensor.view(dtype)`, on the bits that the tensor would really have. The result is a copy."""
        have = self.storages.dtype_of(tensor)
        if have is dtype:
            return tensor.view(tensor.shape)
        self.storages.assume_exact(tensor)
        result = tensor.to(have, copy=True).view(dtype)
        if dtype.is_floating_point:
            result = result.to(torch.float64)
            self.storages.enter(result, dtype)
        return result

    def _widen(self, op: Operation, args: Arguments, kwargs: Keywords) -> tuple[Arguments, Keywords]:
        def widen(value: Any) -> Any:
            if isinstance(value, (tuple, list)):
                return [widen(item) for item in value]
            if not is_narrow(value):
                return value
            if op.out_names or (op.in_place and value is args[0]):
                raise Unsupported("the reference writes to a float tensor that it neither made nor was given")
            wide = value.detach().to(torch.float64)
            self.storages.enter(wide, value.dtype)
            return wide

        return widen(args), {name: widen(value) for name, value in kwargs.items()}
