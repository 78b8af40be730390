"""Finds the smallest input on which a GPU kernel is wrong.

Importing this package does not import torch: kernels run in the `kwitness` command's own processes.

PYTEST_DONT_REWRITE: under `kwitness run` it is imported before pytest.
"""

from kwitness.results import Finding, Mark, Proof, Report, Result, Tally, Unreached, Verdict
from kwitness.session import Session, check, replay

__all__ = [
    "Finding",
    "Mark",
    "Proof",
    "Report",
    "Result",
    "Session",
    "Tally",
    "Unreached",
    "Verdict",
    "check",
    "replay",
]
