"""What a result says of itself, so that runs can be listed and held against each other."""

from dataclasses import dataclass

from bakeoff.core import Estimate
from bakeoff.core.details import Better


@dataclass(frozen=True, slots=True)
class MainFigure:
    """The one figure that stands for a run in a list or a chart."""

    name: str
    """Such as "B's win rate"."""
    estimate: Estimate
    style: str = ".1%"
    verdict: str = ""
    """A few words, such as "B is better"."""

    def __str__(self) -> str:
        value, low, high = (
            format(each, self.style) for each in (self.estimate.value, self.estimate.low, self.estimate.high)
        )
        return f"{self.name} {value} ({low} to {high})"


@dataclass(frozen=True, slots=True)
class Tracked:
    """A value that each case has, and that `diff` follows from one run to another."""

    name: str
    """The same in two runs that measure the same, whatever their systems are called."""
    system: str
    """Whose value it is: a key of `Case.responses`."""
    bounds: tuple[float, float] | None = (0.0, 1.0)
    better: Better = "higher"
    style: str = ".1%"
    criterion: str | None = None
    """Where it is about one, two runs' values are matched by that and not by `name`."""
