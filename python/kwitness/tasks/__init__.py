"""Solutions of tasks in KernelBench's format. engine/check/task decides what to run, and this package runs it."""
