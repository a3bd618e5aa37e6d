"""Replies by call key, each committed as it arrives."""

import json
from typing import Any

from bakeoff.store.database import Database

StoredReply = dict[str, Any]


class Calls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, key: bytes, reply: StoredReply) -> None:
        self._database.run("INSERT INTO replies VALUES (?, ?)", (key, json.dumps(reply)))

    def replies(self, key: bytes) -> list[StoredReply]:
        """Oldest first, so that every later run settles on the same one."""
        found = self._database.run("SELECT body FROM replies WHERE key = ? ORDER BY rowid", (key,))
        return [json.loads(body) for (body,) in found]
