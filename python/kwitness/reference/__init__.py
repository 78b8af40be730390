"""Records a PyTorch reference as a graph of primitives, for the oracle to bound and judge."""

from .errors import TooCostly, Unsupported
from .recorder import record
from .results import flatten

__all__ = ["TooCostly", "Unsupported", "flatten", "record"]
