"""The releases of Triton whose private names the stand-in GPU knows. Importing this refuses any other."""

import triton

OLDEST, NEWEST = (3, 6), (3, 9)
INSTALLED = tuple(int(part) for part in triton.__version__.split(".")[:2])

if not OLDEST <= INSTALLED <= NEWEST:
    _RANGE = "{}.{} to {}.{}".format(*OLDEST, *NEWEST)
    raise ImportError(f"Triton {triton.__version__} is installed, and kwitness works with {_RANGE}")
