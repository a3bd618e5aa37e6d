"""Runs, their rows, and what is worked out from them later and kept."""

import json
import time
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from bakeoff.core import InputError, Row, Run
from bakeoff.store.codec import decode_case, decode_judgments, encode_case, encode_judgments
from bakeoff.store.database import Database

SILENT_SECONDS = 20
"""A running job saves itself about once a second. One that has not for this long was killed."""

INTERRUPTED = {"cause": "interrupted", "message": "It was interrupted."}

_RUNS = (
    "SELECT id, job, created, status, source, cases, signature, details, finished, spending, stop, heartbeat "
    "FROM runs"
)
_NOT_DERIVED = "WHERE json_extract(details, '$.parent') IS NULL ORDER BY rowid DESC"
_ROWS = (
    "SELECT position, body, judgments, facts FROM results JOIN cases ON digest = case_digest WHERE run = ?"
)


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, run: Run, rows: Iterable[Row] = ()) -> None:
        """Store the run's state and add rows to it, all or nothing."""
        with self._database.transaction():
            for row in rows:
                self._add_row(run.id, row)
            self._database.run(
                "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
                "status = excluded.status, cases = excluded.cases, details = excluded.details, "
                "finished = excluded.finished, spending = excluded.spending, stop = excluded.stop, "
                "heartbeat = excluded.heartbeat",
                (
                    *(run.id, run.job, run.created, run.status, run.source, run.cases),
                    *(json.dumps(run.signature), json.dumps(run.details), run.finished),
                    *(json.dumps(run.spending), json.dumps(run.stop), time.time()),
                ),
            )

    def _add_row(self, run_id: str, row: Row) -> None:
        body = encode_case(row.case)
        digest = sha256(body.encode()).digest()
        self._database.run("INSERT OR IGNORE INTO cases VALUES (?, ?)", (digest, body))
        self._database.run(
            "INSERT INTO results VALUES (?, ?, ?, ?, ?)",
            (run_id, row.position, digest, json.dumps(row.facts), encode_judgments(row.judgments)),
        )

    def all(self) -> list[Run]:
        """Newest first, less those that are a view of another run."""
        return [_run(*found) for found in self._database.run(f"{_RUNS} {_NOT_DERIVED}")]

    def get(self, name: str) -> Run:
        """The run with this id, or the newest for `last`."""
        found = (
            self._database.run(f"{_RUNS} {_NOT_DERIVED} LIMIT 1")
            if name == "last"
            else self._database.run(f"{_RUNS} WHERE id = ?", (name,))
        )
        if not found:
            what = "no runs yet" if name == "last" else f"no run {name!r}"
            raise InputError(f"The workspace {self._database.home} has {what}. `bakeoff runs` lists them.")
        return _run(*found[0])

    def rows(self, run_id: str) -> Iterator[Row]:
        """In input order, one at a time."""
        for found in self._database.stream(f"{_ROWS} ORDER BY position", (run_id,)):
            yield _row(*found)

    def row(self, run_id: str, position: int) -> Row | None:
        found = self._database.run(f"{_ROWS} AND position = ?", (run_id, position))
        return _row(*found[0]) if found else None

    def facts(self, run_id: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row's position and facts, in input order."""
        query = "SELECT position, facts FROM results WHERE run = ? ORDER BY position"
        for position, facts in self._database.stream(query, (run_id,)):
            yield position, json.loads(facts)

    def first_positions(self, run_id: str, limit: int) -> list[int]:
        query = "SELECT position FROM results WHERE run = ? ORDER BY position LIMIT ?"
        return [position for (position,) in self._database.run(query, (run_id, limit))]

    def scores(self, run_id: str) -> list[dict[str, Any]]:
        """Of each row's facts, `score` and `draw` alone. Several times quicker than all of them."""
        query = "SELECT json_extract(facts, '$.score', '$.draw') FROM results WHERE run = ?"
        pairs = json.loads(f"[{','.join(pair for (pair,) in self._database.run(query, (run_id,)))}]")
        return [{"score": score, "draw": draw} for score, draw in pairs]

    def attach(self, run_id: str, name: str, value: Any) -> None:
        """Keep a JSON value with the run, in place of any of that name."""
        self._database.run(
            "INSERT OR REPLACE INTO attachments VALUES (?, ?, ?)", (run_id, name, json.dumps(value))
        )

    def attachment(self, run_id: str, name: str) -> Any:
        """The value attached under this name, or None."""
        found = self._database.run("SELECT body FROM attachments WHERE run = ? AND name = ?", (run_id, name))
        return json.loads(found[0][0]) if found else None


def _row(position: int, case: str, judgments: str, facts: str) -> Row:
    return Row(position, decode_case(case), decode_judgments(judgments), json.loads(facts))


def _run(*columns: Any) -> Run:
    run_id, job, created, status, source, cases, signature, details, finished, spending, stop, beat = columns
    killed = status == "running" and time.time() - beat > SILENT_SECONDS
    return Run(
        id=run_id,
        job=job,
        created=created,
        status="stopped" if killed else status,
        source=source,
        cases=cases,
        signature=json.loads(signature),
        details=json.loads(details),
        finished=finished,
        spending=json.loads(spending),
        stop=INTERRUPTED if killed else json.loads(stop),
    )
