"""People's verdicts on pairs. They belong to the pair, not to a run, so they outlive a change of judge."""

from dataclasses import dataclass
from typing import Literal

from bakeoff.store.database import Database

Drawn = Literal["random", "picked"]


@dataclass(frozen=True, slots=True)
class StoredLabel:
    id: int
    pair: str
    outcome: float | None
    """1 where the response that sorts first is better, 0.5 for a tie; None where the pair was skipped."""
    drawn: Drawn


class Labels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, pair: str, outcome: float | None, drawn: Drawn) -> None:
        self._database.run(
            "INSERT INTO labels (pair, outcome, drawn, created) VALUES (?, ?, ?, datetime('now'))",
            (pair, outcome, drawn),
        )

    def remove(self, label_id: int) -> None:
        self._database.run("DELETE FROM labels WHERE id = ?", (label_id,))

    def all(self) -> list[StoredLabel]:
        """Oldest first."""
        found = self._database.run("SELECT id, pair, outcome, drawn FROM labels ORDER BY id")
        return [StoredLabel(*columns) for columns in found]
