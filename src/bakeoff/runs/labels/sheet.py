"""One question that people answer about a run: the better of each pair, or how good each answer is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bakeoff.runs.labels.draw import Item, drawn_order
from bakeoff.runs.labels.figures import Labelled
from bakeoff.runs.labels.handing_out import SECONDS_HELD, next_key
from bakeoff.runs.labels.opinions import Opinion, opinions_of
from bakeoff.store import Workspace
from bakeoff.store.labels import Drawn, Hold, Labels, StoredLabel


@dataclass(frozen=True, slots=True)
class Given:
    """A label as the run sees it. No value is a skip."""

    item: Item
    value: float | None
    drawn: Drawn


class Sheet(ABC):
    def __init__(self, home: Path, run: str | None) -> None:
        self._home, self._run = home, run

    @abstractmethod
    def _read_items(self) -> Sequence[Item]: ...

    @cached_property
    def items(self) -> Sequence[Item]:
        return self._read_items()

    @cached_property
    def by_key(self) -> Mapping[str, Item]:
        """Where the run holds the same thing twice, the first."""
        return {item.key: item for item in reversed(self.items) if item.key}

    @cached_property
    def _order(self) -> list[int]:
        return drawn_order(self.items)

    @cached_property
    def _keys_in_order(self) -> list[str]:
        return [self.items[place].key for place in self._order]

    def stored(self) -> list[StoredLabel]:
        """The labels on this run's items, wherever they were given. Oldest first."""
        with Workspace(self._home) as workspace:
            return self._labels(workspace.labels)

    def opinions_on(self, key: str) -> Mapping[str | None, Opinion]:
        """By author, with values as they are stored."""
        with Workspace(self._home) as workspace:
            return opinions_of(each for each in workspace.labels.all() if each.pair == key).get(key, {})

    def answered_by(self, author: str | None) -> list[Given]:
        """Their blind labels and their skips as these now stand, newest first."""
        own = [each for each in self.stored() if each.author == author and each.drawn == "random"]
        opinions = opinions_of(own)
        return [
            self._given(key, opinions[key][author].blind, "random")
            for key in dict.fromkeys(each.pair for each in reversed(own))
        ]

    def hand_out(self, author: str | None) -> Item | None:
        """What this person labels next. It is kept for them, so that others are shown something else."""
        with Workspace(self._home, create=True) as workspace, workspace.labels.transaction():
            labels, holds = workspace.labels, self._holds(workspace.labels)
            key = next_key(self._keys_in_order, opinions_of(self._labels(labels)), holds, author)
            if key is None:
                return None
            if not any(x.author == author and x.key == key and x.seconds < SECONDS_HELD for x in holds):
                self._hold(labels, key, author)
            return self.by_key[key]

    def give(self, item: Item, value: float | None, drawn: Drawn, author: str | None = None) -> None:
        """Store a label at once, whoever else has labelled the item or is looking at it."""
        with Workspace(self._home, create=True) as workspace, workspace.labels.transaction():
            labels = workspace.labels
            labels.add(item.key, None if value is None else item.oriented(value), drawn, author, self._run)
            for hold in labels.holds() if drawn == "random" else ():
                if hold.key == item.key and (author in (None, hold.author) or hold.seconds >= SECONDS_HELD):
                    labels.remove(hold.id)

    def take_back(self, author: str | None) -> Given | None:
        """Remove this person's newest label in this run. If it was blind, they are shown its item next."""
        with Workspace(self._home, create=True) as workspace, workspace.labels.transaction():
            labels = workspace.labels
            own = [x for x in self._labels(labels) if x.author == author and x.run in (self._run, None)]
            if not own:
                return None
            newest = own[-1]
            labels.remove(newest.id)
            if newest.drawn == "random":
                self._hold(labels, newest.pair, author)
        return self._given(newest.pair, newest.outcome, newest.drawn)

    def _labelled(self, system: str = "", *, column_is_random: bool = False) -> Labelled:
        with Workspace(self._home) as workspace:
            opinions, holds = opinions_of(self._labels(workspace.labels)), self._holds(workspace.labels)
        places = [place for place, item in enumerate(self.items) if item.system == system]
        renumbered = {place: new for new, place in enumerate(places)}
        order = [renumbered[place] for place in self._order if place in renumbered] if opinions else []
        items = [self.items[place] for place in places]
        return Labelled(items, order, opinions, {each.key for each in holds}, column_is_random)

    def _hold(self, labels: Labels, key: str, author: str | None) -> None:
        if author is None:
            return
        for hold in self._holds(labels):
            if (hold.author, hold.key) == (author, key):
                labels.remove(hold.id)
        labels.hold(key, author, self._run or "")

    def _given(self, key: str, stored: float | None, drawn: Drawn) -> Given:
        item = self.by_key[key]
        return Given(item, None if stored is None else item.oriented(stored), drawn)

    def _labels(self, labels: Labels) -> list[StoredLabel]:
        return [each for each in labels.all() if each.pair in self.by_key]

    def _holds(self, labels: Labels) -> list[Hold]:
        return [each for each in labels.holds() if each.key in self.by_key]
