"""Builds and runs PyTorch's C++ extensions. docs/internals/extensions.md describes how."""
