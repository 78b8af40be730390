"""Runs probes on a GPU, through the CUDA driver."""

import ctypes
import subprocess

from tests.python.ptx.library import NVCC
from tests.python.ptx.operands import THREADS, WARP

BUFFER_BYTES = 1 << 20


class Gpu:
    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", 0))
        self.buffers = [self.make("cuMemAlloc_v2", ctypes.c_size_t(BUFFER_BYTES)) for _ in range(2)]

    def call(self, function, *arguments):
        if status := getattr(self.driver, function)(*arguments):
            raise RuntimeError(f"{function} gave CUDA error {status}")

    def make(self, function, *arguments):
        handle = ctypes.c_void_p()
        self.call(function, ctypes.byref(handle), *arguments)
        return handle

    def name(self):
        text = ctypes.create_string_buffer(100)
        self.call("cuDeviceGetName", text, len(text), 0)
        return text.value.decode()

    def run(self, ptx, probes):
        """Gives the memory of each probe's results."""
        binary = ptx.with_suffix(".cubin")
        subprocess.run([NVCC, "-arch=sm_90", "-cubin", ptx, "-o", binary], check=True)
        module = self.make("cuModuleLoad", bytes(binary))
        return [self.launch(self.make("cuModuleGetFunction", module, probe.name.encode()), probe) for probe in probes]

    def launch(self, kernel, probe):
        inputs, results = probe.input_bytes(), ctypes.create_string_buffer(probe.result_size())
        for buffer, content in zip(self.buffers, [inputs, results], strict=True):
            self.call("cuMemcpyHtoD_v2", buffer, content, ctypes.c_size_t(len(content)))
        parameters = (ctypes.c_void_p * 2)(*map(ctypes.addressof, self.buffers))
        self.call("cuLaunchKernel", kernel, THREADS // WARP, 1, 1, WARP, 1, 1, 0, None, parameters, None)
        self.call("cuMemcpyDtoH_v2", results, self.buffers[1], ctypes.c_size_t(len(results)))
        return results.raw
