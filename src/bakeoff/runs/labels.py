"""People's labels for a comparison's pairs, and which of them are a random sample.

A pair's key is a hash, so the order of keys is a shuffle that no judge, seed or table changes. The labelling
screen goes through a run's pairs in that order. In any run, the unbroken stretch of labelled pairs at the
start of the order is therefore a random sample of that run, wherever the labels were first given.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import takewhile
from pathlib import Path

from bakeoff.analysis.groups import group_means
from bakeoff.analysis.outcomes import LABEL_NAMES, outcome_of
from bakeoff.analysis.pair_facts import PairFacts
from bakeoff.analysis.tallies import as_numbers, rate
from bakeoff.core import Case, Criterion, Estimate
from bakeoff.stats import human_corrected
from bakeoff.store import Workspace
from bakeoff.store.labels import Drawn, StoredLabel


def pair_key(case: Case, criterion: Criterion) -> str | None:
    """What a pair's labels are stored under, whoever is A. None where a response is missing."""
    a, b = case.responses.get("a"), case.responses.get("b")
    if a is None or b is None:
        return None
    digest = sha256()
    texts = (case.prompt_text, *sorted((a, b)), criterion.name)
    images = (image.data for turn in case.messages for image in turn.images)
    for part in (*(text.encode("utf-8", "surrogatepass") for text in texts), *images):
        digest.update(len(part).to_bytes(8, "big"))
        digest.update(part)
    return digest.hexdigest()[:24]


def is_flipped(case: Case) -> bool:
    """Whether B's response sorts first. A stored label is for whichever does."""
    a, b = case.responses.get("a"), case.responses.get("b")
    return a is not None and b is not None and a > b


def with_stored_labels(cases: Iterable[Case], criterion: Criterion) -> Iterator[Case]:
    """The cases, with the labels that were given in the viewer wherever they have none of their own."""
    with Workspace() as workspace:
        stored = {each.pair: each.outcome for each in workspace.labels.all() if each.outcome is not None}
    for case in cases:
        given = None if case.label else stored.get(pair_key(case, criterion) or "")
        outcome = _oriented(given, is_flipped(case))
        yield case if outcome is None else replace(case, label=LABEL_NAMES[outcome])


@dataclass(frozen=True, slots=True)
class HumanFigures:
    labels: int
    random_labels: int
    agreement: Estimate | None
    corrected_win_rate_a: Estimate | None


@dataclass(frozen=True)
class RunLabels:
    """Outcomes are 1 where A is better, 0.5 for a tie and 0 where B is. Positions are the run's."""

    home: Path
    facts: Mapping[int, PairFacts]
    column_is_random: bool = False
    """The user vouches that the filled cells of a partly filled `label` column are a random sample."""

    def figures(self) -> HumanFigures | None:
        given = self.latest()
        if not given:
            return None
        judged = {at: outcome_of(each.score) for at, each in self.facts.items() if each.score is not None}
        sample = {at: label for at, label in self.random_sample().items() if at in judged}
        corrected = None
        if sample:
            groups = [self.facts[at].group for at in judged]
            corrected = human_corrected(
                as_numbers(group_means(judged.values(), groups)),
                as_numbers(group_means(map(sample.get, judged), groups)),
            )
        both = [at for at in given if at in judged]
        agreement = rate(
            (float(judged[at] == given[at]) for at in both), [self.facts[at].group for at in both]
        )
        return HumanFigures(len(given), len(sample), agreement, corrected)

    def add(self, position: int, outcome: float | None, drawn: Drawn) -> None:
        """Store a label at once. None records that a randomly drawn pair was skipped."""
        facts = self.facts[position]
        with Workspace(self.home, create=True) as workspace:
            workspace.labels.add(facts.pair or "", _oriented(outcome, facts.flipped), drawn)

    def undo(self) -> int | None:
        """Take back the newest label on any of the run's pairs, and give that pair's position."""
        positions = self._first_positions()
        newest = next((label for label in reversed(self._stored()) if label.pair in positions), None)
        if newest is None:
            return None
        with Workspace(self.home) as workspace:
            workspace.labels.remove(newest.id)
        return positions[newest.pair]

    def next_to_label(self) -> int | None:
        """The position that the random draw comes to next, or None when all are labelled."""
        done = {label.pair for label in self._stored() if label.drawn == "random"}
        positions = self._first_positions()
        return positions[min(left)] if (left := positions.keys() - done) else None

    def latest(self) -> dict[int, float]:
        """Every labelled position. A label given in the viewer replaces the `label` column's."""
        stored = {label.pair: label.outcome for label in self._stored() if label.outcome is not None}
        given = {
            position: _oriented(stored[facts.pair], facts.flipped) if facts.pair in stored else facts.label
            for position, facts in self.facts.items()
        }
        return {position: outcome for position, outcome in given.items() if outcome is not None}

    def random_sample(self) -> dict[int, float]:
        """The labels that may correct the win rate. A `label` column counts if it is full, or vouched for."""
        column = {position: facts.label for position, facts in self.facts.items() if facts.label is not None}
        sample = column if self.column_is_random or len(column) == len(self.facts) else {}
        drawn = {label.pair: label.outcome for label in self._stored() if label.drawn == "random"}
        if not drawn:
            return sample
        positions = self._first_positions()
        for pair in takewhile(drawn.__contains__, sorted(positions)):
            if (outcome := _oriented(drawn[pair], self.facts[positions[pair]].flipped)) is not None:
                sample[positions[pair]] = outcome
        return sample

    def _first_positions(self) -> dict[str, int]:
        """A pair that a table holds twice is labelled, and counted, once."""
        return {facts.pair: position for position, facts in reversed([*self.facts.items()]) if facts.pair}

    def _stored(self) -> list[StoredLabel]:
        with Workspace(self.home) as workspace:
            return workspace.labels.all()


def _oriented(outcome: float | None, flipped: bool) -> float | None:
    return 1 - outcome if outcome is not None and flipped else outcome
