"""A real GPU in the stand-in's place, for `--device cuda`."""

from kwitness.gpu.machine import GpuMachine, install

__all__ = ["GpuMachine", "install"]
