"""What is stored of one case of a ranking, beside its texts."""

from dataclasses import dataclass

from bakeoff.core import CaseFacts, Outcome


@dataclass(frozen=True, slots=True, kw_only=True)
class Game(Outcome):
    """Two systems, by their places in the run. A score above zero favours the first."""

    first: int
    second: int


@dataclass(frozen=True, slots=True, kw_only=True)
class RankFacts(CaseFacts):
    games: tuple[Game, ...]


def subject_of(name_a: str, name_b: str) -> str:
    """What a game's judgments are stored under."""
    return f"{name_a} (A) against {name_b} (B)"
