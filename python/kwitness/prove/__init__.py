"""Runs a launcher on symbolic sizes, along each of its paths, for engine/tools/prove/python_paths.cc.

Sizes and strides are terms, and tensors are only their layouts. The engine says which ways a branch can go, and is told
of each launch. Whatever is not modelled becomes a value of which nothing is known, or ends the path as a gap.
"""
