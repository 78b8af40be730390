"""What kwitness lacks is `unknown`, and what the reference refuses is skipped. Neither is held against a kernel."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.python.check.kernels import check_all

PYTHON_HEADERS = sysconfig.get_path("include")

# Like a real library on a machine with no driver, these launch nothing and say nothing.
LIBRARY = """
#ifdef GPU_CODE
__attribute__((section(".nv_fatbin"), used)) static const char image[] = "image";
#endif
void launch(void* x, void* y) {}
int block_size(void) { return 64; }
"""
EXTENSION = """
#include <Python.h>
#include "library.c"
static PyObject* scale(PyObject* self, PyObject* args) { Py_RETURN_NONE; }
static PyMethodDef methods[] = {{"scale", scale, METH_VARARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension", 0, -1, methods};
PyMODINIT_FUNC PyInit_extension(void) { return PyModule_Create(&module); }
"""

POINTERS = "ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(y.data_ptr())"
DEFINE = """\
if not hasattr(torch.ops.vendor, "scale"):
    torch.library.define("vendor::scale", "(Tensor x) -> Tensor")
"""
HANDLED = """\
try:
    torch.cuda.Stream().ipc_handle()
except AttributeError:
    raise RuntimeError("cannot share the stream")"""

# name: (what the launcher does in place of its Triton kernel, words of the reason)
GAPS = {
    "by_ctypes": (f"ctypes.CDLL('./host.so').launch({POINTERS})", "the ctypes function launch of host.so"),
    "by_packed_arguments": (
        "ctypes.CDLL('./gpu.so').launch(ctypes.byref(ctypes.c_void_p(x.data_ptr())))",
        "launch of gpu.so",
    ),
    "by_extension": ("import extension; extension.scale(x, [y])", "extension.scale"),
    "by_operator": (DEFINE + "torch.ops.vendor.scale(x)", "the C++ operator vendor::scale"),
    "by_interface": ("x.__cuda_array_interface__['data']", "__cuda_array_interface__"),
    "by_dlpack": ("x.__dlpack__()", "DLPack"),
    "by_capsule": ("torch.utils.dlpack.to_dlpack(x)", "DLPack"),
    "by_unknown_route": ("y.data_ptr()", "takes a tensor's address"),
    "library_finds_no_driver": ("raise OSError('libcuda.so.1: cannot open shared object file')", "libcuda.so.1"),
    "runtime_finds_no_driver": ("raise RuntimeError('cudaErrorInsufficientDriver')", "InsufficientDriver"),
    "torch_sees_through": ("torch.nn.utils.rnn.pack_padded_sequence(x.new_ones(1, 1), [1])", "real GPU"),
    "no_cpu_form": ("torch.cudnn_convolution_relu(x, x, None, [1], [0], [1], 1)", "real GPU"),
    "handled_gap": (HANDLED, "ipc_handle"),
}

HARMLESS = {
    "asks_a_library": {"before": "assert ctypes.CDLL('./gpu.so').block_size() == 64"},
    "looks_at_an_address": {"before": "assert x.data_ptr() % 4 == 0 and ctypes.CDLL('./host.so').block_size()"},
    "records_a_stream": {"before": "x.record_stream(torch.cuda.Stream())"},
    "asks_where_it_is": {"before": "assert x.__dlpack_device__()[0] == 2 and x.__cuda_array_interface__['shape']"},
    "dlpack_within_torch": {"source": "torch.from_dlpack(x)"},
    "unread_random": {"reference": "torch.nn.Parameter(torch.randn(len(x)) * 0.02)\nreturn x.clone()"},
}
REFUSAL = "if x.shape[1] == 2:\n    raise ValueError('two columns')\nreturn x.clone()"
REFUSED = {
    "reference_alone": {"reference": REFUSAL},
    "both_raise": {"reference": REFUSAL, "before": "assert n != 2"},
    "launcher_faults": {"reference": REFUSAL, "count": "m * n + (n == 2)"},
}
USERS_OWN = {
    "wrong_shapes": {"before": "x @ x"},
    "wrong_module": {"before": "torch.nn.Linear(1, 1).to(x)(x)"},
    "names_a_device": {"before": "if n > 2:\n    raise ValueError('too wide for this GPU')"},
    "wrong_beside_an_address": {"before": "x.data_ptr()", "kernel": "x += 1"},
    "wrong_beside_a_refusal": {"reference": REFUSAL, "before": "assert n not in (2, 3)"},
}
MISTAKEN = {
    "refuses_all": {"reference": "return x.view(-1, 0)"},
    "has_a_typo": {"reference": "return x.clone() if x.shape[1] < 3 else x.cloen()"},
}


@pytest.fixture(scope="module")
def results(kwitness, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaps")
    (folder / "library.c").write_text(LIBRARY)
    (folder / "extension.c").write_text(EXTENSION)
    builds = ["library.c -o host.so", "library.c -o gpu.so -DGPU_CODE"]
    if Path(PYTHON_HEADERS, "Python.h").exists():
        builds.append("extension.c -o extension.so -DGPU_CODE")
    for build in builds:
        subprocess.run(["gcc", "-shared", "-fPIC", "-I", PYTHON_HEADERS, *build.split()], cwd=folder, check=True)
    gaps = {name: {"before": f"{code}\nreturn y"} for name, (code, _) in GAPS.items()}
    return check_all(kwitness, folder, gaps | HARMLESS | REFUSED | USERS_OWN | MISTAKEN, "--cases", 60)


@pytest.mark.parametrize("name", GAPS)
def test_a_gap_is_unknown_and_named(results, name):
    if name == "by_extension" and not Path(PYTHON_HEADERS, "Python.h").exists():
        pytest.skip("Python's headers are not installed")
    assert (results[name]["verdict"], results[name]["findings"]) == ("unknown", [])
    assert GAPS[name][1] in results[name]["reason"]


@pytest.mark.parametrize("name", HARMLESS)
def test_what_only_looks_like_a_gap_is_accepted(results, name):
    assert results[name]["verdict"] == "accept", results[name]["reason"]


@pytest.mark.parametrize("name", REFUSED)
def test_an_input_that_the_reference_refuses_is_skipped_and_counted(results, name):
    assert results[name]["verdict"] == "accept"
    assert results[name]["tally"]["judged"] < results[name]["cases"]


@pytest.mark.parametrize("name", USERS_OWN)
def test_the_users_own_fault_is_still_rejected(results, name):
    assert results[name]["verdict"] == "reject"


@pytest.mark.parametrize("name", MISTAKEN)
def test_a_reference_with_a_mistake_is_an_error(results, name):
    assert results[name]["verdict"] == "error"
    assert "the reference raises" in results[name]["reason"]
