"""Runs probes on a GPU, through the CUDA driver."""

import ctypes
import subprocess

from tests.python.ptx import hopper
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
        subprocess.run([NVCC, "-gencode=arch=compute_90a,code=sm_90a", "-cubin", ptx, "-o", binary], check=True)
        module = self.make("cuModuleLoad", bytes(binary))
        return [self.launch(self.make("cuModuleGetFunction", module, probe.name.encode()), probe) for probe in probes]

    def encode(self, target, tensor):
        def array(kind, values):
            return (kind * 5)(*values)

        first = target, hopper.MAP_TYPES.index(tensor.element), len(tensor.sizes), self.buffers[1]
        first += array(ctypes.c_uint64, tensor.sizes), array(ctypes.c_uint64, tensor.strides)
        last = array(ctypes.c_uint32, tensor.steps), 0, hopper.SWIZZLES.index(tensor.swizzle), 0, int(tensor.fills_nan)
        if tensor.corners:
            corners = [array(ctypes.c_int, corner) for corner in tensor.corners]
            self.call("cuTensorMapEncodeIm2col", *first, *corners, *tensor.box, *last)
        else:
            self.call("cuTensorMapEncodeTiled", *first, array(ctypes.c_uint32, tensor.box), *last)

    def launch(self, kernel, probe):
        inputs, results = probe.input_bytes(), ctypes.create_string_buffer(probe.result_size())
        for buffer, content in zip(self.buffers, [inputs, results], strict=True):
            self.call("cuMemcpyHtoD_v2", buffer, content, ctypes.c_size_t(len(content)))
        room = ctypes.create_string_buffer(256)
        tensor_map = ctypes.c_void_p(ctypes.addressof(room) // 128 * 128 + 128)
        blocks, threads = THREADS // WARP, WARP
        if isinstance(probe, hopper.BlockProbe):
            blocks, threads = probe.blocks, hopper.THREADS
            if probe.tensor_map:
                self.encode(tensor_map, probe.tensor_map)
        parameters = (ctypes.c_void_p * 3)(*map(ctypes.addressof, self.buffers), tensor_map)
        self.call("cuLaunchKernel", kernel, blocks, 1, 1, threads, 1, 1, 0, None, parameters, None)
        self.call("cuMemcpyDtoH_v2", results, self.buffers[1], ctypes.c_size_t(len(results)))
        return results.raw
