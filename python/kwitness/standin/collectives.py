"""Runs `torch.distributed` on Gloo, also where NCCL is asked for: with no driver, that would abort the process."""

import inspect
from typing import Any

import torch.distributed

from kwitness.standin.patching import wrap


def install() -> None:
    if not torch.distributed.is_available():
        return
    groups = torch.distributed.distributed_c10d
    signature = inspect.signature(groups._new_process_group_helper)
    for_gpu = [name for name in ("backend_options", "device_id") if name in signature.parameters]

    @wrap(groups, "_new_process_group_helper")
    def _(original: Any, *args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        if given["backend"] == "undefined" or "nccl" in given["backend"]:
            given |= {"backend": torch.distributed.Backend("gloo"), **dict.fromkeys(for_gpu)}
        return original(**given)
