from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    """What one test made of one kernel."""

    failed: bool
    seconds: float | None = None  # Search and shrinking.
    elements: int | None = None  # Of the input that fails.
