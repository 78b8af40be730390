"""The stand-in refuses the torch code that a real GPU refuses or gets wrong, and no other."""

import subprocess
import sys

import pytest
import torch
from kwitness import native
from kwitness.standin import CaseEnded, caller, session
from kwitness.standin.refusals import refusal_in

from tests.python.standin import idioms

HOST_ARGUMENT, MIXED = "cannot be accessed from Triton", "Expected all tensors to be on the same device"
RACE, PINNED = "nothing orders the two", "the host uses pinned memory"
CAPTURING, WRONG = "not permitted when stream is capturing", "the result is wrong"
FAULTS = {
    "bad_table_left_on_host": HOST_ARGUMENT,
    "bad_output_on_host": HOST_ARGUMENT,
    "bad_result_of_to_dropped": HOST_ARGUMENT,
    "bad_legacy_constructor": HOST_ARGUMENT,
    "bad_one_element_is_no_scalar": MIXED,
    "bad_gpu_scalar_with_host_vector": MIXED,
    "bad_gpu_indices_into_host": MIXED,
    "bad_host_index_in_gather": MIXED,
    "bad_host_mask_in_where": MIXED,
    "bad_cat_with_host": MIXED,
    "bad_module_not_moved": MIXED,
    "bad_array_of_gpu_tensor": "can't convert cuda:0",
    "bad_pinning_gpu_tensor": "cannot pin",
    "bad_gpu_generator_on_host": "Expected a 'cpu' device type for generator",
    "bad_integer_einsum": "not implemented for",
    "bad_no_record_stream": "may give the memory of",
    "bad_no_fork": RACE,
    "bad_no_join": "the caller reads",
    "bad_event_recorded_too_early": RACE,
    "bad_cleared_after_the_fork": RACE,
    "bad_staging_buffer": PINNED,
    "bad_download_read_at_once": PINNED,
    "bad_download_read_by_numpy": PINNED,
    "bad_kernel_writes_pinned": PINNED,
    "bad_branch_not_joined": "unjoined work",
    "bad_never_replayed": WRONG,
    "bad_frozen_scalar": WRONG,
    "bad_input_rebound": WRONG,
    "bad_captured_tensor_freed": "has been freed",
    "bad_item_in_capture": CAPTURING,
    "bad_mask_in_capture": CAPTURING,
    "bad_upload_in_capture": CAPTURING,
    "bad_synchronize_in_capture": CAPTURING,
}


def fault_of(name, patience):
    with session(strict=True):
        x = torch.arange(1.0, 8.0, device="cuda")
        caller.work.forget_use(patience)
        try:
            y = caller.call(getattr(idioms, name), [x], native.Location(idioms.__file__, 1))
        except CaseEnded as end:
            return end.message
        except Exception as error:
            if refusal_in(error):
                return str(error)
            raise
        return None if torch.equal(y, 2 * x) else WRONG


@pytest.mark.parametrize("name", [name for name in idioms.NAMES if name not in FAULTS])
@pytest.mark.parametrize("patience", [0, 1000], ids=["late", "first_call"])
def test_right_code_runs(name, patience):
    assert name.startswith("good_") and fault_of(name, patience) is None


@pytest.mark.parametrize("name", FAULTS)
def test_wrong_code_shows_its_fault_in_the_first_call(name):
    assert FAULTS[name] in (fault_of(name, 1000) or "nothing")


@pytest.mark.gpu
@pytest.mark.parametrize("name", idioms.NAMES)
def test_the_label_holds_on_a_real_gpu(name):
    run = subprocess.run([sys.executable, idioms.__file__, name], capture_output=True, text=True)
    assert (run.returncode == 0) == name.startswith("good_"), run.stderr
