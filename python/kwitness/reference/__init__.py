"""Records a PyTorch reference as a graph of primitives, for the oracle to bound and judge."""

from .recorder import record
from .results import flatten
from .tape import TooCostly, Unsupported

__all__ = ["TooCostly", "Unsupported", "flatten", "record"]
