"""The Python side of kwitness: it hooks Triton and torch, and records references."""
