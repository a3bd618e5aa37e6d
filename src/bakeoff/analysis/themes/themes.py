"""Themes, and the phrases and cases in each."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bakeoff.analysis.themes.clustering import MEMBER


@dataclass(frozen=True)
class Themes:
    titles: list[str] = field(default_factory=list)
    phrases: list[str] = field(default_factory=list)
    similarities: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 0)))
    """A row for each phrase and a column for each title."""
    cases: dict[int, list[int]] = field(default_factory=dict)
    """Each case's phrases, by its position and their place in `phrases`."""
    notes: list[str] = field(default_factory=list)

    def members(self, threshold: float = MEMBER) -> list[list[int]]:
        """For each theme, the positions of the cases with a phrase in it."""
        positions = np.repeat(list(self.cases), [len(each) for each in self.cases.values()]).astype(int)
        inside = self.similarities[[row for each in self.cases.values() for row in each]] >= threshold
        return [np.unique(positions[column]).tolist() for column in inside.T]

    def of_case(self, position: int) -> list[tuple[str, list[float]]]:
        return [(self.phrases[row], self.similarities[row].tolist()) for row in self.cases.get(position, ())]
