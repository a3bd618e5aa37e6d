"""What is stored of one compared pair, beside its texts."""

from dataclasses import dataclass, replace

from bakeoff.analysis.performance import Effort
from bakeoff.core import CaseFacts, Failure, Outcome


@dataclass(frozen=True, slots=True)
class PairOutcome(Outcome):
    """The score is from +1.5, A is much better, to -1.5."""

    orders: tuple[tuple[int, int], ...] = ()
    """For each judge, who won with A first and with B first: 1 for A, -1 for B, or 0."""
    calls: int = 0
    failed_calls: int = 0
    cut: bool = False
    """The protocol cut a response to fit the judge's window."""
    members: tuple[float | None, ...] = ()
    """Each judge's own score, where there is a panel."""
    pair: str | None = None
    """The key that people's labels are stored under. None where a response is missing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PairFacts(CaseFacts):
    outcomes: tuple[PairOutcome, ...]
    """One for each of the run's criteria. `score`, `failure` and `pair` are the first's."""
    lengths: tuple[int, int] = (0, 0)
    traits: tuple[str, str] = ("", "")
    efforts: tuple[Effort | None, Effort | None] = (None, None)
    label: float | None = None
    """The table's own, as an outcome."""
    flipped: bool = False
    """A label's key ignores who is A. This is true where B's response sorts first."""
    draw: int | None = None
    """Under `--stop-early`, the place of the case's group in the random order."""

    @property
    def score(self) -> float | None:
        return self.outcomes[0].score

    @property
    def failure(self) -> Failure | None:
        return self.outcomes[0].failure

    @property
    def pair(self) -> str | None:
        return self.outcomes[0].pair

    def on(self, criterion: int) -> "PairFacts":
        """As if the run had only this criterion. The table's label is about the first."""
        return replace(self, outcomes=(self.outcomes[criterion],), label=None if criterion else self.label)
