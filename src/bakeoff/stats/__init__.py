"""Statistics: arrays in, estimates out. Outcomes are in [0, 1], 1 where A wins."""

from bakeoff.core import Estimate
from bakeoff.stats.corrected import human_corrected
from bakeoff.stats.intervals import win_rate
from bakeoff.stats.length import length_controlled
from bakeoff.stats.sequential import SequentialTest

__all__ = ["Estimate", "SequentialTest", "human_corrected", "length_controlled", "win_rate"]
