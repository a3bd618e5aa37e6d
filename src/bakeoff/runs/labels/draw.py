"""The random order in which a run's pairs or answers are labelled.

A key is a hash, so the order of keys is a shuffle that no judge, seed or labeller changes. In any run, the
unbroken stretch of labelled items at the start of the order is therefore a random sample of that run,
wherever the labels were first given. Every group has one turn before any has a second, and a large group is
no more likely than a small one to come early.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from bakeoff.analysis.groups import members


@dataclass(frozen=True, slots=True)
class Item:
    """One thing to label. Values are from 0 to 1: for a pair, 1 where A is better."""

    position: int
    key: str
    """Empty where it cannot be labelled, as when a response is missing."""
    judged: float | None
    group: str | None = None
    given: float | None = None
    """The label that the table came with."""
    flipped: bool = False
    """Its stored labels are for the other side."""
    system: str = ""
    """Whose answer it is. Each system has a sample of its own; a pair has no system."""
    response: str = ""
    """An answer's place in `Case.responses`."""

    def oriented(self, value: float) -> float:
        """A stored value as the run sees it, and the other way round."""
        return 1 - value if self.flipped else value


def drawn_order(items: Sequence[Item]) -> list[int]:
    """The places of those that can be labelled, in the order in which they are drawn."""
    turns = []
    for system in dict.fromkeys(each.system for each in items):
        own = [place for place, each in enumerate(items) if each.system == system and each.key]
        lots = _lots([items[place].key for place in own])
        for rows in members([items[place].group for place in own]):
            if len(rows) == 1 or len({items[own[row]].key for row in rows}) == 1:
                turns.append((0, lots[rows[0]], own[rows[0]]))
                continue
            rows.sort(key=lots.__getitem__)
            lot = _hashed("".join(lots[row] for row in rows))
            turns += [(turn, lot, own[row]) for turn, row in enumerate(rows)]
    return [place for _, _, place in sorted(turns)]


def _lots(keys: Sequence[str]) -> list[str]:
    """Each copy draws a lot of its own, or an answer given often would be sampled too seldom."""
    copies: Counter[str] = Counter()
    lots = []
    for key in keys:
        lots.append(_hashed(f"{key} {copies[key]}") if copies[key] else key.rpartition(":")[2])
        copies[key] += 1
    return lots


def _hashed(text: str) -> str:
    return sha256(text.encode()).hexdigest()
