"""What is stored of one rated response, beside its texts."""

from dataclasses import dataclass

from bakeoff.core import CaseFacts, Outcome, Usage


@dataclass(frozen=True, slots=True, kw_only=True)
class Rating(Outcome):
    """The score is on the metric's scale, and the mean of the repeats."""

    usage: Usage


@dataclass(frozen=True, slots=True, kw_only=True)
class RatingFacts(CaseFacts):
    human: float
    ratings: tuple[Rating, ...]
    """One for each of `Details.judges`, whose metric is at the same place in `Details.metrics`."""
