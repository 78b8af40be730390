"""What projects ask of the machine before they launch a kernel, and what they measure."""

import ctypes
import importlib.util
import os
import subprocess
import sys
import types

import pytest
import torch
import triton.testing
from kwitness.standin import CaseEnded, absent_modules, foreign, memory_stats, nvml
from kwitness.standin.device import device

from tests.python.standin.test_torch import scale


def test_nvml_describes_the_same_gpu_as_torch(gpu):
    library = ctypes.CDLL("libnvidia-ml.so.1")
    handle, name, major, minor = ctypes.c_void_p(), ctypes.create_string_buffer(96), ctypes.c_int(), ctypes.c_int()
    memory = (ctypes.c_ulonglong * 3)()
    codes = [
        library.nvmlInit_v2(),
        library.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(handle)),
        library.nvmlDeviceGetName(handle, name, len(name)),
        library.nvmlDeviceGetCudaComputeCapability(handle, ctypes.byref(major), ctypes.byref(minor)),
        library.nvmlDeviceGetMemoryInfo(handle, memory),
    ]
    assert codes == [0] * 5 and torch.cuda._device_count_nvml() == 1
    known = torch.cuda.get_device_properties()
    assert (name.value.decode(), major.value, minor.value) == (known.name, known.major, known.minor)
    assert memory[0] == known.total_memory
    assert library.nvmlDeviceGetName(handle, name, 4) == 7  # NVML_ERROR_INSUFFICIENT_SIZE.
    assert library.nvmlDeviceGetHandleByIndex_v2(1, ctypes.byref(handle)) == 2  # NVML_ERROR_INVALID_ARGUMENT.
    assert library.nvmlDeviceGetFanSpeed(handle, memory) == 3  # NVML_ERROR_NOT_SUPPORTED.


