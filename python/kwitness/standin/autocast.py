"""Makes the CPU's autocast, which acts on the stand-in's tensors, do what a GPU's does.

The policies are those of aten/src/ATen/autocast_mode.h.
"""

import functools
import warnings
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from kwitness.standin.patching import wrap

_KEY = "AutocastCPU"
# Of the ops that only a GPU casts, these go to the narrow type, these to their widest operand's, and the rest to f32.
_NARROWED = set(
    "_convolution convolution addmv addr mv einsum chain_matmul linalg_multi_dot gru_cell lstm_cell rnn_relu_cell "
    "rnn_tanh_cell _scaled_dot_product_flash_attention".split()
)
_PROMOTED = set("addcdiv addcmul atan2 bilinear cross dot vdot grid_sampler index_put tensordot scatter_add".split())


def _is_eligible(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point() and value.dtype is not torch.float64


def _cast(op: Any, *args: Any, **kwargs: Any) -> Any:
    name, narrow = op.overloadpacket.__name__, torch.get_autocast_dtype("cpu")
    excluded = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, _KEY))
    with torch._C._ExcludeDispatchKeyGuard(excluded), torch._C.DisableTorchFunction():
        types = {leaf.dtype for leaf in tree_leaves((args, kwargs)) if _is_eligible(leaf)}
        dtype = narrow if name in _NARROWED or (name in _PROMOTED and types <= {narrow}) else torch.float32
        args, kwargs = tree_map_only(Tensor, lambda x: x.to(dtype) if _is_eligible(x) else x, (args, kwargs))
        return op(*args, **kwargs)


@functools.cache
def _adopt_policies() -> Any:
    """The library that holds them, which must stay alive."""
    on_gpu, on_cpu = (set(torch._C._dispatch_get_registrations_for_dispatch_key(key)) for key in ("AutocastCUDA", _KEY))
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About replacing the CPU's.
        for full_name in sorted(on_gpu ^ on_cpu):
            space, _, name = full_name.partition("::")
            if space == "aten":
                packet, _, overload = name.partition(".")
                op = getattr(getattr(torch.ops.aten, packet), overload or "default")
                kernel = functools.partial(_cast, op) if full_name in on_gpu else torch.library.fallthrough_kernel
                library.impl(op, kernel, _KEY)
    return library


_cpus_own: list[tuple[bool, torch.dtype]] = []  # Its state from before the GPU's autocast was turned on.


def install() -> None:
    set_enabled, set_dtype = torch.set_autocast_enabled, torch.set_autocast_dtype

    def follow_gpu() -> None:
        if torch.is_autocast_enabled("cuda"):
            _adopt_policies()
            if not _cpus_own:
                _cpus_own.append((torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")))
            state = True, torch.get_autocast_dtype("cuda")
        else:
            state = _cpus_own.pop() if _cpus_own else (False, torch.get_autocast_dtype("cpu"))
        set_enabled("cpu", state[0])
        set_dtype("cpu", state[1])

    for name in ("set_autocast_enabled", "set_autocast_dtype"):

        @wrap(torch, name)
        def _(original: Any, *args: Any) -> None:
            original(*args)
            if args[0] == "cuda":
                follow_gpu()
