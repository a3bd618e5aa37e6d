"""Batches that were sent to a provider, so that a later run collects them and does not send them again."""

from collections.abc import Iterable
from dataclasses import dataclass

from bakeoff.store.calls import Calls, StoredReply
from bakeoff.store.database import Database

KEY_BYTES = 32


@dataclass(slots=True)
class Batch:
    name: str
    """Our own, stored before the batch is sent."""
    model: str
    """The model's identity, as in a call's key."""
    kind: str
    created: float
    keys: list[bytes]
    id: str | None = None
    """The provider's. None if its answer never came, in which case the batch may or may not exist."""


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, batch: Batch) -> None:
        self._database.run(
            "INSERT OR REPLACE INTO batches VALUES (?, ?, ?, ?, ?, ?)",
            (batch.name, batch.model, batch.kind, batch.created, batch.id, b"".join(batch.keys)),
        )

    def close(self, batch: Batch, replies: Iterable[tuple[bytes, StoredReply]]) -> None:
        """Store its replies, all or none. The id stays, so that it is not taken for a lost batch's."""
        with self._database.transaction():
            if self._database.run("SELECT 1 FROM batches WHERE name = ? AND keys IS NULL", (batch.name,)):
                return  # another command has collected it
            for key, reply in replies:
                Calls(self._database).add(key, reply)
            self._database.run("UPDATE batches SET keys = NULL WHERE name = ?", (batch.name,))

    def open(self, model: str) -> list[Batch]:
        found = self._database.run(
            "SELECT name, kind, created, id, keys FROM batches WHERE model = ? AND keys IS NOT NULL", (model,)
        )
        return [
            Batch(name, model, kind, created, _split(keys), id) for name, kind, created, id, keys in found
        ]

    def id_of(self, name: str) -> str | None:
        found = self._database.run("SELECT id FROM batches WHERE name = ?", (name,))
        return found[0][0] if found else None

    def ids(self) -> set[str]:
        return {id for (id,) in self._database.run("SELECT id FROM batches WHERE id IS NOT NULL")}


def _split(keys: bytes) -> list[bytes]:
    return [keys[start : start + KEY_BYTES] for start in range(0, len(keys), KEY_BYTES)]
