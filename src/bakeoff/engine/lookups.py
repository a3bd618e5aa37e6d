"""Looking for the stored replies of many calls at once."""

import asyncio
from dataclasses import dataclass, field

from bakeoff.store.calls import Calls, StoredReply

MOST_KEYS = 500
"""In one query. SQLite may take no more than 999 values."""


@dataclass(slots=True)
class _Query:
    keys: set[bytes] = field(default_factory=set)
    found: dict[bytes, list[StoredReply]] | None = None


class Lookups:
    """Calls that are asked for in one turn of the event loop share a query."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._next = _Query()

    async def replies(self, key: bytes) -> list[StoredReply]:
        """It may lack one that was stored since this was called."""
        if self._next.found is not None or len(self._next.keys) >= MOST_KEYS:
            self._next = _Query()
        query = self._next
        query.keys.add(key)
        await asyncio.sleep(0)
        if query.found is None:
            query.found = self._calls.replies_of(query.keys)
        return query.found.get(key, [])