def test_nvidia_smi_answers_queries(gpu, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"])
    nvml.expose_command()
    answer = subprocess.check_output("nvidia-smi --query-gpu=compute_cap,memory.total --format=csv", shell=True)
    assert answer == b"compute_cap, memory.total [MiB]\n9.0, 81920 MiB\n"
    assert triton.testing.nvsmi(["clocks.max.sm"]) == [torch.cuda.clock_rate()]


def test_memory_is_counted_as_torch_counts_it(gpu, request):
    request.addfinalizer(memory_stats.forget_all)
    kept = torch.zeros(1000, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    scale(kept, 2.0).cpu()
    assert before >= 4096 and torch.cuda.memory_allocated() == before
    assert torch.accelerator.max_memory_allocated() == before + 4096
    assert torch.cuda.memory_stats()["allocated_bytes.all.peak"] == before + 4096
    del kept
    assert torch.cuda.memory_allocated() == before - 4096


def test_a_benchmark_runs_its_function_once(gpu):
    calls = []
    assert triton.testing.do_bench(lambda: calls.append(1), 25, 100) == 1.0
    assert triton.testing.do_bench_cudagraph(fn=lambda: calls.append(1), quantiles=[0.5, 0.2]) == [1.0, 1.0]
    assert len(calls) == 2


def test_a_profile_lists_the_kernels(gpu):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        scale(torch.ones(2, device="cuda"), 2.0)
    assert "_scale" in [event.name for event in profile.events()]


def test_autocast_leaves_the_hosts_own_as_it_was(gpu):
    with torch.autocast("cuda", torch.float16):
        pass
    assert (torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")) == (False, torch.bfloat16)


@pytest.fixture
def project(gpu, tmp_path, monkeypatch):
    """Imports a module with the given text."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(absent_modules, "_replaced", [])
    monkeypatch.setattr(absent_modules, "_not_found", {})

    def load(text: str) -> types.ModuleType:
        (tmp_path / "some_project.py").write_text(text)
        return importlib.import_module("some_project")

    yield load
    for name in ("some_project", "scan_cuda", "needy"):
        sys.modules.pop(name, None)


def test_an_unbuilt_module_imports_and_its_functions_are_unsupported(project):
    assert importlib.util.find_spec("scan_cuda") is None
    module = project("from scan_cuda import forward\n")
    with pytest.raises(CaseEnded, match=r"unsupported: the compiled function scan_cuda\.forward cannot run"):
        module.forward(torch.ones(1, device="cuda"))
    with pytest.raises(AttributeError) as raised:
        torch.ops.scan.backward(1)
    assert "the C++ operator scan::backward" in absent_modules.blame(raised.value)


def test_an_optional_module_stays_missing_and_is_named_when_it_is_used(project):
    module = project(
        "try:\n    import scan_cuda as fast\nexcept ImportError:\n    fast = None\n"
        "def scan():\n    return fast.forward()\ndef mistake():\n    return None.forward()\n"
    )
    blamed = []
    for function in (module.scan, module.mistake):
        with pytest.raises(AttributeError) as raised:
            function()
        blamed.append(absent_modules.blame(raised.value))
    assert blamed == ["the compiled module scan_cuda has not been built", None]


def test_an_optional_package_is_named_too(project):
    module = project("try:\n    from scans import fast\nexcept ImportError:\n    fast = None\nscan = lambda: fast()\n")
    with pytest.raises(TypeError) as raised:
        module.scan()
    assert absent_modules.blame(raised.value) == "the optional module scans is not installed"


def test_an_operator_in_cpp_runs_on_what_is_the_hosts(gpu, monkeypatch):
    monkeypatch.setattr(foreign, "_torch_namespaces", set())
    assert torch.ops.aten.neg(torch.ones(1, device="cpu")).item() == -1
    with pytest.raises(CaseEnded, match=r"the C\+\+ operator aten::neg"):
        torch.ops.aten.neg(torch.ones(1, device="cuda"))


def test_any_other_missing_module_is_an_error(project):
    with pytest.raises(ModuleNotFoundError):
        project("import scan_helpers\n")


def test_a_module_that_needs_the_driver_imports(project, tmp_path):
    compile_c = ["cc", "-shared", "-x", "c", os.devnull, "-x", "none", "-Wl,--no-as-needed", "-o"]
    subprocess.run([*compile_c, tmp_path / "stub", "-Wl,-soname,libcuda.so.99"], check=True)
    subprocess.run([*compile_c, tmp_path / "needy.so", tmp_path / "stub"], check=True)
    with pytest.raises(CaseEnded, match=r"needy\.run cannot run: needy needs libcuda\.so"):
        project("import needy\n").needy.run()


def test_a_seed_gives_a_watched_program_an_h100s_numbers(gpu, monkeypatch):
    monkeypatch.setattr(device.case, "watched", True)
    torch.manual_seed(42)
    drawn = [torch.randn(5, device="cuda"), torch.randn(1500001, device="cuda", dtype=torch.bfloat16)]
    drawn += torch.rand(3, 700, device="cuda", dtype=torch.half), torch.randint(3, 1000, (900,), device="cuda")
    drawn += torch.randint(77, (9,), device="cuda"), torch.randn(3, device="cpu")
    # Recorded with torch 2.11: the first two elements and the last.
    recorded = [[0.194, 2.1614, -1.9244], [0.1387, -0.1084, 0.0762], [0.7295, 0.1193, 0.9014]]
    recorded += [782, 893, 14], [69, 62, 20], [0.3367, 0.1288, 0.2345]
    assert [x.flatten()[[0, 1, -1]].tolist() for x in drawn] == [pytest.approx(x, abs=1e-4) for x in recorded]
    torch.manual_seed(1)
    permutations = [torch.randperm(count, device="cuda")[[0, 1, -1]].tolist() for count in (3, 30, 1000)]
    assert permutations == [[1, 2, 0], [0, 21, 13], [777, 518, 292]]


def test_random_numbers_fill_any_layout_in_the_order_of_its_addresses(gpu, monkeypatch):
    monkeypatch.setattr(device.case, "watched", True)

    def drawn(tensor):
        torch.manual_seed(0)
        return tensor.normal_()

    dense = drawn(torch.empty(1, 3, 4, device="cuda"))
    assert torch.equal(drawn(torch.empty(3, 1, 4, device="cuda").permute(1, 2, 0)), dense.mT)
    assert torch.equal(drawn(torch.empty(1, 3, 9, device="cuda")[..., :4]), dense)


def test_the_gradient_of_a_long_row_keeps_its_digits(gpu, monkeypatch):
    monkeypatch.setattr(device.case, "watched", True)
    x, target = torch.randn(4, 32000, device="cuda", requires_grad=True), torch.arange(4, device="cuda")
    losses = [torch.nn.functional.cross_entropy(logits, target, label_smoothing=0.1) for logits in (x, x.double())]
    assert losses[0].dtype is torch.float32
    torch.testing.assert_close(*(torch.autograd.grad(loss, x)[0] for loss in losses), rtol=1e-6, atol=0)
