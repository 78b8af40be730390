"""Stands in for the GPU in the process that `kwitness bench` times in: CPU tensors, and a clock that only counts.

A Triton launch does nothing but take its time, which is 1 ms for each program plus 1/64 ms for each lane of a block.
"""

import functools

import torch
from kwitness.bench import timer
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

now = 0.0
flushed = False


def spend(milliseconds):
    global now
    now += milliseconds


class Event:
    def record(self):
        self.time = now
        spend(0.5)

    def elapsed_time(self, later):
        return later.time - self.time


class Gpu:
    place = "cpu"
    event = Event

    def flush(self):
        global flushed
        flushed = True
        spend(20)

    def wait(self):
        pass


def launch(kernel, *arguments, grid, warmup, **meta):
    global flushed
    counter = arguments[-2]
    # A warm cache, and a counter that the last run has moved on, each show in the time.
    spend(grid(meta)[0] + meta["BLOCK"] / 64 + (0 if flushed else 1000) + 1000 * float(counter[0]))
    counter += 1
    flushed = False


def tune(call, quantiles):
    before = now
    call()
    return [(now - before) % 1000] * 3


timer.Gpu = Gpu
JITFunction.run = launch
Autotuner.do_bench = staticmethod(tune)
torch.compile = functools.partial(torch.compile, backend="eager", fullgraph=True)
