"""Makes torch's CPU kernels add in f32 where its CUDA kernels do, as seen on an H200.

On the CPU these ops keep a running sum, or a mean for the backward pass, in 16 bits. A launcher that leaves one to
torch would be blamed for an error that no GPU makes. Most run inside autograd, where no mode of ours is active, so each
gets a kernel of its own.
"""

import functools
from typing import Any

import torch
from torch import Tensor

_NORMS = ("native_layer_norm", "native_batch_norm")  # All their results but the first are statistics, in f32.
_OPS = (
    *(*_NORMS, *(f"{name}_backward" for name in _NORMS)),
    *("convolution_backward", "col2im", "embedding_dense_backward", "_embedding_bag_dense_backward"),
    "_index_put_impl_",
)
_UPDATED = ("self", "running_mean", "running_var")
_NARROW = (torch.float16, torch.bfloat16)
# The last key before the CPU's own kernel. These ops do not use it.
_KEY = torch._C.DispatchKey.BackendSelect


def _in_f32(name: str, op: Any, parameters: list[str], keys: Any, *args: Any, **kwargs: Any) -> Any:
    keys, given, first = keys.remove(_KEY), dict(zip(parameters, args, strict=False)), args[0]
    with torch._C.DisableTorchFunction():
        is_in_place = name == "_index_put_impl_"
        # Without `accumulate` nothing is added, and mixed types are an error, which must stay one.
        is_left = is_in_place and not (given.get("accumulate") and given["values"].dtype is first.dtype)
        if is_left or not first.is_cpu or first.dtype not in _NARROW:
            return op.redispatch(keys, *args, **kwargs)
        wide = {key: x.float() if isinstance(x, Tensor) and x.dtype in _NARROW else x for key, x in given.items()}
        results = op.redispatch(keys, *wide.values(), **kwargs)
        for key in _UPDATED if is_in_place else _UPDATED[1:] if name in _NORMS else ():
            if given.get(key) is not None:
                given[key].data.copy_(wide[key])
        if isinstance(results, Tensor):
            return first if is_in_place else results.to(first.dtype)
        weight = given.get("weight")
        others = torch.float32 if name in _NORMS else (first if weight is None else weight).dtype
        return tuple(x if x is None else x.to(others if i else first.dtype) for i, x in enumerate(results))


@functools.cache
def install() -> torch.library.Library:
    """The kernels last as long as the result, which is kept."""
    library = torch.library.Library("aten", "IMPL")
    for name in _OPS:
        op = getattr(torch.ops.aten, name).default
        parameters = [argument.name for argument in op._schema.arguments]
        library.impl(op, functools.partial(_in_f32, name, op, parameters), _KEY.name, with_keyset=True)
    return library
