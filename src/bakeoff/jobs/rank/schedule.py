"""Which pairings are judged on which cases."""

import random
from collections.abc import Sequence
from itertools import combinations
from math import ceil

PAIRINGS_PER_SYSTEM = 2
"""By default a case has this many pairings for each system: all of them, up to five systems."""
FEWEST_CASES_PER_PAIRING = 30


class Schedule:
    """Every pairing gets the same number of cases: the first of a shuffle seeded by its two names.

    Adding a system shortens those lists but never changes them, so its rivals' calls are all reused.
    """

    def __init__(self, names: Sequence[str], cases: int, pairings: int | None, seed: int) -> None:
        every = list(combinations(range(len(names)), 2))
        wanted = ceil(cases * (pairings or PAIRINGS_PER_SYSTEM * len(names)) / len(every))
        self.cases_per_pairing = min(cases, wanted if pairings else max(wanted, FEWEST_CASES_PER_PAIRING))
        self._by_case: list[list[tuple[int, int]]] = [[] for _ in range(cases)]
        for pairing in every:
            order = list(range(cases))
            random.Random(repr((seed, sorted(names[system] for system in pairing)))).shuffle(order)
            for position in order[: self.cases_per_pairing]:
                self._by_case[position].append(pairing)

    def pairings(self, position: int) -> list[tuple[int, int]]:
        return self._by_case[position]
