"""One case, as engine/runner/python/call_json.cc describes it."""

import json
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import torch

# A tensor argument: its type, shape, strides, offset, storage size, and what a unbacked one seems to hold.
Layout = tuple[str, list[int], list[int], int, int, int | None]


def type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


TYPES = {type_name(dtype): dtype for dtype in vars(torch).values() if isinstance(dtype, torch.dtype)}

_decode = json.JSONDecoder().raw_decode


class Case:
    arguments: Sequence[Any] = ()
    upstream: Sequence[Any] = ()
    dims: Mapping[str, int] = MappingProxyType({})
    types: Mapping[str, str] = MappingProxyType({})
    inout: Sequence[int] = ()
    overwritten: Sequence[int] = ()
    size = 0
    huge = False
    sampled_work: int | None = None  # For a sampled input: its limit on work.
    wide = False

    launch = True
    record = False
    transcribe = False

    earlier_call: int | None = None  # If this case is an earlier call, how many have come before it.
    after_earlier_call = False
    interleaved = False
    second_backward = False

    sm_count = 132
    tuner_choice = 0
    cold_tuner = False
    side_stream = False
    second_gpu = False
    pinned_configs: Mapping[str, str] = MappingProxyType({})
    check_resources = False
    ptx = False

    watched = False  # It is a stretch of a program under `kwitness run`.
    saved_launch: Any = None  # A witness's `launch`.

    def __init__(self, fields: dict[str, Any]) -> None:
        self.__dict__ = fields


def parse(description: bytes) -> Case:
    return Case(_decode(description.decode())[0])
