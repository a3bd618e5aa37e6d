"""Themes, and the phrases and cases in each."""

from dataclasses import dataclass, field
from hashlib import sha256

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
    ids: list[str] = field(default_factory=list)
    """One for each title. An id outlives every edit. Left out, they are made from the titles."""
    aliases: dict[str, str] = field(default_factory=dict)
    """The id that each former title, and each merged theme's id, now stands for."""

    def __post_init__(self) -> None:
        if not self.ids:
            named = (f"{place} {title}".encode(errors="replace") for place, title in enumerate(self.titles))
            object.__setattr__(self, "ids", [sha256(each).hexdigest()[:8] for each in named])

    def place_of(self, name: str) -> int | None:
        """A theme's column, by its id or its title, past or present. None if there is no such theme."""
        if name in self.titles and name not in self.ids:
            return self.titles.index(name)
        for _ in range(len(self.aliases) + 1):
            if name in self.ids:
                return self.ids.index(name)
            name = self.aliases.get(name, name)
        return None

    def members(self, threshold: float = MEMBER) -> list[list[int]]:
        """For each theme, the positions of the cases with a phrase in it."""
        positions = np.repeat(list(self.cases), [len(each) for each in self.cases.values()]).astype(int)
        inside = self.similarities[[row for each in self.cases.values() for row in each]] >= threshold
        return [np.unique(positions[column]).tolist() for column in inside.T]

    def of_case(self, position: int) -> list[tuple[str, list[float]]]:
        return [(self.phrases[row], self.similarities[row].tolist()) for row in self.cases.get(position, ())]
