"""The runner's C++ half, as declared in engine/runner/python/c_api.h."""

import ctypes
import json
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

LIBRARY = str(Path(__file__).with_name("libkwitness_runner.so"))
_library = ctypes.PyDLL(LIBRARY)


def _function(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((f"kw_{name}", _library))


attach = _function("attach", c_int, c_int, c_int, c_int)
set_last_words = _function("set_last_words", None, c_int)
reattach = _function("reattach", c_int, c_int, c_int)
describe_gpu = _function("describe_gpu", c_char_p, c_int)
set_phase = _function("set_phase", None, c_int)
set_loaded = _function("set_loaded", None, c_char_p)
exchange = _function("exchange", c_char_p)
begin_case = _function("begin_case", None, c_int, c_uint32, c_int, c_int64, c_bool)
restart_case = _function("restart_case", None)
describe_reply = _function("describe_reply", c_char_p)
finish_case = _function("finish_case", None)
watch = _function("watch", c_char_p, c_char_p, c_int)
is_crowded = _function("is_crowded", c_bool)
begin_watched_launch = _function("begin_watched_launch", None, c_char_p)
end_watched_launch = _function("end_watched_launch", c_bool)
was_just_written = _function("was_just_written", c_bool, c_void_p)
_VIEW = c_char_p, c_void_p, c_size_t, c_char_p
read_contents = _function("read_contents", c_bool, *_VIEW, c_void_p)
clear_taints = _function("clear_taints", None, *_VIEW, c_void_p)
poison_elements = _function("poison_elements", None, *_VIEW, c_void_p, c_char_p, c_int)
forget_poison = _function("forget_poison", None, c_void_p)
find_suspect = _function("find_suspect", c_char_p, c_size_t, c_char_p, c_void_p, c_size_t, c_char_p)
blame = _function("blame", c_bool, c_size_t, c_char_p, c_int, c_int)
note_stop = _function("note_stop", c_char_p)
place_argument = _function("place_argument", c_bool, c_size_t, c_void_p)
copy_argument = _function("copy_argument", None, c_size_t, c_void_p)
poison = _function("poison", None, c_void_p, c_size_t)
add_storage = _function("add_storage", c_bool, c_void_p, c_size_t, c_bool)
keep_poison = _function("keep_poison", None, c_void_p, c_size_t, c_bool)
drop_poison = _function("drop_poison", None, c_void_p)
reserve_addresses = _function("reserve_addresses", c_void_p, c_size_t)
add_unbacked_storage = _function("add_unbacked_storage", c_bool, c_void_p, c_size_t, c_uint64)
load_kernel = _function("load_kernel", c_void_p, c_char_p, c_char_p)
set_needs = _function("set_needs", None, c_void_p, c_int, c_int, c_int, c_bool)
load_ptx = _function("load_ptx", c_char_p, c_void_p, c_char_p, c_char_p, c_char_p, c_int, c_int, c_int)
allow_overlap = _function("allow_overlap", None)
launch = _function("launch", c_bool, c_void_p, c_int64, c_int64, c_int64, c_char_p, c_char_p, c_char_p, c_int)
can_run_library = _function("can_run_library", c_bool, c_void_p)
begin_library_call = _function("begin_library_call", c_bool, c_char_p, c_int)
end_library_call = _function("end_library_call", c_bool)
add_extension = _function("add_extension", c_bool, c_char_p, c_char_p, c_int)
begin_extension_call = _function("begin_extension_call", c_bool, c_char_p, c_int)
thrown_at = _function("thrown_at", c_char_p)
device_address = _function("device_address", c_uint64, c_void_p)
locate_storage = _function("locate_storage", c_bool, c_uint64, c_void_p)
record_event = _function("record_event", None, c_uint64, c_uint64)
wait_for_event = _function("wait_for_event", None, c_uint64, c_uint64)
host_waits_for_event = _function("host_waits_for_event", None, c_uint64)
host_waits_for_all = _function("host_waits_for_all", None)
begin_work = _function("begin_work", c_bool, c_int, c_uint64, c_char_p, c_char_p, c_int)
note_access = _function("note_access", None, c_void_p, c_int, c_size_t, c_char_p, c_void_p, c_int)
end_work = _function("end_work", c_bool)
Answerer = ctypes.CFUNCTYPE(None, c_int, c_void_p, c_size_t)
start_driver = _function("start_driver", None, c_int, c_void_p)
stop_answering = _function("stop_answering", None)
adopt_loaded_files = _function("adopt_loaded_files", None)
redirect = _function("redirect", None, c_void_p, c_char_p)
pool_allocate = _function("pool_allocate", c_uint64, c_void_p, c_size_t, c_int)
pool_free = _function("pool_free", None, c_void_p, c_uint64, c_int)
gpu_start = _function("gpu_start", c_bool)
gpu_hold_uploads = _function("gpu_hold_uploads", None)
gpu_upload_arguments = _function("gpu_upload_arguments", c_bool)
gpu_place_argument = _function("gpu_place_argument", c_bool, c_size_t, c_uint64)
gpu_add_kernel = _function("gpu_add_kernel", c_size_t, c_char_p, c_bool, c_bool)
gpu_note_tf32 = _function("gpu_note_tf32", None)
gpu_begin_launch = _function("gpu_begin_launch", c_bool, c_size_t, c_int64, c_int64, c_int64, c_char_p, c_int)
gpu_settle = _function("gpu_settle", c_bool)
gpu_mirror = _function("gpu_mirror", c_void_p, c_uint64)
add_feedback = _function("add_feedback", None, c_char_p, c_size_t, c_char_p, c_size_t)
add_float_comparison = _function("add_float_comparison", None, c_uint32, c_int, c_double, c_double)
add_line = _function("add_line", None, c_char_p, c_int, c_bool)
add_tuning = _function("add_tuning", None, c_char_p, c_char_p, c_uint32, c_bool)
add_variant = _function("add_variant", None, c_int64, c_int64)
add_build = _function("add_build", None, c_uint64, c_char_p)
warn_of_stale_kernel = _function("warn_of_stale_kernel", None, c_char_p, c_int, c_bool, c_char_p, c_int)
sm_count_reads = _function("sm_count_reads", c_int)
add_sm_count_read = _function("add_sm_count_read", None)
narrows = _function("narrows", c_bool, c_char_p, c_int)
read_wide = _function("read_wide", c_bool, c_char_p, c_void_p, c_size_t, c_char_p, c_void_p)
write_wide = _function("write_wide", c_bool, c_char_p, c_void_p, c_size_t, c_char_p, c_void_p)
mark_exact = _function("mark_exact", None, c_void_p, c_size_t)
require_exact = _function("require_exact", None, c_void_p, c_size_t)
next_access = _function("next_access", c_uint32)
is_written_since = _function("is_written_since", c_bool, c_void_p, c_uint32)
skip_launches = _function("skip_launches", None, c_bool)
launches = _function("launches", c_int64)
kernel_work = _function("kernel_work", c_uint64)
follow_extents = _function("follow_extents", None, c_bool)
extents = _function("extents", c_char_p)
set_task_facts = _function("set_task_facts", None, c_char_p)
add_returned = _function("add_returned", c_bool, c_char_p, c_void_p, c_size_t, c_char_p)
collect_arguments = _function("collect_arguments", c_bool)
refuse_changes = _function("refuse_changes", c_bool)
copy_result = _function("copy_result", None, c_char_p, c_void_p, c_size_t, c_char_p, c_void_p)
refuse_changed_result = _function(
    "refuse_changed_result", c_bool, c_char_p, c_void_p, c_size_t, c_char_p, c_void_p, c_char_p, c_char_p
)
add_differentiable = _function("add_differentiable", None, c_uint32)
set_recording = _function("set_recording", None, c_char_p, c_size_t)
set_transcript = _function("set_transcript", None, c_char_p)
_end_case = _function("end_case", None, c_char_p)


class Phase:
    """As in engine/protocol/channel.h. An enum's members would take longer to read than the call that takes them."""

    OURS = 0
    LOADING = 1
    LAUNCHER = 2
    COMPILER = 3
    INTERPRETER = 4
    REFERENCE = 5
    BUILDING = 6


class Worker:
    """As in engine/runner/python/torch_streams.h."""

    KERNEL = 0
    OP = 1
    HOST = 2
    REUSE = 3


class BufferUse:
    """As in engine/core/findings/streams.h."""

    READ = 0
    WRITE = 1
    UPDATE = 2
    ALLOCATE = 3
    FREE = 4


class Pass:
    """As in engine/runner/device/run_log.h."""

    PROGRAM = 0
    PTX = 1
    LISTED = 2


class Doubt:
    """As in engine/runner/device/run_log.h."""

    NONE = 0
    MAY_BE_IGNORED = 1
    MAY_NOT_DEPEND = 2


class Content:
    """As in engine/runner/device/host_poison.h."""

    DATA = 0
    UNDEFINED = 1
    TAINTED = 2
    UNWRITTEN = 3


class Location(NamedTuple):
    file: str
    line: int
    column: int = 0


class CaseEnded(BaseException):
    """Unwinds the user's code once the case is over. `except Exception` does not catch it.

    `kind` is a finding's kind, "unsupported", "too_costly", "unjudged", "refused" or "user_error".
    """

    def __init__(self) -> None:
        stop = json.loads(describe_reply())["stop"]
        self.kind: str = stop["kind"]
        self.message: str = stop["message"]
        self.lines: list[int] = stop["lines"]
        super().__init__(f"{self.kind}: {self.message}")


def end_case(
    cause: str, message: str, where: Location | None = None, label: str = "", fix: str = "", triton_error: str = ""
) -> NoReturn:
    stop = {
        "cause": cause,
        "message": message,
        "where": where,
        "label": label,
        "fix": fix,
        "triton_error": triton_error,
    }
    _end_case(json.dumps(stop, ensure_ascii=False).encode(errors="replace"))
    raise CaseEnded


def require(going_on: object) -> None:
    """Takes what a native function returned, and unwinds if the case has ended."""
    if not going_on:
        raise CaseEnded
