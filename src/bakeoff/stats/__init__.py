"""Statistics: arrays in, estimates out. Outcomes are in [0, 1], 1 where A wins."""

from bakeoff.core import Estimate
from bakeoff.stats.intervals import win_rate

__all__ = ["Estimate", "win_rate"]
