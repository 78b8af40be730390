"""Each ATen op that has a rule, stated in primitives. One module for each family."""

from . import activations, arithmetic, conditions, gradients, linear, movement, networks, reductions, scatters  # noqa: F401
from .movement import EXACT
from .table import Pinned, rule_for

__all__ = ["EXACT", "Pinned", "rule_for"]
