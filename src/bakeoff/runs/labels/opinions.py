"""What each person has said of each pair or answer."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bakeoff.store.labels import StoredLabel


@dataclass(slots=True)
class Opinion:
    """One person's, on one key. Values are as they are stored."""

    blind: float | None = None
    """Their newest label on the labelling screen."""
    last: float | None = None
    """Their newest label anywhere."""
    skipped: bool = False

    @property
    def counted(self) -> float | None:
        """A label changed in sight of the verdict would flatter the judge, so a blind one stands."""
        return self.last if self.blind is None else self.blind

    @property
    def is_drawn(self) -> bool:
        return self.blind is not None or self.skipped


Opinions = Mapping[str, Mapping[str | None, Opinion]]
"""By key, and then by author."""


def opinions_of(labels: Iterable[StoredLabel]) -> Opinions:
    found: dict[str, dict[str | None, Opinion]] = {}
    for label in labels:
        opinion = found.setdefault(label.pair, {}).setdefault(label.author, Opinion())
        if label.outcome is None:
            opinion.skipped = opinion.blind is None
            continue
        opinion.last = label.outcome
        if label.drawn == "random":
            opinion.blind, opinion.skipped = label.outcome, False
    return found


def blind_labels(opinions: Mapping[str | None, Opinion]) -> list[float]:
    return [each.blind for each in opinions.values() if each.blind is not None]


def consensus(opinions: Mapping[str | None, Opinion]) -> float | None:
    """The commonest of people's last labels. None where they are evenly split."""
    votes = Counter(each.last for each in opinions.values() if each.last is not None).most_common(2)
    if not votes or (len(votes) == 2 and votes[0][1] == votes[1][1]):
        return None
    return votes[0][0]
