"""A run's themes, laid out to filter and sort its cases."""

from functools import lru_cache

import numpy as np

from bakeoff.analysis.themes.themes import Themes
from bakeoff.runs.lists import distinct
from bakeoff.web.facets import Facet, Floats, Integers, Mask


class ThemeIndex:
    def __init__(self, themes: Themes, positions: Integers) -> None:
        self.themes = themes
        self.titles = distinct(themes.titles)
        self._size = len(positions)
        owners = np.repeat(list(themes.cases), [len(each) for each in themes.cases.values()])
        self._cases = np.searchsorted(positions, owners)
        self._phrases = np.array([row for each in themes.cases.values() for row in each], np.int64)
        self.nearness: Floats = np.full((self._size, len(self.titles)), -np.inf)
        """Of each case's nearest phrase to each theme."""
        np.maximum.at(self.nearness, self._cases, themes.similarities[self._phrases])
        self.facet = lru_cache(maxsize=4)(self._facet)

    def _facet(self, similarity: float) -> Facet:
        cases, codes = np.nonzero(self.nearness >= similarity)
        return Facet("theme", "Theme", self.titles, cases, codes)

    def with_phrases(self, wanted: Mask) -> Mask:
        """The cases that gave any of these phrases."""
        chosen = np.zeros(self._size, bool)
        chosen[self._cases[wanted[self._phrases]]] = True
        return chosen
