import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Goal:
    """A measured figure, and the bound that it should keep."""

    what: str
    measured: float
    least: float = -math.inf
    most: float = math.inf

    def is_met(self) -> bool:
        return self.least <= self.measured <= self.most

    def row(self) -> list[str]:
        target = f"at least {self.least:g}" if self.most == math.inf else f"at most {self.most:g}"
        figure = f"{self.measured:,.0f}" if self.measured >= 100 else f"{self.measured:.3g}"
        return [self.what, figure, target, "met" if self.is_met() else "missed"]
