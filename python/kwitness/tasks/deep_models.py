"""The reference of a deep network, whose intervals would be too costly, or would grow to allow anything.

PyTorch runs it twice, in its own types and in float64. The difference shows how far the network magnifies rounding,
and gives the bound. As in reference/loose.py, that is a measurement and no proof.
"""

import copy
from typing import Any

import torch
from torch import Tensor

from kwitness import reference
from kwitness.reference.recorder import finish
from kwitness.reference.storage_nodes import StorageNodes
from kwitness.reference.tape import Op
from kwitness.reference.term import constant
from kwitness.tasks.calls import Call
from kwitness.tasks.weights import slots

# The error of f32 is multiplied by this, since a kernel may use tf32, which has 13 bits fewer. One of 16 bits is not.
_F32_SAFETY, _NARROW_SAFETY = 2.0**12, 8.0
_LEAST_SHARE = 1e-3  # Of the result's largest element.
_MOST_INPUT_ELEMENTS = 1 << 18


def _results(model: torch.nn.Module, inputs: list[Any]) -> list[Tensor]:
    state = torch.default_generator.get_state()
    results = reference.flatten(model(*inputs))
    if not torch.equal(state, torch.default_generator.get_state()):
        raise reference.Unsupported("the reference uses random numbers")
    floats = [x for x in results if x is not None and x.is_floating_point() and x.numel()]
    if len(floats) < len(results):
        raise reference.Unsupported("a deep network returns more than floats, which no measured bound covers")
    return floats


def record(call: Call) -> bytes:
    if sum(x.numel() for x in call.inputs if isinstance(x, Tensor)) > _MOST_INPUT_ELEMENTS:
        raise reference.TooCostly("a deep network is run only on small inputs")
    call.give_weights()
    wide_model = copy.deepcopy(call.model).double()
    for _, table, key in slots(wide_model):
        if table[key].dtype is not torch.float64:
            table[key] = table[key].double()
    wide_inputs = [x.double() if isinstance(x, Tensor) and x.is_floating_point() else x for x in call.inputs]
    own, default = _results(call.model, copy.deepcopy(call.inputs)), torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        wide = [x.double().contiguous().clone() for x in _results(wide_model, wide_inputs)]
    finally:
        torch.set_default_dtype(default)

    storages = StorageNodes()
    tape = storages.tape
    with torch._C.DisableTorchFunction():
        for truth, rounded in zip(wide, own, strict=True):
            safety = _F32_SAFETY if rounded.element_size() >= 4 else _NARROW_SAFETY
            radius = safety * (rounded.double() - truth).abs().max() + _LEAST_SHARE * truth.abs().max()
            with tape.kept_in(torch.float32):
                # An error term of the right size: that of rounding 1, scaled.
                unit = constant(tape, torch.ones((), dtype=torch.float64)).apply(Op.CAST).apply(Op.ERROR)
                error = (constant(tape, radius.nan_to_num(0, 0, 0) * 2.0**24) * unit).apply(Op.ERROR)
                term = (constant(tape, truth, loose_op="Model") + error).provided(constant(tape, radius.isfinite()))
                storages.write(truth, term, rounded.dtype)
        return finish(storages, wide, (), ())
